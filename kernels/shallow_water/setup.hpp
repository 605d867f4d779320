// What fills and surveys the fields before the first step.
#pragma once

#include "kernels/core/accumulators.hpp"
#include "kernels/core/view.hpp"
#include "kernels/shallow_water/plain.hpp"

namespace undula::shallow_water {

/// How a value from the input goes into an array.
enum class Effect { bed, set, scale, add, manning, level, displace, velocity };

template <class Real>
struct Brush {
  Fields<Real> fields;
  Real* array;
  Effect effect;
  double unit = 1;

  /// NaN masks a cell of the bed, and leaves a cell of the initial water dry.
  HOST_DEVICE void apply(std::int64_t cell, double given) const {
    if (effect == Effect::bed && std::isnan(given)) fields.flags[cell] = kMasked;
    if ((fields.flags[cell] & kMasked) != 0) {
      array[cell] = 0;
      return;
    }
    double value = std::isnan(given) ? 0 : given * unit;
    if (effect == Effect::scale) value *= array[cell];
    if (effect == Effect::add) value += array[cell];
    if (effect == Effect::manning) value *= kGravity * value;
    if (effect == Effect::level) value = given > fields.bed[cell] ? given - fields.bed[cell] : 0;
    if (effect == Effect::displace) value = non_negative(array[cell] - value);
    if (effect == Effect::velocity) value *= fields.now.depth[cell];
    const bool is_discharge = array == fields.now.x || array == fields.now.y;
    array[cell] = is_discharge && fields.now.depth[cell] <= Real{kDryDepth} ? 0 : static_cast<Real>(value) + 0;
  }
};

template <class Real>
struct PaintValues {
  Brush<Real> brush;
  View<const double> values;

  HOST_DEVICE void operator()(const Index& at) const { brush.apply(brush.fields.cell(at), values[at]); }
};

/// Runs over a list of pieces of rows.
template <class Real>
struct PaintRuns {
  Brush<Real> brush;
  const Box* runs;
  double value;

  HOST_DEVICE void operator()(int run, int lane, int lanes) const {
    for (int i = runs[run].lower[0] + lane; i < runs[run].upper[0]; i += lanes)
      brush.apply(brush.fields.cell(i, runs[run].lower[1]), value);
  }
};

/// An edge cell on its way to the device, and then back with what lies on it.
struct EdgeMark {
  Index at{};
  Flags flags = 0;
  double bed = 0;
  double depth = 0;
};

template <class Real>
struct MarkEdges {
  Fields<Real> fields;
  EdgeMark* marks;

  HOST_DEVICE void operator()(const Index& n) const {
    EdgeMark& mark = marks[n[0]];
    const std::int64_t cell = fields.cell(mark.at);
    fields.flags[cell] = mark.flags;
    mark.bed = fields.bed[cell];
    mark.depth = fields.now.depth[cell];
  }
};

/// The initial water of a cell, from which that beyond the open sides is judged.
struct Sounding {
  Index at{};
  int face = -1;  ///< If it is on an open or wave side, and then the number of that.
  int side = -1;
  double depth = 0;
  double level = 0;
  std::array<double, 2> velocity{};
  double unevenness = 0;  ///< The most that its level differs from a neighbour's, beyond rounding.
  bool is_river = false;  ///< Its surface follows the bed, or falls the way that it runs.
};

/// It needs the ghost cells.
template <class Real>
struct TakeSoundings {
  Fields<Real> fields;
  Sounding* soundings;

  HOST_DEVICE void operator()(const Index& n) const {
    Sounding& sounding = soundings[n[0]];
    const std::int64_t cell = fields.cell(sounding.at);
    const Water<Real> here = water_of(fields.now[cell], fields.bed[cell]);
    sounding.depth = here.depth > Real{kDryDepth} ? here.depth : 0;
    sounding.level = here.bed + sounding.depth;
    if (sounding.depth == 0) return;
    sounding.velocity = {here.normal, here.along};
    const double rounding = 2.5e-7 * here.depth;
    for (int face = 0; face < 2 * fields.dimension; ++face) {
      const int outward = face % 2 == 0 ? -1 : 1;
      const std::int64_t other = cell + outward * (face < 2 ? 1 : fields.row);
      if (across(fields.flags[cell], face / 2, face % 2) != kWater || fields.now.depth[other] <= Real{kDryDepth})
        continue;
      const double deepening = double{fields.now.depth[other]} - here.depth;
      const double rise = (double{fields.bed[other]} - here.bed) + deepening;
      if (std::fabs(rise) <= rounding) continue;
      sounding.unevenness = std::fmax(sounding.unevenness, std::fabs(rise));
      const bool runs_down = fields.bed[other] != here.bed && outward * sounding.velocity[face / 2] * rise < 0 &&
                             std::fabs(rise) * fields.per_spacing[face / 2] > 1e-5;
      sounding.is_river = sounding.is_river || runs_down || std::fabs(rise) > 2 * std::fabs(deepening);
    }
  }
};

template <class Real>
struct MarkTiles {
  Fields<Real> fields;
  Tiles tiles;

  HOST_DEVICE void operator()(const Index& at) const {
    const Box cells = tiles.cells(at[0], at[1], fields.owned);
    unsigned found = 0;
    for (int j = cells.lower[1]; j < cells.upper[1]; ++j) {
      for (int i = cells.lower[0]; i < cells.upper[0]; ++i)
        found |= fields.flags[fields.cell(i, j)] == 0 ? Tiles::kHasInner | steps_round({i, j, 0, 0})
                                                      : unsigned{Tiles::kHasFlags};
    }
    tiles.kinds[tiles.number(at[0], at[1])] |= found;
  }

  /// The bed of ghost cells is not yet known.
  HOST_DEVICE unsigned steps_round(const Index& at) const {
    for (int face = 0; face < 2 * fields.dimension; ++face) {
      Index other = at;
      other[face / 2] += face % 2 == 0 ? -1 : 1;
      if (!fields.owned.contains(other) ||
          std::fabs(fields.bed[fields.cell(other)] - fields.bed[fields.cell(at)]) > Real{kLowestStep})
        return Tiles::kHasSteps;
    }
    return 0;
  }
};

struct SumAndPeak {
  FixedPointSum sum;
  double peak = 0;

  HOST_DEVICE void add(double value) {
    sum.add(value);
    peak = std::fmax(peak, value);
  }
  HOST_DEVICE void merge(const SumAndPeak& other) {
    sum.merge(other.sum);
    peak = std::fmax(peak, other.peak);
  }
};

/// Of an array or, without one, of the bed's steps over the square of the spacing.
template <class Real>
struct Measure {
  using Total = SumAndPeak;
  Fields<Real> fields;
  const Real* array;

  HOST_DEVICE void operator()(Total& total, const Index& at) const {
    const std::int64_t cell = fields.cell(at);
    if (array != nullptr) return total.add(array[cell]);
    for (int a = 0; a < fields.dimension; ++a) {
      if ((fields.flags[cell] & kMasked) != 0 || across(fields.flags[cell], a, 1) != kWater) continue;
      const double step = std::fabs(fields.bed[cell + (a == 0 ? 1 : fields.row)] - fields.bed[cell]);
      total.peak = std::fmax(total.peak, step * fields.per_spacing[a] * fields.per_spacing[a]);
    }
  }
};

}  // namespace undula::shallow_water
