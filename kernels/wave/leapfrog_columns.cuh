// One leapfrog step of any medium, in 2D or 3D.
//
// A block takes a tile of 64 by 16 cells up along z. The planes of u, and of any density, ahead of it are on their way
// into rings in shared memory, which serve the neighbours along x and y and above; a thread takes kLanes cells of a
// row, and keeps those below them in registers. So each value comes from device memory once. The new u replaces the
// previous one, which only its own cell reads, so the step is safe in place.
#pragma once

#include <cuda_pipeline.h>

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

/// A block's planes, in rings. Those of u and of the density have their halos, so that neighbouring blocks ask for them
/// at the same time, and the L2 cache serves the second.
template <class Real, int R, int kTileRows, bool kIsDense>
struct PlaneQueue {
  static constexpr bool kDense = kIsDense;
  static constexpr int kColumns = 16;
  static constexpr int kRows = kTileRows;
  static constexpr int kThreads = kColumns * kRows;
  static constexpr int kAhead = kDense ? 1 : 2;  ///< Two blocks must fit on a multiprocessor.
  static constexpr int kPlanes = R + kAhead + 1;
  static constexpr int kPitch = kColumns + 2;
  static constexpr int kPerPlane = kPitch * (kRows + 2 * R);
  static constexpr int kFields = kDense ? 2 : 1;  ///< u, and then the density.

  Lanes<Real> spread[kFields][kPlanes][kPerPlane];
  /// What a thread alone reads. Only a loss needs those from kStrength on.
  enum Own { kPrevious, kCourant, kStrength, kRelaxed, kOwnCount = kRelaxed + kMechanisms };
  Lanes<Real> own[kOwnCount][kAhead][kThreads];

  static constexpr int bytes(bool has_loss) {
    return sizeof spread + (has_loss ? kOwnCount : kStrength) * sizeof own[0];
  }
};

template <class Real, int R, class Queue>
class Column {
 public:
  using Values = Lanes<Real>;

  /// The block's tile starts at `corner`, and has `planes`.
  __device__ Column(const Pass<Real>& pass, const Box& box, const Index& corner, int planes, Queue& queue)
      : pass_(pass),
        queue_(queue),
        at_{corner[0] + static_cast<int>(threadIdx.x % Queue::kColumns) * kLanes,
            corner[1] + static_cast<int>(threadIdx.x / Queue::kColumns), corner[2], 0},
        cell_(pass.now.offset(at_)),
        from_(max(box.lower[0] - at_[0], 0)),
        to_(at_[1] < box.upper[1] && from_ < kLanes ? min(box.upper[0] - at_[0], kLanes) : 0),
        planes_(planes),
        lead_(pass.dimension == 3 ? R : 0) {
    layers_ = (pass.layers[0].meet(at_[0] + from_, at_[0] + to_) ? 1U : 0U) |
              (pass.layers[1].meet(at_[1], at_[1] + 1) ? 2U : 0U) |
              (pass.layers[2].meet(at_[2], at_[2] + planes) ? 4U : 0U);
    UNROLL
    for (int n = 0; n < kCopies; ++n) {
      // Past the cells that are needed, the last ones are repeated.
      const int entry = threadIdx.x + n * Queue::kThreads;
      const int i = corner[0] + (entry % Queue::kPitch - 1) * kLanes;
      const int j = min(corner[1] + entry / Queue::kPitch - R, box.upper[1] + R - 1);
      sources_[n] =
          pass.now.offset({min(max(i, round_down(box.lower[0] - R, kLanes)), round_down(box.upper[0] + R - 1, kLanes)),
                           j, corner[2], 0});
    }
    for (int plane = 0; plane < lead_; ++plane) request_spread();
    for (int plane = 0; plane < Queue::kAhead; ++plane) {
      request_spread_for(plane);
      request_own(plane, plane);
    }
    if (lead_ == 0 || to_ <= 0) return;
    UNROLL
    for (int n = 0; n < Queue::kFields * R; ++n)
      below_[n / R][n % R] = read_lanes(array(n / R) + cell_ - (n % R + 1) * pass.now.stride[2]);
  }

  __device__ void climb() {
    for (unsigned plane = 0; plane < planes_;
         ++plane, ++at_[2], cell_ += pass_.now.stride[2], slot_ = after(slot_, 1)) {
      __pipeline_wait_prior(kPending);
      __syncthreads();
      request_spread_for(plane + Queue::kAhead);
      if (to_ > 0) {
        if (plane + 1 < planes_) prefetch_the_rest();
        advance(plane);
      }
      request_own(plane + Queue::kAhead, Queue::kAhead);
    }
  }

 private:
  static constexpr int kCopies = ceil_div(Queue::kPerPlane, Queue::kThreads);
  /// Requests for the rings and for a thread's own values take turns. So many may be unmet when the oldest is needed.
  static constexpr int kPending = 2 * Queue::kAhead - 1;

  /// In the rings of u and the density.
  __device__ static int after(int slot, int planes) {
    return slot + planes - (slot + planes >= Queue::kPlanes ? Queue::kPlanes : 0);
  }
  __device__ const Real* array(int field) const { return field == 0 ? pass_.now.data : pass_.density.data; }

