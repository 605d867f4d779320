#include "src/solvers/wigner/step_errors.hpp"

#include <fmt/format.h>

#include "src/formula/algebra.hpp"

namespace undula::wigner {
namespace {

constexpr double kMostLag = 0.1;  ///< In radians.
constexpr double kMostError = 0.01;

/// A step turns an oscillator through an angle that is off by a share of (ω dt)² / 24, or of (ω dt)⁴ / 4320.
std::optional<std::string> phase_warning(const Input& input, const Timeline& timeline, int freedom,
                                         const std::string& subject, double omega) {
  const std::vector<Damping> axes = input.environment().axes;
  const double damping = axes[freedom].drag + axes[freedom + axes.size() / 2].drag;
  const double memory = std::min(timeline.end - timeline.start, damping > 0 ? 2 / damping : INFINITY);
  const double lag = omega * memory * std::pow(omega * timeline.step, input.order) / (input.order == 2 ? 24 : 4320);
  if (lag <= kMostLag) return {};
  return fmt::format(
      "{}, with omega = {:.4g}, will be about {:.2g} radians out of phase; a step of {:.2g} would keep that to 0.01",
      subject, omega, lag, timeline.step * std::pow(0.01 / lag, 1.0 / input.order));
}

std::optional<std::string> oscillator_warning(const Input& input, const Timeline& timeline) {
  for (int n = 0; n < std::ssize(input.oscillators); ++n) {
    if (!input.oscillators[n]) continue;
    if (auto warning = phase_warning(input, timeline, n, "the oscillator of H", input.oscillators[n]->frequency))
      return warning;
  }
  return {};
}

/// Damping at a rate g is exact by itself. Taken in turn with a push, it balances that at (g dt / 2) coth(g dt / 2)
/// times the true value, and each axis of a degree of freedom adds such an error. Its square bounds that of order 4.
std::optional<std::string> damping_warning(const Input& input, const Timeline& timeline) {
  const Hamiltonian hamiltonian = input.hamiltonian(false, nullptr);
  if (!uses_coordinates(hamiltonian.kinetic + hamiltonian.potential)) return {};
  const Environment environment = input.environment();
  for (int n = 0; n < hamiltonian.freedoms; ++n) {
    const double along_x = environment.axes[hamiltonian.axis(Side::x, n)].drag;
    const double along_p = environment.axes[hamiltonian.axis(Side::p, n)].drag;
    double error = 0;
    for (const double half : {along_x * timeline.step / 2, along_p * timeline.step / 2})
      error += half > 0 ? half / std::tanh(half) - 1 : 0;
    if (input.order == 4) error *= error;
    if (error <= kMostError) continue;
    return fmt::format(
        "damping at the rate {:.4g} will leave the motion about {:.1f}% off; a step of {:.2g} would keep that to 0.1%",
        along_x + along_p, 100 * error, std::sqrt(12 * 0.001) / std::hypot(along_x, along_p));
  }
  return {};
}

/// √(⟨V″⟩ ⟨K″⟩), or 0 if that is no number or a formula is too long to differentiate.
double mean_frequency(const Hamiltonian& hamiltonian, Reading& reading, int freedom, double time) {
  double square = 1;
  try {
    for (const Side side : {Side::x, Side::p}) {
      const int a = hamiltonian.axis(side, freedom);
      square *= reading.mean({derivative(derivative(hamiltonian.energy(side), a), a), hamiltonian.table}, time);
    }
  } catch (const FormulaError&) {
    return 0;
  }
  return square > 0 && std::isfinite(square) ? std::sqrt(square) : 0;
}

/// The steady frequency that would lag as much over the run. Pulses do not count.
double lasting_frequency(const Hamiltonian& hamiltonian, Reading& reading, int freedom, const Timeline& timeline,
                         int order) {
  const auto at = [&](double share) {
    return mean_frequency(hamiltonian, reading, freedom, std::lerp(timeline.start, timeline.end, share));
  };
  // The least of several times sees a trap that is switched on at the start, and not a trap's motion.
  const double throughout = std::min({at(0.013), at(0.11), at(0.47)});
  try {
    const int a = hamiltonian.axis(Side::x, freedom);
    const Formula curvature = derivative(derivative(hamiltonian.potential, a), a);
    if (uses_coordinates(curvature) || !curvature.uses(kTimeVariable)) return throughout;
  } catch (const FormulaError&) {
    return throughout;
  }
  // A harmonic trap has its frequency wherever the state has gone.
  constexpr int kIntervals = 16;
  double sum = 0;
  double before = at(0.001);
  for (int n = 1; n <= kIntervals; ++n) {
    const double after = at(0.001 + 0.997 * n / kIntervals);
    sum += std::pow(std::min(std::exchange(before, after), after), order + 1);
  }
  return std::max(throughout, std::pow(sum / kIntervals, 1.0 / (order + 1)));
}

/// The longest that cooling takes: the step shrinks to divide the way to each β.
double longest_cooling_step(const Initial& initial) {
  double longest = initial.betas.empty() ? initial.step : 0;
  double before = 0;
  for (const double beta : initial.betas) {
    const double way = beta - std::exchange(before, beta);
    longest = std::max(longest, way / std::max(1.0, parts_needed(way / initial.step)));
  }
  return longest;
}

/// A step acts on each side of ρ for dβ / 2. With ε = ħω dβ / 2, it leaves an oscillator's variances off by a share of
/// ε² / 8, or of ε⁴ / 864, in opposite senses, so that the energy hardly shows it. The last factor fits larger ε.
std::optional<std::string> cooling_warning(const Toolkit& toolkit, Reading& reading) {
  const Input& input = toolkit.input;
  const SplineTable table = input.potential(true).table(toolkit.space.domain().stream);
  const Hamiltonian hamiltonian = input.hamiltonian(true, table.splines());
  double quantum = 0;
  for (int n = 0; n < hamiltonian.freedoms; ++n)
    quantum = std::max(quantum, input.hbar * mean_frequency(hamiltonian, reading, n, toolkit.start));
  const double epsilon = quantum * longest_cooling_step(input.initial) / 2;
  const double divisor = input.order == 2 ? 8 : 864;
  const double error = std::pow(epsilon, input.order) / divisor / (1 + epsilon * epsilon / 9);
  if (error <= kMostError) return {};
  return fmt::format(
      "initial.step: with hbar omega = {:.4g}, the state's variances are about {:.1f}% off; a step of {:.2g} would "
      "keep "
      "that to 0.1%",
      quantum, 100 * error, 2 * std::pow(0.001 * divisor, 1.0 / input.order) / quantum);
}

}  // namespace

std::vector<std::string> time_step_warnings(const Input& input, const Timeline& timeline) {
  std::vector<std::string> all;
  if (timeline.steps == 0 || input.evolves_in_number_states()) return all;
  for (const auto& warning : {oscillator_warning(input, timeline), damping_warning(input, timeline)}) {
    if (warning) all.push_back(*warning);
  }
  return all;
}

void warn_of_long_steps(const Toolkit& toolkit, const Hamiltonian& hamiltonian, Reading& reading,
                        const Timeline& timeline) {
  if (toolkit.input.initial.is_cooled() && !hamiltonian.is_classical && !toolkit.input.diagonalises()) {
    if (const auto warning = cooling_warning(toolkit, reading)) toolkit.warnings.push_back(*warning);
  }
  if (timeline.steps == 0 || toolkit.input.evolves_in_number_states() || oscillator_warning(toolkit.input, timeline))
    return;
  for (int n = 0; n < hamiltonian.freedoms; ++n) {
    const double omega = lasting_frequency(hamiltonian, reading, n, timeline, toolkit.input.order);
    if (const auto warning = phase_warning(toolkit.input, timeline, n, "time.step: the state's motion in H", omega))
      return toolkit.warnings.push_back(*warning);
  }
}

}  // namespace undula::wigner
