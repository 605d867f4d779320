#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace undula {

/// While it lives, this thread takes denormal numbers as zero. They fill the space ahead of a wave front, and an x86
/// processor computes with them many times more slowly.
class FlushDenormals {
 public:
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

#if defined(__x86_64__)
  FlushDenormals() : saved_(_mm_getcsr()) { _mm_setcsr(saved_ | kFlushResults | kFlushOperands); }
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushResults = 0x8000;
  static constexpr unsigned kFlushOperands = 0x0040;
  unsigned saved_;
#else
  FlushDenormals() {}  // NOLINT(modernize-use-equals-default): a trivial one would make its variables "unused".
#endif
};

}  // namespace undula
