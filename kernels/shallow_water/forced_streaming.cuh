// The fast GPU kernel on a sphere, or under the Earth's spin or the air. The edges have a launch of their own.
#pragma once

#include "kernels/shallow_water/flux_streaming.cuh"
#include "kernels/shallow_water/forced.hpp"

namespace undula::shallow_water {

template <class Real, bool kSecond>
struct AdvanceForcedTiles {
  static constexpr int kThreads = 32;
  static constexpr int kResidentBlocks = sizeof(Real) == 4 ? 16 : 12;
  AdvanceForcedInner<Real, kSecond> work;
  int rim;

  __device__ __forceinline__ void operator()(unsigned /*z*/) const {
    const Stage<Real, kSecond>& stage = work.stage;
    const int column = static_cast<int>(blockIdx.x) % stage.tiles.columns;
    const int parts = static_cast<int>(blockIdx.x) / stage.tiles.columns;
    const int row = parts >> stage.tiles.halvings;
    const int part = parts - (row << stage.tiles.halvings);
    const int tile = stage.tiles.number(column, row);
    if (!__any_sync(~0U, stage.tiles.is_due(tile, rim, *stage.time_step))) return;
    const Box cells = stage.tiles.part(column, row, part, stage.fields.owned);
    if (cells.extent(1) == 0) return;
    __shared__ unsigned unwritten[Tiles::kTallest];
    const bool has_flags = (stage.tiles.kinds[tile] & Tiles::kHasFlags) != 0;
    report_tile(stage, tile, stream_tile<true, true, true>(stage, cells, has_flags, unwritten, &work.forces),
                part == 0);
    each_unwritten(cells.lower[0] - kReach, cells.upper[1] - 1, count_unwritten(unwritten, cells.extent(1)), unwritten,
                   1, [&](int i, int j) {
                     work({i, j, 0, 0});
                   });
  }
};

}  // namespace undula::shallow_water
