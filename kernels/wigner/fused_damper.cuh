// The Damper for lengths that are powers of two, for one trip through memory. Its convolution of twice the length is
// one for the even modes and one for the odd, so a line takes five transforms of its own length.
#pragma once

#include "kernels/wigner/fused.cuh"

namespace undula::wigner {

/// Before each transform but the last a line is multiplied by a row of `pass.table`, and so is each convolution.
template <class Real, int kLength, bool kStrided, class Block = FusedBlock<Real, kLength, kStrided>>
struct FusedDamper {
  static constexpr int kThreads = Block::kThreads;
  static constexpr bool kIsMerged = kLength <= kLongestMerged;
  FusedPass<Real> pass;

  __device__ __forceinline__ void operator()(unsigned /*z*/) const {
    constexpr int kPerLine = Block::kPerLine;
    const UnitThread<Real, kLength, kStrided, Work::whole> own(pass);
    Complex<Real> v[16];
    Complex<Real> even[16];
#pragma unroll 1
    for (int turn = 0; turn < 5; ++turn) {
      const unsigned t = anew(own.t);
      const Complex<Real>* __restrict__ row = pass.table + turn * kLength + t;
      if (turn == 2) {
#pragma unroll
        for (int r = 0; r < 16; ++r) even[r] = v[r] * row[3 * kLength + r * kPerLine];
      }
      if (turn == 0 || turn == 2) {
#pragma unroll
        for (int r = 0; r < 16; ++r) v[r] = own.line.load(t + r * kPerLine);
      }
#pragma unroll
      for (int r = 0; r < 16; ++r) {
        v[r] = v[r] * row[r * kPerLine];
        if (turn % 2 == 1) v[r] = v[r].conjugate();
        if (turn == 4) v[r] = v[r] + even[r];
      }
      transform<kLength>(v, t, own.shared, pass.twiddles);
    }
    if (!own.is_live) return;
#pragma unroll
    for (int r = 0; r < 16; ++r) own.line.store(own.t + r * kPerLine, v[r].conjugate());
  }
};

}  // namespace undula::wigner