  __device__ static void copy(Values& to, const Real* from) {
    UNROLL
    for (int v = 0; v < kLanes; v += 16 / sizeof(Real)) __pipeline_memcpy_async(to.cells + v, from + v, 16);
  }

  __device__ void request_spread() {
    UNROLL
    for (int n = 0; n < kCopies; ++n) {
      const int entry = threadIdx.x + n * Queue::kThreads;
      UNROLL
      for (int field = 0; field < Queue::kFields; ++field) {
        if (entry < Queue::kPerPlane) copy(queue_.spread[field][requested_slot_][entry], array(field) + sources_[n]);
      }
      sources_[n] += pass_.now.stride[2];
    }
    requested_slot_ = after(requested_slot_, 1);
  }

  /// The plane that the step of `plane` is the first to need. The planes are asked for in turn.
  __device__ void request_spread_for(unsigned plane) {
    if (plane < planes_) request_spread();
    __pipeline_commit();
  }

  __device__ Values& queued(int which, unsigned plane) const {
    return queue_.own[which][plane % Queue::kAhead][threadIdx.x];
  }

  /// That plane lies so many `above` the present one.
  __device__ void request_own(unsigned plane, int above) const {
    if (plane < planes_ && to_ > 0) {
      const std::int64_t cell = cell_ + above * pass_.now.stride[2];
      const Relaxation<Real>& relaxation = pass_.relaxation;
      copy(queued(Queue::kPrevious, plane), pass_.previous.data + cell);
      copy(queued(Queue::kCourant, plane), pass_.courant.data + cell);
      if (relaxation.is_on()) {
        copy(queued(Queue::kStrength, plane), relaxation.strength.data + cell);
        UNROLL
        for (int n = 0; n < kMechanisms; ++n)
          copy(queued(Queue::kRelaxed + n, plane),
               relaxation.memory.data + cell + n * relaxation.memory.component_stride);
      }
    }
    __pipeline_commit();
  }

  __device__ static void prefetch(const Real* first, int count, std::int64_t apart) {
    for (int n = 0; n < count; ++n) undula::prefetch(first + n * apart);
  }

  __device__ bool may_lie_in_layer(int axis) const { return (layers_ >> axis & 1U) != 0; }

  /// What only some cells or steps have goes to the L2 cache a plane ahead.
  __device__ void prefetch_the_rest() const {
    const Index next{at_[0], at_[1], at_[2] + 1, 0};
    if (layers_ != 0) {
      UNROLL
      for (int side = 0; side < 6; ++side) {
        const Layer<Real>& layer = pass_.layers[side / 2].sides[side % 2];
        if (may_lie_in_layer(side / 2) &&
            (side < 2 ? layer.meets(next[0] + from_, next[0] + to_) : layer.holds(next[side / 2])))
          prefetch(&layer.memory[next], kFilters, layer.memory.component_stride);
      }
    }
    for_each_sum(next,
                 [&](const VolumeSum<Real>& sum) { prefetch(&sum.sums[next], sum.count, sum.sums.component_stride); });
  }

  __device__ void advance(unsigned plane) {
    const Values now = *own(0, 0);
    Values sum = difference<0>();
    add(sum, pass_.aspect, difference<1>());
    if (lead_ > 0) add(sum, pass_.aspect_z, difference<2>());
    UNROLL
    for (int field = 0; field < Queue::kFields; ++field) {
      UNROLL
      for (int d = R - 1; d > 0; --d) below_[field][d] = below_[field][d - 1];
      below_[field][0] = *own(field, 0);
    }

    __pipeline_wait_prior(kPending);
    Values previous = queued(Queue::kPrevious, plane);
    const Values courant = queued(Queue::kCourant, plane);
    if (pass_.relaxation.is_on()) relax(plane, now, previous);
    UNROLL
    for (int v = 0; v < kLanes; ++v) previous[v] = leapfrog(now[v], previous[v], courant[v], sum[v]);
    store(pass_.previous.data + cell_, previous);
    for_each_sum(at_, [&](const VolumeSum<Real>& each) { add_to(each, now); });
  }

  template <class Use>
  __device__ void for_each_sum(const Index& at, const Use& use) const {
    NO_UNROLL
    for (int n = 0; n < pass_.sums.count; ++n) {
      if (pass_.sums.each[n].cells.contains(at)) use(pass_.sums.each[n]);
    }
  }

  __device__ void add_to(const VolumeSum<Real>& sum, const Values& now) const {
    const std::int64_t apart = sum.sums.component_stride;
    if (sum.factors == nullptr) {
      return with_memory<2>(&sum.sums[at_], apart,
                            [&](int v, auto& held) { AddToEnvelope<Real>::add(now[v], held[0], held[1]); });
    }
    for (int n = 0; n < sum.count; n += 2) {
      const Real factors[2] = {sum.factors[n], sum.factors[n + 1]};
      with_memory<2>(&sum.sums[at_] + n * apart, apart, [&](int v, auto& held) {
        held = {held[0] + now[v] * factors[0], held[1] + now[v] * factors[1]};
      });
    }
  }

