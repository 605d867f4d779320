// The [signal.NAME] tables: functions of time, through whose samples a cubic spline runs, for use in a potential.
#pragma once

#include "src/io/data/derivative.hpp"
#include "src/io/data/time_series.hpp"
#include "src/mesh/timeline.hpp"
#include "src/solvers/wigner/spline_table.hpp"

namespace undula::wigner {

struct ControlSignal {
  std::string name;
  TimeSeries series;

  void describe(Section& section);
  Samples samples() const;
  /// Complains unless it covers the run, and warns if steps would pass over some of it.
  void review(const Timeline& timeline, Document& document) const;
  /// The transpose of its spline, from the derivatives by its value at some times.
  Derivative spread(const std::vector<std::array<double, 2>>& times_and_weights) const;
};

/// Signals are the lookups of a formula whose argument is t, or a time that has taken its place. `replacement` is given
/// the number of each, and the lookup itself.
Formula with_signals(const Formula& formula,
                     const std::function<Formula(int number, const Formula& lookup)>& replacement);

/// The derivative of a formula by the value of a signal, and the time at which it takes that. Its t must have been
/// given a value. None if it does not have that signal.
std::optional<std::pair<Formula, double>> by_signal(const Formula& formula, int number);

}  // namespace undula::wigner
