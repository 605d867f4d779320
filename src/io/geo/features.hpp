#pragma once

#include "src/io/geo/polygon_file.hpp"
#include "src/io/input/section.hpp"

namespace undula {

/// The keys of a file of polygons or lines.
class Features {
 public:
  /// Adds them to a table that has others too.
  void describe(Section& section, const std::string& help);
  bool is_given() const { return file_.has_value(); }

  /// With its shapes in the mesh's system. Of the `choice`, it has its own layer and `where`. Throws InputError.
  PolygonFile read(const Grid& grid, Document& document, FeatureChoice choice) const;

 private:
  std::optional<std::filesystem::path> file_;
  std::optional<std::string> layer_;
  std::optional<std::string> where_;
  std::optional<std::string> crs_;
};

/// Brings shapes into the system of the grid, if it has one, from their `own` or else the likeliest. Throws InputError.
void bring_onto(const Grid& grid, std::vector<Polygon>& shapes, std::optional<Crs> own = {});

}  // namespace undula
