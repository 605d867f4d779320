#include "src/solvers/maxwell/monitors/quadrature.hpp"

#include <numbers>

#include "src/solvers/maxwell/monitors/stack_wave.hpp"

namespace undula::maxwell {
namespace {

using std::numbers::pi;
/// Over an interval, of the logarithm of what the stack transmits.
constexpr double kMostChange = 0.4;
/// In radians: a lobe that needs narrower intervals is a guided mode's, and so much to either side of it is left out.
constexpr double kNarrowestInterval = 1e-5;
constexpr double kGuidedMargin = 2e-3;

/// Halves intervals of the angle from the stack's axis. A leaky mode turns the phase of the transmitted wave by π, so
/// its lobe is found however narrow it is.
struct Bisection {
  const Radiator& radiator;
  std::vector<std::array<double, 2>> intervals = {};
  std::vector<double> needles = {};

  void add(double from, double to) {
    double change = 0;
    double turn = 0;
    for (const bool is_p : {false, true}) {
      const auto at = [&](double angle) {
        return StackWave(radiator.stack, radiator.omega, std::cos(angle), is_p).deepest_amplitude();
      };
      const double inset = 1e-6 * kNarrowestInterval;
      const Phasor logarithm = std::log(at(to - inset) / at(from + inset));
      change = std::max(change, std::abs(logarithm));
      turn = std::max(turn, std::abs(logarithm.imag()));
    }
    if (change > kMostChange && to - from > kNarrowestInterval) {
      add(from, (from + to) / 2);
      add((from + to) / 2, to);
      return;
    }
    if (turn > kMostChange) needles.push_back(from);
    intervals.push_back({from, to});
  }
};

}  // namespace

std::vector<double> evenly(double first, double step, int count) {
  std::vector<double> all(count);
  for (int n = 0; n < count; ++n) all[n] = first + n * step;
  return all;
}

/// The intensity holds harmonics up to the box's diagonal in radians, which Fejér's rule on an even grid sums exactly.
/// Layers give it cusps and narrow lobes, and a plane ends it at the horizon.
Quadrature::Quadrature(const Radiator& radiator, const HuygensSurface& surface) : axis_(radiator.stack.axis) {
  const double diagonal = length(padded(surface.upper) - padded(surface.lower)) * (surface.walls.empty() ? 1 : 2);
  const int count = static_cast<int>(std::max(radiator.index(0), radiator.index(1)) * radiator.omega * diagonal) + 12;
  const bool is_smooth = radiator.stack.is_uniform() && !surface.direction;
  const int around = is_smooth || axis_ == 2 ? count : 2 * count + 180;
  widest_step = pi / count;
  thetas = {pi / 2};
  of_thetas_ = {1};
  phis = evenly(axis_ == 2 ? 0 : pi / (2 * around), pi / around, 2 * around);
  of_phis_.assign(phis.size(), pi / around);
  if (!is_smooth && radiator.dimension == 2) {
    phis = of_phis_ = {};
    for (const auto& [angle, weight] : across_layers(radiator, 2 * count + 180)) {
      for (const double way : {-1, 1}) {
        phis.push_back(std::fmod(axis_ * pi / 2 + way * angle + 2 * pi, 2 * pi));
        of_phis_.push_back(weight);
      }
    }
  } else if (!is_smooth && axis_ == 2) {
    thetas = of_thetas_ = {};
    for (const auto& [angle, weight] : across_layers(radiator, count / 2 + 45)) {
      thetas.push_back(angle);
      of_thetas_.push_back(weight * std::sin(angle));
    }
  } else if (radiator.dimension == 3) {
    const int rings = is_smooth ? count : around;
    thetas = evenly(pi / (2 * rings), pi / rings, rings);
    of_thetas_.assign(rings, 2.0 / rings);
    for (int n = 0; n < rings; ++n) {
      for (int m = 1; m <= rings / 2; ++m) of_thetas_[n] -= 4 * std::cos(2 * m * thetas[n]) / (4 * m * m - 1) / rings;
    }
  }
  for (double& weight : of_thetas_) weight /= std::pow(2, surface.walls.size());
}

/// Gauss's rule of two points, on at least `count` intervals to either side of the horizon.
std::vector<Quadrature::Node> Quadrature::across_layers(const Radiator& radiator, int count) {
  Bisection bisection{radiator};
  for (int n = 0; n < 2 * count; ++n) {
    if (radiator.is_open[n < count ? 1 : 0]) bisection.add(n * pi / (2 * count), (n + 1) * pi / (2 * count));
  }
  guided_ = bisection.needles;
  std::vector<Node> nodes;
  for (const auto& [from, to] : bisection.intervals) {
    for (const double way : {-1, 1}) {
      const double angle = (from + to) / 2 + way * (to - from) / (2 * std::numbers::sqrt3);
      if (!is_guided(angle)) nodes.push_back({angle, (to - from) / 2});
    }
  }
  return nodes;
}

bool Quadrature::is_guided(double angle) const {
  return std::ranges::any_of(guided_, [&](double lobe) { return std::abs(angle - lobe) < kGuidedMargin; });
}

bool Quadrature::is_guided(const Bearing& bearing) const { return is_guided(std::acos(bearing.unit()[axis_])); }

}  // namespace undula::maxwell
