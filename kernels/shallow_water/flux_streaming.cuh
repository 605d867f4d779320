// The fast GPU kernel. A warp streams up a tile with its neighbourhood in registers, and finds each flux once. The
// first blocks of the same launch take the edge cells and the probes. Cells beside a weir are few, and its arithmetic
// would take registers from all, so the warp leaves them unwritten and then shares them among its lanes for the plain
// kernel.
#pragma once

#include "kernels/shallow_water/forces.hpp"
#include "kernels/shallow_water/readout.hpp"

namespace undula::shallow_water {

template <class Real>
__device__ __forceinline__ Water<Real> from_lane_below(const Water<Real>& mine) {
  return {__shfl_up_sync(~0U, mine.depth, 1), __shfl_up_sync(~0U, mine.bed, 1), __shfl_up_sync(~0U, mine.normal, 1),
          __shfl_up_sync(~0U, mine.along, 1)};
}

template <class Real>
__device__ __forceinline__ Real from_lane_above(Real mine) {
  return __shfl_down_sync(~0U, mine, 1);
}

/// It is right on all but the two lanes at each end.
template <bool kSteps, class Real>
__device__ __forceinline__ Passage<Real> passage_along_warp(const Water<Real>& here, bool& beside_weir) {
  const Water<Real> back = here - from_lane_below(here);
  const Slope<Real> slope = slope_of(here.depth, back,
                                     {from_lane_above(back.depth), from_lane_above(back.bed),
                                      from_lane_above(back.normal), from_lane_above(back.along)});
  const Flux<Real> west = first_flux<kSteps>(from_lane_below(face_of(here, slope, Real{1})),
                                             face_of(here, slope, Real{-1}), back.bed, beside_weir);
  if constexpr (kSteps) beside_weir = (__ballot_sync(~0U, beside_weir) & 3U << threadIdx.x) != 0;
  const Flux<Real> east{from_lane_above(west.mass), from_lane_above(west.normal_below), 0, from_lane_above(west.along)};
  return {west, east, slope.level};
}

/// Calling further ahead than this is slower.
inline constexpr int kRowsAhead = 1;

/// Four lanes an array call for the rows that the warp will soon read, which holds no register while they come. This is
/// a lane's address for the row whose first cell is `cell`, or null.
template <class Real, bool kSecond>
__device__ __forceinline__ const Real* prefetch_address(const Stage<Real, kSecond>& stage, std::int64_t cell) {
  const Fields<Real>& fields = stage.fields;
  const State<Real>& from = stage.from();
  const auto pick = [n = threadIdx.x / 4 % 4](const State<Real>& state, const Real* last) {
    return n == 0 ? state.depth : n == 1 ? state.x : n == 2 ? state.y : last;
  };
  const bool is_neighbour = threadIdx.x < 16;
  const Real* array = is_neighbour ? pick(from, fields.bed) : pick(kSecond ? fields.now : State<Real>{}, fields.carry);
  return array == nullptr ? nullptr : array + cell + (is_neighbour ? 3 * fields.row : 0) + 4 + threadIdx.x % 4 * 8;
}

/// The same for what only some runs have, in bytes, with the length of a row.
struct ExtraAddress {
  const char* address = nullptr;
  unsigned row = 0;
};

template <class Real, bool kSecond>
__device__ __forceinline__ ExtraAddress extra_address(const Stage<Real, kSecond>& stage, std::int64_t cell) {
  const Fields<Real>& fields = stage.fields;
  const auto of = [&]<class T>(const T* array, int first) {
    return array == nullptr ? ExtraAddress{}
                            : ExtraAddress{reinterpret_cast<const char*>(array + cell + first),
                                           static_cast<unsigned>(fields.row * sizeof(T))};
  };
  if (threadIdx.x < 8) return of(fields.soaked, 2 + threadIdx.x * 4);
  const Envelope<Real>& maxima = fields.envelopes[0];
  const int n = threadIdx.x / 4;
  const Real* array = n == 2     ? fields.friction
                      : n == 3   ? fields.rain_maps[0]
                      : n == 4   ? fields.conductivity
                      : !kSecond ? nullptr
                      : n == 5   ? maxima.depth
                      : n == 6   ? maxima.speed
                                 : maxima.hazard;
  return of(array, 4 + threadIdx.x % 4 * 8);
}

/// `unwritten` gets a bit for each lane beside a weir, in a word for each row from the top down.
template <bool kExtras, bool kSteps, bool kForces = false, class Real, bool kSecond>
__device__ __forceinline__ Real stream_tile(const Stage<Real, kSecond>& stage, const Box& tile, bool has_flags,
                                            unsigned* unwritten, const Forces<Real>* forces = nullptr) {
  const Fields<Real>& fields = stage.fields;
  const State<Real>& from = stage.from();
  Step<Real> step = stage.step();
  const auto rain = static_cast<Real>(stage.time_step->rain);
  const int i = tile.lower[0] - kReach + static_cast<int>(threadIdx.x);
  const bool is_inside = i >= tile.lower[0] && i < tile.upper[0];
  const std::int64_t row = fields.row;
  std::int64_t cell = fields.cell(min(i, tile.upper[0] + kReach - 1), tile.lower[1]);
  const auto turned_water = [&](std::int64_t at) { return water_of(from[at], fields.bed[at]).turned(); };

  // Velocities are turned, so that y is the normal axis.
  Water<Real> here = turned_water(cell);
  Water<Real> next = turned_water(cell + row);
  const Water<Real> last = turned_water(cell - row);
  Slope<Real> slope = slope_of(here.depth, here - last, next - here);
  bool south_weir = false;
  Flux<Real> south =
      first_flux<kSteps>(face_of(last, slope_of(last.depth, last - turned_water(cell - 2 * row), here - last), Real{1}),
                         face_of(here, slope, Real{-1}), here.bed - last.bed, south_weir);
  Conserved<Real> fetched = from[cell + 2 * row];
  Real fetched_bed = fields.bed[cell + 2 * row];

  const Real* ahead = prefetch_address(stage, fields.cell(tile.lower[0] - kReach, tile.lower[1] + kRowsAhead));
  const int last_prefetch = ahead == nullptr ? tile.extent(1) : kRowsAhead;

  ExtraAddress extra =
      kExtras ? extra_address(stage, fields.cell(tile.lower[0] - kReach, tile.lower[1] + kRowsAhead)) : ExtraAddress{};

  Real highest = 0;
#pragma unroll 2
  for (int left = tile.extent(1); left > 0; --left, cell += row, ahead += row) {
    if (left > last_prefetch) prefetch(ahead);
    if (kExtras && extra.row != 0 && left > kRowsAhead) prefetch(extra.address);
    extra.address += extra.row;
    const Water<Real> beyond = water_of(fetched, fetched_bed).turned();
    fetched = from[cell + 3 * row];
    fetched_bed = fields.bed[cell + 3 * row];
    const Flags flags = has_flags ? fields.flags[cell] : 0;
    const Conserved<Real> in{here.depth, from.x[cell], from.y[cell]};
    const Local<Real> local = stage.template read<kExtras>(cell, step, rain);

    const Slope<Real> next_slope = slope_of(next.depth, next - here, beyond - next);
    bool north_weir = false;
    bool beside_weir = false;
    const Flux<Real> north = first_flux<kSteps>(face_of(here, slope, Real{1}), face_of(next, next_slope, Real{-1}),
                                                next.bed - here.bed, north_weir);
    const int j = tile.upper[1] - left;
    Loss<Real> y = loss_of(south, north, here.depth, slope.level);
    Passage<Real> x = passage_along_warp<kSteps>(here.turned(), beside_weir);
    if constexpr (kForces) {
      const RowForces<Real> own(*forces, stage, j);
      step = forces->in_row(stage, j).step();
      y = loss_of(own.widened(south, 0), own.widened(north, 1), here.depth, slope.level);
      x.upper = own.with_turning(x.upper, in);
      if (own.air.exists())
        x.upper = own.with_air(x.upper, in.depth, cell, {cell - 1, cell + 1, cell - row, cell + row});
    }
    const Updated<Real> updated =
        update<kSecond>(in, loss_of(x.lower, x.upper, here.depth, x.level_slope), y, local, step);
    if constexpr (kSteps) {
      beside_weir |= south_weir | north_weir;
      const unsigned lanes = __ballot_sync(~0U, is_inside && flags == 0 && beside_weir);
      if (threadIdx.x == 0) unwritten[left - 1] = lanes;
    }
    if (is_inside && flags == 0 && !beside_weir) {
      stage.template write<kExtras>(cell, updated);
      highest = greater(highest, kForces ? forces->in_row(stage, j).stir(updated) : stage.stir(updated));
    }
    here = next;
    next = beyond;
    slope = next_slope;
    south = north;
    south_weir = north_weir;
  }
  return highest;
}

template <class Real, bool kSecond>
__device__ __forceinline__ void report_tile(const Stage<Real, kSecond>& stage, int tile, Real highest, bool counts) {
  for (int apart = 16; apart > 0; apart /= 2) highest = greater(highest, __shfl_xor_sync(~0U, highest, apart));
  if (threadIdx.x == 0) {
    stage.report(tile, highest);
    if (kSecond && counts)
      atomicAdd(stage.tiles.steps_taken + tile, 1ULL);  // Unlike a plain sum, it waits for no load.
  }
}

/// A small mesh waits for its slowest cells, so while those are few they have a lane for each face.
HOST_DEVICE int lanes_for_edges(int count) { return count > 16384 ? 1 : 4; }
HOST_DEVICE int blocks_for_edges(int count) { return ceil_div(count * lanes_for_edges(count), 32); }

/// In four lanes, each of which may `amend` the flux through its face.
template <class Real, bool kSecond, class Amend>
__device__ __forceinline__ void share_faces(const PlainCell<Real, kSecond>& plain, int i, int j, EdgeCell* edge,
                                            const Amend& amend) {
  const std::int64_t cell = plain.stage.fields.cell(i, j);
  const Local<Real> local = plain.read(cell);
  const int face = threadIdx.x % 4;
  Passage<Real> own = plain.passage(cell, face / 2, face % 2, face % 2 + 1, edge, local.friction);
  amend(own.upper, cell, face);
  const auto from = [&](int lane, Real value) { return __shfl_sync(0xfU << (threadIdx.x & ~3U), value, lane, 4); };
  const auto flux = [&](int lane) {
    return Flux<Real>{from(lane, own.upper.mass), from(lane, own.upper.normal_below),
                      from(lane, own.upper.normal_above), from(lane, own.upper.along)};
  };
  const Passage<Real> x{flux(0), flux(1), own.level_slope};
  const Passage<Real> y{flux(2), flux(3), from(2, own.level_slope)};
  if (face == 0) plain.finish({i, j, 0, 0}, edge, local, x, y);
}

template <class Real, bool kSecond>
__device__ __noinline__ void advance_by_faces(const AdvanceEdges<Real, kSecond>& work, int i, int j, EdgeCell* edge) {
  share_faces(PlainCell<Real, kSecond>{work.stage, work.edges}, i, j, edge, [](auto&&...) {});
}

template <class Real>
__device__ __noinline__ void read_tap(const ReadTaps<Real>& taps, int n) {
  taps({n, 0, 0, 0});
}

template <class Real, bool kSecond>
__device__ __noinline__ void advance_alone(const AdvanceEdges<Real, kSecond>& work, int i, int j, EdgeCell* edge) {
  PlainCell<Real, kSecond>{work.stage, work.edges}.advance({i, j, 0, 0}, edge);
}

/// Calls `advance(i, j)` in `lanes` lanes each for the `count` cells that `stream_tile` left, in a tile whose lane 0
/// and top row are at `west` and `north`.
template <class Advance>
__device__ __forceinline__ void each_unwritten(int west, int north, int count, const unsigned* unwritten, int lanes,
                                               const Advance& advance) {
  int row = 0;
  int before = static_cast<int>(threadIdx.x) / lanes;
  for (int n = before; n < count; n += 32 / lanes, before += 32 / lanes) {
    while (before >= __popc(unwritten[row])) before -= __popc(unwritten[row++]);
    advance(west + static_cast<int>(__fns(unwritten[row], 0, before + 1)), north - row);
  }
}

__device__ __forceinline__ int count_unwritten(const unsigned* unwritten, int rows) {
  __syncwarp();
  int count = 0;
  for (int each = static_cast<int>(threadIdx.x); each < rows; each += 32) count += __popc(unwritten[each]);
  for (int apart = 16; apart > 0; apart /= 2) count += __shfl_xor_sync(~0U, count, apart);
  return count;
}

template <class Real, bool kSecond>
__device__ __noinline__ void advance_weirs(const AdvanceEdges<Real, kSecond>& work, int west, int north, int count,
                                           const unsigned* unwritten) {
  const int lanes = count > 16 ? 1 : 4;
  each_unwritten(west, north, count, unwritten, lanes, [&](int i, int j) {
    lanes == 1 ? advance_alone(work, i, j, nullptr) : advance_by_faces(work, i, j, nullptr);
  });
}

#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ < 800 || __CUDA_ARCH__ == 860 || __CUDA_ARCH__ == 870)
inline constexpr int kMostResidentBlocks = 16;
#else
inline constexpr int kMostResidentBlocks = 24;
#endif

/// It takes the tiles whose kind has `rim` as its kRim bit. A block is one warp, so the compiler knows that its loop
/// and its rows are the same for all lanes.
template <class Real, bool kSecond, bool kExtras>
struct AdvanceTiles {
  static constexpr int kThreads = 32;
  static constexpr int kResidentBlocks = std::min(sizeof(Real) == 4 ? 24 : 16, kMostResidentBlocks);
  AdvanceEdges<Real, kSecond> work;
  ReadTaps<Real> taps;
  int rim;

