#include <cstring>

#include "src/device/cuda.cuh"
#include "src/device/test_settings.hpp"

namespace undula {
namespace {

using cuda::check;

__global__ void idle(unsigned microseconds) {
  for (unsigned n = 0; n < microseconds; ++n) __nanosleep(1000);
}

class CudaStream final : public cuda::GpuStream {
 public:
  CudaStream(Device& device, std::vector<Stream*>& siblings, bool urgent)
      : GpuStream(device), stream_(urgent, true), siblings_(siblings) {
    check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming));
    if (!siblings_.empty()) wait_for(*siblings_[0]);  // Which may still be zeroing memory.
    siblings_.push_back(this);
  }
  ~CudaStream() override {
    cudaStreamSynchronize(stream_);  // The memory that it works on goes back to the pool.
    std::erase(siblings_, this);
    cudaEventDestroy(event_);
  }

  void launch(const Launch& launch) override { stream_.start(std::array{&launch}); }
  void call(std::function<void(cudaStream_t)> work) override { work(stream_); }
  void copy(void* to, const void* from, std::size_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_));
  }
  void fill(void* to, int byte, std::size_t bytes) override {
    if (bytes > 0) check(cudaMemsetAsync(to, byte, bytes, stream_));
  }
  void delay(std::chrono::microseconds pause) override {
    if (pause.count() > 0) idle<<<1, 1, 0, stream_>>>(static_cast<unsigned>(pause.count()));
  }
  void wait_for(Stream& other) override {
    check(cudaEventRecord(event_, static_cast<CudaStream&>(other).stream_));
    check(cudaStreamWaitEvent(stream_, event_));
  }
  void synchronize() override { check(cudaStreamSynchronize(stream_)); }

 private:
  cuda::NativeStream stream_;
  std::vector<Stream*>& siblings_;  ///< All streams of its device.
  cudaEvent_t event_{};
};

class CudaDevice final : public Device {
 public:
  CudaDevice(const DeviceInfo& gpu, std::shared_ptr<Commons> commons) : Device(gpu, std::move(commons)) {
    make_gpu_current(gpu.number);
  }
  ~CudaDevice() override { empty_pool(); }

  std::size_t free_bytes() const override { return cuda::free_bytes(); }
  std::unique_ptr<Stream> make_stream(bool urgent) override {
    return std::make_unique<CudaStream>(*this, streams_, urgent);
  }

 private:
  void* system_allocate(std::size_t bytes, Space space) override { return cuda::allocate(bytes, space); }
  void system_free(void* memory, std::size_t /*bytes*/, Space space) noexcept override { cuda::release(memory, space); }
  void zero(void* memory, std::size_t bytes, Space space) override {
    if (space == Space::pinned) {
      for (Stream* stream : streams_) stream->synchronize();
      std::memset(memory, 0, bytes);
    } else if (streams_.empty()) {
      check(cudaMemset(memory, 0, bytes));
      wait_for_default_stream();
    } else {
      const std::span others = std::span(streams_).subspan(1);
      for (Stream* other : others) streams_[0]->wait_for(*other);
      streams_[0]->fill(memory, 0, bytes);
      for (Stream* other : others) other->wait_for(*streams_[0]);
    }
  }

  std::vector<Stream*> streams_;
};

}  // namespace

cuda::NativeStream::NativeStream(bool urgent, bool launches_early) {
  int lowest = 0;
  int highest = 0;
  check(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
  cudaFuncAttributes built{};
  check(cudaFuncGetAttributes(&built, idle));
  overlaps_ = launches_early && built.ptxVersion >= 90;
  check(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, urgent ? highest : lowest));
}

void* cuda::allocate(std::size_t bytes, Space space) {
  void* memory = nullptr;
  const cudaError_t status = space == Space::device ? cudaMalloc(&memory, bytes) : cudaMallocHost(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check(status);
  return memory;
}

void cuda::release(void* memory, Space space) noexcept {
  space == Space::device ? cudaFree(memory) : cudaFreeHost(memory);
}

std::size_t cuda::free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  return free;
}

static GpuList list_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess) {
    cudaGetLastError();
    int driver = 0;
    cudaDriverGetVersion(&driver);
    return {{}, driver == 0 ? "no NVIDIA driver was found" : cudaGetErrorString(status)};
  }
  constexpr int kBuiltFor[] = {__CUDA_ARCH_LIST__};
  GpuList list;
  for (int n = 0; n < count; ++n) {
    cudaDeviceProp gpu{};
    check(cudaGetDeviceProperties(&gpu, n));
    if (const int architecture = 10 * gpu.major + gpu.minor; 10 * architecture < kBuiltFor[0]) {
      list.why_none =
          std::string(gpu.name) + " needs a build with CMAKE_CUDA_ARCHITECTURES=" + std::to_string(architecture);
      continue;
    }
    const std::string id(gpu.uuid.bytes, sizeof gpu.uuid.bytes);
    list.gpus.push_back({true, gpu.name, id, n, gpu.multiProcessorCount, gpu.totalGlobalMem,
                         test_setting("SHARED_BYTES").value_or(static_cast<int>(gpu.sharedMemPerBlockOptin))});
  }
  return list;
}

const GpuList& find_gpus() {
  static const GpuList kList = list_gpus();
  return kList;
}

std::unique_ptr<Device> open_gpu(const DeviceInfo& gpu, std::shared_ptr<Commons> commons) {
  return std::make_unique<CudaDevice>(gpu, std::move(commons));
}

int current_gpu() {
  int number = 0;
  check(cudaGetDevice(&number));
  return number;
}

void make_gpu_current(int number) { check(cudaSetDevice(number)); }

void copy_now(void* to, const void* from, std::size_t bytes) {
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
  wait_for_default_stream();
}

void wait_for_default_stream() { check(cudaStreamSynchronize(cudaStreamLegacy)); }

}  // namespace undula