  /// The thread's lanes of u or the density, so many planes above.
  __device__ const Values* own(int field, int above) const {
    const int place = (threadIdx.x / Queue::kColumns + R) * Queue::kPitch + threadIdx.x % Queue::kColumns + 1;
    return &queue_.spread[field][above == 0 ? slot_ : after(slot_, above)][place];
  }

  /// One of those along an axis, as `line(lane, distance)`.
  template <int kAxis>
  __device__ auto along(int field) const {
    constexpr int kReach = kAxis == 0 ? 1 : R;
    std::array<Values, 2 * kReach + 1> near;
    UNROLL
    for (int d = -kReach; d <= kReach; ++d) {
      near[kReach + d] = kAxis < 2 ? own(field, 0)[d * (kAxis == 0 ? 1 : Queue::kPitch)]
                         : d < 0   ? below_[field][-1 - d]
                                   : *own(field, d);
    }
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

  template <int kAxis>
  __device__ Values difference() const {
    const auto u = along<kAxis>(0);
    Values sum;
    if constexpr (Queue::kDense) {
      const auto density = along<kAxis>(1);
      typename Differences<Real, R>::Dense terms[kLanes];
      UNROLL
      for (int n = 0; n < R * kLanes; ++n)
        terms[n % kLanes].add(1 + n / kLanes, lane(u, n % kLanes), lane(density, n % kLanes));
      UNROLL
      for (int v = 0; v < kLanes; ++v) sum[v] = terms[v].total(density(v, 0));
    } else {
      UNROLL
      for (int v = 0; v < kLanes; ++v) sum[v] = Differences<Real, R>::second(lane(u, v));
    }
    const int from = at_[kAxis] + (kAxis == 0 ? from_ : 0);
    const int to = at_[kAxis] + (kAxis == 0 ? to_ : 1);
    if (!may_lie_in_layer(kAxis)) return sum;
    NO_UNROLL
    for (int end = 0; end < 2; ++end) {
      const Layer<Real>& layer = pass_.layers[kAxis].sides[end];
      if (!layer.meets(from, to)) continue;
      const auto line = Queue::kDense ? along<kAxis>(0) : u;  // Read again, since a density leaves no registers.
      with_memory<kFilters>(&layer.memory[at_], layer.memory.component_stride, [&](int v, Memory<Real>& held) {
        const int node = at_[kAxis] + (kAxis == 0 ? v : 0);
        if (kAxis != 0 || layer.holds(node))
          sum[v] = stretched<Real, R>(sum[v], lane(line, v), layer.stretch(node), held);
      });
    }
    return sum;
  }

  __device__ void relax(unsigned plane, const Values& now, Values& previous) const {
    const Relaxation<Real>& relaxation = pass_.relaxation;
    const Values strength = queued(Queue::kStrength, plane);
    with_memory<kMechanisms>(
        [&](int n) { return queued(Queue::kRelaxed + n, plane); }, relaxation.memory.data + cell_,
        relaxation.memory.component_stride,
        [&](int v, auto& memory) { previous[v] = relaxation(now[v], previous[v], strength[v], memory); });
  }

  template <int kCount, class Update>
  __device__ void with_memory(Real* first, std::int64_t apart, const Update& update) const {
    with_memory<kCount>([&](int n) { return *reinterpret_cast<const Values*>(first + n * apart); }, first, apart,
                        update);
  }

  template <int kCount, class Read, class Update>
  __device__ void with_memory(const Read& read, Real* first, std::int64_t apart, const Update& update) const {
    Values stored[kCount];
    UNROLL
    for (int n = 0; n < kCount; ++n) stored[n] = read(n);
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
  Queue& queue_;
  Index at_;
  std::int64_t cell_;
  int from_;  ///< The lanes that lie in the box.
  int to_;
  unsigned planes_;
  int lead_;             ///< How far the stencil reaches along z.
  unsigned layers_ = 0;  ///< A bit for each axis along which a cell of its column may lie in one.
  int slot_ = 0;
  int requested_slot_ = 0;
  std::int64_t sources_[kCopies];
  Values below_[Queue::kFields][R] = {};
};

template <class Real, int R, class Queue>
struct AdvanceColumns {
  static constexpr int kThreads = Queue::kThreads;
  static constexpr int kResidentBlocks = 2;
  Pass<Real> pass;
  Box box;
  int left;
  int planes;

  __device__ __forceinline__ void operator()(unsigned z) const {
    extern __shared__ __align__(16) char planes_memory[];
    const Index corner{left + static_cast<int>(blockIdx.x) * Queue::kColumns * kLanes,
                       box.lower[1] + static_cast<int>(blockIdx.y) * Queue::kRows,
                       box.lower[2] + static_cast<int>(z) * planes, 0};
    Column<Real, R, Queue>(pass, box, corner, min(planes, box.upper[2] - corner[2]),
                           *reinterpret_cast<Queue*>(planes_memory))
        .climb();
  }
};

}  // namespace undula::wave
