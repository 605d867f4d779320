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
  double level = NAN;              ///< Of the water that stands in it.
  double ceiling = 0;              ///< The level at which water entered it.
  double running = 0;              ///< The depth at its outlet.
  double fall = 0;                 ///< The slope of the surface there.
  std::array<double, 4> inward{};  ///< The strongest discharge through each face, for each metre.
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
    if (water.inward[outlet] >= 0) return water;
    const auto beyond = [&](int face) { return cell + (face % 2 == 0 ? -1 : 1) * cells.stride(face / 2); };
    const std::int64_t other = beyond(outlet);
    const double drop = greater(water.level - fields.bed[other] - pooled[other], 0.0);
    const Profile<Real> profile = cells.own.profiles[outlet / 2][outlet % 2 == 0 ? other : cell];
    const double datum = fields.bed[outlet % 2 == 0 ? other : cell];
    const double area = profile.area(static_cast<Real>(water.level - datum));
    if (area <= 0) return water;
    const double sill = datum + profile.height[0];
    const double thinning = lesser(cells.own.hypsometry[cell].depth(pooled[cell]) / area, 1.0);
    for (int face = 0; face < 4; ++face) {
      const double upstream = double{fields.bed[beyond(face)]} + pooled[beyond(face)];
      if (water.inward[face] > 0)
        water.ceiling = greater(water.ceiling, upstream + thinning / 2 * (water.level - upstream));
    }
    water.level = greater(water.level - drop / 2, sill + thinning * (water.level - sill));
    water.running = water.level - sill;
    water.fall = drop * cells.per_spacing(outlet / 2, at[1]);
    return water;
  }
};

}  // namespace undula::shallow_water
