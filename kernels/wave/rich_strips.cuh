// The strips of leapfrog_strips.cuh for a medium with a density or a loss.
//
// Only u is in registers. The medium and the loss's memory wait in rings of rows in shared memory, where each stage
// finds them R rows after the one before, and updates that memory in place.
#pragma once

#include "kernels/wave/leapfrog_strips.cuh"

namespace undula::wave {

template <class Real, int R>
struct RichQueue {
  static constexpr int kAhead = 2;
  static constexpr int kRows = kAhead + 1;
  static constexpr int kLocalRows = kRows + R * (kRichDepth - 1);
  static constexpr int kDensityRows = kLocalRows + 2 * R;

  /// What no other cell reads.
  struct Local {
    Lanes<Real> courant[32];
    Lanes<Real> strength[32];
    Lanes<Real> memory[kMechanisms][32];
  };

  Lanes<Real> now[kRows][32];
  Lanes<Real> previous[kRows][32];
  Lanes<Real> density[kDensityRows][32];
  Local local[kLocalRows];
};

template <class Real, int R>
struct AdvanceRichStrips {
  static constexpr int kThreads = 32;
  Pass<Real> pass;
  const Tile* strips;

  __device__ __forceinline__ void operator()(unsigned /*z*/) const {
    using Queue = RichQueue<Real, R>;
    using Scheme = Differences<Real, R>;
    constexpr int T = kRichDepth;
    extern __shared__ __align__(16) char rings[];
    Queue& queue = *reinterpret_cast<Queue*>(rings);

    const int lane = threadIdx.x;
    const Box& strip = strips[blockIdx.x].box;
    if (!pass.reaches(strip)) return;
    const StripLane own(pass, strip, R * T);
    const std::int64_t pitch = pass.now.stride[1];
    const Relaxation<Real>& relaxation = pass.relaxation;
    const bool is_dense = pass.density.data != nullptr;

    // With a row of u comes what the row R below it needs, which it completes.
    const auto request = [&](unsigned row) {
      constexpr auto kCopy = RowQueue<Real, R, T>::request;
      const std::int64_t cell = own.first + row * pitch;
      if (row < own.row_count) {
        kCopy(queue.now[row % Queue::kRows][lane], pass.now.data + cell);
        if (is_dense) kCopy(queue.density[row % Queue::kDensityRows][lane], pass.density.data + cell);
      }
      if (row < own.row_count && row >= 2 * R) {
        const std::int64_t centre = cell - R * pitch;
        typename Queue::Local& local = queue.local[row % Queue::kLocalRows];
        kCopy(queue.previous[row % Queue::kRows][lane], pass.previous.data + centre);
        kCopy(local.courant[lane], pass.courant.data + centre);
        if (relaxation.is_on()) {
          kCopy(local.strength[lane], relaxation.strength.data + centre);
          UNROLL
          for (int n = 0; n < kMechanisms; ++n)
            kCopy(local.memory[n][lane], relaxation.memory.data + centre + n * relaxation.memory.component_stride);
        }
      }
      __pipeline_commit();
    };

    // The middle one of `rows` a step later, where the newest of those came as row `newest`.
    const auto advance = [&](const Lanes<Real>(&rows)[2 * R + 1], Lanes<Real> before, unsigned newest) {
      typename Queue::Local& local = queue.local[newest % Queue::kLocalRows];
      if (relaxation.is_on()) {
        Lanes<Real> held[kMechanisms] = {local.memory[0][lane], local.memory[1][lane], local.memory[2][lane]};
        relax_lanes(relaxation, rows[R], before, local.strength[lane], held);
        UNROLL
        for (int n = 0; n < kMechanisms; ++n) local.memory[n][lane] = held[n];
      }
      const Lanes<Real> courant = local.courant[lane];
      if (!is_dense) return advance_row<Real, R>(rows, before, courant, pass.aspect);
      Lanes<Real> column[2 * R + 1];
      unsigned slot = (newest - 2 * R) % Queue::kDensityRows;
      UNROLL
      for (int r = 0; r <= 2 * R; ++r, slot = slot + 1 == Queue::kDensityRows ? 0 : slot + 1)
        column[r] = queue.density[slot][lane];
      const auto line = along_warp<R>(rows[R]);
      const auto density = along_warp<R>(column[R]);
      Lanes<Real> next;
      UNROLL
      for (int v = 0; v < kLanes; ++v) {
        const Real dxx =
            Scheme::second([&](int d) { return line[R + v + d]; }, [&](int d) { return density[R + v + d]; });
        const Real dyy = Scheme::second([&](int d) { return rows[R + d][v]; }, [&](int d) { return column[R + d][v]; });
        next[v] = leapfrog(rows[R][v], before[v], courant[v], pass.aspect, dxx, dyy);
      }
      return next;
    };

    for (int row = 0; row < Queue::kAhead; ++row) request(row);
    Lanes<Real> levels[T][2 * R + 1] = {};
    for (unsigned row = 0; row < own.row_count; ++row) {
      request(row + Queue::kAhead);
      __pipeline_wait_prior(Queue::kAhead);
      Lanes<Real> fresh = queue.now[row % Queue::kRows][lane];
      Lanes<Real> before = queue.previous[row % Queue::kRows][lane];
      UNROLL
      for (int s = 0; s < T; ++s) {
        UNROLL
        for (int r = 0; r < 2 * R; ++r) levels[s][r] = levels[s][r + 1];
        levels[s][2 * R] = fresh;
        if (row >= 2 * R * (s + 1)) fresh = advance(levels[s], before, row - s * R);
        before = levels[s][0];
      }
      if (!own.is_owner || row < 2 * R * T) continue;
      const std::int64_t done = own.first + (row - R * T) * pitch;
      store<kLanes>(pass.next_now.data + done, fresh);
      store<kLanes>(pass.next_previous.data + done, levels[T - 1][R]);
      const typename Queue::Local& local = queue.local[(row - R * (T - 1)) % Queue::kLocalRows];
      for (int n = 0; n < kMechanisms && relaxation.is_on(); ++n)
        store<kLanes>(pass.next_relaxed.data + done + n * relaxation.memory.component_stride, local.memory[n][lane]);
    }
  }
};

}  // namespace undula::wave
