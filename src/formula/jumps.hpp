// The times at which a formula jumps or kinks.
#pragma once

#include <optional>

#include "src/formula/interval.hpp"

namespace undula {

/// Whether it compares or rounds something that depends on the coordinates.
bool may_jump_in_space(const Formula& formula);

/// Whether it, or its slope along one of the first `axes`, may do so. Throws FormulaError if it has no derivative.
bool may_kink_in_space(const Formula& formula, int axes);

/// The constants in all that it so compares or rounds, which change if a jump moves.
std::vector<double> constants_of_jumps(const Formula& formula);

/// Finds where a comparison, abs, sign, min, max, mod, floor, ceil, round or atan2 changes its branch, however briefly,
/// and the corners of such forms as asin(sin(t)) and atan(tan(t)). Between those times the formula is smooth in t.
///
/// A time may be listed at which nothing happens, as for a comparison in the unused branch of a `where`.
class Jumps {
 public:
  /// Throws FormulaError if the formula is too long to differentiate.
  explicit Jumps(const Formula& formula);

  /// Whether it has no jump that `within` could find, in any span.
  bool empty() const { return switches_.empty(); }
  /// Whether it also has jumps whose time depends on the place, as in x < 3 t. Those are not listed.
  bool has_moving_jumps() const { return has_moving_jumps_; }

  /// Rising, and strictly inside the span; or nothing, if there are more than `most`. Each is exact to rounding, so the
  /// value just there may be that of either side. The work grows with their count, and not with the span.
  std::optional<std::vector<double>> within(Interval span, std::size_t most) const;

 private:
  struct Switch {
    Formula branch;       ///< A whole number.
    Formula matters = 1;  ///< Zero where a change of the branch is no kink.
  };

  void add(const Formula& branch, const Formula& matters = 1);
  void add_switches(Op op, const Formula& a, const Formula& b);

  std::vector<Switch> switches_;
  bool has_moving_jumps_ = false;
};

}  // namespace undula
