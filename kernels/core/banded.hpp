#pragma once

#include "kernels/core/view.hpp"

namespace undula {

/// A row of a banded matrix: its weights are those from `first` to `last`, for the columns from `column` on.
struct BandedRow {
  std::int64_t first = 0;
  std::int64_t last = 0;
  int column = 0;
};

/// Runs over (series, row), and applies the matrix to each series.
template <class Real>
struct ApplyBanded {
  static constexpr int kCost = 16;
  const BandedRow* rows;
  const Real* weights;
  View<const Real> in;  ///< (series, column)
  View<Real> out;

  HOST_DEVICE void operator()(const Index& at) const {
    const BandedRow row = rows[at[1]];
    Real sum = 0;
    for (int n = 0; n < row.last - row.first; ++n)
      sum = std::fma(weights[row.first + n], in(at[0], row.column + n), sum);
    out[at] = sum;
  }

  void along_row(const Index& start, int end) const {
    const BandedRow row = rows[start[1]];
    std::fill_n(&out[start], end - start[0], 0);
    for (int n = 0; n < row.last - row.first; ++n) {
      const Real weight = weights[row.first + n];
#pragma GCC ivdep
      for (int i = start[0]; i < end; ++i) out(i, start[1]) = std::fma(weight, in(i, row.column + n), out(i, start[1]));
    }
  }
};

}  // namespace undula
