// What monitors add up over a run.
#pragma once

#include "kernels/core/view.hpp"

namespace undula::wave {

/// Adds u times each factor to the component of that number.
template <class Real>
struct AddWeighted {
  View<Real> u;
  const double* factors;
  int count;
  View<Real> sums;

  HOST_DEVICE void operator()(const Index& at) const {
    const Real value = u[at];
    for (int n = 0; n < count; ++n) sums.component(n)[at] += value * static_cast<Real>(factors[n]);
  }
};

/// The components are the highest magnitude and the sum of squares.
template <class Real>
struct AddToEnvelope {
  View<Real> u;
  View<Real> sums;

  HOST_DEVICE void operator()(const Index& at) const {
    const Real value = u[at];
    sums[at] = std::max(sums[at], std::fabs(value));
    sums.component(1)[at] += value * value;
  }
};

}  // namespace undula::wave
