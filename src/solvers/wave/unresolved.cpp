#include "src/solvers/wave/unresolved.hpp"

#include <fmt/format.h>

#include "src/solvers/wave/cut_cells.hpp"
#include "src/solvers/wave/line_steps.hpp"

namespace undula::wave {
namespace {

/// A large model with many steps is not searched for them.
void warn_of_tiny_bodies(const GivenMedium& medium, Document& document) {
  constexpr double kMostBounds = 1e5;
  const Box mesh = medium.grid.interior({});
  constexpr double kStrongRatio = 6;  // Of densities: steel in water, or a gas.
  std::vector<SmallBody> bodies = small_bodies(medium, cut_cells(medium, mesh, kMostBounds), mesh);
  std::erase_if(bodies,
                [](const SmallBody& body) { return body.width >= (body.density_ratio > kStrongRatio ? 4 : 1); });
  if (bodies.empty()) return;
  const SmallBody& least = *std::ranges::min_element(bodies, {}, &SmallBody::width);
  document.warn("mesh", fmt::format("the body at {} is {:.2g} cells wide, which leaves its echo {}; five cells give 5%",
                                    medium.grid.describe(least.cells.lower, {}), least.width,
                                    least.width < 1 ? "10 to 35% off, or 50% if it is a gas" : "up to 20% off"));
}

/// The first plate on a line that is under a cell thick, and as hard as a metal in water.
std::optional<Interval> thin_plate(const std::vector<Step>& steps) {
  constexpr double kHardRatio = 8;
  const auto impedance = [](const Material& material) { return material.speed * material.density; };
  for (std::size_t n = 1; n < steps.size(); ++n) {
    const double beside = std::max(impedance(steps[n - 1].before), impedance(steps[n].after));
    if (steps[n].place - steps[n - 1].place < 0.9 && impedance(steps[n].before) > kHardRatio * beside)
      return Interval{steps[n - 1].place, steps[n].place};
  }
  return std::nullopt;
}

/// It looks along a few lines of nodes for each axis.
void warn_of_thin_plates(const GivenMedium& medium, Document& document) {
  constexpr int kLinesLookedAt = 5;
  const Grid& grid = medium.grid;
  const Box mesh = grid.interior({});
  for (int a = 0; a < grid.dimension() && grid.dimension() > 1; ++a) {
    Box lines = Box::cell({});
    for (int b = 0; b < grid.dimension(); ++b) lines.upper[b] = b == a ? 1 : kLinesLookedAt;
    for (std::int64_t n = 0; n < lines.size() && medium.density.has_steps(a); ++n) {
      Index at = lines.index(n);
      for (int b = 0; b < grid.dimension(); ++b)
        at[b] = b == a ? 0 : (2 * at[b] + 1) * mesh.extent(b) / (2 * kLinesLookedAt);
      LineSteps steps(medium, Box::cell(at).with(a, mesh.lower[a], mesh.upper[a]), a);
      const std::optional<Interval> plate = thin_plate(steps.on(at));
      if (!plate) continue;
      at[a] = static_cast<int>(std::lround(plate->lower));
      const double cells = plate->upper - plate->lower;
      document.warn("mesh",
                    fmt::format("the hard plate at {} is {:.2g} cells thick along {}, which leaves its echo 5 to 25% "
                                "off; cells of {:.3g} give about 5%",
                                grid.describe(at, {}), cells, grid.axes[a].name(),
                                cells * grid.axes[a].spacing() / std::sqrt(2)));
      return;
    }
  }
}

}  // namespace

void warn_of_unresolved(const GivenMedium& medium, Document& document) {
  warn_of_tiny_bodies(medium, document);
  warn_of_thin_plates(medium, document);
}

}  // namespace undula::wave
