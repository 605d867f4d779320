// The choice of each step, and the forcing over it. Both are made on the device, so steps do not wait for the host.
#pragma once

#include <cstring>

#include "kernels/formula/curve.hpp"
#include "kernels/shallow_water/weir.hpp"

namespace undula::shallow_water {

inline constexpr int kMostSections = 16;
inline constexpr int kMostRainMaps = 4;
/// A wetted area is counted in these parts of a metre's depth on one face.
inline constexpr double kAreaUnits = 1 << 30;

/// What a step finds over the whole mesh, for the next.
struct Tally {
  std::uint64_t rate = 0;  ///< The bits of the highest Courant number of a unit step. They sort as the numbers do.
  std::array<std::uint64_t, kMostSections> areas{};

  HOST_DEVICE static std::uint64_t bits_of(double rate) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &rate, sizeof bits);
    return bits;
  }
  HOST_DEVICE double highest_rate() const {
    double value = 0;
    std::memcpy(&value, &rate, sizeof value);
    return value;
  }
  void merge(const Tally& other) {
    rate = std::max(rate, other.rate);
    for (int n = 0; n < kMostSections; ++n) areas[n] += other.areas[n];
  }
};

/// The step in hand.
struct TimeStep {
  double time = 0;  ///< At its end.
  double length = 0;
  double uncut = 0;         ///< The length that it would have had, but for a landing.
  std::int64_t step = 0;    ///< From 1.
  bool is_running = false;  ///< Once the landing is reached, the kernels that were queued beyond it do nothing.
  bool is_stuck = false;
  bool is_raining = false;
  double rain = 0;  ///< The step's depth of even rain, and its factors on the maps.
  std::array<double, kMostRainMaps> map_rain{};
  double rain_fallen = 0;            ///< Where it falls hardest.
  std::array<double, 2> rain_sum{};  ///< Depths summed over steps and cells, and the rounding error of that.
  Tally tally;
};

struct RainDrive {
  Curve rate;
  double unit = 1;
  int map = -1;  ///< Its first map, if it has any.
  int maps = 0;
  std::array<double, 2> map_times{};
  std::array<double, 2> map_sums{};  ///< Over the cells; for even rain, their count.
  double map_peak = 1;
  bool is_linear = false;
};

/// A level in the cross-section of a discharge boundary.
struct Rung {
  double level = 0;
  double area = 0;        ///< Below it, in kAreaUnits.
  double conveyance = 0;  ///< The sum of width × depth^(5/3).
  double critical = 0;    ///< The discharge at which flow this deep is critical.
};

enum class SideKind { wall, open, normal_depth, level, discharge, wave };

/// What lies beyond one face of an open or wave side: still water, or land. Velocities point inward and along the face.
struct Exterior {
  bool is_water = false;
  double level = 0;  ///< Of the water, and then its current.
  double normal = 0;
  double along = 0;
  std::array<double, 2> position{};  ///< Of the face, for a wave's formula.
  double sine = 0;                   ///< Of the angle at which that wave comes in.
  double cosine = 1;                 ///< Negative if it goes out.
  double delay = 0;                  ///< Of a wave that has run here from another side.
  double arrival = -1e300;           ///< Until then the water is at rest.
  double slope = 0;                  ///< The fall of the land, away from the mesh.
  double passed = 0;                 ///< The volume that has run out on to it, for each metre of the face.
  /// The outward normal of the edge that the face is a step of, across the face and along it.
  std::array<double, 2> facing{1, 0};

  /// What the sea's face remembers of the waves that leave, for as long as they take to run 1 / `forgetting`.
  struct Memory {
    double entering = 0;  ///< Their part in the invariant that enters.
    double mean = 0;      ///< Of the invariant that leaves.
    double swing = 0;     ///< The most that it has lately differed from that.
  };
  double forgetting = 0;
  Memory memory;
};

/// A Drive's values over a step. A level is given for each stage, and a discharge as its mean. That is shared among a
/// section's faces as in uniform flow, by the sum over two levels of share × depth^(5/3).
struct Forcing {
  std::array<double, 2> values{};
  std::array<double, 2> levels{};
  std::array<double, 2> shares{};
};

/// A boundary condition, or an inflow, which is a discharge without a section. Open and wave sides have one a face. Its
/// forcing is that of the step in hand.
struct Drive : Forcing {
  SideKind kind = SideKind::wall;
  Curve curve;
  double root_slope = 0;
  int section = -1;
  const Rung* rungs = nullptr;
  int rung_count = 0;
  Exterior exterior;

  Forcing last;                     ///< That of the step before.
  std::array<int, 2> last_rungs{};  ///< Where its area and its discharge lay, and most likely still do.

