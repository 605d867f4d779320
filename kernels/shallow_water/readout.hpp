// What is read from the state between steps.
#pragma once

#include "kernels/core/accumulators.hpp"
#include "kernels/core/taps.hpp"
#include "kernels/shallow_water/plain.hpp"

namespace undula::shallow_water {

/// The solver's fields, and then what only taps read. Those include the scheme's own discharge through each of a cell's
/// faces, in the order of Flags. One between two cells counts as the east or north face only.
enum FieldNumber { kDepth, kLevel, kDischargeX, kDischargeY, kSpeed, kBed, kDepthTimesLevel, kFirstFlux };

template <class Real>
HOST_DEVICE double read_field(const Fields<Real>& fields, int field, std::int64_t cell) {
  const Water<Real> water = water_of(fields.now[cell], fields.bed[cell]);
  const double bed = (fields.flags[cell] & kMasked) != 0 ? NAN : water.bed;
  if (field == kLevel || field == kBed) return bed + (field == kLevel ? water.depth : 0);
  if (field == kDepthTimesLevel) return (bed + water.depth) * water.depth;
  if (field == kSpeed) return root(water.normal * water.normal + water.along * water.along);
  return field == kDepth ? water.depth : field == kDischargeX ? fields.now.x[cell] : fields.now.y[cell];
}

template <class Real>
struct Derive {
  Fields<Real> fields;
  int field;
  Real* out;

  HOST_DEVICE void operator()(const Index& at) const {
    out[fields.cell(at)] = static_cast<Real>(read_field(fields, field, fields.cell(at)));
  }
};

/// It needs the ghost cells of `now`. With a `time_step`, it fills the row of the step before the one in hand; else row
/// 0.
template <class Real>
struct ReadTaps {
  Fields<Real> fields;
  const Tap* taps;
  int count;
  const int* sides;  ///< For each tap on a boundary's face, its Drive.
  const Drive* drives;
  int stage;  ///< Whose boundary values hold for `now`.
  View<double> samples;
  const TimeStep* time_step;
  std::int64_t first_step;

  HOST_DEVICE void operator()(const Index& n) const {
    const std::int64_t row = time_step == nullptr ? 0 : time_step->is_running ? time_step->step - 1 - first_step : -1;
    if (row >= 0)
      samples(taps[n[0]].slot, static_cast<int>(row)) = read(taps[n[0]].field, fields.cell(taps[n[0]].at), sides[n[0]]);
  }

  HOST_DEVICE double read(int field, std::int64_t cell, int side) const {
    if (field < kFirstFlux) return read_field(fields, field, cell);
    const Line<Real> line{fields, fields.now, (field - kFirstFlux) / 2};
    const int end = (field - kFirstFlux) % 2;
    const bool is_inner = across(fields.flags[cell], line.axis, end) == kWater;
    if ((fields.flags[cell] & kMasked) != 0 || (is_inner && end == 0)) return 0;
    const Water<Real> here = line.water(cell);
    const Water<Real> face = face_of(here, line.slope(cell, here), Real(end == 1 ? 1 : -1));
    if (is_inner) return line.flux(cell, 1, here, face).mass;
    const Real friction = fields.friction != nullptr ? fields.friction[cell] : fields.even_friction;
    // A boundary has the values of the step that ended, wherever the run pauses.
    Drive drive = drives[side];
    if (time_step != nullptr) static_cast<Forcing&>(drive) = drive.last;
    const Real inward = boundary_flux(drive, stage, end == 1 ? mirrored(face) : face, here.bed, friction).mass;
    return end == 1 ? -inward : inward;
  }
};

/// Depths summed over cells, and the cell whose waves are the fastest.
struct Census {
  FixedPointSum stored;
  FixedPointSum soaked;
  double rate = 0;
  FirstCell fastest;

  HOST_DEVICE void note(double its_rate, const FirstCell& cell) {
    if (its_rate > rate) fastest = {};
    if (its_rate >= rate && its_rate > 0) fastest.merge(cell);
    rate = std::fmax(rate, its_rate);
  }
  HOST_DEVICE void merge(const Census& other) {
    stored.merge(other.stored);
    soaked.merge(other.soaked);
    note(other.rate, other.fastest);
  }
};

template <class Real>
struct TakeCensus {
  using Total = Census;
  Fields<Real> fields;

  HOST_DEVICE void operator()(Total& total, const Index& at) const {
    const std::int64_t cell = fields.cell(at);
    const Real depth = fields.now.depth[cell];
    total.stored.add(double{depth} + fields.carry[cell]);
    if (fields.soaked != nullptr) total.soaked.add(fields.soaked[cell]);
    if (depth == 0) return;
    const Water<Real> water = water_of(fields.now[cell], Real{0});
    total.note(rate_of<Real>(std::fabs(water.normal), std::fabs(water.along), root(Real{kGravity} * depth),
                             fields.per_spacing[0], fields.per_spacing[1]),
               {at, true});
  }
};

/// Brings an envelope up to the initial state. Where that is wet, water arrives when it has risen by `wet_depth`.
template <class Real>
struct OpenEnvelope {
  Fields<Real> fields;
  Envelope<Real> envelope;

  HOST_DEVICE void operator()(const Index& at) const {
    const Water<Real> water = water_of(fields.now[fields.cell(at)], Real{0});
    // In an ocean, rounding alone moves the level by a millimetre.
    const Real rise = greater(envelope.wet_depth, 16 * std::numeric_limits<Real>::epsilon() * water.depth);
    if (water.depth >= envelope.wet_depth) envelope.arrival[fields.cell(at)] = water.depth + rise;
    envelope.note(fields.cell(at), water.depth, water.normal, water.along, 0);
  }
};

enum EnvelopeField { kMaxDepth, kMaxLevel, kMaxSpeed, kMaxHazard, kArrivalTime };

template <class Real>
struct ReadEnvelope {
  Fields<Real> fields;
  Envelope<Real> envelope;
  int field;
  View<double> out;

  HOST_DEVICE void operator()(const Index& at) const {
    const std::int64_t cell = fields.cell(at);
    const Real* values = field == kMaxSpeed      ? envelope.speed
                         : field == kMaxHazard   ? envelope.hazard
                         : field == kArrivalTime ? envelope.arrival
                                                 : envelope.depth;
    const double base = field == kMaxLevel ? fields.bed[cell] : field == kArrivalTime ? fields.start : 0;
    const bool is_known = field == kArrivalTime ? envelope.depth[cell] > 0 : envelope.depth[cell] != 0;
    out[at] = is_known ? base + std::fabs(values[cell]) : NAN;
  }
};

}  // namespace undula::shallow_water
