// Fourier transforms: FFTW's on the CPU, and cuFFT's on a GPU.
#pragma once

#include "src/device/device.hpp"

namespace undula {

/// The sign in the exponent. Neither divides by the length.
enum class Direction { forward = -1, inverse = 1 };

/// Transforms, in place, `count` complex arrays that follow each other in memory.
class Fft {
 public:
  struct Layout {
    std::vector<int> shape;  ///< Of each array, slowest first.
    int count = 0;
    bool is_double = false;
  };

  virtual ~Fft() = default;
  /// The first array must be aligned as the later ones are, or to 16 bytes.
  virtual void transform(void* data, Direction direction) const = 0;
};

std::unique_ptr<Fft> make_fft(Stream& stream, const Fft::Layout& layout);
std::unique_ptr<Fft> make_host_fft(const Fft::Layout& layout);

namespace cuda {
std::unique_ptr<Fft> make_fft(Stream& stream, const Fft::Layout& layout);
}

}  // namespace undula
