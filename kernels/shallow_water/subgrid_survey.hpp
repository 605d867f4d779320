// What passes between the fine terrain on the host and the cells on the device, before a run and after it.
#pragma once

#include "kernels/shallow_water/subgrid_step.hpp"

namespace undula::shallow_water {

template <class Real>
struct SurveyedCell {
  std::int64_t cell;
  Real bed;  ///< NaN if it is masked.
  Real stored;
  Real runway;
  Hypsometry<Real> hypsometry;
  std::array<Profile<Real>, 2> upper_faces;
};

template <class Real>
struct LayCells {
  Fields<Real> fields;
  SubgridFields<Real> own;
  const SurveyedCell<Real>* surveys;

  HOST_DEVICE void operator()(const Index& n) const {
    const SurveyedCell<Real>& survey = surveys[n[0]];
    const std::int64_t cell = survey.cell;
    if (std::isnan(survey.bed)) fields.flags[cell] = kMasked;
    fields.bed[cell] = std::isnan(survey.bed) ? 0 : survey.bed;
    own.hypsometry.set(cell, survey.hypsometry);
    for (int axis = 0; axis < 2; ++axis) own.profiles[axis].set(cell, survey.upper_faces[axis]);
    const Pool<Real> pool = survey.hypsometry.pool(survey.stored);
    own.stored[cell] = survey.stored;
    fields.now.depth[cell] = pool.head;
    own.wet[cell] = pool.wet;
    if (own.runway != nullptr) own.runway[cell] = survey.runway;
  }
};

/// Of one cell, over a run.
struct HighWater {
  double level = NAN;                        ///< Of the water that stands in it.
  double ceiling = 0;                        ///< The level at which water entered it.
  double running = 0;                        ///< The depth at its outlet.
  double fall = 0;                           ///< The slope of the surface there.
  std::array<double, 4> inward{};            ///< The strongest discharge through each face, for each metre.
  std::array<double, 4> relief{1, 1, 1, 1};  ///< The share of each one's heights that this water followed.
};

/// Each of the three passes needs the ghost cells of what the one before it wrote.
template <class Real>
struct FindHighWater {
  enum class Pass { pooled, standing, all };

  SubgridCells<Real> cells;
  int envelope;
  Real* pooled;    ///< The highest depth over each cell's lowest terrace,
  Real* standing;  ///< and that without what ran through it.
  Pass pass;
  View<HighWater> out = {};  ///< Of other ranks' cells, only the level counts.

  HOST_DEVICE void operator()(const Index& at) const {
    const Fields<Real>& fields = cells.fields();
    const std::int64_t cell = fields.cell(at);
    if (pass == Pass::pooled) return void(pooled[cell] = std::fabs(fields.envelopes[envelope].depth[cell]));
    HighWater water = fields.owned.contains(at) ? find(at) : HighWater{};
    if (pass == Pass::standing)
      return void(standing[cell] = static_cast<Real>(std::fmax(water.level - fields.bed[cell], 0.0)));
    water.level = standing[cell] > 0 ? double{fields.bed[cell]} + standing[cell] : NAN;
    out[at] = water;
  }

  /// The pool of a cell on a slope stands higher than its running water did, as in `next_current`.
  HOST_DEVICE HighWater find(const Index& at) const {
    const Fields<Real>& fields = cells.fields();
    const std::int64_t cell = fields.cell(at);
    HighWater water;
    if (pooled[cell] == 0) return water;
    water.level = double{fields.bed[cell]} + pooled[cell];
    int outlet = 0;
    for (int face = 0; face < 2 * fields.dimension; ++face) {
      const Real* peaks = cells.own.peaks[envelope][face / 2];
      water.inward[face] = face % 2 == 0 ? peaks[cell - cells.stride(face / 2)] : -peaks[cell];
      if (water.inward[face] < water.inward[outlet]) outlet = face;
    }
    water.running = pooled[cell];
    water.ceiling = water.level;
    const auto beyond = [&](int face) { return cell + (face % 2 == 0 ? -1 : 1) * cells.stride(face / 2); };
    const auto level_beyond = [&](int face) { return double{fields.bed[beyond(face)]} + pooled[beyond(face)]; };
    const auto profile_of = [&](int face) { return cells.own.profiles[face / 2][face % 2 == 0 ? beyond(face) : cell]; };
    // Water that left by a boundary is taken to have run on as it came in.
    const bool runs_off = let_out(water, cell);
    for (int face = 0; face < 2 * fields.dimension && runs_off; ++face) {
      if (face == 0 || water.inward[face] > water.inward[outlet]) outlet = face;
    }
    if (!runs_off && water.inward[outlet] >= 0) return water;
    const double drop = greater((runs_off ? -1 : 1) * (water.level - level_beyond(outlet)), 0.0);
    const Profile<Real> profile = profile_of(outlet);
    const double datum =
        runs_off ? double{fields.bed[cell]} - profile.height[0] : fields.bed[outlet % 2 == 0 ? beyond(outlet) : cell];
    const double area = profile.area(static_cast<Real>(water.level - datum));
    if (area <= 0) return water;
    const double sill = datum + profile.height[0];
    const double stored = cells.own.hypsometry[cell].depth(pooled[cell]);
    const double thinning = lesser(stored / area, 1.0);
    const double steep = steepness(drop, area / profile.wet_width(static_cast<Real>(water.level - datum)));
    for (int face = 0; face < 2 * fields.dimension; ++face) {
      if (water.inward[face] <= 0) continue;
      water.ceiling = greater(water.ceiling, level_beyond(face) + thinning / 2 * (water.level - level_beyond(face)));
      water.relief[face] = 1 + steep * (profile_of(face).relief - 1);
    }
    water.level = greater(water.level - drop / 2, sill + thinning * (water.level - sill));
    water.running = water.level - sill;
    water.fall = drop * cells.per_spacing(outlet / 2, at[1]);
    // A film on a smooth hillside stands nowhere.
    if (steep * (1 - profile.relief) > 0.5 && thinning < 1) {
      water.level = -INFINITY;
      water.ceiling = INFINITY;
      water.running = greater(water.running, stored);
    }
    return water;
  }

  /// Shares out among a cell's open boundaries what came in and left by no other face. False if that is little.
  HOST_DEVICE bool let_out(HighWater& water, std::int64_t cell) const {
    const Fields<Real>& fields = cells.fields();
    double entered = 0;
    double left = 0;
    int open = 0;
    for (int face = 0; face < 2 * fields.dimension; ++face) {
      (water.inward[face] > 0 ? entered : left) += std::fabs(water.inward[face]) * fields.per_spacing[face / 2];
      open += across(fields.flags[cell], face / 2, face % 2) > kWall ? 1 : 0;
    }
    if (open == 0 || entered <= left) return false;
    for (int face = 0; face < 2 * fields.dimension; ++face) {
      if (across(fields.flags[cell], face / 2, face % 2) > kWall)
        water.inward[face] = (left - entered) / open / fields.per_spacing[face / 2];
    }
    return entered > 2 * left;
  }
};

}  // namespace undula::shallow_water
