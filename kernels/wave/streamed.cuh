// One step of any medium, in place. A thread takes kLanes cells of a row up along z with their column in registers;
// neighbours along x and y come through the L1 cache, which its block has just filled.
#pragma once

#include "kernels/wave/lanes.cuh"
#include "kernels/wave/pass.hpp"

namespace undula::wave {

template <class Real>
__device__ __forceinline__ Lanes<Real> read_lanes(const Real* from) {
  Lanes<Real> lanes;
  UNROLL
  for (int n = 0; n < sizeof lanes / 16; ++n)
    reinterpret_cast<int4*>(&lanes)[n] = __ldg(reinterpret_cast<const int4*>(from) + n);
  return lanes;
}

template <class Real, int R, bool kDense>
class Column {
 public:
  using Values = Lanes<Real>;

  __device__ Column(const Pass<Real>& pass, const Box& box, const Index& at)
      : pass_(pass),
        at_(at),
        cell_(pass.now.offset(at)),
        from_(max(box.lower[0] - at[0], 0)),
        to_(min(box.upper[0] - at[0], kLanes)) {
    if (pass.dimension < 3) {
      levels_[R + 1] = read_lanes(pass.now.data + cell_);
      return;
    }
    UNROLL
    for (int d = -R; d < R; ++d) levels_[R + d + 1] = read_lanes(pass.now.data + cell_ + d * pass.now.stride[2]);
  }

  /// Has the L2 cache fetch what the step `planes` higher will read first.
  __device__ void prefetch(int planes) const {
    const std::int64_t cell = cell_ + planes * pass_.now.stride[2];
    for (const Real* line :
         {pass_.now.data + cell + R * pass_.now.stride[2], pass_.previous.data + cell, pass_.courant.data + cell})
      asm volatile("prefetch.global.L2 [%0];" ::"l"(line));
  }

  __device__ void advance() {
    const Real* u = pass_.now.data + cell_;
    UNROLL
    for (int n = 0; n < 2 * R; ++n) levels_[n] = levels_[n + 1];
    if (pass_.dimension == 3) levels_[2 * R] = read_lanes(u + R * pass_.now.stride[2]);
    Values previous = *reinterpret_cast<const Values*>(pass_.previous.data + cell_);
    const Values courant = read_lanes(pass_.courant.data + cell_);

    Values sum = difference<0>(along<0>(u, levels_[R]));
    add(sum, pass_.aspect, difference<1>(along<1>(u, levels_[R])));
    if (pass_.dimension == 3) add(sum, pass_.aspect_z, difference<2>([&](int v, int d) { return levels_[R + d][v]; }));
    if (pass_.relaxation.is_on()) relax(previous);
    UNROLL
    for (int v = 0; v < kLanes; ++v) previous[v] = leapfrog(levels_[R][v], previous[v], courant[v], sum[v]);
    store(pass_.previous.data + cell_, previous);
    ++at_[2];
    cell_ += pass_.now.stride[2];
  }

 private:
  /// Reads a field along an axis, as `line(lane, distance)`.
  template <int kAxis>
  __device__ auto along(const Real* centre, const Values& own) const {
    constexpr int kReach = kAxis == 0 ? 1 : R;
    std::array<Values, 2 * kReach + 1> near;
    UNROLL
    for (int d = -kReach; d <= kReach; ++d)
      near[kReach + d] = d == 0 ? own : read_lanes(centre + d * (kAxis == 0 ? kLanes : pass_.now.stride[kAxis]));
    return [near](int v, int d) {
      return kAxis == 0 ? near[(kLanes + v + d) / kLanes][(kLanes + v + d) % kLanes] : near[kReach + d][v];
    };
  }

  template <class Line>
  __device__ static auto lane(const Line& line, int v) {
    return [&line, v](int d) { return line(v, d); };
  }

  __device__ static void add(Values& sum, Real aspect, const Values& term) {
    UNROLL
    for (int v = 0; v < kLanes; ++v) sum[v] = std::fma(aspect, term[v], sum[v]);
  }

