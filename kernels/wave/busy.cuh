// The general multi-step kernel: a block holds a tile and its halo in shared memory and takes a step at a time.
#pragma once

#include "kernels/wave/lanes.cuh"
#include "kernels/wave/pass.hpp"

namespace undula::wave {

inline constexpr int kTileThreads = 512;

/// The present level of a window, with a margin that lets the threads at its edge read without a test.
template <class Real>
struct SharedWindow {
  static constexpr int kColumns = kGpuWindow<Real>[0] / kLanes;
  static constexpr int kRowsPerThread = kGpuWindow<Real>[1] * kColumns / kTileThreads;

  Lanes<Real> lanes[kGpuWindow<Real>[1] + 2 * kMaxRadius][kColumns + 2];

  __device__ Lanes<Real>& operator()(int column, int row) { return lanes[row + kMaxRadius][column + 1]; }
  __device__ Real& cell(int i, int j) { return (*this)(i / kLanes, j)[i % kLanes]; }
};

/// The cells of one thread, with all that no neighbour reads. `kX` and `kY` tell which layers the window meets.
template <class Real, int R, bool kX, bool kY>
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
    for_cells([&](int v, int r, int i, int j) {
      const bool held = inside(reach, i, j) && inside(pass.stored, i, j);
      next_[r][v] = held ? __ldg(&pass.now(i, j)) : 0;
      previous_[r][v] = held ? __ldg(&pass.previous(i, j)) : 0;
      courant_[r][v] = held ? __ldg(&pass.courant(i, j)) : 0;
      for_layers(i, j, [&](int axis, const Layer<Real>& layer) {
        memory_[axis][r][v] = held ? layer.load(i, j) : Memory<Real>{};
      });
    });
  }

  __device__ bool within(const Box& box, int margin) const {
    return i_ + kLanes > box.lower[0] - margin && i_ < box.upper[0] + margin && j_ + kRows > box.lower[1] - margin &&
           j_ < box.upper[1] + margin;
  }

  __device__ void advance() {
    Lanes<Real> rows[kRows + 2 * R];
    UNROLL
    for (int r = 0; r < kRows + 2 * R; ++r) rows[r] = window_(column_, row_ + r - R);
    UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Lanes<Real> line[3] = {window_(column_ - 1, row_ + r), rows[R + r], window_(column_ + 1, row_ + r)};
      UNROLL
      for (int v = 0; v < kLanes; ++v) {
        const auto along_x = [&](int d) { return line[(kLanes + v + d) / kLanes][(kLanes + v + d) % kLanes]; };
        const auto along_y = [&](int d) { return rows[R + r + d][v]; };
        const Real dxx = difference<kX>(0, i_ + v, along_x, memory_[0][r][v]);
        const Real dyy = difference<kY>(1, j_ + r, along_y, memory_[1][r][v]);
        next_[r][v] = leapfrog(along_x(0), previous_[r][v], courant_[r][v], pass_.aspect, dxx, dyy);
      }
      previous_[r] = rows[R + r];
    }
  }

  __device__ void publish() {
    UNROLL
    for (int r = 0; r < kRows; ++r) window_(column_, row_ + r) = next_[r];
  }

  __device__ void store(const Box& box) {
    for_cells([&](int v, int r, int i, int j) {
      if (!inside(box, i, j)) return;
      pass_.next_now(i, j) = window_(column_, row_ + r)[v];
      pass_.next_previous(i, j) = previous_[r][v];
      for_layers(
          i, j, [&](int axis, const Layer<Real>& layer) { layer.store(layer.next_memory, i, j, memory_[axis][r][v]); });
    });
  }

 private:
  __device__ static bool inside(const Box& box, int i, int j) {
    return i >= box.lower[0] && i < box.upper[0] && j >= box.lower[1] && j < box.upper[1];
  }

  template <class Action>
  __device__ void for_cells(const Action& action) {
    UNROLL
    for (int n = 0; n < kRows * kLanes; ++n) action(n % kLanes, n / kLanes, i_ + n % kLanes, j_ + n / kLanes);
  }

  template <class Action>
  __device__ void for_layers(int i, int j, const Action& action) {
    if (const Layer<Real>* layer = kX ? pass_.layers[0].at(i) : nullptr) action(0, *layer);
    if (const Layer<Real>* layer = kY ? pass_.layers[1].at(j) : nullptr) action(1, *layer);
  }

  template <bool kLayers, class Line>
  __device__ Real difference(int axis, int node, const Line& u, Memory<Real>& memory) const {
    if (const Layer<Real>* layer = kLayers ? pass_.layers[axis].at(node) : nullptr) {
      return stretched<Real, R>(u, layer->stretch(node), memory);
    }
    return Differences<Real, R>::second(u);
  }

  const Pass<Real>& pass_;
  SharedWindow<Real>& window_;
  int column_;
  int row_;
  int i_;
  int j_;
  Lanes<Real> next_[kRows];
  Lanes<Real> previous_[kRows];
  Lanes<Real> courant_[kRows];
  Memory<Real> memory_[2][kRows][kLanes];
};

template <class Real, int R, bool kX, bool kY>
__device__ __forceinline__ void advance_tile(const Pass<Real>& pass, const TileSpan& span, const Tile& tile,
                                             const Box& reach, SharedWindow<Real>& window) {
  const auto cell = [&](const Index& at) -> Real& {
    return window.cell(at[0] - reach.lower[0], at[1] - reach.lower[1]);
  };
  Patch<Real, R, kX, kY> patch(pass, window, reach);
  patch.publish();
  __syncthreads();
  for (int step = 0; step < pass.steps; ++step) {
    const bool needed = patch.within(tile.box, R * (pass.steps - 1 - step));
    if (needed) patch.advance();
    __syncthreads();
    if (needed) patch.publish();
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

template <class Real, int R>
__global__ __launch_bounds__(kTileThreads) void advance_tiles(const __grid_constant__ Pass<Real> pass,
                                                              const TileSpan span) {
  __shared__ SharedWindow<Real> window;
  const Tile tile = span.tiles[blockIdx.x];
  const Box reach = tile.box.grown(R * pass.steps, 2);
  const bool x = pass.layers[0].meet(reach.lower[0], reach.upper[0]);
  const bool y = pass.layers[1].meet(reach.lower[1], reach.upper[1]);
  if (x && y) {
    advance_tile<Real, R, true, true>(pass, span, tile, reach, window);
  } else if (x) {
    advance_tile<Real, R, true, false>(pass, span, tile, reach, window);
  } else if (y) {
    advance_tile<Real, R, false, true>(pass, span, tile, reach, window);
  } else {
    advance_tile<Real, R, false, false>(pass, span, tile, reach, window);
  }
}

}  // namespace undula::wave