  __device__ __forceinline__ void operator()(unsigned /*z*/) const {
    const Stage<Real, kSecond>& stage = work.stage;
    const int after_edges = static_cast<int>(blockIdx.x) - blocks_for_edges(work.edges.count);
    if (after_edges < 0) {
      const int lanes = lanes_for_edges(work.edges.count);
      const int number = (blockIdx.x * 32 + threadIdx.x) / lanes;
      EdgeCell& edge = work.edges.cells[min(number, work.edges.count - 1)];
      // A neighbour may wake the tile meanwhile, so the lanes of a cell must agree.
      if (!__shfl_sync(~0U, number < work.edges.count && work.is_due(edge), 0, lanes)) return;
      return lanes == 1 ? advance_alone(work, edge.at[0], edge.at[1], &edge)
                        : advance_by_faces(work, edge.at[0], edge.at[1], &edge);
    }
    const int n = after_edges - (kSecond ? 0 : ceil_div(taps.count, 32));
    if (!kSecond && n < 0) {
      const int tap = after_edges * 32 + threadIdx.x;
      if (tap < taps.count) read_tap(taps, tap);
      return;
    }
    const int column = n % stage.tiles.columns;
    const int row = n / stage.tiles.columns >> stage.tiles.halvings;
    const int part = n / stage.tiles.columns - (row << stage.tiles.halvings);
    const int tile = stage.tiles.number(column, row);
    if (!__any_sync(~0U, stage.tiles.is_due(tile, rim, *stage.time_step))) return;

    const bool has_flags = (stage.tiles.kinds[tile] & Tiles::kHasFlags) != 0;
    const Box cells = stage.tiles.part(column, row, part, stage.fields.owned);
    if (cells.extent(1) == 0) return;
    __shared__ unsigned unwritten[Tiles::kTallest];
    const bool has_steps = (stage.tiles.kinds[tile] & Tiles::kHasSteps) != 0;
    Real highest = has_steps ? stream_tile<kExtras, true>(stage, cells, has_flags, unwritten)
                             : stream_tile<kExtras, false>(stage, cells, has_flags, unwritten);
    report_tile(stage, tile, highest, part == 0);
    if (!has_steps) return;
    const int count = count_unwritten(unwritten, cells.extent(1));
    if (count > 0) advance_weirs(work, cells.lower[0] - kReach, cells.upper[1] - 1, count, unwritten);
  }
};

}  // namespace undula::shallow_water
