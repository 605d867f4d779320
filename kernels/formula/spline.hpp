// A tabulated function of one or two variables, as cubic pieces.
#pragma once

#include <array>
#include <limits>

#include "kernels/core/portable.hpp"

namespace undula {

struct Spline {
  /// What it is past its knots: NaN, its value at the edge, or its tangent there.
  enum class Beyond { nothing, edge, tangent };
  /// A derivative's orders are coded as (order along the first axis) + kSecondAxis (order along the second).
  static constexpr int kSecondAxis = 8;

  std::array<const double*, 2> knots{};
  std::array<int, 2> counts{1, 1};
  /// At each knot, the first axis fastest: f, ∂f/∂a, ∂f/∂b and ∂²f/∂a∂b.
  const std::array<double, 4>* values = nullptr;
  Beyond beyond = Beyond::nothing;

  HOST_DEVICE_CALLED double derivative(int orders, double a, double b) const {
    const Piece along = piece(0, orders % kSecondAxis, a);
    const Piece across = piece(1, orders / kSecondAxis, b);
    double sum = 0;
    for (int j = 0; j < (counts[1] > 1 ? 4 : 1); ++j) {
      for (int i = 0; i < 4; ++i) {
        const int knot = along.first + i / 2 + (across.first + j / 2) * counts[0];
        sum += along.weights[i] * across.weights[j] * values[knot][i % 2 + 2 * (j % 2)];
      }
    }
    return sum;
  }

 private:
  /// Weights of the value and the slope at knot `first`, and then at the next.
  struct Piece {
    int first;
    std::array<double, 4> weights;
  };

  HOST_DEVICE Piece piece(int axis, int order, double at) const {
    const double* knot = knots[axis];
    const int last = counts[axis] - 1;
    const double of_value = order == 0 ? 1 : 0;
    if (last == 0) return {0, {of_value}};
    if (!(at >= knot[0] && at <= knot[last])) {
      if (beyond == Beyond::nothing) return {0, {std::numeric_limits<double>::quiet_NaN()}};
      const double past = at - knot[at < knot[0] ? 0 : last];
      const double of_slope = beyond == Beyond::edge || order > 1 ? 0 : order == 1 ? 1 : past;
      return past < 0 ? Piece{0, {of_value, of_slope}} : Piece{last - 1, {0, 0, of_value, of_slope}};
    }
    int first = 0;
    for (int end = last; end - first > 1;) {
      const int middle = (first + end) / 2;
      (knot[middle] <= at ? first : end) = middle;
    }
    // Hermite's basis.
    const double h = knot[first + 1] - knot[first];
    const double s = (at - knot[first]) / h;
    const double r = 1 - s;
    if (order == 0) return {first, {r * r * (1 + 2 * s), h * s * r * r, s * s * (1 + 2 * r), -h * s * s * r}};
    if (order == 1) return {first, {-6 * s * r / h, r * (1 - 3 * s), 6 * s * r / h, s * (1 - 3 * r)}};
    if (order == 2) return {first, {6 * (s - r) / (h * h), (2 - 6 * r) / h, 6 * (r - s) / (h * h), (6 * s - 2) / h}};
    return order == 3 ? Piece{first, {12 / (h * h * h), 6 / (h * h), -12 / (h * h * h), 6 / (h * h)}} : Piece{};
  }
};

}  // namespace undula
