#include "src/io/geo/features.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/formula/spelling.hpp"
#include "src/io/geo/georeference.hpp"

namespace undula {
namespace {

/// A flood model's regions, if in degrees, span far less than this.
constexpr double kMostDegrees = 2;

Ring outlines_of(const std::vector<Polygon>& shapes) {
  Ring outlines;
  for (const Polygon& polygon : shapes) outlines.insert(outlines.end(), polygon[0].begin(), polygon[0].end());
  return outlines;
}

}  // namespace

void Features::describe(Section& section, const std::string& help) {
  section.optional("file", file_, help);
  section.optional("layer", layer_, "Of a file that has several.");
  section.optional("where", where_, "Keeps some of its features, as in `kind = 'house' AND height > 3`.");
  section.optional("crs", crs_,
                   "The file's coordinate system, as in `EPSG:4326`; or `mesh` to take its numbers as they are.");
  section.then([this] {
    if ((crs_ || layer_ || where_) && !file_) throw InputError("crs, layer and where are for a file");
  });
}

PolygonFile Features::read(const Grid& grid, Document& document, FeatureChoice choice) const {
  choice.layer = layer_;
  choice.where = where_;
  PolygonFile file = read_polygons(file_.value(), choice);
  document.note_companions(file.companions);
  if (crs_ == "mesh") return file;
  if (crs_) file.crs = Crs{*crs_};
  if (grid.georeference || grid.sphere_radius > 0) bring_onto(grid, file.polygons, file.crs);
  if (grid.georeference || !file.crs || (!file.crs->is_geographic() && file.crs->metres() == 1)) return file;
  if (const auto [low, high] = extent_of(outlines_of(file.polygons));
      !crs_ && file.may_be_degrees && high[0] - low[0] > kMostDegrees)
    return file;
  throw InputError(fmt::format(
      R"({} {} in {}, and the terrain states no coordinate system to bring it into; give terrain.crs, or crs = "mesh" )"
      "if its numbers are the mesh's",
      quote(file_->string()), file.may_be_degrees ? "seems to be" : "is",
      file.crs->is_geographic() ? "longitude and latitude" : file.crs->name()));
}

void bring_onto(const Grid& grid, std::vector<Polygon>& shapes, std::optional<Crs> own) {
  if (shapes.empty()) return;
  if (grid.georeference && !own) own = system_of(outlines_of(shapes), *grid.georeference, extent_of(grid));
  const bool moves = grid.georeference && !agree(grid.georeference->mesh, *own, extent_of(grid));
  for (Polygon& polygon : shapes) {
    for (Ring& ring : polygon) {
      const Vertex first = ring[0];
      if (moves) own->transform(ring, grid.georeference->mesh);
      if (moves && std::ranges::any_of(ring, [](const Vertex& point) { return std::isnan(point[0]); }))
        throw InputError(fmt::format("the shape from {} on in {} has no place on the mesh", first, own->name()));
      turn_onto(grid, ring);
    }
  }
}

}  // namespace undula
