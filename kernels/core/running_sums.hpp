// What monitors add up over a run, cell by cell. The components of `sums` are the separate sums.
#pragma once

#include <cmath>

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
};

/// The two sums are the highest magnitude and the sum of squares.
template <class Real>
struct AddToEnvelope {
  View<Real> field;
  View<Real> sums;

  HOST_DEVICE void operator()(const Index& at) const {
    const Real value = field[at];
    if (value == 0) return;
    const Real peak = sums[at];
    sums.component(1)[at] += value * value;
    if (std::fabs(value) > peak) sums[at] = std::fabs(value);
  }
};

}  // namespace undula
