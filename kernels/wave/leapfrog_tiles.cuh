// Several leapfrog steps in 2D for one trip through memory, on tiles that may hold layers, sources and probes.
//
// A block loads a tile with a halo of R cells for each step. Two time levels of u take turns in shared memory; what no
// neighbour reads (the previous u, the Courant number, the layers' filters) stays in each thread's registers. After a
// step and a barrier, the block adds the sources and records the probes. The valid part shrinks by R cells a step, and
// ends as the tile itself, which goes to the other copy of the state. So tiles may overlap and run in any order.
#pragma once

#include "kernels/wave/lanes.cuh"
#include "kernels/wave/pass.hpp"

namespace undula::wave {

inline constexpr int kTileThreads = 512;

template <class Real>
struct SharedWindow {
  static constexpr int kWidth = kGpuWindow<Real>[0];
  static constexpr int kHeight = kGpuWindow<Real>[1];
  static constexpr int kColumns = kWidth / kLanes;
  static constexpr int kRowsPerThread = kHeight * kColumns / kTileThreads;

  /// Two time levels in turn, within a margin that lets the threads at the edge read without a test.
  Lanes<Real> lanes[2 * kHeight + 2 * kMaxRadius][kColumns + 2];
  /// Outside the layers these are zero, which changes no bit of a difference.
  Stretch<Real> along_x[kLanes][kColumns];
  Stretch<Real> along_y[kHeight];

  __device__ Lanes<Real>& operator()(int step, int column, int row) {
    return lanes[step % 2 * kHeight + row + kMaxRadius][column + 1];
  }

  __device__ void load_filters(const Pass<Real>& pass, const Index& corner) {
    const int axis = threadIdx.x < kWidth ? 0 : 1;
    const int n = threadIdx.x - axis * kWidth;
    if (axis == 1 && n >= kHeight) return;
    const int node = (axis == 0 ? corner[0] : corner[1]) + n;
    const Layer<Real>* layer = pass.layers[axis].at(node);
    (axis == 0 ? along_x[n % kLanes][n / kLanes] : along_y[n]) = layer ? layer->stretch(node) : Stretch<Real>{};
  }
};

/// The cells of one thread, with all that no neighbour reads. `kX` and `kY` tell which layers the window meets.
/// With `kRich` it may have a density and a loss. Its neighbours' density comes through the L1 cache.
template <class Real, int R, bool kX, bool kY, bool kRich>
class Patch {
 public:
  static constexpr int kRows = SharedWindow<Real>::kRowsPerThread;

  __device__ Patch(const Pass<Real>& pass, SharedWindow<Real>& window, const Box& reach)
      : pass_(pass),
        window_(window),
        column_(threadIdx.x % SharedWindow<Real>::kColumns),
        row_(threadIdx.x / SharedWindow<Real>::kColumns * kRows),
        i_(reach.lower[0] + column_ * kLanes),
        j_(reach.lower[1] + row_) {
    Lanes<Real> now[kRows] = {};
    UNROLL
    for (int r = 0; r < kRows; ++r) {
      if (!meets(reach, r) || !meets(pass.stored, r)) continue;
      now[r] = lanes_of(pass.now, r);
      previous_[r] = lanes_of(pass.previous, r);
      courant_[r] = lanes_of(pass.courant, r);
      if (kRich && pass.relaxation.is_on()) {
        strength_[r] = lanes_of(pass.relaxation.strength, r);
        UNROLL
        for (int n = 0; n < kMechanisms; ++n) relaxed_[r][n] = lanes_of(pass.relaxation.memory.component(n), r);
      }
      for_layers(r, [&](int axis, const Layer<Real>& layer, int n) {
        const Lanes<Real> stored = lanes_of(layer.memory.component(n), r);
        UNROLL
        for (int v = 0; v < kLanes; ++v) {
          if (axis == 1 || layer.holds(i_ + v)) memory_[axis][r][v][n] = stored[v];
        }
      });
    }
    if (kX || kY) window.load_filters(pass, reach.lower);
    UNROLL
    for (int r = 0; r < kRows; ++r) window(0, column_, row_ + r) = now[r];
  }

  __device__ bool within(const Box& box, int margin) const {
    return i_ + kLanes > box.lower[0] - margin && i_ < box.upper[0] + margin && j_ + kRows > box.lower[1] - margin &&
           j_ < box.upper[1] + margin;
  }

