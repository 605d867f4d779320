#pragma once

#include <cuda_runtime.h>

#include "src/device/device.hpp"

namespace undula::cuda {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

cudaStream_t native(Stream& stream);

/// Pinned memory in which a kernel leaves results for the host. It serves one launch at a time.
inline constexpr std::size_t kResultBytes = 1U << 18U;
void* result_memory(Stream& stream);

}  // namespace undula::cuda
