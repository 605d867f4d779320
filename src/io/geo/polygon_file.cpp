#include "src/io/geo/polygon_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ogr_api.h>

#include "src/formula/spelling.hpp"
#include "src/io/data/text_table.hpp"
#include "src/io/geo/gdal.hpp"
#include "src/io/geo/georeference.hpp"
#include "src/io/text_file.hpp"
#include "src/mesh/failure.hpp"

namespace undula {
namespace {

constexpr std::size_t kLargestTable = 512U << 20U;

void collect(OGRGeometryH shape, const std::string& name, std::vector<Polygon>& polygons) {
  if (shape == nullptr || GDAL(OGR_G_IsEmpty)(shape) != 0) return;
  const OGRwkbGeometryType type = GDAL(OGR_GT_Flatten)(GDAL(OGR_G_GetGeometryType)(shape));
  if (type == wkbPoint) return;  // Extracts of OpenStreetMap have some among their buildings.
  if (type != wkbPolygon && GDAL(OGR_GT_IsSubClassOf)(type, wkbGeometryCollection) == 0)
    throw InputError(
        fmt::format("{} holds a {}, which encloses nothing; give it a width, or leave it out with where = "
                    "\"OGR_GEOMETRY LIKE '%POLYGON'\"",
                    name, quote(GDAL(OGRGeometryTypeToName)(type))));
  if (type == wkbPolygon) polygons.emplace_back();
  for (int n = 0; n < GDAL(OGR_G_GetGeometryCount)(shape); ++n) {
    OGRGeometryH part = GDAL(OGR_G_GetGeometryRef)(shape, n);
    if (type != wkbPolygon) collect(part, name, polygons);
    if (type != wkbPolygon || GDAL(OGR_G_IsEmpty)(part) != 0) continue;
    Ring& ring = polygons.back().emplace_back(GDAL(OGR_G_GetPointCount)(part));
    GDAL(OGR_G_GetPoints)(part, ring[0].data(), sizeof(Vertex), &ring[0][1], sizeof(Vertex), nullptr, 0);
  }
}

void collect_lines(OGRGeometryH shape, PolygonFile& file) {
  if (shape == nullptr || GDAL(OGR_G_IsEmpty)(shape) != 0) return;
  for (int n = 0; n < GDAL(OGR_G_GetGeometryCount)(shape); ++n)
    collect_lines(GDAL(OGR_G_GetGeometryRef)(shape, n), file);
  if (GDAL(OGR_GT_Flatten)(GDAL(OGR_G_GetGeometryType)(shape)) != wkbLineString) return;
  Ring& line = file.polygons.emplace_back().emplace_back(GDAL(OGR_G_GetPointCount)(shape));
  std::vector<double>& heights = file.heights.emplace_back(line.size());
  GDAL(OGR_G_GetPoints)
  (shape, line[0].data(), sizeof(Vertex), &line[0][1], sizeof(Vertex), heights.data(), sizeof(double));
  // GIS programs fill in zeros where nothing was surveyed.
  if (std::ranges::count(heights, 0.0) == std::ssize(heights)) heights.clear();
}

OGRLayerH layer_of(void* dataset, const std::string& name, const std::optional<std::string>& wanted) {
  std::vector<std::string> names(GDAL(GDALDatasetGetLayerCount)(dataset));
  for (int n = 0; n < std::ssize(names); ++n) names[n] = GDAL(OGR_L_GetName)(GDAL(GDALDatasetGetLayer)(dataset, n));
  std::erase(names, "layer_styles");  // QGIS keeps its colours there.
  if (wanted ? std::ranges::count(names, *wanted) == 0 : names.size() != 1)
    throw InputError(fmt::format("{} has the layers {}; name one with the key layer", name, names));
  return GDAL(GDALDatasetGetLayerByName)(dataset, wanted.value_or(names[0]).c_str());
}

std::string label_of(OGRFeatureH feature, const std::string& attribute, const std::string& name) {
  const int field = GDAL(OGR_F_GetFieldIndex)(feature, attribute.c_str());
  if (field < 0) {
    std::vector<std::string> names(GDAL(OGR_F_GetFieldCount)(feature));
    for (int n = 0; n < std::ssize(names); ++n)
      names[n] = GDAL(OGR_Fld_GetNameRef)(GDAL(OGR_F_GetFieldDefnRef)(feature, n));
    throw InputError(fmt::format("{} has no attribute {}, but has {}", name, quote(attribute), names));
  }
  return GDAL(OGR_F_GetFieldAsString)(feature, field);
}

double attribute_of(OGRFeatureH feature, const std::string& attribute, const std::string& name) {
  const std::string text = label_of(feature, attribute, name);
  if (const std::optional<double> value = parse_number(text); value && std::isfinite(*value)) return *value;
  throw InputError(fmt::format("feature {} of {} has {} for {}; expected a number, or a key where that leaves it out",
                               GDAL(OGR_F_GetFID)(feature), name, text.empty() ? "nothing" : quote(text),
                               quote(attribute)));
}

PolygonFile read_features(const std::filesystem::path& path, const std::string& name, const FeatureChoice& choice) {
  const auto held = gdal::lock();
  const std::vector<std::filesystem::path> inside = gdal::unpacked(path, ".shp .gpkg .geojson ");
  const gdal::Handle dataset = gdal::open(inside.size() == 1 ? inside[0] : inside[0].parent_path(), GDAL_OF_VECTOR);
  OGRLayerH layer = layer_of(dataset.get(), name, choice.layer);
  gdal::Handle chosen;
  if (choice.where) {
    // SQLite, which a GeoPackage would ask, takes a misspelt name for text, and any text for more than any number.
    const std::string query = fmt::format(R"(SELECT * FROM "{}" WHERE {})", GDAL(OGR_L_GetName)(layer), *choice.where);
    layer = GDAL(GDALDatasetExecuteSQL)(dataset.get(), query.c_str(), nullptr, "OGRSQL");
    chosen = gdal::own(layer, [&](void* result) { GDAL(GDALDatasetReleaseResultSet)(dataset.get(), result); });
    gdal::check(layer != nullptr, "where is not understood");
  }
  PolygonFile file{.crs = Crs::of(GDAL(OGR_L_GetSpatialRef)(layer)), .companions = gdal::files_of(dataset)};
  while (const gdal::Handle feature = gdal::own(GDAL(OGR_L_GetNextFeature)(layer), GDAL(OGR_F_Destroy))) {
    OGRGeometryH shape = GDAL(OGR_F_GetGeometryRef)(feature.get());
    if (shape == nullptr) continue;
    const gdal::Handle linear =
        gdal::own(GDAL(OGR_G_GetLinearGeometry)(shape, 0, nullptr), GDAL(OGR_G_DestroyGeometry));
    choice.wants_lines ? collect_lines(linear.get(), file) : collect(linear.get(), name, file.polygons);
    if (choice.label) file.labels.resize(file.polygons.size(), label_of(feature.get(), *choice.label, name));
    for (const std::string& attribute : choice.attributes)
      file.attributes[attribute].resize(file.polygons.size(), attribute_of(feature.get(), attribute, name));
  }
  gdal::check(true, "cannot read " + name);
  // GeoJSON is in degrees by its standard, but is often written in any system without a word.
  if (!lower_case(path.extension().string()).ends_with("json") || !file.crs || !file.crs->is_geographic()) return file;
  file.may_be_degrees =
      std::ranges::all_of(file.polygons, [](const Polygon& polygon) { return may_be_degrees(extent_of(polygon[0])); });
  if (!file.may_be_degrees) file.crs.reset();
  return file;
}

/// A polygon ends where it returns to its first vertex, or where a column headed `id` changes.
PolygonFile read_table(const std::string& text, const std::string& name, const FeatureChoice& choice) {
  if (choice.layer || choice.where || choice.label || !choice.attributes.empty())
    throw InputError(name + " is a text table, which has no layers or attributes");
  const TextTable table(text, name);
  const auto lon = table.column_headed({"lon", "long", "longitude"});
  const auto lat = table.column_headed({"lat", "latitude"});
  const auto x = table.column_headed({"x", "easting", "east"});
  const auto y = table.column_headed({"y", "northing", "north"});
  const auto id =
      table.column_headed({"id", "fid", "objectid", "shapeid", "polygon", "building", "feature", "name", "line"});
  const auto z =
      choice.wants_lines ? table.column_headed({"z", "crest", "height", "elevation", "level"}) : std::nullopt;
  PolygonFile file;
  if (!(x && y) && lon && lat) file.crs = Crs::longitude_latitude();
  if (!(x && y) && !file.crs && (table.width() != 2 || id))
    throw InputError(fmt::format("{} has {} columns; head those of the coordinates x and y", name, table.width()));
  const std::vector<double> east = file.crs ? table.column(*lon) : table.column_in(x && y ? *x : 0, "m");
  const std::vector<double> north = file.crs ? table.column(*lat) : table.column_in(x && y ? *y : 1, "m");
  const std::vector<std::string> ids = id ? table.labels(*id) : std::vector<std::string>(east.size());
  const std::vector<double> heights = z ? table.column_in(*z, "m") : std::vector<double>();
  bool is_closed = true;
  for (std::size_t row = 0; row < east.size(); ++row) {
    if (is_closed || ids[row] != ids[row - 1]) file.polygons.emplace_back(1);
    Ring& ring = file.polygons.back()[0];
    ring.push_back({east[row], north[row]});
    file.heights.resize(file.polygons.size());
    if (z) file.heights.back().push_back(heights[row]);
    is_closed = ring.size() > 3 && ring.back() == ring.front();
  }
  return file;
}

}  // namespace

PolygonFile read_polygons(const std::filesystem::path& path, const FeatureChoice& choice) {
  const std::string name = quote(path.string());
  constexpr std::string_view kOfGis = ".json .geojson .shp .zip .gpkg .sqlite .gdb .fgb .kml .gml .mif ";
  const bool is_table =
      !path.has_extension() || kOfGis.find(lower_case(path.extension().string()) + " ") == std::string::npos;
  PolygonFile file =
      is_table ? read_table(read_text(path, kLargestTable), name, choice) : read_features(path, name, choice);
  const char* const shape = choice.wants_lines ? "line" : "polygon";
  if (file.polygons.empty()) throw InputError(fmt::format("{} holds no {}", name, shape));
  for (const Polygon& polygon : file.polygons) {
    for (const Ring& ring : polygon) {
      if (ring.size() < (choice.wants_lines ? 2 : 3))
        throw InputError(fmt::format("{} has a {} of {} vertices{}; in a table, each change of name starts a new one",
                                     name, shape, ring.size(),
                                     ring.empty() ? "" : fmt::format(", from [{}, {}] on", ring[0][0], ring[0][1])));
    }
  }
  return file;
}

}  // namespace undula
