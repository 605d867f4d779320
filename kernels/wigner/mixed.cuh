// The fused kernel for lengths that are no power of two. It does the work of fused.cuh with the lines in shared memory.
//
// The transform decimates in frequency and in place, which leaves the modes in the order of their reversed digits. Its
// transpose, between two conjugations, then brings the samples back in order.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "kernels/wigner/butterfly.cuh"

namespace undula::wigner {

template <class Real>
class MixedBlock {
 public:
  __device__ MixedBlock(const FusedPass<Real>& pass, Complex<Real>* shared)
      : pass_(pass), stages_(pass.stages), shared_(shared), per_line_(blockDim.x / stages_.units) {
    // Neighbouring threads take what are neighbours in memory.
    t_ = pass.stride > 1 ? threadIdx.x / stages_.units : threadIdx.x % per_line_;
    const unsigned in_block = pass.stride > 1 ? threadIdx.x % stages_.units : threadIdx.x / per_line_;
    first_ = in_block * pass.length;
    unit_ = blockIdx.x * stages_.units + in_block;
  }

  __device__ void run() const {
    if (is_live()) pass_.work == Work::inverse ? load_half_spectra() : load();
    const int count = stages_.count;
    for (int n = pass_.work == Work::inverse ? count : 0; n < 2 * count; ++n) {
      __syncthreads();
      if (n == count && pass_.work != Work::inverse) {
        if (is_live()) pass_.work == Work::complex ? multiply_one() : separate_two();
        if (pass_.work == Work::forward) return;
        __syncthreads();
      }
      take_stage<2>(stages_.all[n < count ? n : 2 * count - 1 - n], n >= count);
    }
    __syncthreads();
    const Line line = own_line();
    for (unsigned n = t_; n < pass_.length && is_live(); n += per_line_) line.store(n, at(first_ + n).conjugate());
  }

 private:
  struct Line {
    Real* first;
    std::int64_t stride;
    std::int64_t apart;  ///< Zero if there is no imaginary part.

    __device__ bool is_interleaved() const { return apart == 1 && stride % 2 == 0; }
    __device__ void store(unsigned n, const Complex<Real>& value) const {
      Real* place = first + n * stride;
      if (is_interleaved()) {
        *reinterpret_cast<Complex<Real>*>(place) = value;
      } else {
        place[apart] = value.im;
        *place = value.re;
      }
    }
  };

  __device__ bool is_live() const { return unit_ < pass_.units; }
  __device__ bool is_single() const { return pass_.last_is_single && unit_ == pass_.units - 1; }
  __device__ Complex<Real>& at(unsigned n) const { return shared_[n + (n >> stages_.gap_shift)]; }
  __device__ Complex<Real>& mode(unsigned k) const { return at(first_ + __ldg(stages_.places + k)); }
  __device__ Line own_line() const {
    return {pass_.data + pass_.offset(pass_.in_data, unit_), pass_.stride, is_single() ? 0 : pass_.apart};
  }
  __device__ const Complex<Real>* factors() const { return pass_.table + pass_.offset(pass_.in_table, unit_); }

  __device__ void load() const {
    const Line line = own_line();
    for (unsigned n = t_; n < pass_.length; n += per_line_) {
      Complex<Real>& to = at(first_ + n);
      const Real* from = line.first + n * line.stride;
      if (line.is_interleaved()) {
        __pipeline_memcpy_async(&to, from, sizeof to);
      } else {
        __pipeline_memcpy_async(&to.re, from, sizeof(Real));
        __pipeline_memcpy_async(&to.im, from + line.apart, sizeof(Real));
      }
    }
    __pipeline_commit();
    for (unsigned k = 4 * t_; k < pass_.length && pass_.table != nullptr; k += 4 * per_line_) prefetch(factors() + k);
    __pipeline_wait_prior(0);
  }

