#include <cufft.h>

#include <map>

#include "src/device/cuda.cuh"
#include "src/device/fft.hpp"

namespace undula::cuda {
namespace {

void check_fft(cufftResult status) {
  if (status == CUFFT_ALLOC_FAILED) throw OutOfMemory("cuFFT is out of memory");
  if (status != CUFFT_SUCCESS) throw std::runtime_error("cuFFT: error " + std::to_string(status));
}

struct Plan {
  cufftHandle handle{};

  explicit Plan(Fft::Layout layout) {
    check_fft(cufftPlanMany(&handle, static_cast<int>(layout.shape.size()), layout.shape.data(), nullptr, 1, 0, nullptr,
                            1, 0, layout.is_double ? CUFFT_Z2Z : CUFFT_C2C, layout.count));
  }
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan() { cufftDestroy(handle); }
};

/// To destroy a plan waits for the whole GPU, so the thread of an ensemble's member keeps a few for its next cases.
std::shared_ptr<const Plan> plan_for(const Device& device, const Fft::Layout& layout) {
  constexpr std::size_t kMostKept = 32;
  thread_local std::map<std::tuple<std::vector<int>, int, bool>, std::shared_ptr<const Plan>> kept;
  if (device.info().members == 1) return std::make_shared<Plan>(layout);
  if (kept.size() >= kMostKept) kept.clear();
  std::shared_ptr<const Plan>& plan = kept[{layout.shape, layout.count, layout.is_double}];
  if (!plan) plan = std::make_shared<Plan>(layout);
  return plan;
}

class CuFft final : public Fft {
 public:
  CuFft(Stream& stream, const Layout& layout)
      : stream_(gpu_stream(stream)), is_double_(layout.is_double), plan_(plan_for(stream.device(), layout)) {}

  void transform(void* data, Direction direction) const override {
    stream_.call([plan = plan_, is_double = is_double_, data, sign = static_cast<int>(direction)](cudaStream_t native) {
      auto* doubles = static_cast<cufftDoubleComplex*>(data);
      auto* singles = static_cast<cufftComplex*>(data);
      check_fft(cufftSetStream(plan->handle, native));
      check_fft(is_double ? cufftExecZ2Z(plan->handle, doubles, doubles, sign)
                          : cufftExecC2C(plan->handle, singles, singles, sign));
    });
  }

 private:
  GpuStream& stream_;
  bool is_double_;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace

std::unique_ptr<Fft> make_fft(Stream& stream, const Fft::Layout& layout) {
  return std::make_unique<CuFft>(stream, layout);
}

}  // namespace undula::cuda
