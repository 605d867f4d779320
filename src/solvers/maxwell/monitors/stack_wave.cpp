#include "src/solvers/maxwell/monitors/stack_wave.hpp"

namespace undula::maxwell {
namespace {

constexpr Phasor kPerfectPermittivity{0, 1e24};
/// In radians. A perfect conductor of this thickness lets nothing through.
constexpr double kSheetThickness = 1e-9;
/// A wave that runs along a layer has no part that goes up and part that goes down.
constexpr double kLeastCosine = 1e-6;
constexpr double kFaintest = 1e-250;

}  // namespace

StackWave::StackWave(const Stack& stack, double omega, double cosine, bool is_p)
    : omega_(omega), sign_(cosine < 0 ? -1 : 1), layers_(stack.layers.size()) {
  const std::size_t last = stack.faces.size();
  double across = 0;
  for (std::size_t n = 0; n <= last; ++n) {
    const Material& material = *stack.layers[sign_ > 0 ? last - n : n];
    const double mu = material.permeability[0];
    Phasor epsilon = material.is_conductor ? kPerfectPermittivity : material.permittivity_at(omega);
    if (n == 0) epsilon = std::pow(std::sqrt(epsilon).real(), 2);
    if (n == 0) across = epsilon.real() * mu * (1 - cosine * cosine);
    Phasor root = n == 0 ? std::sqrt(epsilon * mu) * std::abs(cosine) : std::sqrt(epsilon * mu - across);
    if (root.imag() < 0) root = -root;
    if (last > 0 && std::abs(root) < kLeastCosine) root = kLeastCosine;
    const double start = n == 0 ? 0 : layers_[n - 1].end;
    double end = n == last ? INFINITY : -sign_ * stack.faces[sign_ > 0 ? last - 1 - n : n];
    if (n > 0) end = std::max(end, start + kSheetThickness / omega);
    layers_[n] = {start, end, is_p ? epsilon : mu, omega * root};
  }
  const auto crossing = [](const Layer& layer) {
    return std::exp(Phasor(0, layer.end - layer.start) * layer.wave_number);
  };
  std::vector<Phasor> transmissions(last);
  for (std::size_t n = last; n-- > 0;) {
    const Layer& next = layers_[n + 1];
    const Phasor back = n + 1 == last ? 0 : next.reflection * crossing(next) * crossing(next);
    const Phasor own = layers_[n].wave_number / layers_[n].medium;
    const Phasor near = own * (1.0 + back);
    const Phasor far = next.wave_number / next.medium * (1.0 - back);
    layers_[n].reflection = (near - far) / (near + far);
    transmissions[n] = 2.0 * own / (near + far);
  }
  for (std::size_t n = 0; n < last; ++n)
    layers_[n + 1].down = layers_[n].down * crossing(layers_[n]) * transmissions[n];
}

std::array<Phasor, 2> StackWave::operator()(double place) const {
  const double depth = -sign_ * place;
  const Layer& layer = *std::ranges::lower_bound(layers_, depth, {}, &Layer::end);
  const auto wave = [&](double path) { return layer.down * std::exp(Phasor(0, path) * layer.wave_number); };
  const Phasor down = wave(depth - layer.start);
  const Phasor up = std::isinf(layer.end) ? 0 : layer.reflection * wave(2 * layer.end - layer.start - depth);
  return {down + up, sign_ * layer.wave_number / (omega_ * layer.medium) * (up - down)};
}

Phasor StackWave::deepest_amplitude() const {
  std::size_t n = layers_.size() - 1;
  while (n > 0 && std::norm(layers_[n].down) < kFaintest) --n;
  return layers_[n].down;
}

Phasor StackWave::mean_inverse(double from, double to) const {
  double depth = std::min(-sign_ * from, -sign_ * to);
  const double deepest = std::max(-sign_ * from, -sign_ * to);
  Phasor sum = 0;
  for (const Layer& layer : layers_) {
    if (from == to && layer.end >= depth) return 1.0 / layer.medium;
    const double next = std::clamp(layer.end, depth, deepest);
    sum += (next - depth) / layer.medium;
    depth = next;
  }
  return sum / std::abs(to - from);
}

}  // namespace undula::maxwell
