// D = εE + P with P = χ⁽²⁾E² + χ⁽³⁾|E|²E. P is a function of the field F that D would give without it, and is the
// gradient of an energy, so the scheme keeps one.
#pragma once

#include <cmath>

#include "kernels/maxwell/added_polarisation.hpp"

namespace undula::maxwell {

/// The three components of χ⁽²⁾, and then those of the root of χ⁽³⁾.
inline constexpr int kNonlinearities = 6;

template <class Real>
struct FindSquares {
  View<Real> fields;
  View<Real> strengths;
  View<Real> squares;

  HOST_DEVICE void operator()(const Index& at) const {
    UNROLL
    for (int c = 0; c < 3; ++c) {
      const Real field = fields.component(c)[at];
      squares.component(c)[at] = strengths.component(3 + c)[at] * field * field;
    }
  }
};

template <class Real, bool kChi2, bool kChi3>
struct FindPolarisation {
  static constexpr int kCost = 4;
  Means<Real> means;
  View<Real> fields;
  View<Real> strengths;
  View<Real> inverses;
  View<Real> squares;
  View<Real> polarisation;
  Real saturation;  ///< 3 √χ⁽³⁾ / ε, with which a Padé approximant solves the cubic for E.

  /// At the edge's end along axis `c`, or at its start if there is no such axis.
  HOST_DEVICE Real intensity(const Index& at, int c) const {
    Real sum = 0;
    UNROLL
    for (int a = 0; a < 3; ++a)
      sum += means.on_node(a, &squares.component(a)[at] + (c < 3 ? means.stride[c] : 0), at[a] + (a == c ? 1 : 0));
    return sum / (1 + saturation * sum);
  }

  HOST_DEVICE void operator()(const Index& at) const {
    const Real at_start = kChi3 ? intensity(at, 3) : 0;
    UNROLL
    for (int c = 0; c < 3; ++c) {
      const Real field = fields.component(c)[at];
      Real sum = 0;
      if constexpr (kChi2) {
        const Real chi2 = strengths.component(c)[at];
        const Real solved = 2 * field / (1 + std::sqrt(1 + 4 * chi2 * inverses.component(c)[at] * field));
        sum = chi2 * solved * solved;
      }
      if constexpr (kChi3) sum += strengths.component(3 + c)[at] * field * (at_start + intensity(at, c)) / 2;
      polarisation.component(c)[at] = sum;
    }
  }
};

}  // namespace undula::maxwell
