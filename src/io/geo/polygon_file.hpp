// Polygons in GeoJSON and CSV files. Every fault is an InputError.
#pragma once

#include <filesystem>

#include "src/io/geo/crs.hpp"

namespace undula {

using Ring = std::vector<Vertex>;
/// What lies within an odd number of the rings.
using Polygon = std::vector<Ring>;

struct PolygonFile {
  std::vector<Polygon> polygons;
  std::optional<Crs> crs;       ///< If the file states one.
  bool may_be_degrees = false;  ///< It states none, but its format and its numbers suggest longitude and latitude.
};

PolygonFile read_polygons(const std::filesystem::path& path);

}  // namespace undula
