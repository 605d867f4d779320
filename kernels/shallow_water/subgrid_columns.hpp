// The fast GPU kernels over sub-grid terrain. A thread goes up a column of an active tile. They are bound by reading
// the terraces, so each reads a cell's once.
#pragma once

#include "kernels/shallow_water/subgrid_step.hpp"

namespace undula::shallow_water {

/// Both faces of each cell, which needs that nothing pushes.
template <class Real>
struct AllFaceColumns {
  SubgridCells<Real> cells;

  HOST_DEVICE void column(int i, int first, int end) const {
    for (int j = first; j < end; ++j) {
      const std::int64_t cell = cells.fields().cell(i, j);
      const FaceRow<Real, 0, Pushes::none> x(cells, j);
      const FaceRow<Real, 1, Pushes::none> y(cells, j);
      const Current<Real> east = x.next(cell);
      y.store(cell, y.next(cell));
      x.store(cell, east);
    }
  }
};

template <class Real, int kAxis, Pushes kPushes>
struct FaceColumns {
  SubgridCells<Real> cells;

  HOST_DEVICE void column(int i, int first, int end) const {
    for (int j = first; j < end; ++j) FaceRow<Real, kAxis, kPushes>(cells, j)(cells.fields().cell(i, j));
  }
};

template <class Real>
struct VolumeColumns {
  SubgridCells<Real> cells;

  /// Gives the highest Courant number of a unit step.
  HOST_DEVICE Real column(int i, int first, int end) const {
    Real highest = 0;
    for (int j = first; j < end; ++j) {
      const std::int64_t cell = cells.fields().cell(i, j);
      call_for(cell);
      highest = greater(highest, CellRow<Real, true>(cells, j)(cell));
      note_envelopes(cells, cell);
    }
    return highest;
  }

  /// No load may pass a store, so a cell would else wait for each of these in turn.
  HOST_DEVICE void call_for([[maybe_unused]] std::int64_t cell) const {
#ifdef __CUDA_ARCH__
    const Fields<Real>& fields = cells.fields();
    const SubgridFields<Real>& own = cells.own;
    for (std::size_t m = 0; m < own.hypsometry.kMembers; ++m) prefetch(own.hypsometry.plane(m) + cell);
    for (const Real* array : {own.stored, fields.carry}) prefetch(array + cell);
    prefetch(fields.flags + cell);
    if (fields.soaked != nullptr) prefetch(fields.soaked + cell), prefetch(own.wet + cell), prefetch(own.runway + cell);
    if (fields.envelope_count == 0) return;
    const Envelope<Real>& first = fields.envelopes[0];
    for (const Real* array : {first.depth, first.speed, first.hazard, own.peaks[0][0], own.peaks[0][1]})
      prefetch(array + cell);
#endif
  }
};

}  // namespace undula::shallow_water
