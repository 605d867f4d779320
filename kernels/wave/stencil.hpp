// The point update of the wave solver. Every kernel calls these functions, so all give the same bits.
#pragma once

#include <cmath>
#include <limits>

#include "kernels/core/arithmetic.hpp"
#include "kernels/core/box.hpp"

namespace undula::wave {

inline constexpr int kMaxRadius = 4;

/// The weight of the cells `r` away in the central first difference of order 2 * radius.
HOST_DEVICE constexpr double first_weight(int radius, int r) {
  double weight = (r % 2 == 1 ? 1.0 : -1.0) / r;
  for (int n = 1; n <= r; ++n) weight *= static_cast<double>(radius - n + 1) / (radius + n);
  return weight;
}

/// The same for the second difference.
HOST_DEVICE constexpr double second_weight(int radius, int r) { return 2 * first_weight(radius, r) / r; }

/// Central differences of order 2R, in units of `unit`: h² u'' = unit * second(u) and h u' = unit * first(u).
///
/// The unit makes the nearest weight 1, which saves a multiplication. The weights are rounded to a common binary
/// place, so that they sum to exactly zero in `Real`: any remainder makes a constant field grow or oscillate.
template <class Real, int R>
struct Differences {
  struct Weights {
    Real second[R + 1];
    Real first[R + 1];
    double unit;
  };

  HOST_DEVICE static constexpr Weights weights() {
    constexpr auto kPlaces = static_cast<double>(1LL << std::numeric_limits<Real>::digits);
    Weights w{};
    double sum = 0;
    double moment = 0;
    for (int r = R; r >= 1; --r) {
      const double ratio = second_weight(R, r) / second_weight(R, 1);
      const double rounded = static_cast<double>(static_cast<std::int64_t>(ratio * kPlaces)) / kPlaces;
      w.second[r] = static_cast<Real>(rounded);
      sum += rounded;
      moment += r * r * rounded;
    }
    w.second[0] = static_cast<Real>(-2 * sum);
    w.unit = 1 / moment;
    for (int r = 1; r <= R; ++r) w.first[r] = static_cast<Real>(first_weight(R, r) * moment);
    return w;
  }

  /// `u(d)` reads the cell `d` away along one axis. Pairs are added first, so a mirror image gives the same bits.
  template <class Line>
  HOST_DEVICE static Real second(const Line& u) {
    constexpr Weights w = weights();
    Real sum = std::fma(w.second[0], u(0), u(-1) + u(1));
    UNROLL
    for (int r = 2; r <= R; ++r) sum = std::fma(w.second[r], u(-r) + u(r), sum);
    return sum;
  }

  /// The terms of ρ (u' / ρ)', from the nearest outward, with the mean density between each pair of cells. That keeps
  /// it symmetric and, by Cauchy and Schwarz, negative for any contrast.
  struct Dense {
    Real sum = 0;
    Real masses[2] = {};  ///< Twice those below and above, so far.

    template <class Line, class Density>
    HOST_DEVICE void add(int r, const Line& u, const Density& density) {
      constexpr Weights w = weights();
      masses[0] += density(-r) + density(1 - r);
      masses[1] += density(r) + density(r - 1);
      sum = std::fma(w.second[r] * (2 * r),
                     (u(-r) - u(0)) * reciprocal(masses[0]) + (u(r) - u(0)) * reciprocal(masses[1]), sum);
    }
    HOST_DEVICE Real total(Real density) const { return density * sum; }
  };

  template <class Line, class Density>
  HOST_DEVICE static Real second(const Line& u, const Density& density) {
    Dense terms;
    UNROLL
    for (int r = 1; r <= R; ++r) terms.add(r, u, density);
    return terms.total(density(0));
  }

  template <class Line>
  HOST_DEVICE static Real first(const Line& u) {
    constexpr Weights w = weights();
    Real sum = w.first[1] * (u(1) - u(-1));
    UNROLL
    for (int r = 2; r <= R; ++r) sum = std::fma(w.first[r], u(r) - u(-r), sum);
    return sum;
  }
};

/// The convolution y = g f / (β + d/dt) by the trapezoidal rule, which leaves the limit on the time step as it is.
template <class Real>
struct Filter {
  Real decay = 0;
  Real gain = 0;

  HOST_DEVICE Real operator()(Real input, Real& memory) const {
    const Real driven = gain * input;
    const Real output = memory + driven;
    memory = std::fma(decay, output, driven);
    return output;
  }
};

inline constexpr int kFilters = 3;

/// The filters of one node of an absorbing layer, and what they remember of one cell.
template <class Real>
using Stretch = std::array<Filter<Real>, kFilters>;
template <class Real>
using Memory = std::array<Real, kFilters>;

/// The second difference along an axis stretched by s = 1 + σ / (α + d/dt).
///
/// No filter reads a neighbour's memory, so a step reaches no further inside a layer than outside. Order 2 takes
/// (1/s) D₊ (1/s) D₋ u, each node filtering the slopes on both its sides. Higher orders expand the same operator to
/// (u'' − (s'/s) u') / s². `sum` is the second difference without the stretch.
template <class Real, int R, class Line>
HOST_DEVICE Real stretched(Real sum, const Line& u, const Stretch<Real>& filter, Memory<Real>& memory) {
  if constexpr (R == 1) {
    sum -= filter[0](u(1) - u(0), memory[0]) - filter[1](u(0) - u(-1), memory[1]);
  } else {
    sum -= filter[0](Differences<Real, R>::first(u), memory[0]);
    sum -= filter[1](sum, memory[1]);
  }
  return sum - filter[2](sum, memory[2]);
}

template <class Real, int R, class Line>
HOST_DEVICE Real stretched(const Line& u, const Stretch<Real>& filter, Memory<Real>& memory) {
  return stretched<Real, R>(Differences<Real, R>::second(u), u, filter, memory);
}

/// Leapfrog for u_tt = c² ∇²u. `courant` is unit * (c dt / hx)², and `sum` has the second differences, each times
/// its aspect, (hx / h)².
template <class Real>
HOST_DEVICE Real leapfrog(Real now, Real previous, Real courant, Real sum) {
  return std::fma(courant, sum, std::fma(Real{2}, now, -previous));
}

template <class Real>
HOST_DEVICE Real leapfrog(Real now, Real previous, Real courant, Real aspect, Real dxx, Real dyy) {
  return leapfrog(now, previous, courant, std::fma(aspect, dyy, dxx));
}

}  // namespace undula::wave
