#include <cufft.h>

#include "src/device/cuda.cuh"
#include "src/device/fft.hpp"

namespace undula::cuda {
namespace {

void check_fft(cufftResult status) {
  if (status == CUFFT_ALLOC_FAILED) throw OutOfMemory("cuFFT is out of memory");
  if (status != CUFFT_SUCCESS) throw std::runtime_error("cuFFT: error " + std::to_string(status));
}

class CuFft final : public Fft {
 public:
  CuFft(Stream& stream, Layout layout) : layout_(std::move(layout)) {
    check_fft(cufftPlanMany(&plan_, static_cast<int>(layout_.shape.size()), layout_.shape.data(), nullptr, 1, 0,
                            nullptr, 1, 0, layout_.is_double ? CUFFT_Z2Z : CUFFT_C2C, layout_.count));
    check_fft(cufftSetStream(plan_, native(stream)));
  }
  CuFft(const CuFft&) = delete;
  CuFft& operator=(const CuFft&) = delete;
  ~CuFft() override { cufftDestroy(plan_); }

  void transform(void* data, Direction direction) const override {
    const int sign = static_cast<int>(direction);
    auto* doubles = static_cast<cufftDoubleComplex*>(data);
    auto* singles = static_cast<cufftComplex*>(data);
    check_fft(layout_.is_double ? cufftExecZ2Z(plan_, doubles, doubles, sign)
                                : cufftExecC2C(plan_, singles, singles, sign));
  }

 private:
  Layout layout_;
  cufftHandle plan_{};
};

}  // namespace

std::unique_ptr<Fft> make_fft(Stream& stream, const Fft::Layout& layout) {
  return std::make_unique<CuFft>(stream, layout);
}

}  // namespace undula::cuda
