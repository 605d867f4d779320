// The GPU side of launch.hpp.
#pragma once

#include <bit>

#include "kernels/core/launch_order.cuh"
#include "src/device/cuda.cuh"
#include "src/device/launch.hpp"

namespace undula::cuda {

inline constexpr int kBlockThreads = 256;

/// A functor that would take more registers than is good for it says how many blocks should share a multiprocessor.
template <class Kernel>
constexpr int resident_blocks() {
  if constexpr (requires { Kernel::kResidentBlocks; }) {
    return Kernel::kResidentBlocks;
  } else {
    return 0;
  }
}

template <class Kernel>
__global__ __launch_bounds__(kBlockThreads,
                             resident_blocks<Kernel>()) void each_cell(const __grid_constant__ Kernel kernel,
                                                                       const Box box) {
  follow_last_kernel();
  const int l = box.extent(3) > 1 ? blockIdx.z / box.extent(2) : 0;
  const Index at{box.lower[0] + static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x),
                 box.lower[1] + static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y),
                 box.lower[2] + static_cast<int>(blockIdx.z) - l * box.extent(2), box.lower[3] + l};
  if (at[0] < box.upper[0] && at[1] < box.upper[1]) kernel(at);
}

template <class Kernel>
void for_each(Stream& stream, const Box& box, const Kernel& kernel) {
  constexpr int kGridLimit = 65535;  // Along y and z.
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
        launch(stream, each_cell<Kernel>, grid, dim3(width, height), 0, kernel, part);
      }
    }
  }
}

template <class Kernel>
__global__ __launch_bounds__(kBlockThreads) void each_group(const __grid_constant__ Kernel kernel) {
  follow_last_kernel();
  kernel(blockIdx.x, threadIdx.x, kBlockThreads);
}

template <class Kernel>
void for_each_group(Stream& stream, int groups, const Kernel& kernel) {
  launch(stream, each_group<Kernel>, groups, kBlockThreads, 0, kernel);
}

/// A warp takes a run at a time.
template <class Kernel, class Total>
__global__ __launch_bounds__(kBlockThreads) void reduce_runs(const __grid_constant__ Kernel kernel, const Runs runs,
                                                             Total* results) {
  follow_last_kernel();
  constexpr int kWarps = kBlockThreads / 32;
  Total total{};
  for (std::int64_t run = blockIdx.x * kWarps + threadIdx.x / 32; run < runs.count(); run += gridDim.x * kWarps) {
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

template <class Kernel>
typename Kernel::Total reduce(Stream& stream, const Box& box, const Kernel& kernel) {
  using Total = typename Kernel::Total;
  const Runs runs{box, box.size() > (1 << 24) ? 1024 : 128};
  const std::int64_t resident = 8 * stream.device().info().processors;
  const std::int64_t room = kResultBytes / sizeof(Total);
  const auto blocks =
      static_cast<int>(std::min({ceil_div<std::int64_t>(runs.count(), kBlockThreads / 32), resident, room}));
  auto* results = static_cast<Total*>(result_memory(stream));
  launch(stream, reduce_runs<Kernel, Total>, blocks, kBlockThreads, 0, kernel, runs, results);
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
