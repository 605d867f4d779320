#pragma once

#include <span>

#include "src/io/geo/crs.hpp"
#include "src/io/geo/tiff.hpp"
#include "src/mesh/grid.hpp"

namespace undula {

/// A compressed GeoTIFF of one float for each cell of a 2D grid. It appears under its name when it is complete.
class GeoTiffWriter {
 public:
  GeoTiffWriter(std::filesystem::path path, const Grid& grid, const std::optional<Crs>& crs,
                const std::string& meaning);

  /// Rows come from the north down. NaN becomes NODATA.
  void add_row(std::span<const double> values);
  void finish();

 private:
  void copy_keys(GeoKeys keys);
  void write_keys(const Crs& crs);
  void check(bool succeeded) const;

  std::filesystem::path path_;
  Tiff file_;
  std::uint32_t rows_ = 0;
};

}  // namespace undula
