// The shallow-water solver's own tables.
#pragma once

#include "kernels/shallow_water/time_step.hpp"
#include "src/io/geo/area.hpp"
#include "src/io/input/boundaries.hpp"
#include "src/solvers/shallow_water/earth/atmosphere.hpp"
#include "src/solvers/shallow_water/earth/faults.hpp"
#include "src/solvers/shallow_water/earth/land_use.hpp"
#include "src/solvers/shallow_water/structures/input.hpp"

namespace undula::shallow_water {

inline constexpr int kMostSubgrid = 64;

/// One that may vary in space too.
struct Waveform : Series {
  void read_plain(const Value& value) { read_formula(value, true); }
};

/// A tide gauge on a side.
struct Station {
  std::vector<double> position;
  Series value;

  void describe(Section& section);
};

struct Side {
  static constexpr const char* kTypeName = "side";

  std::string path;
  SideKind kind = SideKind::wall;
  bool is_periodic = false;
  Series value;
  Waveform wave;  ///< Or the level.
  std::vector<Station> stations;
  double slope = 0;
  std::optional<double> still_level;

  void describe(Section& section);
  /// With stations, that of the first.
  const TimeSeries& series() const {
    return !stations.empty()             ? stations[0].value
           : kind == SideKind::discharge ? value
                                         : static_cast<const Series&>(wave);
  }
  bool varies() const { return stations.size() > 1 || wave.varies_in_space(); }
  bool has_exterior() const { return kind == SideKind::open || kind == SideKind::wave; }
};

struct Stretch {
  Side side;
  std::vector<Vertex> line;
  std::optional<double> distance;

  void describe(Section& section);
};

struct Patch {
  std::string path;
  Area area;
  std::optional<FeatureValue> raise;
  std::optional<FeatureValue> bed;
  std::optional<FeatureValue> raise_to;
  std::optional<FeatureValue> lower_to;
  std::optional<FeatureValue> manning;
  std::optional<FeatureValue> level;
  std::optional<FeatureValue> depth;

  void describe(Section& section);
  /// Reads its file and checks its attributes. Throws InputError.
  void place(const Grid& grid, Document& document);
  /// The cells of `box` that get each value of one of its keys. They have seams only if it may raise the bed.
  std::map<double, Footprint::Cells> cells_by(const std::optional<FeatureValue>& key, const Grid& grid,
                                              const Box& box) const;
  bool states_heights() const { return bed || raise_to || lower_to; }
};

struct Inflow {
  std::string path;
  std::vector<double> position;
  Area area;
  Series discharge;

  void describe(Section& section);
};

struct Rain : MapStack {
  std::string path;
  std::optional<std::string> stated_unit;
  double unit = 1;  ///< In m/s.
  Series rate{1};
  bool has_rate = false;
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
  std::optional<Quantity> initial_loss;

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

struct Earth {
  bool is_sphere = false;
  double radius = 6371008.8;
  double rotation = 7.292115e-5;
  std::optional<double> latitude;

  void describe(Section& section);
};

struct Input {
  bool skips_dry = true;
  int subgrid = 0;                    ///< Until the mesh is laid, 0 if it was left out.
  bool states_interpolation = false;  ///< Of the bed.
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
  std::optional<LandUse> land_use;
  std::deque<Breakline> breaklines;
  std::deque<Structure> structures;
  Earth earth;
  std::optional<Atmosphere> atmosphere;
  std::deque<Fault> faults;

  void describe(Section& section);

  /// West, east, south, north, the NODATA edge, then the stretches. Drives are numbered so, and then come the inflows.
  static constexpr int kNoDataSide = 4;
  std::vector<const Side*> sides() const;
  bool has_friction_map() const;
  /// Whether anything but gravity and friction acts on the water.
  bool has_forces() const { return earth.is_sphere || earth.latitude || atmosphere; }
  /// Of its sides, inflows and rains.
  std::vector<const TimeSeries*> series() const;
};

}  // namespace undula::shallow_water
