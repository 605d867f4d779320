// Launches a kernel for one run, or for several members of an ensemble at once.
//
// A kernel is a functor that holds its arguments. It is called with the block's z, and may read the x and y of
// blockIdx, but not gridDim. A merged launch has the members' functors side by side among its parameters, and their
// blocks one behind the other along z. So each block does what it would do alone, and gives the same bits.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>

#include "kernels/core/box.hpp"
#include "kernels/core/launch_order.cuh"
#include "src/device/cuda.cuh"

namespace undula::cuda {

inline constexpr int kGridLimit = 65535;  // Along y and z.
inline constexpr int kMostParameterBytes = CUDART_VERSION >= 12010 ? 32000 : 4000;

/// A functor that would take more registers than is good for it says how many blocks should share a multiprocessor.
template <class Kernel>
constexpr int resident_blocks() {
  if constexpr (requires { Kernel::kResidentBlocks; }) {
    return Kernel::kResidentBlocks;
  } else {
    return 0;
  }
}

/// A kernel that only large meshes take says `kIsMerged = false`, and is compiled once.
template <class Kernel>
inline constexpr int kMostMerged = requires {
  requires !Kernel::kIsMerged;
}
? 1 : std::min<int>(64, kMostParameterBytes / (sizeof(Kernel) + 16));

/// Divides numbers whose product with the divisor is under 2³¹.
struct Divisor {
  unsigned value = 1;
  unsigned inverse = 1U << 31U;

  Divisor() = default;
  explicit Divisor(unsigned by) : value(by), inverse(ceil_div(1U << 31U, by)) {}

  /// Returns the remainder, and leaves the quotient in `number`.
  __device__ int divide(unsigned& number) const {
    const unsigned whole = number;
    number = __umulhi(2 * whole, inverse);
    return static_cast<int>(whole - number * value);
  }
};

template <class Kernel>
struct Merged {
  Divisor depth;  ///< The blocks along z for each member.
  struct {
    unsigned x, y, z;
  } blocks[kMostMerged<Kernel>];
  union {
    Kernel members[kMostMerged<Kernel>];
  };

  Merged() {}
};

template <class Kernel>
__global__ __launch_bounds__(Kernel::kThreads,
                             resident_blocks<Kernel>()) void alone(const __grid_constant__ Kernel kernel) {
  follow_last_kernel();
  kernel(blockIdx.z);
}

template <class Kernel>
__global__ __launch_bounds__(Kernel::kThreads,
                             resident_blocks<Kernel>()) void merged(const __grid_constant__ Merged<Kernel> all) {
  follow_last_kernel();
  unsigned member = blockIdx.z;
  const unsigned z = all.depth.divide(member);
  if (blockIdx.x < all.blocks[member].x && blockIdx.y < all.blocks[member].y && z < all.blocks[member].z)
    all.members[member](z);
}

/// Threads may launch one kernel with different amounts of shared memory, so what it has been granted only grows.
template <auto kEntry>
void grant_shared_memory(int bytes) {
  constexpr int kGrantedUnasked = 48 * 1024;
  if (bytes <= kGrantedUnasked) return;
  static std::mutex mutex;
  static std::vector<int> granted;  // By GPU.
  const std::size_t gpu = current_gpu();
  const std::lock_guard lock(mutex);
  granted.resize(std::max(granted.size(), gpu + 1));
  if (bytes > granted[gpu])
    check(cudaFuncSetAttribute(kEntry, cudaFuncAttributeMaxDynamicSharedMemorySize, granted[gpu] = bytes));
}

template <auto kEntry, class Parameter>
void start_entry(void* stream, bool overlaps, const Launch& shape, const Parameter& parameter) {
  grant_shared_memory<kEntry>(shape.shared_bytes);
  cudaLaunchAttribute overlap{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{{shape.blocks[0], shape.blocks[1], shape.blocks[2]},
                                  {shape.threads[0], shape.threads[1]},
                                  static_cast<std::size_t>(shape.shared_bytes),
                                  static_cast<cudaStream_t>(stream),
                                  &overlap,
                                  overlaps ? 1U : 0U};
  void* arguments[] = {const_cast<Parameter*>(&parameter)};
  check(cudaLaunchKernelExC(&config, reinterpret_cast<const void*>(kEntry), arguments));
}

template <class Kernel>
void start_merged(void* stream, bool overlaps, std::span<const Launch* const> launches) {
  Merged<Kernel> all;
  Launch shape = *launches[0];
  for (std::size_t n = 0; n < launches.size(); ++n) {
    const Launch& own = *launches[n];
    all.blocks[n] = {own.blocks[0], own.blocks[1], own.blocks[2]};
    std::memcpy(static_cast<void*>(all.members + n), own.functor, sizeof(Kernel));
    for (int a = 0; a < 3; ++a) shape.blocks[a] = std::max(shape.blocks[a], own.blocks[a]);
    shape.shared_bytes = std::max(shape.shared_bytes, own.shared_bytes);
  }
  all.depth = Divisor(shape.blocks[2]);
  shape.blocks[2] *= launches.size();
  start_entry<merged<Kernel>>(stream, overlaps, shape, all);
}

template <class Kernel>
int start(void* stream, bool overlaps, std::span<const Launch* const> launches) {
  const unsigned depth = std::ranges::max(launches, {}, [](const Launch* each) { return each->blocks[2]; })->blocks[2];
  const std::size_t most = std::clamp<int>(kGridLimit / 2 / depth, 1, kMostMerged<Kernel>);
  const std::size_t count = ceil_div(launches.size(), most);
  for (std::size_t parts = count; parts > 0; --parts) {
    const std::span part = launches.first(launches.size() / parts);
    launches = launches.subspan(part.size());
    if (part.size() == 1) {
      start_entry<alone<Kernel>>(stream, overlaps, *part[0], *static_cast<const Kernel*>(part[0]->functor));
    } else if constexpr (kMostMerged<Kernel> > 1) {
      start_merged<Kernel>(stream, overlaps, part);
    }
  }
  return static_cast<int>(count);
}

template <class Kernel>
void launch(Stream& stream, const Kernel& kernel, dim3 blocks, dim3 threads = Kernel::kThreads, int shared_bytes = 0) {
  static constexpr KernelType kType{sizeof(Kernel), start<Kernel>};
  if (shared_bytes > stream.device().info().shared_bytes)
    throw std::logic_error("a kernel asks for more shared memory than this GPU has");
  gpu_stream(stream).launch({&kType, {blocks.x, blocks.y, blocks.z}, {threads.x, threads.y}, shared_bytes, &kernel});
}

}  // namespace undula::cuda
