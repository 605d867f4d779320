// The keys of an array in a file, and what its values are to mean.
#pragma once

#include "src/io/data/array_file.hpp"
#include "src/io/input/section.hpp"

namespace undula {

struct RasterInput {
  std::filesystem::path file;
  std::vector<std::filesystem::path> tiles;   ///< If there are several files; `file` is the first.
  std::shared_ptr<const MemoryArray> memory;  ///< If `file` is the name of an array of the caller's.
  std::optional<std::string> dataset;
  std::optional<int> index;
  std::optional<std::string> type;
  std::vector<int> shape;
  std::optional<std::string> byte_order;
  std::optional<int> header_bytes;
  std::vector<std::string> axes;
  std::vector<double> origin;
  std::vector<double> spacing;
  std::optional<double> nodata;
  std::optional<double> fill;
  std::optional<std::string> crs;
  std::optional<std::string> unit;
  bool converts = true;
  std::string interpolation = "linear";
  std::string outside = "error";

  // The solver's wishes.
  std::string wanted_unit;  ///< Empty for values that are taken as they are.
  bool is_height = false;   ///< Depths are turned over.
  double scale = 1;
  double rounding = 0;  ///< Values no further below zero than this are zero.
  /// Beside a missing sample the nearest one is taken, so that gaps keep their size.
  bool may_have_gaps = false;
  bool may_be_extruded = false;  ///< An array of two axes then holds all along z.
  /// In the last half sample the slope goes on, where else the value would.
  bool keeps_slope = false;
  bool may_be_in_degrees = false;  ///< Though the grid has no place on the Earth.

  void describe(Section& section);
  /// Only the keys that find the samples and their places.
  void describe_samples(Section& section);
  std::unique_ptr<ArrayFile> open() const;

  /// These are the keys', or else the file's.
  std::optional<Crs> crs_of(const ArrayFile& array) const { return crs ? Crs{*crs} : array.crs(); }
  /// Empty if the values are stated to have none.
  std::string unit_of(const ArrayFile& array) const;
  /// What brings its values to `wanted_unit`. Throws InputError.
  double factor_of(const ArrayFile& array) const;
};

}  // namespace undula
