// The work of one launch of a fused kernel.
#pragma once

#include "kernels/core/view.hpp"
#include "kernels/wigner/lines.hpp"
#include "kernels/wigner/two_lines.hpp"

namespace undula::wigner {

inline constexpr int kShortestFused = 64;
inline constexpr int kLongestFused = 4096;

/// A half spectrum lies in the place of its real line, as Re 0, Im 0, Re 1, Im 1, ...
enum class Work {
  whole,    ///< Two real lines: transform, multiply each, transform back.
  forward,  ///< Two real lines to their half spectra.
  complex,  ///< One complex line: transform, multiply, transform back.
  inverse,  ///< Two half spectra to their real lines.
  damped    ///< Two real lines through the Damper.
};

/// The twiddle table holds exp(−2πi 2^b j / (span radix)) at [b span + j], for b below 4 and j below the span, for each
/// stage in turn. In fused.cuh their spans are 16 and 256.
HOST_DEVICE constexpr int twiddles_before(int span) { return span > 16 ? 4 * 16 : 0; }
HOST_DEVICE constexpr int radix_of(int length, int span) { return std::min(16, length / span); }

/// A block takes several units. Where their lines are strided it takes at least two, to fill whole sectors of memory,
/// which is worth more than a second block on the multiprocessor.
HOST_DEVICE constexpr int fused_threads(int length, bool is_strided) {
  return std::max(128, length / (is_strided ? 8 : 16));
}
HOST_DEVICE constexpr int fused_elements(int length, bool is_strided) { return 17 * fused_threads(length, is_strided); }

inline constexpr int kLargestRadix = 16;

/// How mixed.cuh takes a length. With no stage, it is for fused.cuh.
struct Stages {
  static constexpr int kMost = 6;
  static constexpr int kMostThreads = 512;
  struct Stage {
    int radix = 0;
    int span = 0;  ///< Between the elements of a butterfly.
    int first_twiddle = 0;
  };

  std::array<Stage, kMost> all{};
  int count = 0;
  int units = 1;  ///< Of a block.
  int threads = 0;
  int gap_shift = 0;                      ///< Shared memory has a gap after every 2^gap_shift elements.
  const std::uint16_t* places = nullptr;  ///< Where the transform leaves each mode.

  int elements(int length) const { return units * length + (units * length >> gap_shift); }
};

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
  Stages stages = {};

  HOST_DEVICE std::int64_t offset(const Spacing& spacing, unsigned unit) const {
    return unit % across * spacing.in_row + unit / across * spacing.of_rows;
  }
};

}  // namespace undula::wigner
