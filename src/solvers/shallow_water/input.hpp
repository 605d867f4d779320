// The shallow-water solver's own tables.
#pragma once

#include "kernels/shallow_water/time_step.hpp"
#include "src/io/data/quantity.hpp"
#include "src/io/data/time_series.hpp"
#include "src/io/geo/area.hpp"
#include "src/io/input/boundaries.hpp"

namespace undula::shallow_water {

inline const std::vector<std::string> kAxes{"x", "y"};
inline constexpr Location kCentres{Place::half, Place::half};

/// Modellers give buildings up to this; land-use codes start just above it.
inline constexpr double kMostManning = 10;

/// In m², or in m for a mesh of one axis.
inline double cell_area(const Grid& grid) {
  return grid.axes[0].spacing() * (grid.dimension() > 1 ? grid.axes[1].spacing() : 1);
}

struct Series : TimeSeries {
  static constexpr const char* kTypeName = "series";
  Series() : Series(0) {}
  explicit Series(double value) : TimeSeries(value) { measure_in({}); }
  void measure_in(std::vector<std::string> units) { convert_to({.values = std::move(units), .is_strict = true}); }
};

/// One that may vary in space too.
struct Waveform : Series {
  void read_plain(const Value& value) { read_formula(value, true); }
};

struct Side {
  static constexpr const char* kTypeName = "side";

  std::string path;
  SideKind kind = SideKind::wall;
  bool is_periodic = false;
  Series value;
  Waveform wave;
  double slope = 0;
  std::optional<double> still_level;

  void describe(Section& section);
  const TimeSeries& series() const { return kind == SideKind::wave ? static_cast<const TimeSeries&>(wave) : value; }
  bool has_exterior() const { return kind == SideKind::open || kind == SideKind::wave; }
};

struct Stretch {
  Side side;
  std::vector<Vertex> line;
  std::optional<double> distance;

  void describe(Section& section);
};

/// A number, or an attribute that each polygon of a file has.
struct FeatureValue {
  static constexpr const char* kTypeName = "number or attribute";

  double number = 0;
  std::optional<std::string> attribute;
  double scale = 1;

  void read_plain(const Value& value) { number = value.number(); }
  void describe(Section& section);
};

struct Patch {
  std::string path;
  Area area;
  std::optional<FeatureValue> raise;
  std::optional<FeatureValue> manning;
  std::optional<FeatureValue> level;
  std::optional<FeatureValue> depth;

  void describe(Section& section);
  /// Reads its file and checks its attributes. Throws InputError.
  void place(const Grid& grid, Document& document);
  /// The cells of `box` that get each value of one of its keys. They have seams only if it raises the bed.
  std::map<double, Footprint::Cells> cells_by(const std::optional<FeatureValue>& key, const Grid& grid,
                                              const Box& box) const;
};

struct Inflow {
  std::string path;
  std::vector<double> position;
  Area area;
  Series discharge;

  void describe(Section& section);
};

struct Rain {
  std::string path;
  std::optional<std::string> stated_unit;
  double unit = 1;  ///< In m/s.
  Series rate{1};
  bool has_rate = false;
  std::vector<Quantity> maps;
  std::vector<double> times;  ///< Of a stack of maps.
  bool is_dated = false;      ///< They are its file's.
  std::optional<std::string> period;
  std::optional<std::string> accumulation;
  std::string interpolation = "step";
  std::string outside = "error";

  void describe(Section& section);
  /// How many maps a step needs at once.
  int maps_in_use() const { return maps.size() > 1 && interpolation == "linear" ? 2 : maps.empty() ? 0 : 1; }
};

struct Infiltration {
  std::optional<std::string> stated_unit;
  double unit = 1;
  std::optional<Quantity> rate;
  std::optional<Quantity> suction;
  std::optional<Quantity> moisture_deficit;

  bool has_suction_map() const { return suction && !(suction->constant() && moisture_deficit->constant()); }
  void describe(Section& section);
};

struct Initial {
  std::optional<Quantity> level;
  std::optional<Quantity> depth;
  std::array<std::optional<Quantity>, 2> velocity;
  std::array<std::optional<Quantity>, 2> discharge;

  void describe(Section& section);
};

struct Input {
  bool skips_dry = true;
  Quantity bed;
  Quantity manning;
  bool states_manning = false;
  std::optional<std::string> stated_crs;
  std::deque<Patch> regions;
  Initial initial;
  Boundaries<Side> boundaries;
  std::optional<Side> nodata;
  std::deque<Stretch> stretches;
  std::deque<Rain> rains;
  std::deque<Inflow> inflows;
  std::optional<Infiltration> infiltration;

  void describe(Section& section);

  /// West, east, south, north, the NODATA edge, then the stretches. Drives are numbered so, and then come the inflows.
  static constexpr int kNoDataSide = 4;
  std::vector<const Side*> sides() const;
  bool has_friction_map() const;
  /// Of its sides, inflows and rains.
  std::vector<const TimeSeries*> series() const;
};

}  // namespace undula::shallow_water
