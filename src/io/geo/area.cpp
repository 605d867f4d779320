#include "src/io/geo/area.hpp"

#include <fmt/format.h>

#include <numbers>

#include "src/io/geo/georeference.hpp"
#include "src/io/input/geometry.hpp"

namespace undula {
std::vector<Vertex> vertices_of(const std::vector<std::vector<double>>& points, std::size_t fewest) {
  if (points.size() < fewest || !std::ranges::all_of(points, [](const auto& point) { return point.size() == 2; }))
    throw InputError(
        fmt::format("expected {} or more points of two coordinates, as in [[0, 0], [1, 0], [1, 1]]", fewest));
  std::vector<Vertex> vertices(points.size());
  for (std::size_t n = 0; n < points.size(); ++n) vertices[n] = {points[n][0], points[n][1]};
  return vertices;
}

void Area::describe(Section& section) {
  file_.describe(section, "Polygons in GeoJSON, a Shapefile or a GeoPackage, or a text table of x and y.");
  section.optional("polygon", outline_, "The vertices of one polygon.");
  section.optional("center", footprint_.centre, "The centre of a circle.");
  section.optional("radius", footprint_.radius, "Its radius, in m.").above(0);
  section.optional("lower", lower_, "The lowest corner of a box.");
  section.optional("upper", upper_, "Its opposite corner.");
  section.then([this] {
    const std::array given{file_.is_given(), !outline_.empty(), !footprint_.centre.empty(), !lower_.empty()};
    if (std::ranges::count(given, true) > 1) throw InputError("give only one of file, polygon, center and lower");
    if (footprint_.centre.empty() == footprint_.radius.has_value())
      throw InputError("a circle needs both center and radius");
    if (lower_.empty() != upper_.empty()) throw InputError("a box needs both lower and upper");
  });
}

void Area::place(const Grid& grid, Document& document, const std::vector<std::string>& attributes) {
  if ((file_.is_given() || !outline_.empty()) && grid.dimension() < 2)
    throw InputError("polygons need a mesh of two axes");
  if (!file_.is_given() && !attributes.empty()) throw InputError("attributes need a file of polygons");
  if (file_.is_given()) {
    PolygonFile file = file_.read(grid, document, {.attributes = attributes});
    footprint_.polygons = std::move(file.polygons);
    attributes_ = std::move(file.attributes);
    return;
  }
  if (!outline_.empty()) footprint_.polygons = {{vertices_of(outline_, 3)}};
  if (!footprint_.centre.empty()) require_coordinates(grid, footprint_.centre), bring_onto(grid, footprint_.centre);
  if (!lower_.empty()) {
    require_coordinates(grid, lower_);
    require_coordinates(grid, upper_);
    const double south = grid.dimension() > 1 ? lower_[1] : -1;
    const double north = grid.dimension() > 1 ? upper_[1] : 1;
    footprint_.polygons = {{{{lower_[0], south}, {upper_[0], south}, {upper_[0], north}, {lower_[0], north}}}};
  }
  bring_onto(grid, footprint_.polygons);
  if (grid.sphere_radius == 0 || !footprint_.radius) return;
  constexpr int kSides = 360;
  const std::vector<double>& centre = footprint_.centre;
  Ring& circle = footprint_.polygons.emplace_back().emplace_back();
  for (int n = 0; n < kSides; ++n) {
    const double angle = 2 * std::numbers::pi * n / kSides;
    const double y = centre[1] + *footprint_.radius * std::sin(angle) / grid.scale(1, centre[1]);
    circle.push_back({centre[0] + *footprint_.radius * std::cos(angle) / grid.scale(0, (y + centre[1]) / 2), y});
  }
  footprint_.radius.reset();
}

}  // namespace undula
