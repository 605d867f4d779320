// Polygons in the files of GIS programs, and in text tables. Every fault is an InputError.
#pragma once

#include <filesystem>

#include "src/io/geo/crs.hpp"

namespace undula {

/// Which features of a file are wanted, and which of their attributes.
struct FeatureChoice {
  std::optional<std::string> layer;
  std::optional<std::string> where;
  std::vector<std::string> attributes;
};

struct PolygonFile {
  std::vector<Polygon> polygons;
  std::map<std::string, std::vector<double>> attributes;  ///< Each has a value for each polygon.
  std::optional<Crs> crs;                                 ///< If the file states one.
  bool may_be_degrees = false;  ///< It states none, but its format and its numbers suggest longitude and latitude.
  std::vector<std::filesystem::path> companions;
};

PolygonFile read_polygons(const std::filesystem::path& path, const FeatureChoice& choice = {});

}  // namespace undula
