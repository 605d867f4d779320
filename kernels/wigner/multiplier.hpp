// A sub-step's multiplier, from its formulas. Their variables are the two coordinates of a line and then the wave
// numbers along its fast and its slow axis.
#pragma once

#include "kernels/core/complex.hpp"
#include "kernels/formula/bytecode.hpp"
#include "kernels/wigner/lines.hpp"

namespace undula::wigner {

/// Formulas that hold no more values than this are evaluated at several modes at once.
inline constexpr int kShallowStack = 12;

/// Fills a row of `table` for each line from `first_line` on, a thread taking `kCount` modes. Folded in are the
/// transforms' 1 / N and the ½ that `separate` leaves.
template <class Real, int kCount>
struct Tabulate {
  static constexpr int kDepth = kCount > 1 ? kShallowStack : kStackSize;

  Code size;
  Code phase;
  AxisTables variables;
  int lines_across;  ///< Along the first coordinate.
  Modes modes;
  int first_line;
  Complex<Real>* table;

  HOST_DEVICE int width() const { return ceil_div(modes.kept(), kCount); }

  HOST_DEVICE void operator()(const Index& at) const {
    const int line = first_line + at[1];
    const double first = variables.values[0][line % lines_across];
    const double second = variables.values[1][line / lines_across];
    Values<kCount> fast;
    Values<kCount> slow;
    unsigned nyquist = 0;
    UNROLL
    for (int n = 0; n < kCount; ++n) {
      const auto [a, b] = modes.place(std::min(at[0] + n * width(), modes.kept() - 1));
      fast[n] = variables.values[2][a];
      slow[n] = variables.values[3][b];
      nyquist |= (2 * a == modes.fast ? 1U : 0U) << n;
    }
    const auto variable = [&](int number) {
      if (number == 3) return slow;
      if (number == 2) return fast;
      return each_value<kCount>([value = number == 0 ? first : second](int) { return value; });
    };
    const Values<kCount> sizes = size.evaluate<kCount, kDepth>(variable);
    const Values<kCount> phases = phase.evaluate<kCount, kDepth>(variable);
    const double scale = 0.5 / modes.count();
    Complex<Real>* row = table + std::int64_t{at[1]} * modes.kept();
    UNROLL
    for (int n = 0; n < kCount; ++n) {
      const int mode = at[0] + n * width();
      if (mode < modes.kept())
        row[mode] = (nyquist >> n & 1U) != 0 ? Complex<Real>{} : polar<Real>(scale * sizes[n], phases[n]);
    }
  }
};

/// Multiplies each row of a table by exp(i shift · wave number). Runs over (mode, group of lines).
template <class Real>
struct ShiftTable {
  static constexpr int kLinesAtOnce = 8;

  std::array<double, 2> shift;  ///< Along the fast and the slow axis.
  AxisTables variables;
  Modes modes;
  int lines;
  const Complex<Real>* from;
  Complex<Real>* to;

  HOST_DEVICE void operator()(const Index& at) const {
    const auto [a, b] = modes.place(at[0]);
    const Complex<Real> turn = polar<Real>(1, shift[0] * variables.values[2][a] + shift[1] * variables.values[3][b]);
    const auto place = [&](int n) {
      return std::int64_t{std::min(at[1] * kLinesAtOnce + n, lines - 1)} * modes.kept() + at[0];
    };
    std::array<Complex<Real>, kLinesAtOnce> values;
    UNROLL
    for (int n = 0; n < kLinesAtOnce; ++n) values[n] = from[place(n)];
    UNROLL
    for (int n = 0; n < kLinesAtOnce; ++n) to[place(n)] = values[n] * turn;
  }
};

/// The range of a formula over a grid of its variables. It refuses what is not finite, or is below `least`.
struct FormulaRange {
  using Total = ValueRange;
  Code code;
  AxisTables variables;
  double least;

  HOST_DEVICE void operator()(Total& total, const Index& at) const {
    const double value = code(variables, at);
    if (value >= least && std::isfinite(value)) return total.merge({value, value});
    total.refused.mark(at);
  }
};

}  // namespace undula::wigner
