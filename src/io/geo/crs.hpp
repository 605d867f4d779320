// Coordinate reference systems. Every fault is an InputError.
#pragma once

#include "src/mesh/footprint.hpp"

namespace undula {

struct Crs {
  std::string definition;  ///< An EPSG code, WKT or a PROJ string.

  static Crs longitude_latitude() { return {"EPSG:4326"}; }
  /// That of an OGRSpatialReferenceH; none for a null, and for a drawing's own system that lies nowhere on the Earth.
  static std::optional<Crs> of(void* reference);

  /// These leave out its vertical part.
  std::string name() const;
  std::string wkt() const;
  bool is_geographic() const;
  /// Metres in a unit of its coordinates; 1 if they are degrees.
  double metres() const;
  /// The same projection with coordinates in metres.
  Crs in_metres() const;
  /// A point that has no place in `to` becomes NaN.
  void transform(std::span<Vertex> points, const Crs& to) const;

  /// Metres in a unit of its vertical part, if it has one; negative for depths.
  std::optional<double> metres_up() const;
};

}  // namespace undula
