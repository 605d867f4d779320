// A stage for a member of an ensemble, in two launches. With many small floods on a multiprocessor, warps in all parts
// of AdvanceTiles would wait mostly for their instructions. So here the tiles all take one loop, and list their cells
// beside weirs; and the plain kernel then takes those and the edges, a cell to each lane.
#pragma once

#include "kernels/shallow_water/flux_streaming.cuh"

namespace undula::shallow_water {

template <class Real, bool kSecond, bool kExtras>
struct StreamTiles {
  static constexpr int kThreads = 32;
  static constexpr int kResidentBlocks = AdvanceTiles<Real, kSecond, kExtras>::kResidentBlocks;
  Stage<Real, kSecond> stage;
  WeirList weirs;

  __device__ __forceinline__ void operator()(unsigned /*z*/) const {
    const auto column = static_cast<int>(blockIdx.x);
    const auto row = static_cast<int>(blockIdx.y);
    const int tile = stage.tiles.number(column, row);
    if (!__any_sync(~0U, stage.tiles.is_due(tile, 0, *stage.time_step))) return;
    const Box whole = stage.tiles.cells(column, row, stage.fields.owned);
    const Box cells = rows_within_reach(tile, whole);
    __shared__ unsigned unwritten[Tiles::kTallest];
    const bool has_flags = (stage.tiles.kinds[tile] & Tiles::kHasFlags) != 0;
    report_tile(stage, tile, stream_tile<kExtras, true>(stage, cells, has_flags, unwritten),
                cells.extent(1) == whole.extent(1));
    __syncwarp();
    for (int down = static_cast<int>(threadIdx.x); down < cells.extent(1); down += 32) {
      unsigned lanes = unwritten[down];
      if (lanes == 0) continue;
      for (int n = atomicAdd(weirs.counts + kSecond, __popc(lanes)); lanes != 0; lanes &= lanes - 1)
        weirs.cells[n++] = {cells.lower[0] - kReach + __ffs(static_cast<int>(lanes)) - 1, cells.upper[1] - 1 - down};
    }
  }

  /// Where only the tiles below, or only those above, have water, one stage takes it no further than this.
  __device__ __forceinline__ Box rows_within_reach(int tile, Box cells) const {
    const auto is_stirred = [&](int up) {
      return __any_sync(~0U, stage.tiles.has_water_along(tile, up, *stage.time_step));
    };
    const bool below = is_stirred(-1);
    if (is_stirred(0) || (below && is_stirred(1)) || stage.tiles.is_forced(tile, *stage.time_step)) return cells;
    below ? cells.upper[1] = min(cells.upper[1], cells.lower[1] + kReach)
          : cells.lower[1] = max(cells.lower[1], cells.upper[1] - kReach);
    return cells;
  }
};

template <class Real, bool kSecond>
struct AdvanceListedCells {
  static constexpr int kThreads = 64;
  AdvanceEdges<Real, kSecond> work;
  WeirList weirs;
  int blocks;

  __device__ void operator()(unsigned /*z*/) const {
    const int first = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
    if (first == 0) weirs.counts[!kSecond] = 0;
    // The weirs come first, so that their warps are full.
    const int listed = weirs.counts[kSecond];
    for (int n = first; n < listed + work.edges.count; n += blocks * kThreads) {
      EdgeCell* edge = n < listed ? nullptr : work.edges.cells + n - listed;
      if (edge != nullptr && !work.is_due(*edge)) continue;
      const Index at = edge != nullptr ? edge->at : Index{weirs.cells[n][0], weirs.cells[n][1], 0, 0};
      PlainCell<Real, kSecond>{work.stage, work.edges}.advance(at, edge);
    }
  }
};

}  // namespace undula::shallow_water
