// The work of one launch of a fused kernel.
#pragma once

#include "kernels/wigner/complex.hpp"
#include "kernels/wigner/lines.hpp"

namespace undula::wigner {

inline constexpr int kShortestFused = 64;
inline constexpr int kLongestFused = 4096;

/// A half spectrum lies in the place of its real line, as Re 0, Im 0, Re 1, Im 1, ...
enum class Work {
  whole,    ///< Two real lines: transform, multiply each, transform back.
  forward,  ///< Two real lines to their half spectra.
  complex,  ///< One complex line: transform, multiply, transform back.
  inverse   ///< Two half spectra to their real lines.
};

/// The twiddle table holds exp(−2πi 2^b j / (span radix)) at [b span + j], for b below 4 and j below the span, for the
/// stages whose spans are 16 and 256.
HOST_DEVICE constexpr int twiddles_before(int span) { return span > 16 ? 4 * 16 : 0; }
HOST_DEVICE constexpr int radix_of(int length, int span) { return std::min(16, length / span); }

/// A *unit* is a complex line. Units lie in rows of `across`.
template <class Real>
struct FusedPass {
  struct Spacing {
    std::int64_t in_row = 0;
    std::int64_t of_rows = 0;
  };

  Work work;
  int length;
  std::int64_t stride;  ///< Along a line.
  std::int64_t apart;   ///< From a real part to its imaginary part.
  int units;
  int across;
  Real* data;
  Spacing in_data;
  const Complex<Real>* table = nullptr;
  Spacing in_table = {};
  bool last_is_single = false;  ///< The last unit has no second real line.
  const Complex<Real>* twiddles = nullptr;
};

}  // namespace undula::wigner
