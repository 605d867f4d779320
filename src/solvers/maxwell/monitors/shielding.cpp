#include "src/solvers/maxwell/monitors/shielding.hpp"

#include "src/solvers/maxwell/meshing/foil_cells.hpp"

namespace undula::maxwell {
namespace {

/// Whether a later solid is painted over some of the foil.
bool is_pierced(const Scene& scene, const Solid& foil, int axis) {
  const Extent own = foil.extent();
  const double slack = 1e-6 * (own.upper[axis] - own.lower[axis]);
  return std::any_of(std::ranges::find(scene.solids, &foil), scene.solids.end(), [&](const Solid* other) {
    return other->object != foil.object && other->extent().lower[axis] < own.upper[axis] - slack &&
           other->extent().upper[axis] > own.lower[axis] + slack;
  });
}

/// NaN if the source has no one place along the axis.
double place_along(const Source& source, int axis) {
  if (const std::optional<PointCurrent> point = source.point_current()) return point->position[axis];
  const std::optional<Entrance> entrance = source.entrance();
  return entrance && entrance->axis == axis ? entrance->position : NAN;
}

}  // namespace

Box Shield::shaded(const Box& cells, const Location& location) const {
  const int first = location[axis] == Place::node ? node + 1 : node;
  return cells &
         (shades_above ? cells.with(axis, first, cells.upper[axis]) : cells.with(axis, cells.lower[axis], node));
}

std::vector<Shield> find_shields(const Input& input) {
  const Structure& structure = input.structure;
  const Grid& grid = structure.grid();
  std::vector<Shield> found;
  if (input.has_initial_fields()) return found;
  for (const Solid* foil : structure.scene().solids) {
    const Skin& skin = structure.skins()[foil->material];
    if (skin.empty() || !foil->is_upright_box()) continue;
    const Extent extent = foil->extent();
    for (int a = 0; a < grid.dimension(); ++a) {
      const int node = nearest_node(grid.axes[a], extent.lower[a]);
      const auto is_known = [&](const Shield& other) { return other.axis == a && other.node == node; };
      if (!is_shield(extent, grid, a) || grid.axes[a].is_periodic() || structure.is_mirrored(a) ||
          node != nearest_node(grid.axes[a], extent.upper[a]) || std::ranges::any_of(found, is_known) ||
          is_pierced(structure.scene(), *foil, a))
        continue;
      const auto is_below = [&](const auto& source) { return place_along(*source, a) < extent.lower[a]; };
      const auto is_above = [&](const auto& source) { return place_along(*source, a) > extent.upper[a]; };
      const bool shades_above = std::ranges::all_of(input.sources, is_below);
      if (shades_above || std::ranges::all_of(input.sources, is_above))
        found.push_back({&skin, extent.upper[a] - extent.lower[a], a, node, shades_above});
    }
  }
  return found;
}

}  // namespace undula::maxwell