  HOST_DEVICE void prepare(double from, double to, const Tally& tally) {
    last = *this;
    // A step may start or end on a jump of the level.
    const double inset = 1e-9 * (to - from);
    if (kind == SideKind::level || kind == SideKind::wave) values = {level_at(from + inset), level_at(to - inset)};
    if (kind != SideKind::discharge) return;
    values[0] = values[1] = curve.mean(from, to);
    if (section < 0) return;
    // Shares that followed each face's own depth would feed waves across the section.
    const double place = std::fmax(find(&Rung::area, static_cast<double>(tally.areas[section]), last_rungs[0]),
                                   find(&Rung::critical, values[0], last_rungs[1]));
    const int rung = std::min(static_cast<int>(place), rung_count - 2);
    levels = {rungs[rung].level, rungs[rung + 1].level};
    shares = {(rung + 1 - place) / rungs[rung].conveyance, (place - rung) / rungs[rung + 1].conveyance};
  }

  HOST_DEVICE double level_at(double time) const {
    if (time < exterior.arrival) return exterior.level;
    time -= exterior.delay;
    if (curve.rows > 0) return curve(time);
    return Code{curve.code, curve.length}({exterior.position[0], exterior.position[1], 0, 0, time});
  }

  /// As a fractional rung.
  HOST_DEVICE double find(double Rung::*measure, double value, int& low) const {
    const bool holds = rungs[low].*measure <= value && rungs[low + 1].*measure > value;
    if (!holds) low = 0;
    for (int high = holds ? low : rung_count - 1; high - low > 1;)
      (rungs[(low + high) / 2].*measure <= value ? low : high) = (low + high) / 2;
    return low + std::fmin(1.0, std::fmax(0.0, (value - rungs[low].*measure) /
                                                   (rungs[low + 1].*measure - rungs[low].*measure)));
  }
};

struct StepRules {
  double courant = 0;
  double longest = 0;   ///< By the user, and so that what forcing adds in a step is itself within the Courant number.
  double starting = 0;  ///< So that a film at rest on the steepest slope is too.
  double shortest = 0;  ///< Below this the run would never end.
};

/// Starts a step. Group 0 makes the new TimeStep, and meanwhile the others prepare the Drives.
template <class Real>
struct Tick {
  static constexpr int kDrivesInGroup = 256;

  const TimeStep* before;
  TimeStep* after;
  StepRules rules;
  double landing;
  const RainDrive* rains;
  int rain_count;
  Drive* drives;
  int drive_count;
  double* times;  ///< After each step, from `first_step`.
  std::int64_t first_step;

  HOST_DEVICE void operator()(int group, int lane, int lanes) const {
    if (group == 0 ? lane > 0 : (group - 1) * kDrivesInGroup + lane >= drive_count) return;
    const double rate = before->tally.highest_rate();
    const bool is_starting = before->step == 0 || rate == 0 || (rain_count > 0 && before->rain_fallen < 2 * kDryDepth);
    const double stable =
        std::fmin(rules.courant / rate, is_starting ? std::fmin(rules.starting, rules.longest) : rules.longest);
    const double left = landing - before->time;
    const bool is_stuck = left > 0 && !(rules.courant >= rate * rules.shortest && stable >= rules.shortest);
    const bool is_running = left > 0 && !is_stuck;
    // Two halves, since a whole step and a sliver would cost as much.
    const double to = left <= stable * (1 + 1e-9) ? landing : before->time + (left < 2 * stable ? left / 2 : stable);
    if (group > 0) {
      const int end = is_running ? std::min(group * kDrivesInGroup, drive_count) : 0;
      for (int n = (group - 1) * kDrivesInGroup + lane; n < end; n += lanes)
        drives[n].prepare(before->time, to, before->tally);
      return;
    }
    TimeStep time_step = *before;
    time_step.is_running = is_running;
    time_step.is_stuck = is_stuck;
    if (is_running) {
      time_step.tally = {};
      time_step.time = times[++time_step.step - first_step] = to;
      time_step.length = to - before->time;
      time_step.uncut = std::fmin(stable, 1e3 * time_step.length);
      let_rain(time_step, before->time);
    }
    *after = time_step;
  }

  HOST_DEVICE void let_rain(TimeStep& time_step, double from) const {
    time_step.rain = 0;
    time_step.is_raining = false;
    for (int n = 0; n < rain_count; ++n) {
      const RainDrive& rain = rains[n];
      const double depth = rain.unit * rain.rate.mean(from, time_step.time) * time_step.length;
      const double part =
          rain.is_linear ? ((from + time_step.time) / 2 - rain.map_times[0]) / (rain.map_times[1] - rain.map_times[0])
                         : 0;
      for (int m = 0; m < std::max(rain.maps, 1); ++m) {
        const double applied{static_cast<Real>(depth * (m == 0 ? 1 - part : part))};
        if (rain.maps == 0) time_step.rain += applied;
        if (rain.maps > 0) time_step.map_rain[rain.map + m] = applied;
        const double term = applied * rain.map_sums[m] + time_step.rain_sum[1];
        const double sum = time_step.rain_sum[0] + term;
        time_step.rain_sum = {sum, term - (sum - time_step.rain_sum[0])};
      }
      time_step.rain_fallen += depth * rain.map_peak;
      time_step.is_raining = time_step.is_raining || depth * rain.map_peak != 0;
    }
  }
};

}  // namespace undula::shallow_water
