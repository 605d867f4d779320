// The GPU side of launch.hpp.
#pragma once

#include <bit>

#include "src/device/kernel.cuh"
#include "src/device/launch.hpp"

namespace undula::cuda {

inline constexpr int kBlockThreads = 256;

template <class Kernel>
struct EachCell {
  static constexpr int kThreads = kBlockThreads;
  static constexpr int kResidentBlocks = resident_blocks<Kernel>();
  Kernel kernel;
  Box box;
  /// With these, threads go through the cells in one line, so that none idles at the ends of short rows.
  bool is_in_line = false;
  Divisor columns = {};
  Divisor rows = {};

  __device__ void operator()(unsigned z) const {
    Index at = box.lower;
    if (is_in_line) {
      unsigned number = blockIdx.x * kThreads + threadIdx.x;
      at[0] += columns.divide(number);
      at[1] += rows.divide(number);
      at[2] += static_cast<int>(number);
      at[3] += static_cast<int>(z);
    } else {
      const int l = box.extent(3) > 1 ? z / box.extent(2) : 0;
      at[0] += static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
      at[1] += static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y);
      at[2] += static_cast<int>(z) - l * box.extent(2);
      at[3] += l;
    }
    if (at[0] < box.upper[0] && at[1] < box.upper[1] && at[2] < box.upper[2]) kernel(at);
  }
};

template <class Kernel>
void for_each(Stream& stream, const Box& box, const Kernel& kernel) {
  const std::int64_t volume = box.size() / box.extent(3);
  if (box.extent(0) < kBlockThreads && box.extent(3) <= kGridLimit &&
      (volume + kBlockThreads) * std::max(box.extent(0), box.extent(1)) < 1LL << 31) {
    return launch(stream, EachCell<Kernel>{kernel, box, true, Divisor(box.extent(0)), Divisor(box.extent(1))},
                  dim3(ceil_div<int>(volume, kBlockThreads), 1, box.extent(3)));
  }
  const int width = box.extent(1) == 1   ? kBlockThreads
                    : box.extent(0) > 32 ? 64
                                         : static_cast<int>(std::bit_ceil(static_cast<unsigned>(box.extent(0))));
  const int height = kBlockThreads / width;
  const int volumes = std::max(kGridLimit / box.extent(2), 1);
  for (int l = box.lower[3]; l < box.upper[3]; l += volumes) {
    for (int k = box.lower[2]; k < box.upper[2]; k += kGridLimit) {
      for (int j = box.lower[1]; j < box.upper[1]; j += kGridLimit * height) {
        const Box part =
            box & Box{{box.lower[0], j, k, l}, {box.upper[0], j + kGridLimit * height, k + kGridLimit, l + volumes}};
        const dim3 grid(ceil_div(part.extent(0), width), ceil_div(part.extent(1), height),
                        part.extent(2) * part.extent(3));
        launch(stream, EachCell<Kernel>{kernel, part}, grid, dim3(width, height));
      }
    }
  }
}

template <class Kernel>
struct EachGroup {
  static constexpr int kThreads = kBlockThreads;
  Kernel kernel;

  __device__ void operator()(unsigned /*z*/) const { kernel(blockIdx.x, threadIdx.x, kThreads); }
};

template <class Kernel>
void for_each_group(Stream& stream, int groups, const Kernel& kernel) {
  launch(stream, EachGroup<Kernel>{kernel}, groups);
}

/// A warp takes a run at a time.
template <class Kernel>
struct ReduceRuns {
  using Total = typename Kernel::Total;
  static constexpr int kThreads = kBlockThreads;
  Kernel kernel;
  Runs runs;
  int blocks;
  Total* results;

  __device__ void operator()(unsigned /*z*/) const {
    constexpr int kWarps = kBlockThreads / 32;
    Total total{};
    for (std::int64_t run = blockIdx.x * kWarps + threadIdx.x / 32; run < runs.count(); run += blocks * kWarps) {
      Index at = runs.start(run);
      const int end = runs.end(at);
      for (at[0] += threadIdx.x % 32; at[0] < end; at[0] += 32) kernel(total, at);
    }

    __shared__ alignas(Total) char memory[kBlockThreads / 2 * sizeof(Total)];
    auto* shared = reinterpret_cast<Total*>(memory);
    for (int half = kBlockThreads / 2; half > 0; half /= 2) {
      if (threadIdx.x >= half && threadIdx.x < 2 * half) shared[threadIdx.x - half] = total;
      __syncthreads();
      if (threadIdx.x < half) total.merge(shared[threadIdx.x]);
      __syncthreads();
    }
    if (threadIdx.x == 0) results[blockIdx.x] = total;
  }
};

template <class Kernel>
typename Kernel::Total reduce(Stream& stream, const Box& box, const Kernel& kernel) {
  using Total = typename Kernel::Total;
  const Runs runs{box, box.size() > (1 << 24) ? 1024 : 128};
  const std::int64_t resident = 8 * stream.device().info().processors;
  const std::int64_t room = kResultBytes / sizeof(Total);
  const auto blocks =
      static_cast<int>(std::min({ceil_div<std::int64_t>(runs.count(), kBlockThreads / 32), resident, room}));
  auto* results = static_cast<Total*>(gpu_stream(stream).result_memory());
  launch(stream, ReduceRuns<Kernel>{kernel, runs, blocks, results}, blocks);
  stream.synchronize();
  Total total{};
  for (int block = 0; block < blocks; ++block) total.merge(results[block]);
  return total;
}

}  // namespace undula::cuda

#define UNDULA_FOR_EACH(...) \
  template void undula::cuda::for_each(undula::Stream&, const undula::Box&, const __VA_ARGS__&)
#define UNDULA_FOR_EACH_GROUP(...) template void undula::cuda::for_each_group(undula::Stream&, int, const __VA_ARGS__&)
#define UNDULA_REDUCE(...) \
  template __VA_ARGS__::Total undula::cuda::reduce(undula::Stream&, const undula::Box&, const __VA_ARGS__&)