  /// Sets the conjugates of modes k and −k. Mode 0 is its own mirror, so its thread clears the Nyquist mode instead.
  __device__ void join_two(unsigned k, const Complex<Real>& a, const Complex<Real>& b) const {
    const Two<Real> joined = join(a, b);
    mode(k) = joined[0].conjugate();
    if (k > 0) mode(pass_.length - k) = joined[1].conjugate();
    if (k == 0 && pass_.length % 2 == 0) mode(pass_.length / 2) = {};
  }

  __device__ void load_half_spectra() const {
    const Line line = own_line();
#pragma unroll 2
    for (unsigned k = t_; k < pass_.length / 2; k += per_line_) {
      const auto read = [&](unsigned n) {
        return *reinterpret_cast<const Complex<Real>*>(line.first + n * line.stride);
      };
      const Complex<Real> real = read(2 * k);
      const Complex<Real> imaginary = read(2 * k + 1);
      join_two(k, {real.re, imaginary.re}, {real.im, imaginary.im});
    }
  }

  __device__ void multiply_one() const {
    const Complex<Real>* __restrict__ row = factors();
#pragma unroll 4
    for (unsigned k = t_; k < pass_.length; k += per_line_) mode(k) = (mode(k) * row[k]).conjugate();
  }

  __device__ void separate_two() const {
    const unsigned kept = (pass_.length + 1) / 2;
    const auto spectra = [&](unsigned k) { return separate(mode(k), mode(k == 0 ? 0 : pass_.length - k)); };
    if (pass_.work == Work::forward) {
      const Line line = own_line();
      for (unsigned k = t_; k < kept; k += per_line_) {
        const Two<Real> lines = spectra(k);
        line.store(2 * k, {lines[0].re, lines[1].re});
        line.store(2 * k + 1, {lines[0].im, lines[1].im});
      }
      return;
    }
    const Complex<Real>* __restrict__ first_row = factors();
    const Complex<Real>* __restrict__ second_row = first_row + (is_single() ? 0 : kept);
#pragma unroll 4
    for (unsigned k = t_; k < kept; k += per_line_) {
      const Two<Real> lines = spectra(k);
      join_two(k, lines[0] * first_row[k], lines[1] * second_row[k]);
    }
  }

  /// The block's lines follow each other, so a stage takes them as one.
  template <int kRadix>
  __device__ void take_stage(const Stages::Stage& stage, bool is_transposed) const {
    if constexpr (kRadix < kLargestRadix) {
      if (stage.radix != kRadix) return take_stage<kRadix + 1>(stage, is_transposed);
    }
    const unsigned span = stage.span;
    for (unsigned b = threadIdx.x; b < stages_.units * (pass_.length / kRadix); b += blockDim.x) {
      const unsigned j = b % span;
      const unsigned first = (b - j) * kRadix + j;
      const Complex<Real>* twiddles = pass_.twiddles + stage.first_twiddle + j;
      Complex<Real> v[kRadix];
#pragma unroll
      for (int m = 0; m < kRadix; ++m) v[m] = at(first + m * span);
      if (span > 1 && is_transposed) twiddle(v, twiddles, span);
      butterfly(v);
      if (span > 1 && !is_transposed) twiddle(v, twiddles, span);
#pragma unroll
      for (int m = 0; m < kRadix; ++m) at(first + m * span) = v[m];
    }
  }

  const FusedPass<Real>& pass_;
  const Stages& stages_;
  Complex<Real>* shared_;
  unsigned per_line_;
  unsigned t_;
  unsigned first_;  ///< Of this thread's line, among the block's elements.
  unsigned unit_;
};

template <class Real>
struct FusedMixed {
  static constexpr int kThreads = Stages::kMostThreads;
  FusedPass<Real> pass;

  __device__ __forceinline__ void operator()(unsigned /*z*/) const {
    extern __shared__ __align__(16) char memory[];
    MixedBlock<Real>(pass, reinterpret_cast<Complex<Real>*>(memory)).run();
  }
};

}  // namespace undula::wigner
