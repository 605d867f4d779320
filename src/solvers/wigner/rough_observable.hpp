// A sum over the grid errs by a share of a cell for a formula that jumps or kinks, as x > 0 does. W holds only the
// grid's wave numbers, so its integral with the formula is its sum with the formula's part in those.
#pragma once

#include "src/solvers/wigner/setup.hpp"

namespace undula::wigner {

class RoughObservable {
 public:
  static bool is_needed(const Formula& formula, const Input& input, const Grid& grid);

  RoughObservable(Formula formula, const Toolkit& toolkit);

  bool varies() const { return formula_.uses(kTimeVariable) || toolkit_.input.follows; }
  /// Collective.
  double mean(Reading& reading, double time);
  /// Their overlap with a state is the integral, at the time of the last mean.
  const State& weights() const { return weights_; }

 private:
  Formula formula_;
  const Toolkit& toolkit_;
  State weights_;
};

}  // namespace undula::wigner