  __device__ void advance(int step) {
    Lanes<Real> rows[kRows + 2 * R];
    UNROLL
    for (int r = 0; r < kRows + 2 * R; ++r) rows[r] = window_(step, column_, row_ + r - R);
    UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Lanes<Real> line[3] = {window_(step, column_ - 1, row_ + r), rows[R + r],
                                   window_(step, column_ + 1, row_ + r)};
      Lanes<Real> beside[3];
      Lanes<Real> column[2 * R + 1];
      const bool is_dense = kRich && pass_.density.data != nullptr;
      if (is_dense) {
        UNROLL
        for (int d = 0; d <= 2 * R; ++d) column[d] = density(0, r + d - R);
        beside[0] = density(-kLanes, r);
        beside[1] = column[R];
        beside[2] = density(kLanes, r);
      }
      if (kRich && pass_.relaxation.is_on())
        relax_lanes(pass_.relaxation, rows[R + r], previous_[r], strength_[r], relaxed_[r]);
      Lanes<Real> next;
      UNROLL
      for (int v = 0; v < kLanes; ++v) {
        const auto along_x = [&](int d) { return line[(kLanes + v + d) / kLanes][(kLanes + v + d) % kLanes]; };
        const auto along_y = [&](int d) { return rows[R + r + d][v]; };
        const auto density_x = [&](int d) { return beside[(kLanes + v + d) / kLanes][(kLanes + v + d) % kLanes]; };
        const auto density_y = [&](int d) { return column[R + d][v]; };
        Real dxx = is_dense ? Differences<Real, R>::second(along_x, density_x) : Differences<Real, R>::second(along_x);
        Real dyy = is_dense ? Differences<Real, R>::second(along_y, density_y) : Differences<Real, R>::second(along_y);
        if (kX) dxx = stretched<Real, R>(dxx, along_x, window_.along_x[v][column_], memory_[0][r][v]);
        if (kY) dyy = stretched<Real, R>(dyy, along_y, window_.along_y[row_ + r], memory_[1][r][v]);
        next[v] = leapfrog(along_x(0), previous_[r][v], courant_[r][v], pass_.aspect, dxx, dyy);
      }
      previous_[r] = rows[R + r];
      window_(step + 1, column_, row_ + r) = next;
    }
  }

  __device__ void store(const Box& box) {
    UNROLL
    for (int r = 0; r < kRows; ++r) {
      if (!meets(box, r)) continue;
      store(box, pass_.next_now, r, window_(pass_.steps, column_, row_ + r));
      store(box, pass_.next_previous, r, previous_[r]);
      UNROLL
      for (int n = 0; n < kMechanisms; ++n) {
        if (kRich && pass_.relaxation.is_on()) store(box, pass_.next_relaxed.component(n), r, relaxed_[r][n]);
      }
      for_layers(r, [&](int axis, const Layer<Real>& layer, int n) {
        const Memory<Real>(&cells)[kLanes] = memory_[axis][r];
        store(box, layer.next_memory.component(n), r, {cells[0][n], cells[1][n], cells[2][n], cells[3][n]});
      });
    }
  }

 private:
  /// Fields pad their rows to whole lanes, so all the lanes of a row that meets a field's box are in memory.
  __device__ bool meets(const Box& box, int r) const {
    return i_ + kLanes > box.lower[0] && i_ < box.upper[0] && j_ + r >= box.lower[1] && j_ + r < box.upper[1];
  }

  __device__ Lanes<Real>& lanes_of(const View<Real>& field, int r) const {
    return reinterpret_cast<Lanes<Real>&>(field(i_, j_ + r));
  }

  __device__ void store(const Box& box, const View<Real>& field, int r, const Lanes<Real> values) const {
    if (i_ >= box.lower[0] && i_ + kLanes <= box.upper[0]) {
      lanes_of(field, r) = values;
      return;
    }
    UNROLL
    for (int v = 0; v < kLanes; ++v) {
      if (i_ + v >= box.lower[0] && i_ + v < box.upper[0]) lanes_of(field, r)[v] = values[v];
    }
  }