  template <int kAxis, class Line>
  __device__ Values difference(const Line& u) const {
    Values sum;
    if constexpr (kDense) {
      const auto density = along<kAxis>(pass_.density.data + cell_, read_lanes(pass_.density.data + cell_));
      UNROLL
      for (int v = 0; v < kLanes; ++v) sum[v] = Differences<Real, R>::second(lane(u, v), lane(density, v));
    } else {
      UNROLL
      for (int v = 0; v < kLanes; ++v) sum[v] = Differences<Real, R>::second(lane(u, v));
    }
    const int from = at_[kAxis] + (kAxis == 0 ? from_ : 0);
    const int to = at_[kAxis] + (kAxis == 0 ? to_ : 1);
    if (!pass_.layers[kAxis].meet(from, to)) return sum;
    NO_UNROLL
    for (int end = 0; end < 2; ++end) {
      const Layer<Real>& layer = pass_.layers[kAxis].sides[end];
      if (!layer.meets(from, to)) continue;
      with_memory<kFilters>(&layer.memory[at_], layer.memory.component_stride, [&](int v, Memory<Real>& held) {
        const int node = at_[kAxis] + (kAxis == 0 ? v : 0);
        if (kAxis != 0 || layer.holds(node)) sum[v] = stretched<Real, R>(sum[v], lane(u, v), layer.stretch(node), held);
      });
    }
    return sum;
  }

  __device__ void relax(Values& previous) const {
    const Relaxation<Real>& relaxation = pass_.relaxation;
    const Values strength = read_lanes(relaxation.strength.data + cell_);
    with_memory<kMechanisms>(
        relaxation.memory.data + cell_, relaxation.memory.component_stride,
        [&](int v, auto& held) { previous[v] = relaxation(levels_[R][v], previous[v], strength[v], held); });
  }

  template <int kCount, class Update>
  __device__ void with_memory(Real* first, std::int64_t apart, const Update& update) const {
    Values stored[kCount];
    UNROLL
    for (int n = 0; n < kCount; ++n) stored[n] = *reinterpret_cast<const Values*>(first + n * apart);
    UNROLL
    for (int v = 0; v < kLanes; ++v) {
      std::array<Real, kCount> held;
      UNROLL
      for (int n = 0; n < kCount; ++n) held[n] = stored[n][v];
      update(v, held);
      UNROLL
      for (int n = 0; n < kCount; ++n) stored[n][v] = held[n];
    }
    UNROLL
    for (int n = 0; n < kCount; ++n) store(first + n * apart, stored[n]);
  }

  __device__ void store(Real* to, const Values& values) const {
    if (to_ - from_ == kLanes) {
      UNROLL
      for (int n = 0; n < sizeof values / 16; ++n)
        __stwb(reinterpret_cast<int4*>(to) + n, reinterpret_cast<const int4*>(&values)[n]);
      return;
    }
    UNROLL
    for (int v = 0; v < kLanes; ++v) {
      if (v >= from_ && v < to_) to[v] = values[v];
    }
  }

  const Pass<Real>& pass_;
  Index at_;
  std::int64_t cell_;
  int from_;  ///< The lanes that lie in the box.
  int to_;
  Values levels_[2 * R + 1] = {};
};

inline constexpr int kColumnThreads = 256;

template <class Real, int R, bool kDense>
__global__ __launch_bounds__(kColumnThreads, sizeof(Real) == 4 && !kDense ? 2 : 1) void advance_columns(
    const __grid_constant__ Pass<Real> pass, const __grid_constant__ Box box, int planes, int ahead) {
  const Index at{round_down(box.lower[0], kLanes) + static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x) * kLanes,
                 box.lower[1] + static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y),
                 box.lower[2] + static_cast<int>(blockIdx.z) * planes, 0};
  if (at[0] >= box.upper[0] || at[1] >= box.upper[1]) return;
  Column<Real, R, kDense> column(pass, box, at);
  for (int left = min(planes, box.upper[2] - at[2]); left > 0; --left) {
    if (ahead > 0 && left > ahead) column.prefetch(ahead);
    column.advance();
  }
}

}  // namespace undula::wave
