// The CPU's step. It advances each row's E straight after its H, in place, so the fields go through memory once.
#pragma once

#include <omp.h>

#include "kernels/maxwell/cpu_row.hpp"
#include "src/device/launch.hpp"
#include "src/mesh/boxes.hpp"

namespace undula::maxwell {

template <class Real, int kKind>
void advance_box(const CpuHalfStep<Real, kKind>& step, const Box& box) {
#pragma omp parallel if (box.size() > kCellsWorthThreads)
  {
    const FlushDenormals flush;
#pragma omp for schedule(static)
    for (std::int64_t row = 0; row < (box.empty() ? 0 : box.rows()); ++row)
      advance_row(step, box.row_start(row), box.upper[0]);
  }
}

/// Advances H in `box`, and E in `inner`. The rest of E needs ghost cells of H, and is left to the caller.
template <class Real>
void sweep(const CpuHalfStep<Real, kH>& magnetic, const CpuHalfStep<Real, kE>& electric, const Box& box,
           const Box& inner) {
  // Strips of rows this long keep two planes of all the fields in a core's own cache.
  const int strip = std::max(2, static_cast<int>(32768 / (box.extent(0) * sizeof(Real))));
  const int axis = box.extent(2) > 1 ? 2 : 1;
#pragma omp parallel if (box.size() > kCellsWorthThreads)
  {
    const FlushDenormals flush;
    const auto cut = [&](int n) { return cut_point(box.lower[axis], box.upper[axis], n, omp_get_num_threads()); };
    const Box slab = box.with(axis, cut(omp_get_thread_num()), cut(omp_get_thread_num() + 1));
    // The slab's first layer of E must wait for the thread below, which reads it and writes the H beside it.
    const Box first_layer = inner & slab & slab.with(axis, slab.lower[axis], slab.lower[axis] + 1);
    const Box at_once = inner & slab.with(axis, slab.lower[axis] + 1, slab.upper[axis]);
    for (int first = slab.lower[1]; first < slab.upper[1]; first += strip) {
      for (int k = slab.lower[2]; k < slab.upper[2]; ++k) {
        for (int j = first; j < std::min(first + strip, slab.upper[1]); ++j) {
          advance_row(magnetic, {box.lower[0], j, k, 0}, box.upper[0]);
          if (at_once.contains({inner.lower[0], j, k, 0}))
            advance_row(electric, {inner.lower[0], j, k, 0}, inner.upper[0]);
        }
      }
    }
#pragma omp barrier
    for (std::int64_t row = 0; row < first_layer.rows(); ++row)
      advance_row(electric, first_layer.row_start(row), inner.upper[0]);
  }
}

}  // namespace undula::maxwell