  /// Calls `action(axis, layer, filter)` for each layer in which row `r` has a stored cell.
  template <class Action>
  __device__ void for_layers(int r, const Action& action) const {
    const int from = max(i_, pass_.stored.lower[0]);
    const int to = min(i_ + kLanes, pass_.stored.upper[0]);
    UNROLL
    for (int side = 0; side < 4; ++side) {
      const int axis = side / 2;
      const Layer<Real>& layer = pass_.layers[axis].sides[side % 2];
      if (!(axis == 0 ? kX && layer.meets(from, to) : kY && layer.holds(j_ + r))) continue;
      UNROLL
      for (int n = 0; n < kFilters; ++n) action(axis, layer, n);
    }
  }

  /// The nearest that is stored. Cells that have none of their own become NaN, but two steps do not spread that to any
  /// that exists.
  __device__ Lanes<Real> density(int right, int up) const {
    static_assert(kRichDepth <= 2);
    const Box& stored = pass_.stored;
    const int i = min(max(i_ + right, round_down(stored.lower[0], kLanes)), round_down(stored.upper[0] - 1, kLanes));
    return load<kLanes>(&pass_.density(i, min(max(j_ + up, stored.lower[1]), stored.upper[1] - 1)));
  }

  const Pass<Real>& pass_;
  SharedWindow<Real>& window_;
  int column_;
  int row_;
  int i_;
  int j_;
  Lanes<Real> previous_[kRows] = {};
  Lanes<Real> courant_[kRows] = {};
  Lanes<Real> strength_[kRows] = {};
  Lanes<Real> relaxed_[kRows][kMechanisms] = {};
  Memory<Real> memory_[2][kRows][kLanes] = {};
};

template <class Real, int R, bool kX, bool kY, bool kRich = false>
__device__ __forceinline__ void advance_tile(const Pass<Real>& pass, const TileSpan& span, const Tile& tile,
                                             const Box& reach, SharedWindow<Real>& window) {
  Patch<Real, R, kX, kY, kRich> patch(pass, window, reach);
  __syncthreads();
  for (int step = 0; step < pass.steps; ++step) {
    const auto cell = [&](const Index& at) -> Real& {
      const int i = at[0] - reach.lower[0];
      return window(step + 1, i / kLanes, at[1] - reach.lower[1])[i % kLanes];
    };
    if (patch.within(tile.box, R * (pass.steps - 1 - step))) patch.advance(step);
    __syncthreads();
    if (tile.first_driven < tile.last_driven) {
      for (int n = tile.first_driven + threadIdx.x; n < tile.last_driven; n += kTileThreads) {
        const DrivenCell& driven = span.driven[n];
        if (reach.contains(driven.at)) cell(driven.at) = pass.driven(cell(driven.at), driven, step);
      }
      __syncthreads();
    }
    for (int n = tile.first_tap + threadIdx.x; n < tile.last_tap; n += kTileThreads) {
      pass.samples(span.taps[n].slot, step) = cell(span.taps[n].at);
    }
  }
  patch.store(tile.box);
}

template <class Real, int R, bool kRich>
struct AdvanceTiles {
  static constexpr int kThreads = kTileThreads;
  Pass<Real> pass;
  TileSpan span;

  __device__ __forceinline__ void operator()(unsigned /*z*/) const {
    __shared__ alignas(16) char memory[sizeof(SharedWindow<Real>)];
    auto& window = *reinterpret_cast<SharedWindow<Real>*>(memory);
    const Tile tile = span.tiles[blockIdx.x];
    if (!pass.reaches(tile.box)) return clear_taps(pass, span, tile, threadIdx.x, kTileThreads);
    Box reach = tile.box.grown(R * pass.steps, 2);
    reach.lower[0] = round_down(reach.lower[0], kLanes);
    const bool x = pass.layers[0].meet(reach.lower[0], reach.upper[0]);
    const bool y = pass.layers[1].meet(reach.lower[1], reach.upper[1]);
    if constexpr (kRich) {
      advance_tile<Real, R, true, true, true>(pass, span, tile, reach, window);
    } else if (x && y) {
      advance_tile<Real, R, true, true>(pass, span, tile, reach, window);
    } else if (x) {
      advance_tile<Real, R, true, false>(pass, span, tile, reach, window);
    } else if (y) {
      advance_tile<Real, R, false, true>(pass, span, tile, reach, window);
    } else {
      advance_tile<Real, R, false, false>(pass, span, tile, reach, window);
    }
  }
};

}  // namespace undula::wave
