#include "src/solvers/maxwell/medium/stack.hpp"

#include <set>

namespace undula::maxwell {
namespace {

bool is_layer(const Grid& grid, const Solid& solid, int axis) {
  const Extent extent = solid.extent();
  for (int a = 0; a < grid.dimension(); ++a) {
    const double slack = 1e-6 * grid.axes[a].spacing_range()[0];
    if (a != axis && (extent.lower[a] > grid.axes[a].lower() + slack || extent.upper[a] < grid.axes[a].upper() - slack))
      return false;
  }
  return solid.is_upright_box();
}

}  // namespace

Scene layers_across(const Structure& structure, int axis) {
  Scene scene = structure.scene();
  std::erase_if(scene.solids, [&](const Solid* solid) { return !is_layer(structure.grid(), *solid, axis); });
  return scene;
}

Stack Stack::of(const Structure& structure, int axis) {
  const Grid& grid = structure.grid();
  const Axis& along = grid.axes[axis];
  const double slack = 1e-6 * along.spacing_range()[0];
  const Scene scene = layers_across(structure, axis);
  std::set<double> levels{along.upper()};
  for (const Solid* solid : scene.solids) {
    for (const double level : {solid->extent().lower[axis], solid->extent().upper[axis]})
      levels.insert(std::clamp(level, along.lower(), along.upper()));
  }
  std::vector<bool> is_closed;
  for (const Material& material : structure.materials()) is_closed.push_back(material.is_conductor);
  Stack stack{axis};
  Vector point = structure.voxel(grid.interior(), {}).centre;
  const auto add = [&](double face, double within) {
    point[axis] = within;
    const Material* material = &structure.materials()[scene.material_at(point, slack / 4, is_closed)];
    if (!stack.layers.empty() && (material == stack.layers.back() || (face == within && !material->is_conductor)))
      return;
    if (!stack.layers.empty()) stack.faces.push_back(face);
    stack.layers.push_back(material);
  };
  double last = along.lower();
  for (const double level : levels) {
    if (level - last < slack) continue;
    if (!stack.layers.empty()) add(last, last);
    add(last, (last + level) / 2);
    last = level;
  }
  return stack;
}

Stack Stack::beyond(double place, double sign) const {
  const auto held = std::ranges::lower_bound(faces, place) - faces.begin();
  if (sign > 0) return {axis, {faces.begin() + held, faces.end()}, {layers.begin() + held, layers.end()}};
  return {axis, {faces.begin(), faces.begin() + held}, {layers.begin(), layers.begin() + held + 1}};
}

Stack Stack::mirrored(double wall, double sign) const {
  Stack whole = *this;
  for (const double face : faces) whole.faces.push_back(2 * wall - face);
  std::ranges::sort(whole.faces);
  if (sign > 0) whole.layers.insert(whole.layers.end(), layers.rbegin() + 1, layers.rend());
  if (sign < 0) whole.layers.insert(whole.layers.begin(), layers.rbegin(), layers.rend() - 1);
  return whole;
}

bool is_crossed(const Structure& structure, int axis, const Box& nodes) {
  const Grid& grid = structure.grid();
  Scene others{static_cast<int>(structure.materials().size()), {}};
  for (const Solid* solid : structure.scene().solids) {
    if (!is_layer(grid, *solid, axis)) others.solids.push_back(solid);
  }
  double finest = INFINITY;
  for (int a = 0; a < grid.dimension(); ++a) finest = std::min(finest, grid.axes[a].spacing(nodes.lower[a]));
  return others.sole_material(structure.voxel(nodes, {}), finest) != others.background;
}

}  // namespace undula::maxwell
