// A Stockham transform that never leaves the chip. Of the N / 16 threads of a line, thread t holds the elements
// t + r N / 16 before and after.
#pragma once

#include "kernels/wigner/fused_pass.hpp"

namespace undula::wigner {

/// Times exp(−2πi n / 16), for an n that is known when compiling.
template <class Real>
__device__ __forceinline__ Complex<Real> turned(const Complex<Real>& v, int n) {
  constexpr Real kCos = 0.92387953251128675613;
  constexpr Real kSin = 0.38268343236508977173;
  constexpr Real kHalf = 0.70710678118654752440;
  if (n == 0) return v;
  if (n == 4) return {v.im, -v.re};
  if (n == 2) return {kHalf * (v.re + v.im), kHalf * (v.im - v.re)};
  if (n == 6) return {kHalf * (v.im - v.re), -kHalf * (v.re + v.im)};
  return v * (n == 1 ? Complex<Real>{kCos, -kSin} : n == 3 ? Complex<Real>{kSin, -kCos} : Complex<Real>{-kCos, kSin});
}

template <int kRadix, class Real>
__device__ __forceinline__ void butterfly(Complex<Real> (&v)[kRadix]) {
  if constexpr (kRadix == 2) {
    const Complex<Real> first = v[0];
    v[0] = first + v[1];
    v[1] = first - v[1];
  } else if constexpr (kRadix == 4) {
    const Complex<Real> p = v[0] + v[2], q = v[0] - v[2], r = v[1] + v[3], s = turned(v[1] - v[3], 4);
    v[0] = p + r, v[1] = q + s, v[2] = p - r, v[3] = q - s;
  } else {
    constexpr int kRest = kRadix / 4;
    Complex<Real> rows[4][kRest];
#pragma unroll
    for (int a = 0; a < kRest; ++a) {
      Complex<Real> column[4] = {v[a], v[a + kRest], v[a + 2 * kRest], v[a + 3 * kRest]};
      butterfly(column);
#pragma unroll
      for (int b = 0; b < 4; ++b) rows[b][a] = turned(column[b], a * b * (16 / kRadix));
    }
#pragma unroll
    for (int b = 0; b < 4; ++b) {
      butterfly(rows[b]);
#pragma unroll
      for (int c = 0; c < kRest; ++c) v[b + 4 * c] = rows[b][c];
    }
  }
}

/// A line's part of shared memory, where it has a gap after every 16 elements to keep banks apart.
template <class Real, int kStride>
struct SharedLine {
  Complex<Real>* first;

  __device__ __forceinline__ Complex<Real>& operator[](unsigned n) const { return first[(n + n / 16) * kStride]; }
};

/// The forward transform, from the stage that joins transforms of length `kSpan` on.
template <int kLength, int kSpan = 1, class Real, class Shared>
__device__ __forceinline__ void transform(Complex<Real> (&v)[16], unsigned t, const Shared& shared,
                                          const Complex<Real>* __restrict__ twiddles) {
  constexpr int kThreads = kLength / 16;
  constexpr int kRadix = radix_of(kLength, kSpan);
  constexpr int kButterflies = 16 / kRadix;
#pragma unroll
  for (int q = 0; q < kButterflies; ++q) {
    Complex<Real> part[kRadix];
    Complex<Real> powers[kRadix];
    part[0] = v[q];
#pragma unroll
    for (int m = 1; m < kRadix; ++m) {
      part[m] = v[q + m * kButterflies];
      if constexpr (kSpan > 1) {
        // Each power is a product of few exact ones, so that rounding does not drain the state.
        const int bit = m >= 8 ? 3 : m >= 4 ? 2 : m / 2;
        powers[m] = m == 1 << bit ? twiddles[twiddles_before(kSpan) + bit * kSpan + (t + q * kThreads) % kSpan]
                                  : powers[1 << bit] * powers[m - (1 << bit)];
        part[m] = part[m] * powers[m];
      }
    }
    butterfly(part);
#pragma unroll
    for (int m = 0; m < kRadix; ++m) v[q + m * kButterflies] = part[m];
  }
  if constexpr (kSpan * kRadix < kLength) {
    __syncthreads();
#pragma unroll
    for (int r = 0; r < 16; ++r) shared[t / kSpan * kSpan * 16 + t % kSpan + r * kSpan] = v[r];
    __syncthreads();
#pragma unroll
    for (int r = 0; r < 16; ++r) v[r] = shared[t + r * kThreads];
    transform<kLength, 16 * kSpan>(v, t, shared, twiddles);
  }
}

}  // namespace undula::wigner
