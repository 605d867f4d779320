// What monitors add up over a run, cell by cell. The components of `sums` are the separate sums.
#pragma once

#include <cmath>
#include <type_traits>

#include "kernels/core/view.hpp"

namespace undula {

/// Adds the cell's value times each factor to the sum of that number, as for a Fourier transform at each frequency.
template <class Field, class Sum>
struct AddWeighted {
  Field field;
  const Sum* factors;
  int count;
  View<Sum> sums;

  HOST_DEVICE void operator()(const Index& at) const {
    const Sum value = field[at];
    Sum* sum = &sums[at];
    for (int n = 0; n < count; ++n, sum += sums.component_stride) *sum = *sum + value * factors[n];
  }

  /// The same on the CPU, in loops that vectorise.
  void along_row(const Index& first, int end) const requires std::is_floating_point_v<Sum> {
    const Sum* values = &field[first];
    for (int n = 0; n < count; ++n) {
      Sum* __restrict sum = &sums.component(n)[first];
      const Sum factor = factors[n];
      for (int i = 0; i < end - first[0]; ++i) sum[i] = sum[i] + values[i] * factor;
    }
  }
};

/// The two sums are the highest magnitude and the sum of squares.
template <class Real>
struct AddToEnvelope {
  View<Real> field;
  View<Real> sums;

  HOST_DEVICE static void add(Real value, Real& peak, Real& squares) {
    squares += value * value;
    peak = std::fabs(value) > peak ? std::fabs(value) : peak;
  }

  HOST_DEVICE void operator()(const Index& at) const { add(field[at], sums[at], sums.component(1)[at]); }

  void along_row(const Index& first, int end) const {
    const Real* values = &field[first];
    Real* __restrict peaks = &sums[first];
    Real* __restrict squares = &sums.component(1)[first];
    for (int i = 0; i < end - first[0]; ++i) add(values[i], peaks[i], squares[i]);
  }
};

}  // namespace undula
