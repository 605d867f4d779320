// Coordinate reference systems, through PROJ. Every fault is an InputError.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace undula {

/// East, then north; or longitude, then latitude.
using Vertex = std::array<double, 2>;

/// The three tags in which a GeoTIFF states its system.
struct GeoKeys {
  std::vector<std::uint16_t> directory;
  std::vector<double> numbers;
  std::string text;
};

struct Crs {
  std::string definition;  ///< An EPSG code, WKT or a PROJ string.
  GeoKeys keys = {};       ///< Empty unless it came from a GeoTIFF.
  /// As the file itself states them, if it does.
  std::string stated_unit = {};
  std::string height_unit = {};

  static Crs longitude_latitude() { return {"OGC:CRS84"}; }

  std::string name() const;
  /// Of the coordinates, as in "metre", "degree" and "US survey foot".
  std::string unit() const;
  std::optional<int> epsg_code() const;
  /// As a .prj file has it.
  std::string esri_text() const;
  /// Whether PROJ can make sense of it.
  bool is_known() const;
  bool is_same_as(const Crs& other) const;
  void transform(std::vector<Vertex>& points, const Crs& to) const;
};

}  // namespace undula
