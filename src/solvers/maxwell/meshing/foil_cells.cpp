#include "src/solvers/maxwell/meshing/foil_cells.hpp"

#include <fmt/format.h>

#include "src/solvers/maxwell/geometry/rays.hpp"

namespace undula::maxwell {
namespace {

// In skin depths at the top of the band. Two octaves below that, the thickest foil has three.
constexpr double kThinnest = 1;
constexpr double kThickest = 6;
constexpr double kResolvingCell = 0.5;
constexpr double kCellInShield = 0.28;
/// With so many cells through it, it counts as thick.
constexpr double kCellsThrough = 4;

double skin_depth_of(const Structure& structure, int material) {
  return 1 / (structure.conducts_at() * structure.materials()[material].real_index(1, structure.conducts_at()));
}

}  // namespace

bool is_shield(const Extent& extent, const Grid& box, int axis) {
  for (int a = 0; a < box.dimension(); ++a) {
    const bool spans = extent.lower[a] <= box.axes[a].lower() && extent.upper[a] >= box.axes[a].upper();
    const bool is_within = extent.lower[a] > box.axes[a].lower() && extent.upper[a] < box.axes[a].upper();
    if (!(a == axis ? is_within : spans)) return false;
  }
  return true;
}

double cell_through_foil(const Structure& structure, const Grid& box, const Solid& solid, int axis) {
  if (structure.skins()[solid.material].empty()) return INFINITY;
  const double skin = skin_depth_of(structure, solid.material);
  const Extent extent = solid.extent();
  const double thickness = extent.upper[axis] - extent.lower[axis];
  if (thickness < kThinnest * skin || thickness > kThickest * skin) return INFINITY;
  if (is_shield(extent, box, axis)) return kCellInShield * skin;
  return std::max(thickness / kCellsThrough, kResolvingCell * skin);
}

SlantingFoil slanting_foil(const Structure& structure, const Scene& scene, const Grid& box, const Solid& solid,
                           double finest) {
  if (structure.skins()[solid.material].empty() || solid.is_upright_box()) return {};
  const double skin = skin_depth_of(structure, solid.material);
  if (2.5 * kThickest * skin < finest) return {};
  Extent region = solid.extent();
  Voxel round;
  for (int a = 0; a < box.dimension(); ++a) {
    region.lower[a] = std::max(region.lower[a], box.axes[a].lower());
    region.upper[a] = std::min(region.upper[a], box.axes[a].upper());
    round.centre[a] = (region.lower[a] + region.upper[a]) / 2;
    round.half[a] = (region.upper[a] - region.lower[a]) / 2 + skin;
  }
  const Scene near = scene.within(round);
  const Rays rays{near, box.dimension(), kThickest * skin};
  std::vector<double> depths;
  for (const auto& [point, normal] : rays.points_on(solid, region)) {
    if (!Direction{normal}.axis())
      depths.push_back(
          rays.trace(point, -1.0 * normal, [&](int material) { return material == solid.material; }).distance);
  }
  std::ranges::sort(depths);
  const double thickness = depths.empty() ? 0 : depths[depths.size() / 2];
  // A wire is no wall.
  const double length = 2 * std::ranges::max(round.half);
  const bool is_wire = solid.radius > 0 && solid.inner_radius == 0 && thickness > solid.radius;
  if (thickness < kThinnest * skin || is_wire || !(4 * thickness < length)) return {};
  return {thickness, thickness / kCellsThrough};
}

std::optional<std::string> foil_doubt(const Structure& structure, const Solid& solid) {
  const Grid& grid = structure.grid();
  double cell = 0;
  for (int a = 0; a < grid.dimension(); ++a) {
    const double middle = (solid.extent().lower[a] + solid.extent().upper[a]) / 2;
    if (solid.extent().upper[a] < kEndless / 2 && (solid.radius == 0 || Direction{solid.axes[2]}.axis() != a))
      cell = std::max(cell, grid.axes[a].spacing(nearest_node(grid.axes[a], middle)));
  }
  if (const SlantingFoil wall = slanting_foil(structure, structure.scene(), grid, solid, cell);
      structure.central_frequency() > 0 && wall.is_poorly_served_by(cell)) {
    return fmt::format(
        "this conductor is a curved or slanting wall of a few skin depths, so its loss may be a third off; cells of "
        "{:.3g} give about a tenth",
        wall.cell);
  }
  for (int a = 0; a < structure.grid().dimension() && structure.central_frequency() > 0; ++a) {
    const double needed = cell_through_foil(structure, structure.grid(), solid, a);
    if (std::isinf(needed)) continue;
    const Axis& axis = structure.grid().axes[a];
    const Extent extent = solid.extent();
    if (extent.lower[a] <= axis.lower() || extent.upper[a] >= axis.upper()) continue;
    const int first = nearest_node(axis, extent.lower[a]);
    if (first == nearest_node(axis, extent.upper[a]) || axis.spacing(first) < 1.5 * needed) continue;
    return fmt::format(
        "this conductor is a few skin depths thick along {}, so its loss may be {} off{}; cells of {:.3g} through it "
        "give under 10%",
        axis.name(), axis.spacing(first) > 1.01 * (extent.upper[a] - extent.lower[a]) ? "half" : "a fifth",
        is_shield(extent, structure.grid(), a) ? ", and its shielding several dB" : "", needed);
  }
  return std::nullopt;
}

}  // namespace undula::maxwell
