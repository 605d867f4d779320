#pragma once

#include <cuda_runtime.h>

#include <functional>

#include "src/device/buffer.hpp"
#include "src/device/launch_queue.hpp"

namespace undula::cuda {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

inline constexpr std::size_t kResultBytes = 1U << 18U;

class GpuStream : public Stream {
 public:
  using Stream::Stream;

  virtual void launch(const Launch& launch) = 0;
  /// Has a library give its work to the CUDA stream. `work` may be called later, and on another thread.
  virtual void call(std::function<void(cudaStream_t)> work) = 0;

  /// Pinned memory in which a kernel leaves results for the host. It serves one launch at a time.
  void* result_memory() { return results_.reserve(device(), kResultBytes, Space::pinned); }

 private:
  Buffer<char> results_;
};

inline GpuStream& gpu_stream(Stream& stream) { return static_cast<GpuStream&>(stream); }

/// Owns a CUDA stream of the current GPU.
class NativeStream {
 public:
  /// Kernels that are launched early hold multiprocessors while they wait, which other streams then lack.
  NativeStream(bool urgent, bool launches_early);
  NativeStream(const NativeStream&) = delete;
  NativeStream& operator=(const NativeStream&) = delete;
  ~NativeStream() { cudaStreamDestroy(stream_); }

  operator cudaStream_t() const { return stream_; }
  int start(std::span<const Launch* const> alike) const { return alike[0]->type->start(stream_, overlaps_, alike); }

 private:
  cudaStream_t stream_{};
  bool overlaps_ = false;  ///< Whether its kernels wait for each other themselves: see launch_order.cuh.
};

/// Null when the memory is not to be had.
void* allocate(std::size_t bytes, Space space);
void release(void* memory, Space space) noexcept;
std::size_t free_bytes();

}  // namespace undula::cuda
