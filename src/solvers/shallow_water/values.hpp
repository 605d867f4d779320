// The kinds of value that several of the solver's tables have.
#pragma once

#include "src/io/data/quantity.hpp"
#include "src/io/data/time_series.hpp"

namespace undula::shallow_water {

inline const std::vector<std::string> kAxes{"x", "y"};
inline constexpr Location kCentres{Place::half, Place::half};

/// Modellers give buildings up to this; land-use codes start just above it.
inline constexpr double kMostManning = 10;

/// In m², or in m for a mesh of one axis. On a sphere it is that of a flat cell on the equator.
inline double cell_area(const Grid& grid) {
  const auto length = [&](int a) { return a < grid.dimension() ? grid.axes[a].spacing() * grid.scale(a, 0) : 1; };
  return length(0) * length(1);
}

/// That of a row's cells over `cell_area`. It has so few digits that sums of it are exact.
double area_share(const Grid& grid, int row);

/// In metres, of any cell along an axis.
inline double least_spacing(const Grid& grid, int a) {
  return std::min(grid.cell_length(a, 0), grid.cell_length(a, grid.axes.back().cells() - 1));
}

/// In 1D the channel is a metre wide, so both serve.
inline const std::vector<std::string> kDischargeUnits{"m3/s", "m2/s"};

struct Series : TimeSeries {
  static constexpr const char* kTypeName = "series";
  Series() : Series(0) {}
  explicit Series(double value) : TimeSeries(value) { measure_in({}); }
  void measure_in(std::vector<std::string> units) { convert_to({.values = std::move(units), .is_strict = true}); }
};

/// A number, or an attribute that each feature of a file has.
struct FeatureValue {
  static constexpr const char* kTypeName = "number or attribute";

  double number = 0;
  std::optional<std::string> attribute;
  double scale = 1;

  void read_plain(const Value& value) { number = value.number(); }
  void describe(Section& section);
};

/// Fields, each for one time.
struct MapStack {
  std::vector<Quantity> maps;
  std::vector<double> times;  ///< Empty for one field that always holds.
  bool is_dated = false;      ///< They are its files'.
};

}  // namespace undula::shallow_water
