// Sums over W, and sums of several W.
#pragma once

#include "kernels/core/complex.hpp"
#include "kernels/formula/bytecode.hpp"
#include "kernels/wigner/lines.hpp"

namespace undula::wigner {

/// A sum that keeps what rounding takes from it (Knuth's two-sum).
struct CarriedSum {
  double sum = 0;
  double carry = 0;

  HOST_DEVICE void add(double term) {
    const double before = sum;
    sum += term;
    const double taken = sum - before;
    carry += (before - (sum - taken)) + (term - taken);
  }
  HOST_DEVICE void merge(const CarriedSum& other) {
    add(other.sum);
    carry += other.carry;
  }
  double value() const { return sum + carry; }
};

struct Census {
  CarriedSum sum;
  CarriedSum squares;
  double peak = 0;
  std::array<double, kMaxAxes> tail_peaks{};

  HOST_DEVICE void merge(const Census& other) {
    sum.merge(other.sum);
    squares.merge(other.squares);
    peak = std::max(peak, other.peak);
    for (int a = 0; a < kMaxAxes; ++a) tail_peaks[a] = std::max(tail_peaks[a], other.tail_peaks[a]);
  }
};

template <class Real>
struct TakeCensus {
  using Total = Census;
  View<Real> w;
  Box clear_of_tails;

  HOST_DEVICE void operator()(Total& total, const Index& at) const {
    const double value = w[at];
    total.sum.add(value);
    total.squares.add(value * value);
    total.peak = std::max(total.peak, std::fabs(value));
    UNROLL
    for (int a = 0; a < kMaxAxes; ++a) {
      if (at[a] < clear_of_tails.lower[a] || at[a] >= clear_of_tails.upper[a])
        total.tail_peaks[a] = std::max(total.tail_peaks[a], std::fabs(value));
    }
  }
};

template <class Real>
struct SumMagnitudes {
  using Total = CarriedSum;
  View<Real> w;

  HOST_DEVICE void operator()(Total& total, const Index& at) const { total.add(std::fabs(w[at])); }
};

template <class Real>
struct SumProducts {
  using Total = CarriedSum;
  View<Real> first;
  View<Real> second;

  HOST_DEVICE void operator()(Total& total, const Index& at) const { total.add(double{first[at]} * second[at]); }
};

/// Of a formula, times `weights` if there are any.
template <class Real>
struct SumFormula {
  using Total = CarriedSum;
  Code code;
  AxisTables coordinates;
  View<Real> weights;

  HOST_DEVICE void operator()(Total& total, const Index& at) const {
    total.add(code(coordinates, at) * (weights.data != nullptr ? weights[at] : 1));
  }
};

/// Sums every `step`-th cell along an axis, up to `end`.
template <class Real>
struct Fold {
  View<Real> from;
  View<double> to;
  int axis;
  int step;
  int end;

  HOST_DEVICE void operator()(const Index& at) const {
    const Real* cell = &from[at];
    const std::int64_t apart = step * from.stride[axis];
    double sum = 0;
    for (int n = at[axis]; n < end; n += step, cell += apart) sum += *cell;
    to[at] = sum;
  }
};

/// W ← kept W + added other. Without another, `added` is the term; with `kept` zero, W may hold anything.
template <class Real>
struct Combine {
  View<Real> w;
  double kept;
  View<Real> other;
  double added;

  HOST_DEVICE void operator()(const Index& at) const {
    w[at] = static_cast<Real>((kept != 0 ? kept * w[at] : 0) + (other.data != nullptr ? added * other[at] : added));
  }
};

/// ρ(x_i, x_j) = ∫ W((x_i + x_j) / 2, p) exp(ip (x_i − x_j) / ħ) dp, over this rank's p, for the (j, i) whose sum has
/// this `parity`. For odd sums, `w` must have been moved by half a cell.
template <class Real>
struct SumCoherences {
  View<Real> w;
  int x_axis;
  int p_axis;
  Box owned;
  int parity;
  double first_p;
  double dp;
  double dx_over_hbar;
  View<Complex<double>> rho;

  HOST_DEVICE void operator()(const Index& at) const {
    const double theta = (at[1] - at[0]) * dx_over_hbar;
    // Further from the diagonal, the grid knows nothing.
    if ((at[0] + at[1]) % 2 != parity || std::fabs(theta) * dp >= std::numbers::pi) return;
    const Real* cell = &w[owned.lower] + (at[0] + at[1]) / 2 * w.stride[x_axis];
    const Complex<double> turn = polar<double>(1, dp * theta);
    Complex<double> wave = polar<double>(dp, first_p * theta);
    Complex<double> sum{};
    for (int n = 0; n < owned.extent(p_axis); ++n, wave = wave * turn) sum = sum + cell[n * w.stride[p_axis]] * wave;
    rho[at] = sum;
  }
};

}  // namespace undula::wigner
