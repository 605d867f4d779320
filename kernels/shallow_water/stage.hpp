// What every kernel of a stage shares: the fields, the tiles, and reading and writing one cell.
#pragma once

#include "kernels/shallow_water/time_step.hpp"

namespace undula::shallow_water {

inline constexpr int kReach = 2;
inline constexpr int kMostEnvelopes = 4;

/// What lies across a face: water, or a boundary that decides the slopes beside it.
enum Across : unsigned { kWater, kWall, kFree, kImposed };

/// Two bits of Across for each face, west, east, south, north, and then these. Zero marks a cell for the fast kernels.
using Flags = std::uint16_t;
inline constexpr Flags kEdge = 1U << 8U;  ///< Within reach of a boundary, or fed by an inflow.
inline constexpr Flags kMasked = 1U << 9U;

HOST_DEVICE constexpr Across across(unsigned flags, int axis, int end) {
  return static_cast<Across>(flags >> (4 * axis + 2 * end) & 3U);
}

/// The highest values of each cell while it was at least `wet_depth` deep. Until water arrives, `depth` is stored
/// negated and `arrival` holds the depth that must be exceeded; so afterwards `arrival` need not be read.
template <class Real>
struct Envelope {
  Real* depth = nullptr;
  Real* speed = nullptr;
  Real* hazard = nullptr;
  Real* arrival = nullptr;  ///< Since the start.
  Real wet_depth = 0;

  HOST_DEVICE void note(std::int64_t cell, Real h, Real u, Real v, Real time) const {
    if (h < wet_depth) return;
    const Real velocity = root(u * u + v * v);
    const Real highest = depth[cell];
    const Real fastest = speed[cell];
    const Real worst = hazard[cell];
    if (highest > 0) {
      if (h > highest) depth[cell] = h;
    } else if (h > -highest) {
      const bool has_arrived = h > arrival[cell];
      depth[cell] = has_arrived ? h : -h;
      if (has_arrived) arrival[cell] = time;
    }
    if (velocity > fastest) speed[cell] = velocity;
    if (h * velocity > worst) hazard[cell] = h * velocity;
  }
};

template <class Real>
struct State {
  Real* depth = nullptr;
  Real* x = nullptr;
  Real* y = nullptr;

  HOST_DEVICE Conserved<Real> operator[](std::int64_t cell) const { return {depth[cell], x[cell], y[cell]}; }
};

/// A rank's arrays, which all have one layout. Those that a run does not need are null.
template <class Real>
struct Fields {
  std::int64_t origin = 0;
  std::int64_t row = 0;
  Box owned;
  int dimension = 2;
  std::array<double, 2> per_spacing{};
  double start = 0;

  State<Real> now;
  State<Real> middle;  ///< After the first stage.
  Real* bed = nullptr;
  Real* carry = nullptr;
  Flags* flags = nullptr;
  Real* friction = nullptr;
  Real even_friction = 0;
  bool has_extras = false;  ///< Any of those below.
  std::array<Real*, kMostRainMaps> rain_maps{};
  int rain_map_count = 0;
  Real* conductivity = nullptr;
  Real* suction = nullptr;
  Real even_conductivity = 0;
  Real even_suction = 0;
  double* soaked = nullptr;
  std::array<Envelope<Real>, kMostEnvelopes> envelopes{};
  int envelope_count = 0;
  std::array<Real, 2> elongation{1, 1};  ///< A cell's side along each axis over the other; the same in all rows.

  HOST_DEVICE std::int64_t cell(int i, int j) const { return origin + i + j * row; }
  HOST_DEVICE std::int64_t cell(const Index& at) const { return cell(at[0], at[1]); }
};

/// The upper face of `cell` along `axis`, for what a weir needs beyond the face's states.
template <class Real>
struct FaceSite {
  const Fields<Real>& fields;
  const State<Real>& state;
  std::int64_t cell;
  int axis;

  HOST_DEVICE std::int64_t stride() const { return axis == 0 ? 1 : fields.row; }
  /// Of the cell below the face, 0, or above it, 1.
  HOST_DEVICE Real discharge(int end) const { return (axis == 0 ? state.x : state.y)[cell + end * stride()]; }

