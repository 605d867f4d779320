#pragma once

#include <span>

#include "src/io/geo/gdal.hpp"
#include "src/mesh/grid.hpp"

namespace undula {

/// A compressed GeoTIFF of one float for each cell of a 2D grid. It appears under its name when it is complete.
class GeoTiffWriter {
 public:
  GeoTiffWriter(std::filesystem::path path, const Grid& grid, const std::string& meaning, const std::string& unit);

  /// Whole rows from `lowest` up, x fastest; the northern ones come first. NaN becomes NODATA.
  void add_rows(int lowest, std::span<const double> values);
  void finish();

 private:
  void check(bool succeeded) const;

  std::filesystem::path path_;
  gdal::Handle file_;
};

}  // namespace undula
