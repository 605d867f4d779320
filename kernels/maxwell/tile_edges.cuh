// The smoothed interfaces of the streaming kernel. Threads leave their curls in shared memory, and the block then
// shares the coupled edges of its plane among them, so the work goes with their number.
#pragma once

#include "kernels/maxwell/sparse.hpp"

namespace undula::maxwell {

template <class Real>
class TileEdges {
 public:
  static constexpr int V = 16 / sizeof(Real);
  using Values = Pack<Real, V>;

  /// The block has one for each row.
  struct Row {
    Values curls[kPassDepth][2][3][32];  ///< Each stage has those of two planes in turn.
    Values fields[3][32];
  };

  /// The first edges of a bin, on their way.
  struct Batch {
    static constexpr int kRounds = 3;
    int first;
    int end;
    StreamedEdge edges[kRounds];
  };

  /// For a `tile` of `cells`, whose lane 0 starts `halo_x` cells before them.
  __device__ TileEdges(const StreamedEdges<Real>& edges, const StreamedTile& tile, const Box& cells, int halo_x,
                       Row* rows)
      : edges_(edges),
        rows_(rows),
        halo_x_(halo_x),
        first_(cells.lower[2]),
        end_(cells.upper[2]),
        threads_(32 * (cells.extent(1) + 2 * kPassDepth)) {
    UNROLL
    for (int n = 0; n < 2; ++n) {
      const int plane = min(first_ - kBinsRoundTiles + 32 * n + lane(), end_ + kBinsRoundTiles - 1);
      ends_[n] = edges.ends[{plane, tile.x, tile.y, 0}];
    }
  }

  __device__ Batch request(int stage, int k) const {
    const int first = end_of(k - 1);
    const int end = end_of(k);
    if (const int ahead = end + thread() * kEdgesInLine; stage == 0 && ahead < end_of(k + 1))
      prefetch(edges_.sorted + ahead);
    return fetch(first, end);
  }

  /// Completes `x` and `y` of plane k, and `z` of the one below. The whole block must call it.
  __device__ void couple(int stage, int k, Batch batch, const Values (&slope)[3][2], Values& x, Values& y,
                         Values& z) const {
    CouplingWeights<Real> weights[Batch::kRounds];
    fetch_weights(batch, weights);
    Row& own = rows_[threadIdx.y];
    UNROLL
    for (int c = 0; c < 3; ++c) own.curls[stage][k & 1][c][lane()] = slope[(c + 1) % 3][0] - slope[(c + 2) % 3][1];
    own.fields[0][lane()] = x, own.fields[1][lane()] = y, own.fields[2][lane()] = z;
    __syncthreads();
    if (batch.first == batch.end) return;
    while (true) {
      UNROLL
      for (int round = 0; round < Batch::kRounds; ++round) {
        if (holds(batch, round)) add(stage, k, batch.edges[round], weights[round]);
      }
      if (batch.first + threads_ * Batch::kRounds >= batch.end) break;
      batch = fetch(batch.first + threads_ * Batch::kRounds, batch.end);
      fetch_weights(batch, weights);
    }
    __syncthreads();
    x = own.fields[0][lane()], y = own.fields[1][lane()], z = own.fields[2][lane()];
  }

  /// The `z` that `couple` last left in a row.
  __device__ Values coupled_z(int row) const { return rows_[row].fields[2][lane()]; }

 private:
  static constexpr int kEdgesInLine = 128 / sizeof(StreamedEdge);
  static constexpr int kWidth = 32 * V;

  __device__ static int lane() { return threadIdx.x; }
  __device__ static int thread() { return 32 * threadIdx.y + threadIdx.x; }
  __device__ int place(const Batch& batch, int round) const { return batch.first + threads_ * round + thread(); }
  __device__ bool holds(const Batch& batch, int round) const { return place(batch, round) < batch.end; }

  __device__ int end_of(int k) const {
    const int n = k - first_ + kBinsRoundTiles;
    return __shfl_sync(~0U, n < 32 ? ends_[0] : ends_[1], n % 32);
  }

  __device__ Batch fetch(int first, int end) const {
    Batch batch{first, end};
    UNROLL
    for (int round = 0; round < Batch::kRounds; ++round) {
      if (holds(batch, round)) batch.edges[round] = edges_.sorted[place(batch, round)];
    }
    return batch;
  }

  __device__ void fetch_weights(const Batch& batch, CouplingWeights<Real> (&weights)[Batch::kRounds]) const {
    UNROLL
    for (int round = 0; round < Batch::kRounds; ++round) {
      if (holds(batch, round)) weights[round] = edges_.weights[batch.edges[round].weights];
    }
  }

  __device__ void add(int stage, int k, const StreamedEdge& edge, const CouplingWeights<Real>& weights) const {
    const int c = edge.component;
    const int plane = c == 2 ? k - 1 : k;
    const auto along = [up = (k & 1) != 0 ? 3 * kWidth : -3 * kWidth](int axis) {
      return axis == 0 ? 1 : axis == 1 ? static_cast<int>(sizeof(Row) / sizeof(Real)) : up;
    };
    Row& row = rows_[edge.y + kPassDepth];
    const Real* curls = reinterpret_cast<const Real*>(row.curls[stage][plane & 1]) + halo_x_ + edge.x;
    Real sum = 0;
    UNROLL
    for (int other = 0; other < 2; ++other) {
      const int b = c + other < 2 ? c + other + 1 : c + other - 2;
      const Real* own = curls + b * kWidth;
      sum = add_coupled(sum, weights.of[other], {own[-along(b)], own[0], own[along(c) - along(b)], own[along(c)]});
    }
    reinterpret_cast<Real*>(row.fields[c])[halo_x_ + edge.x] += sum;
    // Unlike a plain sum, it waits for no load. This thread takes the edge in both steps, so their order is kept.
    if (edge.number >= 0 && plane >= first_ && plane < end_) atomicAdd(edges_.totals + edge.number, sum);
  }

  const StreamedEdges<Real>& edges_;
  Row* rows_;
  int halo_x_;
  int first_;  ///< The planes that the block completes.
  int end_;
  int threads_;
  int ends_[2];  ///< Of the bins up the column, spread over the lanes.
};

}  // namespace undula::maxwell