  /// An oblique crest is a staircase of faces, which is longer than it: by √2 where each face has a corner at both
  /// ends.
  HOST_DEVICE CrestLine<Real> crest_line() const {
    const std::int64_t other = cell + stride();
    const Real rise = fields.bed[other] - fields.bed[cell];
    if (fields.dimension == 1 || std::fabs(rise) < Real{kDryDepth}) return {1, 0};
    Real corners = 0;
    Real slant = 0;
    for (int end = 0; end < 2; ++end) {
      const std::int64_t aside = (2 * end - 1) * (axis == 0 ? fields.row : 1);
      // How far the step turns to pass between a cell and its neighbour at this end.
      const auto turn = [&](std::int64_t at) {
        const bool has_neighbour = across(fields.flags[at], 1 - axis, end) == kWater;
        return has_neighbour ? (fields.bed[at + aside] - fields.bed[at]) * reciprocal(rise) : 0;
      };
      const Real ahead = greater(turn(cell), Real{0});
      const Real behind = greater(-turn(other), Real{0});
      corners += lesser(greater(ahead, behind), Real{1});
      slant += end == 1 ? ahead - behind : behind - ahead;
    }
    return {greater(std::fma(Real{-0.2}, corners, Real{1}), Real{0.7071}), Real{0.5} * fields.elongation[axis] * slant};
  }
};

/// A rank's cells in tiles that are skipped while they and their neighbours are dry. Each side is at least the four
/// cells that a step reaches.
struct Tiles {
  enum Kind : std::uint8_t {
    kHasInner = 1,  ///< It has cells for the fast kernels.
    kAlways = 2,    ///< Water may come from a boundary, an inflow or another rank.
    kRim = 4,       ///< It reads other ranks' cells.
    kHasFlags = 8,  ///< It has cells that are not for the fast kernels.
    kHasSteps = 16  ///< Its bed may have steps high enough for weirs.
  };

  static constexpr int kTallest = 64;

  int width = 0;
  int height = 0;
  int columns = 0;
  int rows = 0;
  int halvings = 0;  ///< A small mesh waits for its slowest warp, so there several share the rows of a tile.
  std::uint8_t* kinds = nullptr;
  std::int64_t* wet_at = nullptr;  ///< The last step in which either stage left water. Both have a border of one tile.
  unsigned long long* steps_taken = nullptr;

  HOST_DEVICE int number(int column, int row) const { return (row + 1) * (columns + 2) + column + 1; }
  HOST_DEVICE int holding(const Index& at, const Box& owned) const {
    return number((at[0] - owned.lower[0]) / width, (at[1] - owned.lower[1]) / height);
  }
  HOST_DEVICE Box cells(int column, int row, const Box& owned) const {
    const int i = owned.lower[0] + column * width;
    const int j = owned.lower[1] + row * height;
    return Box::plane(i, j, std::min(i + width, owned.upper[0]), std::min(j + height, owned.upper[1]));
  }

  HOST_DEVICE Box part(int column, int row, int n, const Box& owned) const {
    Box box = cells(column, row, owned);
    box.lower[1] += n * (height >> halvings);
    box.upper[1] = std::min(box.upper[1], box.lower[1] + (height >> halvings));
    return box;
  }

  HOST_DEVICE bool is_forced(int tile, const TimeStep& time_step) const {
    return time_step.is_raining || (kinds[tile] & kAlways) != 0;
  }
  /// In the three tiles that lie `up` rows from it and beside that one. A neighbour that is marked meanwhile wakes a
  /// tile early, which changes no value.
  HOST_DEVICE bool has_water_along(int tile, int up, const TimeStep& time_step) const {
    const std::int64_t* middle = wet_at + tile + std::int64_t{up} * (columns + 2);
    return std::max({middle[-1], middle[0], middle[1]}) >= time_step.step - 1;
  }
  HOST_DEVICE bool is_active(int tile, const TimeStep& time_step) const {
    bool active = is_forced(tile, time_step);
    UNROLL
    for (int up = -1; up <= 1; ++up) active |= has_water_along(tile, up, time_step);
    return active;
  }
  /// Whether a fast kernel should take it now, among the tiles whose kRim bit is `rim`.
  HOST_DEVICE bool is_due(int tile, int rim, const TimeStep& time_step) const {
    return is_active(tile, time_step) && time_step.is_running &&
           (kinds[tile] & (kHasInner | kRim)) == (kHasInner | rim);
  }
};

/// The cells beside weirs that a stage's tiles have left.
struct WeirList {
  std::array<int, 2>* cells = nullptr;
  int* counts = nullptr;  ///< For each stage. It clears the other's.
};

/// The first stage goes from `now` to `middle`, and the second back.
template <class Real, bool kSecond>
struct Stage {
  Fields<Real> fields;
  Tiles tiles;
  TimeStep* time_step;

