// Polygons and lines in the files of GIS programs, and in text tables. Every fault is an InputError.
#pragma once

#include <filesystem>

#include "src/io/geo/crs.hpp"

namespace undula {

/// Which features of a file are wanted, and which of their attributes.
struct FeatureChoice {
  std::optional<std::string> layer;
  std::optional<std::string> where;
  std::vector<std::string> attributes;
  std::optional<std::string> label;  ///< An attribute that may be text.
  bool wants_lines = false;          ///< Each line, or ring of a polygon, is then the one ring of a Polygon.
};

struct PolygonFile {
  std::vector<Polygon> polygons;
  std::map<std::string, std::vector<double>> attributes;  ///< Each has a value for each polygon.
  std::vector<std::string> labels;
  std::vector<std::vector<double>> heights;  ///< Of each line's vertices; empty for one that has none.
  std::optional<Crs> crs;                    ///< If the file states one.
  bool may_be_degrees = false;  ///< It states none, but its format and its numbers suggest longitude and latitude.
  std::vector<std::filesystem::path> companions;
};

PolygonFile read_polygons(const std::filesystem::path& path, const FeatureChoice& choice = {});

}  // namespace undula
