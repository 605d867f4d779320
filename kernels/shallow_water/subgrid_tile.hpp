// The fast CPU kernels over sub-grid terrain: the rows of a tile, in loops that vectorise.
#pragma once

#include "kernels/shallow_water/subgrid_step.hpp"

namespace undula::shallow_water {

template <class Real, int kAxis, Pushes kPushes>
[[gnu::noinline]] void advance_faces(const SubgridCells<Real>& shared, const Box& tile) {
  const SubgridCells<Real> cells = shared;  // No store can change a local copy.
  for (int j = tile.lower[1]; j < tile.upper[1]; ++j) {
    const FaceRow<Real, kAxis, kPushes> row(cells, j);
    const std::int64_t end = cells.fields().cell(tile.upper[0], j);
#pragma GCC ivdep
    for (std::int64_t cell = end - tile.extent(0); cell < end; ++cell) row(cell);
  }
}

/// Gives the highest Courant number of a unit step.
template <class Real, bool kExtras>
[[gnu::noinline]] Real advance_volumes(const SubgridCells<Real>& shared, const Box& tile) {
  const SubgridCells<Real> cells = shared;
  // Bits sort as the numbers do, and their maximum vectorises.
  using Bits = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;
  Bits highest = 0;
  for (int j = tile.lower[1]; j < tile.upper[1]; ++j) {
    const CellRow<Real, kExtras> row(cells, j);
    const std::int64_t end = cells.fields().cell(tile.upper[0], j);
#pragma GCC ivdep
    for (std::int64_t cell = end - tile.extent(0); cell < end; ++cell)
      highest = std::max(highest, std::bit_cast<Bits>(row(cell)));
    for (std::int64_t cell = end - tile.extent(0); cells.fields().envelope_count > 0 && cell < end; ++cell)
      note_envelopes(cells, cell);
  }
  return std::bit_cast<Real>(highest);
}

}  // namespace undula::shallow_water
