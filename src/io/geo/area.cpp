#include "src/io/geo/area.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/formula/spelling.hpp"
#include "src/io/geo/georeference.hpp"
#include "src/io/input/geometry.hpp"

namespace undula {
namespace {

/// A flood model's regions, if in degrees, span far less than this.
constexpr double kMostDegrees = 2;

}  // namespace

std::vector<Vertex> vertices_of(const std::vector<std::vector<double>>& points, std::size_t fewest) {
  if (points.size() < fewest || !std::ranges::all_of(points, [](const auto& point) { return point.size() == 2; }))
    throw InputError(
        fmt::format("expected {} or more points of two coordinates, as in [[0, 0], [1, 0], [1, 1]]", fewest));
  std::vector<Vertex> vertices(points.size());
  for (std::size_t n = 0; n < points.size(); ++n) vertices[n] = {points[n][0], points[n][1]};
  return vertices;
}

void Area::describe(Section& section) {
  section.optional("file", file_, "Polygons in GeoJSON, a Shapefile or a GeoPackage, or a text table of x and y.");
  section.optional("layer", choice_.layer, "Of a file that has several.");
  section.optional("where", choice_.where, "Keeps some of its features, as in `kind = 'house' AND height > 3`.");
  section.optional("crs", crs_,
                   "The file's coordinate system, as in `EPSG:4326`; or `mesh` to take its numbers as they are.");
  section.optional("polygon", outline_, "The vertices of one polygon.");
  section.optional("center", footprint_.centre, "The centre of a circle.");
  section.optional("radius", footprint_.radius, "Its radius.").above(0);
  section.optional("lower", lower_, "The lowest corner of a box.");
  section.optional("upper", upper_, "Its opposite corner.");
  section.then([this] {
    const std::array given{file_.has_value(), !outline_.empty(), !footprint_.centre.empty(), !lower_.empty()};
    if (std::ranges::count(given, true) > 1) throw InputError("give only one of file, polygon, center and lower");
    if (footprint_.centre.empty() == footprint_.radius.has_value())
      throw InputError("a circle needs both center and radius");
    if (lower_.empty() != upper_.empty()) throw InputError("a box needs both lower and upper");
    if ((crs_ || choice_.layer || choice_.where) && !file_) throw InputError("crs, layer and where are for a file");
  });
}

void Area::place(const Grid& grid, Document& document, const std::vector<std::string>& attributes) {
  if ((file_ || !outline_.empty()) && grid.dimension() < 2) throw InputError("polygons need a mesh of two axes");
  if (!file_ && !attributes.empty()) throw InputError("attributes need a file of polygons");
  choice_.attributes = attributes;
  std::optional<Crs> own = file_ ? read_file(grid, document) : std::nullopt;
  if (!outline_.empty()) footprint_.polygons = {{vertices_of(outline_, 3)}};
  if (!footprint_.centre.empty()) require_coordinates(grid, footprint_.centre), bring_onto(grid, footprint_.centre);
  if (!lower_.empty()) {
    require_coordinates(grid, lower_);
    require_coordinates(grid, upper_);
    const double south = grid.dimension() > 1 ? lower_[1] : -1;
    const double north = grid.dimension() > 1 ? upper_[1] : 1;
    footprint_.polygons = {{{{lower_[0], south}, {upper_[0], south}, {upper_[0], north}, {lower_[0], north}}}};
  }
  if (!grid.georeference || crs_ == "mesh" || footprint_.polygons.empty()) return;
  Ring outlines;
  for (const Polygon& polygon : footprint_.polygons)
    outlines.insert(outlines.end(), polygon[0].begin(), polygon[0].end());
  if (!own) own = system_of(outlines, *grid.georeference, extent_of(grid));
  if (agree(grid.georeference->mesh, *own, extent_of(grid))) return;
  for (Polygon& polygon : footprint_.polygons) {
    for (Ring& ring : polygon) {
      const Vertex first = ring[0];
      own->transform(ring, grid.georeference->mesh);
      if (std::ranges::any_of(ring, [](const Vertex& point) { return std::isnan(point[0]); }))
        throw InputError(fmt::format("the polygon from {} on in {} has no place on the mesh", first, own->name()));
    }
  }
}

std::optional<Crs> Area::read_file(const Grid& grid, Document& document) {
  PolygonFile file = read_polygons(*file_, choice_);
  document.note_companions(file.companions);
  footprint_.polygons = std::move(file.polygons);
  attributes_ = std::move(file.attributes);
  if (crs_ == "mesh") return {};
  if (crs_) file.crs = Crs{*crs_};
  if (grid.georeference || !file.crs || (!file.crs->is_geographic() && file.crs->metres() == 1)) return file.crs;
  Ring starts;
  for (const Polygon& polygon : footprint_.polygons) starts.insert(starts.end(), polygon[0].begin(), polygon[0].end());
  if (const auto [low, high] = extent_of(starts); !crs_ && file.may_be_degrees && high[0] - low[0] > kMostDegrees)
    return {};
  throw InputError(fmt::format(
      R"({} {} in {}, and the terrain states no coordinate system to bring it into; give terrain.crs, or crs = "mesh" )"
      "if its numbers are the mesh's",
      quote(file_->string()), file.may_be_degrees ? "seems to be" : "is",
      file.crs->is_geographic() ? "longitude and latitude" : file.crs->name()));
}

}  // namespace undula
