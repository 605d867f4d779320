// What fills and surveys the fields before the first step.
#pragma once

#include "kernels/core/accumulators.hpp"
#include "kernels/core/view.hpp"
#include "kernels/shallow_water/plain.hpp"

namespace undula::shallow_water {

/// How a value from the input goes into an array.
enum class Effect { bed, set, scale, add, manning, level, velocity };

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

template <class Real>
struct MarkTiles {
  Fields<Real> fields;
  Tiles tiles;

  HOST_DEVICE void operator()(const Index& at) const {
    const Box cells = tiles.cells(at[0], at[1], fields.owned);
    unsigned found = 0;
    for (int j = cells.lower[1]; j < cells.upper[1]; ++j) {
      for (int i = cells.lower[0]; i < cells.upper[0]; ++i)
        found |= fields.flags[fields.cell(i, j)] == 0 ? Tiles::kHasInner : Tiles::kHasFlags;
    }
    tiles.kinds[tiles.number(at[0], at[1])] |= found;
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
