#pragma once

#include <cuda_runtime.h>

#include "src/device/device.hpp"

namespace undula::cuda {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

cudaStream_t native(Stream& stream);
/// Whether its kernels wait for each other themselves: see launch_order.cuh.
bool overlaps_launches(Stream& stream);

/// Pinned memory in which a kernel leaves results for the host. It serves one launch at a time.
inline constexpr std::size_t kResultBytes = 1U << 18U;
void* result_memory(Stream& stream);

template <class... Parameters, class... Arguments>
void launch(Stream& stream, void (*kernel)(Parameters...), dim3 blocks, dim3 threads, int shared_bytes,
            const Arguments&... arguments) {
  constexpr int kGrantedUnasked = 48 * 1024;
  if (shared_bytes > stream.device().info().shared_bytes)
    throw std::logic_error("a kernel asks for more shared memory than this GPU has");
  if (shared_bytes > kGrantedUnasked)
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  cudaLaunchAttribute overlap{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{blocks,         threads,  static_cast<std::size_t>(shared_bytes),
                                  native(stream), &overlap, overlaps_launches(stream) ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

}  // namespace undula::cuda
