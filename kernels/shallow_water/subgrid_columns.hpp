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
      highest = greater(highest, CellRow<Real, true>(cells, j)(cell));
      note_envelopes(cells, cell);
    }
    return highest;
  }
};

}  // namespace undula::shallow_water
