// What the wave kernels are handed.
#pragma once

#include "kernels/core/taps.hpp"
#include "kernels/core/term.hpp"
#include "kernels/wave/relaxation.hpp"
#include "kernels/wave/volume_sums.hpp"

namespace undula::wave {

/// The steps of a full pass: as many as the streaming kernel can hold in registers.
template <class Real>
constexpr int full_depth(int radius) {
  constexpr std::array<int, kMaxRadius> kSingle{12, 6, 4, 4};
  constexpr std::array<int, kMaxRadius> kDouble{6, 4, 2, 2};
  return (sizeof(Real) == 4 ? kSingle : kDouble)[radius - 1];
}

/// On a small mesh most of a full pass goes into the halos of the layers' tiles, though it saves launches. Members of
/// an ensemble share those, and take this.
template <class Real>
constexpr int short_depth(int radius) {
  return full_depth<Real>(radius) / (sizeof(Real) == 4 ? 2 : 1);
}

/// The steps of a pass with a density or a loss, whose state a warp holds in shared memory.
inline constexpr int kRichDepth = 2;

/// The columns that one warp of the streaming kernel completes, of the 32 * kLanes that it reads.
HOST_DEVICE constexpr int strip_width(int halo) { return 32 * kLanes - 2 * round_up(halo, kLanes); }

/// The cells that the tile kernels hold at once, halo included.
template <class Real>
inline constexpr std::array<int, 2> kGpuWindow{64, sizeof(Real) == 4 ? 64 : 32};
template <class Real>
inline constexpr std::array<int, 2> kCpuWindow{sizeof(Real) == 4 ? 512 : 256, 144};

/// The nodes of one absorbing layer along its axis; none on a side that has no layer.
template <class Real>
struct Layer {
  int begin = 0;
  int end = 0;
  const Stretch<Real>* filters = nullptr;
  View<Real> memory;
  View<Real> next_memory;

  HOST_DEVICE bool holds(int node) const { return node >= begin && node < end; }
  HOST_DEVICE bool meets(int from, int to) const { return std::max(from, begin) < std::min(to, end); }
  HOST_DEVICE const Stretch<Real>& stretch(int node) const { return filters[node - begin]; }
};

template <class Real>
struct AxisLayers {
  std::array<Layer<Real>, 2> sides;

  /// Null outside the layers.
  HOST_DEVICE const Layer<Real>* at(int node) const {
    if (sides[0].holds(node)) return &sides[0];
    return sides[1].holds(node) ? &sides[1] : nullptr;
  }
  HOST_DEVICE bool meet(int from, int to) const { return sides[0].meets(from, to) || sides[1].meets(from, to); }
};

/// A cell that sources drive. Its terms are summed in the order of the sources.
struct DrivenCell {
  Index at{};
  int first_term = 0;
  int last_term = 0;

  bool operator==(const DrivenCell&) const = default;
};

/// A part of the grid that one warp, block or thread takes through a whole pass.
struct Tile {
  Box box;
  int first_driven = 0;  ///< The driven cells in the tile and its halo.
  int last_driven = 0;
  int first_tap = 0;  ///< The taps in the tile.
  int last_tap = 0;
};

struct TileSpan {
  const Tile* tiles = nullptr;
  int count = 0;
  const DrivenCell* driven = nullptr;
  const Tap* taps = nullptr;
};

/// `steps` time steps from (now, previous) to (next_now, next_previous). All whole fields have the same layout.
/// More than one step needs two dimensions, and on the CPU a constant density and no loss.
template <class Real>
struct Pass {
  int steps = 0;
  Box stored;  ///< The rank's cells and its ghost cells. Beyond an absorbing layer, u and `courant` are zero.
  Box reach;   ///< Tiles and strips that do not meet this stay zero.
  View<Real> now;
  View<Real> previous;
  View<Real> next_now;
  View<Real> next_previous;
  View<Real> courant;
  Real aspect = 1;
  Real aspect_z = 1;
  int dimension = 2;
  std::array<AxisLayers<Real>, 3> layers;
  View<Real> density;  ///< With no data, it is constant.
  Relaxation<Real> relaxation;
  View<Real> next_relaxed;  ///< For its memory.
  const Term<Real>* terms = nullptr;
  View<const Real> signals;  ///< (signal, step of this pass)
  View<double> samples;      ///< (slot, step of this pass)
  VolumeSums<Real> sums;     ///< For the fast kernels of single steps.

  HOST_DEVICE bool is_rich() const { return density.data != nullptr || relaxation.is_on(); }
  HOST_DEVICE bool reaches(const Box& box) const {
    return box.lower[0] < reach.upper[0] && box.upper[0] > reach.lower[0] && box.lower[1] < reach.upper[1] &&
           box.upper[1] > reach.lower[1];
  }

  /// `value` with the sources' share of step `step` added.
  HOST_DEVICE Real driven(Real value, const DrivenCell& cell, int step) const {
    Real sum = 0;
    for (int n = cell.first_term; n < cell.last_term; ++n) {
      sum = std::fma(terms[n].weight, signals(terms[n].index, step), sum);
    }
    return std::fma(courant[cell.at], sum, value);
  }
};

/// What the taps of a tile that no wave has reached record. Each of `lanes` threads takes its share.
template <class Real>
HOST_DEVICE void clear_taps(const Pass<Real>& pass, const TileSpan& span, const Tile& tile, int lane, int lanes) {
  for (int n = tile.first_tap + lane; n < tile.last_tap; n += lanes) {
    for (int step = 0; step < pass.steps; ++step) pass.samples(span.taps[n].slot, step) = 0;
  }
}

}  // namespace undula::wave
