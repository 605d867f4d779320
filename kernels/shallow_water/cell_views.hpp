// What is read between steps in runs that have more than the plain equations. `Cells` is a scheme's view of its water.
#pragma once

#include "kernels/shallow_water/forces.hpp"
#include "kernels/shallow_water/links.hpp"
#include "kernels/shallow_water/readout.hpp"
#include "kernels/shallow_water/setup.hpp"

namespace undula::shallow_water {

/// Taps from here on are a link's discharge and its two levels, link after link.
inline constexpr int kFirstLinkField = kFirstFlux + 4;
inline constexpr int kLinkFields = 3;

/// The taps that ReadTaps does not know. `Cells` gives the flow through a face, by its tap's entry in `base.sides`.
template <class Real, class Cells>
struct ReadOtherTaps {
  ReadTaps<Real> base;
  Cells cells;
  const LinkState* links;

  HOST_DEVICE void operator()(const Index& n) const {
    const TimeStep* in_hand = base.time_step;
    const std::int64_t row = in_hand == nullptr ? 0 : in_hand->is_running ? in_hand->step - 1 - base.first_step : -1;
    if (row < 0) return;
    const Tap& tap = base.taps[n[0]];
    double& sample = base.samples(tap.slot, static_cast<int>(row));
    if (tap.field < kFirstLinkField) return void(sample = cells.flow(tap.at, tap.field - kFirstFlux, base.sides[n[0]]));
    const LinkState& link = links[(tap.field - kFirstLinkField) / kLinkFields];
    const int part = (tap.field - kFirstLinkField) % kLinkFields;
    sample = part == 0 ? link.discharge : link.levels[part - 1];
  }
};

/// TakeCensus, for cells that differ in area or are not level.
template <class Cells>
struct TakeWeightedCensus {
  using Total = Census;

  Cells cells;

  HOST_DEVICE void operator()(Total& total, const Index& at) const {
    const auto& fields = cells.fields();
    const std::int64_t cell = fields.cell(at);
    const double area = cells.forces.rows[at[1]].area;
    total.stored.add(area * (cells.stored(cell) + fields.carry[cell]));
    if (fields.soaked != nullptr) total.soaked.add(area * fields.soaked[cell]);
    if (fields.now.depth[cell] != 0) total.note(cells.rate(at), {at, true});
  }
};

/// Measure, of an array over cells that differ in area.
template <class Real>
struct MeasureByArea {
  using Total = SumAndPeak;

  Fields<Real> fields;
  const Real* array;
  const Parallel* rows;

  HOST_DEVICE void operator()(Total& total, const Index& at) const {
    total.sum.add(rows[at[1]].area * array[fields.cell(at)]);
    total.peak = std::fmax(total.peak, array[fields.cell(at)]);
  }
};

/// What an envelope may keep besides its maxima.
template <class Real>
struct FloodTimes {
  double* duration = nullptr;
  Real* peak = nullptr;
  Real* peak_time = nullptr;  ///< Since the start.
};

template <class Real>
struct NoteFloodTimes {
  Fields<Real> fields;
  FloodTimes<Real> times;
  Real wet_depth;
  const TimeStep* time_step;  ///< Null for the initial state.

  HOST_DEVICE void operator()(const Index& at) const {
    const std::int64_t cell = fields.cell(at);
    const Real depth = fields.now.depth[cell];
    if (depth < wet_depth || (time_step != nullptr && !time_step->is_running)) return;
    times.duration[cell] += time_step != nullptr ? time_step->length : 0;
    // Rounding must not make a later peak on a plateau.
    if (depth <= times.peak[cell] * (1 + 16 * std::numeric_limits<float>::epsilon())) return;
    times.peak[cell] = depth;
    times.peak_time[cell] = time_step != nullptr ? static_cast<Real>(time_step->time - fields.start) : 0;
  }
};

/// They follow those of EnvelopeField.
enum FloodTimeField { kDuration = kArrivalTime + 1, kPeakTime };

template <class Real>
struct ReadFloodTimes {
  Fields<Real> fields;
  FloodTimes<Real> times;
  int field;
  View<double> out;

  HOST_DEVICE void operator()(const Index& at) const {
    const std::int64_t cell = fields.cell(at);
    out[at] = times.peak[cell] == 0 ? NAN
              : field == kDuration  ? times.duration[cell]
                                    : fields.start + times.peak_time[cell];
  }
};

}  // namespace undula::shallow_water
