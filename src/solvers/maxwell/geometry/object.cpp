#include "src/solvers/maxwell/geometry/object.hpp"

#include <fmt/format.h>

#include <numbers>

#include "src/formula/spelling.hpp"
#include "src/io/data/stl_file.hpp"
#include "src/io/input/geometry.hpp"
#include "src/io/text_file.hpp"

namespace undula {

void Codec<maxwell::Direction>::read(const Value& value, maxwell::Direction& target) {
  using namespace maxwell;
  if (value.node.type == Node::Type::array) {
    std::vector<double> components;
    Codec<std::vector<double>>::read(value, components);
    target.vector = padded(components);
    if (components.size() > 3 || length(target.vector) == 0) value.reject("up to three components, not all zero");
    return;
  }
  const std::string& text = value.node.text;
  const std::size_t axis = text.empty() ? 3 : std::string_view("xyz").find(text.back());
  if (axis > 2 || (text.size() > 1 && (text.size() > 2 || (text[0] != '+' && text[0] != '-')))) {
    value.reject(R"(an axis such as "z" or "-x", or a vector)");
  }
  target.vector = (text[0] == '-' ? -1.0 : 1.0) * unit_vector(static_cast<int>(axis));
}

namespace maxwell {
namespace {

constexpr double kMostCopies = 1e6;
constexpr std::size_t kLargestLayout = 64U << 20U;

/// In a mesh of fewer than three axes, an object may still be given in three; the mesh is its cut through zero.
Vector position_in(const Grid& grid, const std::vector<double>& values, double rest = 0) {
  if (values.size() != 3) require_coordinates(grid, values);
  return padded(values, rest);
}

Outline outline_of(const std::vector<std::vector<double>>& vertices, Vector& middle) {
  Outline outline;
  for (const std::vector<double>& vertex : vertices) {
    if (vertex.size() != 2) throw InputError("each of the vertices has two coordinates");
    outline.push_back({vertex[0], vertex[1]});
  }
  double area = 0;
  middle = {};
  for (std::size_t n = 0; n < outline.size(); ++n) {
    const auto& [a, b] = std::pair(outline[n], outline[(n + 1) % outline.size()]);
    const double piece = a[0] * b[1] - a[1] * b[0];
    area += piece;
    middle = middle + piece * Vector{a[0] + b[0], a[1] + b[1], 0};
  }
  if (area == 0) throw InputError("the vertices enclose no area");
  middle = (1 / (3 * area)) * middle;
  if (area < 0) std::ranges::reverse(outline);
  return outline;
}

/// A guide that ends on a side of the mesh goes on beyond it, so no leaning wall of its end may show there. Edges that
/// lie within `inset` outside the `ends` of coordinate `n` move further out. Where those wrap, it must reach both.
Outline carried_out(const Outline& outline, int n, const std::array<double, 2>& ends, double inset, bool wraps) {
  const double slack = 1e-9 * (ends[1] - ends[0]);
  const auto [least, most] = std::ranges::minmax(outline, {}, [n](const auto& vertex) { return vertex[n]; });
  if (wraps && (least[n] > ends[0] + slack || most[n] < ends[1] - slack)) return outline;
  Outline longer;
  for (std::size_t m = 0; m < outline.size(); ++m) {
    longer.push_back(outline[m]);
    for (const int end : {0, 1}) {
      const double way = 2 * end - 1;
      Outline edge{outline[m], outline[(m + 1) % outline.size()]};
      const auto is_at_end = [&](const auto& vertex) {
        return way * (vertex[n] - ends[end]) > -slack && way * (vertex[n] - ends[end]) < inset;
      };
      if (!std::ranges::all_of(edge, is_at_end)) continue;
      edge[0][n] = edge[1][n] = ends[end] + 2 * way * inset;
      longer.insert(longer.end(), edge.begin(), edge.end());
    }
  }
  return longer;
}

}  // namespace

std::optional<int> Direction::axis() const {
  if (std::ranges::count(vector, 0.0) != 2) return std::nullopt;
  return vector[0] != 0 ? 0 : vector[1] != 0 ? 1 : 2;
}

void Object::Lattice::describe(Section& section) {
  section.required("count", count, "The copies along each axis or vector, the object itself being the first.")
      .at_least(1);
  section.optional("spacing", spacing, "The distance between copies along each axis.");
  section.optional("vectors", vectors, "The steps between copies, for a lattice that is not square.")
      .instead_of("spacing");
  section.then([this] {
    if (spacing.size() == 1) spacing.resize(count.size(), spacing[0]);
    for (std::size_t a = 0; a < spacing.size(); ++a) vectors.emplace_back(3)[a % 3] = spacing[a];
    if (vectors.size() != count.size() || count.size() > 3)
      throw InputError("needs a spacing or a vector for each of up to three counts");
    double copies = 1;
    for (const int each : count) copies *= each;
    if (copies > kMostCopies)
      throw InputError(fmt::format("makes {:g} copies; the limit is {:g}", copies, kMostCopies));
  });
}

void Object::describe(Section& section) {
  path = section.path();
  shape = section.kind({"box", "sphere", "ellipsoid", "cylinder", "ring", "polygon", "stl", "layout"}, {}, "shape");
  section.optional("name", name, "For overrides, as in `object.NAME.radius=2`.");
  if (shape == "layout") return describe_layout(section);
  section.required("material", material, "A [material.NAME], or a built-in one.");
  if (shape == "stl") {
    section.required("file", file, "An STL file, text or binary, of closed surfaces.");
    section.optional("scale", scale, "The file's unit of length, in the input's.").above(0);
    section.optional("center", center, "Moves it: the file's origin goes here.");
  } else if (shape == "box") {
    section.required("lower", lower, "The corner with the lowest coordinates.");
    section.required("upper", upper, "The opposite corner.");
  } else if (shape == "sphere" || shape == "ellipsoid") {
    section.required("center", center, "Its centre.");
    if (shape == "sphere") section.required("radius", radius, "Its radius.").above(0);
    if (shape == "ellipsoid") section.required("radii", radii, "Its semi-axes.").above(0);
  } else {
    describe_prism(section);
  }
  if (shape != "stl" && shape != "sphere" && shape != "ellipsoid") {
    section
        .optional(
            "sidewall_angle", sidewall_angle,
            "In degrees: from the upright up to 45, and from the base above that. So 10 and 80 both narrow it toward "
            "the top, and −10 and 100 widen it.")
        .at_least(-45)
        .at_most(135);
    section.optional("sidewall_reference", sidewall_reference, "The level at which its outline is as given.")
        .one_of({"bottom", "middle", "top"});
  }
  section.optional("rotation", rotation, "Degrees about z; or about x, then y, then z. It turns about its centre.");
  section.optional("repeat", repeat, "Copies on a lattice.");
}

void Object::describe_prism(Section& section) {
  if (shape == "polygon") {
    section.required("vertices", vertices, "Its outline, in the two coordinates across `axis` taken in cyclic order.");
    section.optional("center", center, "Moves it; so its last entry is the middle of an upright one's height.");
  } else {
    section.required("center", center, "Its centre.");
    section.required("radius", radius, "Its outer radius.").above(0);
  }
  if (shape == "ring") section.required("inner_radius", inner_radius, "The radius of its hole.").at_least(0);
  section.optional("height", height, "Its length along `axis`. Left out, it has no ends.").at_least(0);
  section.optional("axis", axis, "z if left out.");
}

void Object::describe_layout(Section& section) {
  section.about("The objects of a file, in its order. `undula-layout` writes one from a GDSII layout.");
  if (is_member) throw InputError("a layout cannot hold another");
  section.required("file", file, "A TOML file of [[object]] tables.").read = [this](const Value& value) {
    file = value.file();
    Node root = parse_toml(read_text(file, kLargestLayout), file.string());
    if (root.find("object") == nullptr) throw InputError(quote(file.string()) + " holds no [[object]]");
    Value{root, value.path, value.key, value.document}.table([this](Section& top) {
      top.table_list("object", "",
                     [this](Section& table) { members.emplace_back(Object{.is_member = true}).describe(table); });
    });
  };
}

std::vector<Solid> Object::bodies(const Grid& grid) const {
  std::vector<Triangle> triangles = read_stl(file);
  Extent extent;
  for (const Triangle& triangle : triangles) {
    for (const Vector& corner : triangle) extent.include(corner);
  }
  const Vector middle = 0.5 * scale * (extent.lower + extent.upper);
  for (Triangle& triangle : triangles) {
    for (Vector& corner : triangle) corner = scale * corner - middle;
  }
  std::vector<Solid> all;
  const Vector centre = center.empty() ? middle : middle + position_in(grid, center);
  try {
    for (const auto& surface : make_bodies(triangles, middle)) all.push_back({.centre = centre, .surface = surface});
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", quote(file.string()), error.what()));
  }
  return all;
}

Solid Object::box(const Grid& grid) const {
  Solid solid{.lower = position_in(grid, lower, -kEndless), .upper = position_in(grid, upper, kEndless)};
  for (int a = 0; a < 3; ++a) {
    if (solid.lower[a] > solid.upper[a]) throw InputError("lower must not exceed upper");
    if (!rotation.empty()) solid.centre[a] = (solid.lower[a] + solid.upper[a]) / 2;
  }
  solid.lower = solid.lower - solid.centre;
  solid.upper = solid.upper - solid.centre;
  return solid;
}

void Object::lean_walls(Solid& solid) const {
  const double from_upright = sidewall_angle > 45 ? 90 - sidewall_angle : sidewall_angle;
  if (from_upright == 0) return;
  if (!height) throw InputError("sidewall_angle needs a height");
  solid.taper = std::tan(from_upright * std::numbers::pi / 180);
  solid.taper_origin = sidewall_reference == "middle" ? 0 : sidewall_reference == "top" ? *height / 2 : -*height / 2;
}

Solid Object::prism(const Grid& grid, const std::array<bool, 3>& wraps) const {
  if (inner_radius >= radius && shape == "ring") throw InputError("inner_radius must be less than radius");
  Solid solid{
      .centre = center.empty() ? Vector{} : position_in(grid, center), .radius = radius, .inner_radius = inner_radius};
  const Direction along = axis.value_or(Direction{});
  solid.axes[2] = along.axis() ? unit_vector(*along.axis()) : direction_of(along.vector);
  solid.axes[0] =
      along.axis() ? unit_vector((*along.axis() + 1) % 3) : direction_of(cross(unit_vector(2), along.vector));
  solid.axes[1] = cross(solid.axes[2], solid.axes[0]);
  if (height) {
    solid.lower[2] = -*height / 2;
    solid.upper[2] = *height / 2;
  }
  lean_walls(solid);
  if (shape != "polygon") return solid;
  Vector middle{};
  Outline outline = outline_of(vertices, middle);
  if (rotation.empty()) middle = {};
  for (int n = 0; n < 2 && solid.taper != 0 && rotation.empty() && along.axis(); ++n) {
    const int a = (*along.axis() + 1 + n) % 3;
    if (a >= grid.dimension()) continue;
    const std::array ends{grid.axes[a].lower() - solid.centre[a], grid.axes[a].upper() - solid.centre[a]};
    if (!repeat || std::ranges::all_of(repeat->vectors, [&](const auto& step) { return padded(step)[a] == 0; }))
      outline = carried_out(outline, n, ends, solid.overhang(-1), wraps[a]);
  }
  for (std::array<double, 2>& vertex : outline) vertex = {vertex[0] - middle[0], vertex[1] - middle[1]};
  solid.surface = make_prism_surface(outline);
  solid.centre = solid.centre + middle[0] * solid.axes[0] + middle[1] * solid.axes[1];
  return solid;
}

std::vector<Solid> Object::solids(const Grid& grid, const std::array<bool, 3>& wraps) const {
  std::vector<Solid> copies(1);
  if (shape == "box" && sidewall_angle != 0 && sidewall_angle != 90) {
    if (grid.dimension() < 3) throw InputError("sidewall_angle needs a height");
    const Solid whole = box(grid);
    const Vector low = whole.lower + whole.centre;
    const Vector high = whole.upper + whole.centre;
    Object polygon = *this;
    polygon.shape = "polygon";
    polygon.vertices = {{low[0], low[1]}, {high[0], low[1]}, {high[0], high[1]}, {low[0], high[1]}};
    polygon.center = {0, 0, (low[2] + high[2]) / 2};
    polygon.height = high[2] - low[2];
    return polygon.solids(grid, wraps);
  }
  if (shape == "sphere" || shape == "ellipsoid") {
    copies[0].centre = position_in(grid, center);
    copies[0].semi_axes = shape == "sphere" ? Vector{radius, radius, radius} : position_in(grid, radii, radii[0]);
  } else {
    copies = shape == "stl" ? bodies(grid) : std::vector{shape == "box" ? box(grid) : prism(grid, wraps)};
  }
  for (Solid& solid : copies) solid.turn(rotation);

  for (std::size_t n = 0; repeat && n < repeat->count.size(); ++n) {
    const Vector step = position_in(grid, repeat->vectors[n]);
    const std::size_t so_far = copies.size();
    if (static_cast<double>(so_far) * repeat->count[n] > kMostCopies)
      throw InputError(fmt::format("its bodies and their copies number over {:g}", kMostCopies));
    for (std::size_t copy = so_far; copy < so_far * repeat->count[n]; ++copy) {
      const std::size_t steps = copy / so_far;
      Solid moved = copies[copy % so_far];
      moved.centre = moved.centre + static_cast<double>(steps) * step;
      copies.push_back(moved);
    }
  }
  return copies;
}

}  // namespace maxwell
}  // namespace undula
