// The fused kernels for powers of two: a transform, a multiplication and the transform back, for one trip through
// memory.
#pragma once

#include "kernels/wigner/block_fft.cuh"

namespace undula::wigner {

/// Longer lines make a mesh that fills a GPU alone.
inline constexpr int kLongestMerged = 512;

template <class Real, int kLength, bool kStrided>
struct FusedBlock {
  static constexpr int kPerLine = kLength / 16;
  static constexpr int kThreads = fused_threads(kLength, kStrided);
  static constexpr int kUnits = kThreads / kPerLine;
  static constexpr int kResident = 512 / kThreads;
  static constexpr int kPadded = kLength + kPerLine;
  static constexpr int kSharedBytes = fused_elements(kLength, kStrided) * sizeof(Complex<Real>);
};

/// A unit's line in memory.
template <class Real, bool kStrided, Work kWork>
struct UnitLine {
  Real* first;
  std::int64_t stride;
  std::int64_t apart;
  bool is_single;

  static constexpr bool kIsInterleaved = kStrided && kWork != Work::complex;

  __device__ __forceinline__ Real* at(unsigned n) const { return first + (kStrided ? n * stride : n); }
  __device__ __forceinline__ Complex<Real> load(unsigned n) const {
    if constexpr (kIsInterleaved) return *reinterpret_cast<const Complex<Real>*>(at(n));
    return {*at(n), at(n)[apart]};
  }
  __device__ __forceinline__ void store(unsigned n, const Complex<Real>& value) const {
    if constexpr (kIsInterleaved) {
      *reinterpret_cast<Complex<Real>*>(at(n)) = value;
    } else {
      *at(n) = value.re;
      if (!is_single) at(n)[apart] = value.im;
    }
  }
};

/// A thread's place in its unit, and that unit's in the pass. Spare units repeat the last, and store nothing.
template <class Real, int kLength, bool kStrided, Work kWork, class Block = FusedBlock<Real, kLength, kStrided>>
struct UnitThread {
  unsigned t;
  bool is_live;
  unsigned unit;
  SharedLine<Real, kStrided ? Block::kUnits : 1> shared;
  UnitLine<Real, kStrided, kWork> line;

  __device__ __forceinline__ explicit UnitThread(const FusedPass<Real>& pass) {
    extern __shared__ __align__(16) char memory[];
    const unsigned in_block = kStrided ? threadIdx.x % Block::kUnits : threadIdx.x / Block::kPerLine;
    t = kStrided ? threadIdx.x / Block::kUnits : threadIdx.x % Block::kPerLine;
    is_live = blockIdx.x * Block::kUnits + in_block < pass.units;
    unit = is_live ? blockIdx.x * Block::kUnits + in_block : pass.units - 1;
    shared = {reinterpret_cast<Complex<Real>*>(memory) + in_block * (kStrided ? 1 : Block::kPadded)};
    const bool is_single = !kStrided && kWork == Work::whole && pass.last_is_single && unit == pass.units - 1;
    line = {pass.data + pass.offset(pass.in_data, unit), pass.stride, is_single ? 0 : pass.apart, is_single};
  }
};

/// The same number, which the compiler cannot tell. It would else keep the first transform's addresses and twiddles for
/// the second, and run out of registers.
__device__ __forceinline__ unsigned anew(unsigned value) {
#ifdef __CUDA_ARCH__
  value = __shfl_xor_sync(~0U, value, 0);
#endif
  return value;
}

/// A thread takes the modes k that it holds below N / 2, and reaches their mirrors N − k through shared memory. The
/// inverse transform is the forward one between two conjugations.
template <class Real, int kLength, bool kStrided, Work kWork, class Block = FusedBlock<Real, kLength, kStrided>>
struct Fused {
  static constexpr int kThreads = Block::kThreads;
  static constexpr int kResidentBlocks = Block::kResident;
  static constexpr bool kIsMerged = kLength <= kLongestMerged;
  FusedPass<Real> pass;

  __device__ __forceinline__ void operator()(unsigned /*z*/) const {
    constexpr int kPerLine = Block::kPerLine;
    const auto [t, is_live, unit, shared, line] = UnitThread<Real, kLength, kStrided, kWork>(pass);
    const Complex<Real>* __restrict__ factors = pass.table + pass.offset(pass.in_table, unit);
    const int second_row = line.is_single ? 0 : kLength / 2;

    Complex<Real> v[16];
#pragma unroll
    for (int r = 0; r < 16; ++r)
      v[r] = line.load(kWork == Work::inverse ? 2 * (t + r % 8 * kPerLine) + r / 8 : t + r * kPerLine);
    if constexpr (kWork == Work::whole || kWork == Work::complex) {
#pragma unroll
      for (int r = 0; r < 4; ++r) prefetch(factors + 4 * (t + r % 2 * kPerLine) + r / 2 * second_row);
    }
    if constexpr (kWork != Work::inverse) transform<kLength>(v, t, shared, pass.twiddles);

    if constexpr (kWork == Work::complex) {
#pragma unroll
      for (int r = 0; r < 16; ++r) v[r] = (v[r] * factors[t + r * kPerLine]).conjugate();
    } else {
      if constexpr (kWork != Work::inverse) {
        __syncthreads();
#pragma unroll
        for (int r = 8; r < 16; ++r) shared[t + r * kPerLine] = v[r];
        __syncthreads();
      }
#pragma unroll
      for (int r = 0; r < 8; ++r) {
        const unsigned k = t + r * kPerLine;
        // Mode 0 is its own mirror, so its thread clears the Nyquist mode instead.
        Complex<Real>& mirror = shared[r == 0 && t == 0 ? kLength / 2 : kLength - k];
        Two<Real> lines;
        if constexpr (kWork == Work::inverse) {
          lines = {{{v[r].re, v[r + 8].re}, {v[r].im, v[r + 8].im}}};
        } else {
          Complex<Real> mirrored = mirror;
          if (r == 0 && t == 0) mirrored = v[0];
          lines = separate(v[r], mirrored);
        }
        if constexpr (kWork == Work::forward) {
          if (!is_live) continue;
          line.store(2 * k, {lines[0].re, lines[1].re});
          line.store(2 * k + 1, {lines[0].im, lines[1].im});
        } else {
          if constexpr (kWork == Work::whole) lines = {lines[0] * factors[k], lines[1] * factors[second_row + k]};
          const Two<Real> joined = join(lines[0], lines[1]);
          v[r] = joined[0].conjugate();
          mirror = r == 0 && t == 0 ? Complex<Real>{} : joined[1].conjugate();
        }
      }
      if constexpr (kWork != Work::forward) {
        __syncthreads();
#pragma unroll
        for (int r = 8; r < 16; ++r) v[r] = shared[t + r * kPerLine];
      }
    }

    if constexpr (kWork != Work::forward) {
      const unsigned again = anew(t);
      transform<kLength>(v, again, shared, pass.twiddles);
      if (!is_live) return;
#pragma unroll
      for (int r = 0; r < 16; ++r) line.store(again + r * kPerLine, v[r].conjugate());
    }
  }
};

}  // namespace undula::wigner
