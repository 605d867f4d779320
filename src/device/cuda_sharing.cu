#include <bit>

#include "src/device/cuda.cuh"
#include "src/device/sharing.hpp"

namespace undula::cuda {
namespace {

bool succeeds(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
  return status == cudaSuccess;
}

}  // namespace

std::optional<Handle> export_memory(void* allocation) {
  cudaIpcMemHandle_t handle{};
  if (!succeeds(cudaIpcGetMemHandle(&handle, allocation))) return std::nullopt;
  return std::bit_cast<Handle>(handle);
}

std::shared_ptr<const char> import_memory(const Handle& handle) {
  void* memory = nullptr;
  if (!succeeds(
          cudaIpcOpenMemHandle(&memory, std::bit_cast<cudaIpcMemHandle_t>(handle), cudaIpcMemLazyEnablePeerAccess)))
    return nullptr;
  return std::shared_ptr<char>(static_cast<char*>(memory), cudaIpcCloseMemHandle);
}

SharedEvent::SharedEvent() {
  cudaEvent_t event{};
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | cudaEventInterprocess));
  event_.reset(event, cudaEventDestroy);
  cudaIpcEventHandle_t handle{};
  check(cudaIpcGetEventHandle(&handle, event));
  handle_ = std::bit_cast<Handle>(handle);
}

SharedEvent::SharedEvent(const Handle& handle) : handle_(handle) {
  cudaEvent_t event{};
  check(cudaIpcOpenEventHandle(&event, std::bit_cast<cudaIpcEventHandle_t>(handle)));
  event_.reset(event, cudaEventDestroy);
}

void SharedEvent::record(Stream& stream) const {
  gpu_stream(stream).call(
      [event = static_cast<cudaEvent_t>(event_.get())](cudaStream_t native) { check(cudaEventRecord(event, native)); });
}

void SharedEvent::hold(Stream& stream) const {
  gpu_stream(stream).call([event = static_cast<cudaEvent_t>(event_.get())](cudaStream_t native) {
    check(cudaStreamWaitEvent(native, event));
  });
}

}  // namespace undula::cuda
