// The coupled edges of smoothed interfaces, sorted for a pass: by the block of the streaming kernel that takes them,
// and into those that the plain kernels still need.
#pragma once

#include "kernels/maxwell/sparse.hpp"

namespace undula::maxwell {

/// Returns what the count was. Many threads may do so at once.
HOST_DEVICE int take_next(int& count) {
#ifdef __CUDA_ARCH__
  return atomicAdd(&count, 1);
#else
  return __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
#endif
}

/// A counting sort puts each edge in the bin of its plane, for each column of tiles that needs it. Without `sorted` it
/// only counts, and with it `ends` must come in as the bins' starts.
struct SortEdges {
  const CoupledEdge* edges;
  View<std::uint32_t> material;
  Box box;  ///< That of the tiles.
  Index tile;
  View<int> ends = {};
  StreamedEdge* sorted = nullptr;

  /// By plane, and then by tile along x and y. An edge along z waits for the curls above it, so it is in that plane's.
  Box bins() const {
    return {{box.lower[2] - kBinsRoundTiles, 0, 0, 0},
            {box.upper[2] + kBinsRoundTiles, ceil_div(box.extent(0), tile[0]), ceil_div(box.extent(1), tile[1]), 1}};
  }

  HOST_DEVICE void operator()(const Index& n) const {
    const CoupledEdge edge = edges[n[0]];
    Index from{};
    Index to{};
    for (int a = 0; a < 3; ++a) {
      // The first step of a pass must be right from one cell below a tile to two above it, but for an edge that way.
      const int place = edge.cell[a] - box.lower[a];
      const int above = a == edge.component ? 1 : 2;
      if (place < -1 || place >= box.extent(a) + above) return;
      from[a] = std::max(place - above, 0) / tile[a];
      to[a] = std::min(place + 1, box.extent(a) - 1) / tile[a];
    }
    for (int row = from[1]; row <= to[1]; ++row) {
      for (int column = from[0]; column <= to[0]; ++column) {
        const int place = take_next(ends[{edge.cell[2] + (edge.component == 2 ? 1 : 0), column, row, 0}]);
        if (sorted == nullptr) continue;
        const int x = edge.cell[0] - box.lower[0] - column * tile[0];
        const int y = edge.cell[1] - box.lower[1] - row * tile[1];
        const bool is_stored = x >= 0 && x < tile[0] && y >= 0 && y < tile[1] && (material[edge.at()] & kBusyBit) == 0;
        sorted[place] = {is_stored ? n[0] : -1, edge.weights, x, y, static_cast<int>(edge.component)};
      }
    }
  }
};

/// Lists the numbers of the edges in some `cells`, or without `numbers` counts them.
struct PickEdges {
  const CoupledEdge* edges;
  CellBits cells;
  int* count;
  int* numbers = nullptr;

  HOST_DEVICE void operator()(const Index& n) const {
    if (!cells.contains(edges[n[0]].at())) return;
    const int place = take_next(*count);
    if (numbers != nullptr) numbers[place] = n[0];
  }
};

/// Couple for those edges. The streaming kernel keeps the totals of the cells that are not busy.
template <class Real>
struct CouplePicked {
  Couple<Real> couple;
  const int* numbers;

  HOST_DEVICE void operator()(const Index& n) const {
    const Index own{numbers[n[0]], 0, 0, n[3]};
    const Real sum = couple.add(own);
    if ((couple.medium.material[couple.edges[own[0]].at()] & kBusyBit) != 0) couple.totals[own] += sum;
  }
};

}  // namespace undula::maxwell
