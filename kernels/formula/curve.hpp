// A function of time, on the host or the device.
#pragma once

#include "kernels/formula/bytecode.hpp"

namespace undula {

/// A table if it has rows, and else a formula. It owns nothing.
struct Curve {
  const Instruction* code = nullptr;
  int length = 0;
  const double* times = nullptr;
  const double* values = nullptr;
  int rows = 0;
  bool is_stepped = false;
  bool is_zero_outside = false;

  HOST_DEVICE double operator()(double time) const {
    if (rows == 0) return Code{code, length}({0, 0, 0, 0, time});
    const double slack = 1e-12 * (times[rows - 1] - times[0]);
    const int after = rows_until(time + slack);
    return after == rows && time <= times[rows - 1] + slack ? values[rows - 1] : before_row(after, time);
  }

  /// Exact for a table; by two-point Gauss quadrature for a formula.
  HOST_DEVICE double mean(double from, double to) const {
    if (to <= from) return (*this)(from);
    if (rows == 0) {
      const double reach = (to - from) * 0.28867513459481287;
      const Values<2> at{(from + to) / 2 - reach, (from + to) / 2 + reach};
      const Values<2> both =
          Code{code, length}.evaluate<2, kStackSize>([&](int n) { return n == kTimeVariable ? at : Values<2>{}; });
      return (both[0] + both[1]) / 2;
    }
    double sum = 0;
    double lower = from;
    for (int after = rows_until(from); lower < to; ++after) {
      const double upper = after < rows && times[after] < to ? times[after] : to;
      sum += (upper - lower) / (to - from) * before_row(after, (lower + upper) / 2);
      lower = upper;
    }
    return sum;
  }

 private:
  HOST_DEVICE int rows_until(double time) const {
    int low = 0;
    for (int high = rows; low < high;) {
      const int middle = low + (high - low) / 2;
      if (times[middle] <= time) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  HOST_DEVICE double before_row(int row, double time) const {
    if (row == 0 || row == rows) return is_zero_outside ? 0 : values[row == 0 ? 0 : rows - 1];
    if (is_stepped) return values[row - 1];
    const double part = (time - times[row - 1]) / (times[row] - times[row - 1]);
    return values[row - 1] + part * (values[row] - values[row - 1]);
  }
};

}  // namespace undula
