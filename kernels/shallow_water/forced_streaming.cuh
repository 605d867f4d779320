// The fast GPU kernels for cells beside barriers, and for a sphere or the Earth's spin or the air.
#pragma once

#include "kernels/shallow_water/flux_streaming.cuh"
#include "kernels/shallow_water/forced.hpp"

namespace undula::shallow_water {

/// Where no forces act. The cells are few and scattered, and a step waits for the slowest, so each face has a lane.
template <class Real, bool kSecond>
struct AdvanceBarrierCells {
  static constexpr int kThreads = 128;
  static constexpr int kResidentBlocks = sizeof(Real) == 4 ? 6 : 4;
  AdvanceForcedEdges<Real, kSecond> work;

  __device__ __forceinline__ void operator()(unsigned /*z*/) const {
    const Stage<Real, kSecond>& stage = work.stage;
    const int n = static_cast<int>(blockIdx.x * kThreads + threadIdx.x) / 4;
    const ForcedEdge& forced = work.forced[min(n, work.count - 1)];
    EdgeCell& edge = work.edges.cells[forced.number];
    const int number = forced.crossed[threadIdx.x % 4];
    // A neighbour may wake the tile meanwhile, so the lanes of a cell must agree.
    if (!__shfl_sync(~0U, n < work.count && stage.is_due(edge.at), 0, 4)) return;
    share_faces(PlainCell<Real, kSecond>{stage, work.edges}, edge.at[0], edge.at[1], &edge,
                [&](Flux<Real>& flux, std::int64_t cell, int face) {
                  if (number < 0 || across(stage.fields.flags[cell], face / 2, face % 2) != kWater) return;
                  const Line<Real> line{stage.fields, stage.from(), face / 2};
                  flux = throttled(flux, line, cell - (1 - face % 2) * line.stride(), work.barriers, number);
                });
  }
};

/// Its edges have a launch of their own.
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
