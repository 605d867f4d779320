#include "src/solvers/maxwell/meshing/cavity_walls.hpp"

#include <fmt/format.h>

#include <numbers>

#include "src/solvers/maxwell/geometry/rays.hpp"

namespace undula::maxwell {
namespace {

// The shift of the lowest mode, for each cell over the hollow's extent: of a square at 45°, and of a circle.
constexpr double kShiftOfSlantingWalls = 2.2;
constexpr double kShiftOfRoundWalls = 1.2;
// And for each cell over the width of a slanting slot.
constexpr double kShiftOfSlots = 0.4;
constexpr double kShiftToWarnOf = 0.04;
constexpr double kAdvisedShift = 0.02;

}  // namespace

double slot_width(const Solid& solid, int dimension) {
  double least = INFINITY;
  for (int n = 0; n < dimension && solid.radius == 0 && solid.semi_axes[0] == 0 && !solid.surface; ++n) {
    if (!Direction{solid.axes[n]}.axis()) least = std::min(least, solid.upper[n] - solid.lower[n]);
  }
  return least;
}

std::optional<std::string> cavity_doubt(const Structure& structure, const Solid& solid) {
  const auto passes = [&](int material) { return !structure.is_good_conductor(material); };
  const bool is_bore = solid.inner_radius > 0 && !passes(solid.material);
  if (solid.is_upright_box() || solid.surface || !(is_bore || passes(solid.material)) ||
      structure.central_frequency() == 0)
    return {};
  const auto has_steps = [&](const Material* material) {
    return material->is_conductor ? !structure.has_cut_cells() : is_good_conductor(*material, structure.conducts_at());
  };
  if (std::ranges::none_of(structure.used_materials(), has_steps)) return {};
  const Grid& grid = structure.grid();
  const Extent extent = solid.extent();
  const double per_cell = solid.radius > 0 || solid.semi_axes[0] > 0 ? kShiftOfRoundWalls : kShiftOfSlantingWalls;
  for (int a = 0; a < grid.dimension() && grid.dimension() > 1; ++a) {
    const double width = is_bore ? 2 * solid.inner_radius : extent.upper[a] - extent.lower[a];
    const double rate = std::max(per_cell / width, kShiftOfSlots / slot_width(solid, grid.dimension()));
    const double shift = rate * grid.axes[a].spacing(nearest_node(grid.axes[a], solid.centre[a]));
    const auto lies_along = [&](const Vector& own) { return std::abs(own[a]) == 1; };
    const bool has_flat_ends =
        solid.semi_axes[0] == 0 &&
        (solid.radius > 0 ? lies_along(solid.axes[2]) : std::ranges::any_of(solid.axes, lies_along));
    if (has_flat_ends || shift < kShiftToWarnOf || width * structure.conducts_at() < std::numbers::pi) continue;
    const Rays rays{structure.scene(), grid.dimension(), width};
    const auto meets_wall = [&](double way) {
      return rays.trace(solid.centre, way * unit_vector(a), passes).distance < 0.51 * width;
    };
    if (!meets_wall(1) || !meets_wall(-1)) continue;
    return fmt::format(
        "the conducting walls round it have steps, which may shift its resonances and cut-offs by {:.0f}%; cells of "
        "{:.3g} give {:.0f}%",
        100 * shift, kAdvisedShift / rate, 100 * kAdvisedShift);
  }
  return {};
}

}  // namespace undula::maxwell
