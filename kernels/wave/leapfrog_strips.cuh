// Several leapfrog steps in 2D for one trip through memory, on strips with no layer, source or probe within reach.
//
// A warp takes a strip 128 cells wide and streams along y. It is a pipeline of T stages, one for each step: a stage
// keeps the 2R + 1 rows that its stencil reads in registers, and hands its result to the next. Neighbours along x come
// by shuffle. Each step spoils R cells at the strip's edges, so a warp reads a halo of R T cells and stores only what
// lies within. It reads one copy of the state and writes the other, so strips may overlap and run in any order.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "kernels/wave/lanes.cuh"
#include "kernels/wave/pass.hpp"

namespace undula::wave {

constexpr int power_of_two_from(int n) { return n <= 1 ? 1 : 2 * power_of_two_from((n + 1) / 2); }

/// Rows on their way from device memory. A warp has too many registers to share a multiprocessor with enough others
/// to hide the latency, so it requests rows ahead. Each lane reads back only what it requested.
template <class Real, int R, int T>
struct RowQueue {
  static constexpr int kAhead = 3;
  static constexpr int kRows = power_of_two_from(kAhead + 1);
  static constexpr int kCourantRows =
      power_of_two_from(kAhead + 1 + R * (T - 1));  // Each stage reads it, R rows later.

  Lanes<Real> now[kRows][32];
  Lanes<Real> previous[kRows][32];
  Lanes<Real> courant[kCourantRows][32];

  __device__ static void request(Lanes<Real>& to, const Real* from) {
    constexpr int kPerCopy = 16 / sizeof(Real);
    UNROLL
    for (int v = 0; v < kLanes; v += kPerCopy) __pipeline_memcpy_async(to.cells + v, from + v, 16);
  }
};

/// A lane's cells, and R on each side from the next lanes of the warp.
template <int R, class Real>
__device__ __forceinline__ std::array<Real, kLanes + 2 * R> along_warp(const Lanes<Real>& own) {
  std::array<Real, kLanes + 2 * R> line;
  UNROLL
  for (int r = 0; r < R; ++r) {
    line[r] = __shfl_up_sync(~0U, own[kLanes - R + r], 1);
    line[R + kLanes + r] = __shfl_down_sync(~0U, own[r], 1);
  }
  UNROLL
  for (int v = 0; v < kLanes; ++v) line[R + v] = own[v];
  return line;
}

/// A lane's part of its warp's strip. Strips start and end on multiples of kLanes; what lanes and rows beyond the halo
/// compute is unused.
struct StripLane {
  bool is_owner;
  int row_count;
  std::int64_t first;  ///< Its first cell, at the bottom of the halo.

  template <class Real>
  __device__ StripLane(const Pass<Real>& pass, const Box& strip, int halo) {
    const int column = strip.lower[0] - round_up(halo, kLanes) + static_cast<int>(threadIdx.x) * kLanes;
    const int leftmost = round_down(pass.stored.lower[0], kLanes);
    const int rightmost = round_down(min(pass.stored.upper[0], strip.upper[0] + halo) - 1, kLanes);
    is_owner = column >= strip.lower[0] && column < strip.upper[0];
    row_count = strip.extent(1) + 2 * halo;
    first = pass.now.offset({min(max(column, leftmost), rightmost), strip.lower[1] - halo});
  }
};

/// The middle one of 2R + 1 rows, a step later.
template <class Real, int R>
__device__ __forceinline__ Lanes<Real> advance_row(const Lanes<Real> (&rows)[2 * R + 1], const Lanes<Real>& previous,
                                                   const Lanes<Real>& courant, Real aspect) {
  const auto line = along_warp<R>(rows[R]);
  Lanes<Real> next;
  UNROLL
  for (int v = 0; v < kLanes; ++v) {
    const Real dxx = Differences<Real, R>::second([&](int d) { return line[R + v + d]; });
    const Real dyy = Differences<Real, R>::second([&](int d) { return rows[R + d][v]; });
    next[v] = leapfrog(rows[R][v], previous[v], courant[v], aspect, dxx, dyy);
  }
  return next;
}

/// A warp streams down its strip. Stage s holds 2R + 1 rows of time level s in registers, and trails the stage before
/// it by R rows.
template <class Real, int R, int T>
struct AdvanceStrips {
  static constexpr int kThreads = 32;
  /// Left to choose, the compiler may spill registers.
  static constexpr int kResidentBlocks = sizeof(Real) == 4 && (R < 4 || T < 4) ? 12 : 8;
  Pass<Real> pass;
  const Tile* strips;

  __device__ __forceinline__ void operator()(unsigned /*z*/) const {
    using Queue = RowQueue<Real, R, T>;
    constexpr int kWindow = 2 * R + 1;
    __shared__ Queue queue;

    const int lane = threadIdx.x;
    const Box& strip = strips[blockIdx.x].box;
    if (!pass.reaches(strip)) return;
    const StripLane own(pass, strip, R * T);
    const int row_count = own.row_count;
    const std::int64_t pitch = pass.now.stride[1];

    std::int64_t requested = own.first;
    const auto request = [&](unsigned row) {
      if (row < row_count) {
        Queue::request(queue.now[row % Queue::kRows][lane], pass.now.data + requested);
        if (row >= 2 * R) {
          Queue::request(queue.previous[row % Queue::kRows][lane], pass.previous.data + requested - R * pitch);
          Queue::request(queue.courant[row % Queue::kCourantRows][lane], pass.courant.data + requested - R * pitch);
        }
      }
      __pipeline_commit();
      requested += pitch;
    };
    for (int row = 0; row < Queue::kAhead; ++row) request(row);

    Lanes<Real> levels[T][kWindow] = {};
    for (unsigned first = 0; first < row_count; first += kWindow) {
      UNROLL  // Over a whole window, so that the rows rotate by renaming registers.
      for (int n = 0; n < kWindow; ++n) {
        const unsigned row = first + n;
        request(row + Queue::kAhead);
        __pipeline_wait_prior(Queue::kAhead);
        Lanes<Real> fresh = queue.now[row % Queue::kRows][lane];
        Lanes<Real> before = queue.previous[row % Queue::kRows][lane];
        UNROLL
        for (int s = 0; s < T; ++s) {
          UNROLL
          for (int r = 0; r < 2 * R; ++r) levels[s][r] = levels[s][r + 1];
          levels[s][2 * R] = fresh;
          const Lanes<Real> courant = queue.courant[(row - s * R) % Queue::kCourantRows][lane];
          fresh = advance_row<Real, R>(levels[s], before, courant, pass.aspect);
          before = levels[s][0];
        }
        if (own.is_owner && row >= 2 * R * T && row < row_count) {
          const std::int64_t done = requested - (Queue::kAhead + 1 + R * T) * pitch;
          *reinterpret_cast<Lanes<Real>*>(pass.next_now.data + done) = fresh;
          *reinterpret_cast<Lanes<Real>*>(pass.next_previous.data + done) = levels[T - 1][R];
        }
      }
    }
  }
};

}  // namespace undula::wave
