#include "src/solvers/wave/adjoint/forcing.hpp"

#include <bit>
#include <numbers>
#include <utility>

#include "kernels/core/banded.hpp"
#include "kernels/wave/adjoint.hpp"
#include "src/device/fft.hpp"
#include "src/device/launch.hpp"
#include "src/solvers/wave/adjoint/nodes.hpp"
#include "src/solvers/wave/drive.hpp"
#include "src/solvers/wave/layers.hpp"

namespace undula::wave {
namespace {

using std::numbers::pi;

/// Of the second derivative of a signal, in the 2-norm: what may lie above its band.
constexpr double kLeftOut = 2e-4;
/// Samples a period at the top of the band. Above 2, they leave room for the filter's edge.
constexpr double kLeastSamples = 2.3;
/// Kaiser's shape for a ripple of 1e-4, and the filter's length times the width of its edge in cycles.
constexpr double kKaiserShape = 7.9;
constexpr double kEdgeProduct = 5.1;

/// In cycles a step. The signal fades out some way past the end, since a cut would add frequencies of its own.
double band_of(const Setup& setup, const Source& source, const Element& element) {
  const std::int64_t fading = setup.timeline.steps / 2 + 64;
  const std::int64_t count = setup.timeline.steps + fading;
  const auto strength = [&](double time, std::span<double> value) {
    value[0] = source.strength(element, time, setup.timeline, setup.transformed_band > 0);
  };
  Drive drive(strength, 1, setup.timeline, setup.transformed_band);
  std::vector<std::complex<double>> values(std::bit_ceil(static_cast<std::uint64_t>(count)));
  for (std::int64_t n = 0; n < count; ++n)
    values[n] =
        drive.at(n)[0] * std::erfc(8 * (static_cast<double>(n - count) / static_cast<double>(fading) + 0.5)) / 2;
  const auto length = static_cast<int>(values.size());
  make_host_fft({{length}, 1, true})->transform(values.data(), Direction::forward);
  std::vector<double> above(length / 2 + 2);
  for (int n = length / 2; n >= 0; --n)
    above[n] = above[n + 1] + std::norm(values[n]) * std::pow(std::sin(pi * n / length), 4);
  const auto is_beyond = [&](double power) { return power <= kLeftOut * kLeftOut * above[0]; };
  return static_cast<double>(std::ranges::find_if(above, is_beyond) - above.begin()) / length;
}

DispersionKernel::Weights filtered(const DispersionKernel::Weights& weights, const Sampling& sampling) {
  DispersionKernel::Weights wider{weights.first - sampling.reach(), {}};
  wider.values.resize(weights.values.size() + sampling.low_pass.size() - 1);
  for (std::size_t n = 0; n < weights.values.size(); ++n) {
    for (std::size_t m = 0; m < sampling.low_pass.size(); ++m)
      wider.values[n + m] += weights.values[n] * sampling.low_pass[m];
  }
  return wider;
}

/// From a monitor's samples to the steps of the adjoint run.
template <class Real>
std::pair<std::vector<BandedRow>, std::vector<Real>> banded(const Reception& reception, const Sampling& sampling,
                                                            int steps) {
  std::vector<DispersionKernel::Weights> samples(reception.samples.size());
#pragma omp parallel for schedule(static) if (samples.size() > 64)
  for (std::size_t n = 0; n < samples.size(); ++n) samples[n] = filtered(reception.samples[n], sampling);
  std::vector<BandedRow> rows(steps);
  std::vector<Real> weights;
  int first = 0;
  for (int step = 0; step < steps; ++step) {
    while (first < std::ssize(samples) && samples[first].first + std::ssize(samples[first].values) <= step) ++first;
    BandedRow& row = rows[steps - 1 - step] = {std::ssize(weights), 0, first};
    for (auto sample = samples.begin() + first; sample != samples.end() && sample->first <= step; ++sample) {
      const std::int64_t place = step - sample->first;
      weights.push_back(static_cast<Real>(place < std::ssize(sample->values) ? sample->values[place] : 0));
    }
    row.last = std::ssize(weights);
  }
  return {rows, weights};
}

bool is_on_wall(const Grid& grid, const Parity& odd, const Index& at) {
  bool is_held = false;
  for (int a = 0; a < grid.dimension(); ++a)
    is_held = is_held || is_held_at_zero(grid.axes[a], Place::node, odd[a], at[a]);
  return is_held;
}

double largest(const std::vector<double>& values) {
  return std::abs(std::ranges::max(values, {}, [](double value) { return std::abs(value); }));
}

}  // namespace

Sampling Sampling::of_band(const Setup& setup) {
  double band = 0;
  for (const Source& source : setup.input.sources) {
    for (std::size_t row = 0; row < std::max<std::size_t>(source.signal.rows(), 1); ++row)
      band = std::max(band, band_of(setup, source, source.elements[row]));
  }
  // The filter must not outlast the run.
  band = std::max(band, 20.0 / static_cast<double>(setup.timeline.steps + 1));
  Sampling sampling{static_cast<std::int64_t>(1 / (kLeastSamples * band))};
  // No pass is then cut short.
  if (const int depth = setup.numerics.is_textbook || setup.domain.grid.dimension() != 2 ? 1 : 4;
      sampling.stride > depth)
    sampling.stride -= sampling.stride % depth;
  if (sampling.stride <= 1) return {};
  const double rate = 1 / static_cast<double>(sampling.stride);
  const auto reach = static_cast<int>(kEdgeProduct / (rate - 2 * band) / 2) + 1;
  sampling.low_pass.clear();
  for (int n = -reach; n <= reach; ++n)
    sampling.low_pass.push_back(
        n == 0 ? rate : kaiser_window(1.0 * n / reach, kKaiserShape) * std::sin(pi * rate * n) / (pi * n));
  return sampling;
}

Reception receive_traces(const Setup& setup, const TraceSpec& spec, std::vector<double> cotangent) {
  Reception reception{.values = std::move(cotangent)};
  PointWeights weights(setup.domain.grid, setup.input.field(), setup.input.medium);
  for (const std::vector<double>& point : spec.receivers()) reception.readings.push_back(weights.receiver(point));
  const std::optional<Schedule> schedule =
      spec.every ? std::optional(Schedule(setup.timeline, *spec.every)) : std::nullopt;
  const DispersionKernel kernel(setup.transformed_band, setup.timeline.step);
  for (std::int64_t n = 0; n < std::ssize(reception.values) / std::ssize(reception.readings); ++n) {
    const double position = schedule ? schedule->position(n) : static_cast<double>(n);
    const double part = position - std::floor(position);
    reception.samples.push_back(setup.transformed_band > 0
                                    ? kernel.for_trace(position)
                                    : DispersionKernel::Weights{static_cast<std::int64_t>(position), {1 - part, part}});
  }
  return reception;
}

ForcingTable::ForcingTable(const Setup& setup, const std::vector<Reception>& receptions, const Sampling& sampling,
                           std::int64_t last, bool is_transposed) {
  forcing_.has_layers = !is_transposed;
  const Parity odd = setup.input.field().odd;
  double strongest = 0;
  for (const Reception& reception : receptions) {
    const double value = largest(reception.values);
    for (std::vector<CellWeight> cells : reception.readings) {
      std::erase_if(cells, [&](const CellWeight& cell) { return is_on_wall(setup.domain.grid, odd, cell.at); });
      weigh_by_density(setup, cells, 1);
      for (CellWeight& cell : cells) strongest = std::max(strongest, std::abs(cell.weight *= value));
      forcing_.cells.push_back(std::move(cells));
    }
  }
  if (strongest > 0) scale_ = std::exp2(std::ilogb(strongest));
  for (int signal = 0, count = static_cast<int>(forcing_.cells.size()); signal < count; ++signal) {
    for (CellWeight& cell : forcing_.cells[signal]) cell.weight /= scale_;
    if (is_transposed) continue;
    for (auto& [depth, cells] : by_depth(setup.domain.grid, std::exchange(forcing_.cells[signal], {}))) {
      if (depth != Index{}) in_layers_.emplace_back(signal, depth);
      (depth == Index{} ? forcing_.cells[signal] : forcing_.cells.emplace_back()) = std::move(cells);
    }
  }
  const auto steps = static_cast<int>(last + 1);
  setup.numerics.is_double ? tabulate<double>(setup, receptions, sampling, steps)
                           : tabulate<float>(setup, receptions, sampling, steps);
}

template <class Real>
void ForcingTable::tabulate(const Setup& setup, const std::vector<Reception>& receptions, const Sampling& sampling,
                            int steps) {
  Stream& stream = setup.domain.stream;
  const Box all = Box::plane(0, 0, static_cast<int>(forcing_.cells.size()), steps);
  memory_ = {stream.device(), all.size() * sizeof(Real)};
  const auto signals = View<Real>::dense(reinterpret_cast<Real*>(memory_.data()), all);
  forcing_.signals = signals;
  int first = 0;
  for (const Reception& reception : receptions) {
    const auto [rows, weights] = banded<Real>(reception, sampling, steps);
    std::vector<Real> scaled(reception.values.size());
    std::ranges::transform(reception.values, scaled.begin(), [factor = 1 / largest(reception.values)](double value) {
      return static_cast<Real>(value * factor);
    });
    const Buffer device_rows(stream, rows);
    const Buffer device_weights(stream, weights);
    const Buffer values(stream, scaled);
    const Box own = all.with(0, first, first + static_cast<int>(reception.readings.size()));
    for_each(stream, own,
             ApplyBanded<Real>{device_rows.data(), device_weights.data(), View<const Real>::dense(values.data(), own),
                               signals});
    stream.synchronize();
    first = own.upper[0];
  }
  std::vector<LayerSignal<Real>> each;
  for (const auto& [from, depth] : in_layers_) {
    LayerSignal<Real>& signal = each.emplace_back(LayerSignal<Real>{from, first++});
    for (int a = 0; a < setup.domain.grid.dimension(); ++a) {
      if (depth[a] == 0) continue;
      const LayerProfile layer(setup.domain.grid.axes[a], depth[a] > 0 ? 1 : 0, setup.fastest_speed);
      signal.filters[a] = layer.filter<Real>(depth[a], layer.sigma(depth[a]), setup.timeline.step);
    }
  }
  const Buffer sent(stream, each);
  for_each(stream, Box::line(static_cast<int>(each.size())), UnstretchSignals<Real>{sent.data(), signals, steps});
  stream.synchronize();
}

}  // namespace undula::wave
