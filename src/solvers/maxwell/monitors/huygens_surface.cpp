#include "src/solvers/maxwell/monitors/huygens_surface.hpp"

#include <fmt/format.h>

#include "src/io/input/geometry.hpp"

namespace undula::maxwell {

void HuygensSurface::describe(Section& section) {
  section.required("lower", lower, "The corner with the lowest coordinates.");
  section.required("upper", upper, "The opposite corner.");
  section.optional("direction", direction, "Of a box that is flat: the side toward which the light goes.");
}

void HuygensSurface::resolve(const Input& input) {
  find_background(input, find_faces(input.structure.grid()));
  for (const Material* layer : stack.layers) {
    if (!layer->is_conductor && !layer->is_uniform_and_isotropic())
      throw InputError(
          fmt::format("the background has {}, but must be uniform and isotropic in each layer", layer->name));
  }
  for (const Side& wall : walls) {
    if (wall.axis == stack.axis) stack = stack.mirrored(place_of(wall), wall.sign);
  }
}

Box HuygensSurface::find_faces(const Grid& grid) {
  const int normal = direction ? direction->axis().value_or(3) : -1;
  if (normal >= grid.dimension() || (direction && lower[normal] != upper[normal]))
    throw InputError("direction must be an axis along which lower and upper are equal");
  Box nodes = Box::line(1);
  for (int a = 0; a < grid.dimension(); ++a) {
    const Axis& axis = grid.axes[a];
    if (axis.is_periodic()) throw InputError("a periodic structure has no such pattern; use a diffraction monitor");
    for (const int end : {0, 1}) {
      double& place = (end == 0 ? lower : upper)[a];
      const Side side{a, nearest_node(axis, place), end == 0 ? -1.0 : 1.0};
      place = axis.coordinate(Place::node, side.node);
      (end == 0 ? nodes.lower : nodes.upper)[a] = side.node + end;
      if (a == normal && direction->vector[a] * side.sign < 0) continue;
      const bool is_wall = axis.ends[end].edge == Edge::mirror;
      if (is_wall && (side.node != end * axis.cells() || axis.ends[1 - end].edge == Edge::mirror || a == normal))
        throw InputError(
            fmt::format("the box must reach a wall along {}, and the opposite side must be open", kAxes[a]));
      if (is_wall || !direction || a == normal) (is_wall ? walls : faces).push_back(side);
    }
    if (lower[a] == upper[a] && a != normal) {
      throw InputError(fmt::format(
          R"(it must be a closed box, but is less than a cell wide along {0}; a plane needs direction = "+{0}" or "-{0}")",
          kAxes[a]));
    }
  }
  return nodes;
}

void HuygensSurface::find_background(const Input& input, const Box& nodes) {
  const Structure& structure = input.structure;
  const int dimension = structure.grid().dimension();
  const auto nodes_of = [&](const Side& face) { return nodes.with(face.axis, face.node, face.node + 1); };
  stack = Stack::of(structure, direction ? faces[0].axis : dimension - 1);
  for (int a = 0; a < dimension - 1 && !direction && stack.is_uniform(); ++a) {
    if (const Stack other = Stack::of(structure, a); !other.is_uniform()) stack = other;
  }
  if (direction) stack = stack.beyond(place_of(faces[0]), faces[0].sign);
  const auto is_clean = [&](const Side& face) { return !is_crossed(structure, stack.axis, nodes_of(face)); };
  const Material* medium = structure.sole_material(nodes_of(faces[0]));
  const auto is_in_medium = [&](const Side& face) { return structure.sole_material(nodes_of(face)) == medium; };
  if (medium != nullptr && std::ranges::all_of(faces, is_in_medium) &&
      (stack.is_uniform() || !std::ranges::all_of(faces, is_clean))) {
    stack = {direction ? stack.axis : 2, {}, {medium}};
    return;
  }
  // The mode on a face would radiate, for the background lacks its guide.
  const auto is_guided = [](const auto& source) { return source->follows_medium() && source->region() == nullptr; };
  const bool has_feed =
      std::ranges::any_of(input.sources, is_guided) || !std::ranges::all_of(input.ports, &Port::is_lumped);
  std::erase_if(faces, [&](const Side& face) { return has_feed && face.axis != stack.axis && !is_clean(face); });
  for (const Side& face : faces) {
    if (is_clean(face)) continue;
    throw InputError(
        fmt::format("an object crosses the box at {} = {:.6g}; it must enclose every object but the layers of the "
                    "background, which "
                    "are boxes that span the mesh",
                    kAxes[face.axis], place_of(face)));
  }
}

}  // namespace undula::maxwell