  HOST_DEVICE const State<Real>& from() const { return kSecond ? fields.middle : fields.now; }

  /// Whether an edge cell there should be advanced.
  HOST_DEVICE bool is_due(const Index& at) const {
    return tiles.is_active(tiles.holding(at, fields.owned), *time_step) && time_step->is_running;
  }

  HOST_DEVICE Step<Real> step() const {
    return {static_cast<Real>(time_step->length), static_cast<Real>(time_step->length * fields.per_spacing[0]),
            static_cast<Real>(time_step->length * fields.per_spacing[1])};
  }

  /// `kExtras` may be false unless the fields have them.
  template <bool kExtras>
  HOST_DEVICE Local<Real> read(std::int64_t cell, const Step<Real>& step, Real rain) const {
    Local<Real> local{
        0,    0, 0, fields.carry[cell], fields.friction != nullptr ? fields.friction[cell] : fields.even_friction,
        rain, 0};
    if constexpr (kSecond) {
      local.start_depth = fields.now.depth[cell];
      local.start_x = fields.now.x[cell];
      local.start_y = fields.now.y[cell];
    }
    if constexpr (kExtras) {
      for (int n = 0; n < fields.rain_map_count; ++n) local.supply = with_map_rain(local.supply, n, cell);
      if (fields.soaked == nullptr) return local;
      local.capacity = conducted(cell, step);
      if (has_suction())
        local.capacity = green_ampt(local.capacity, suction(cell), static_cast<Real>(fields.soaked[cell]));
    }
    return local;
  }

  HOST_DEVICE Real with_map_rain(Real supply, int map, std::int64_t cell) const {
    return std::fma(static_cast<Real>(time_step->map_rain[map]), fields.rain_maps[map][cell], supply);
  }
  HOST_DEVICE Real conducted(std::int64_t cell, const Step<Real>& step) const {
    return (fields.conductivity != nullptr ? fields.conductivity[cell] : fields.even_conductivity) * step.length;
  }
  HOST_DEVICE bool has_suction() const { return fields.suction != nullptr || fields.even_suction != 0; }
  HOST_DEVICE Real suction(std::int64_t cell) const {
    return fields.suction != nullptr ? fields.suction[cell] : fields.even_suction;
  }

  template <bool kExtras>
  HOST_DEVICE void write(std::int64_t cell, const Updated<Real>& next) const {
    const State<Real>& to = kSecond ? fields.now : fields.middle;
    to.depth[cell] = next.depth;
    to.x[cell] = next.x;
    to.y[cell] = next.y;
    fields.carry[cell] = next.carry;
    if constexpr (kSecond && kExtras) write_extras(cell, next);
  }

  HOST_DEVICE void write_extras(std::int64_t cell, const Updated<Real>& next) const {
    if (next.soaked > 0) fields.soaked[cell] += next.soaked;
    for (int n = 0; n < fields.envelope_count; ++n)
      fields.envelopes[n].note(cell, next.depth, next.speed_x, next.speed_y,
                               static_cast<Real>(time_step->time - fields.start));
  }

  /// Zero exactly if the cell is dry. After the second stage it is the Courant number of a unit step.
  HOST_DEVICE Real stir(const Updated<Real>& next) const {
    if constexpr (!kSecond) return next.depth;
    return rate_of(next.speed_x, next.speed_y, next.celerity, static_cast<Real>(fields.per_spacing[0]),
                   static_cast<Real>(fields.per_spacing[1]));
  }

  /// Takes the highest `stir` of some of a tile's cells.
  HOST_DEVICE void report(int tile, Real highest) const {
    if (highest == 0) return;
    tiles.wet_at[tile] = time_step->step;
    if constexpr (kSecond) raise_atomically(time_step->tally.rate, Tally::bits_of(highest));
  }
};

}  // namespace undula::shallow_water
