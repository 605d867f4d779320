// Compares a run with the same on a box that is a little wider, and has other cells. They differ if a part of the state
// has gone round the box, or if the cells miss a ripple in V.
#pragma once

#include "src/solvers/wigner/wigner.hpp"

namespace undula::wigner {

/// The largest differences, over the peaks.
struct Misfits {
  double state = 0;  ///< The faint orders of a grating show far more strongly here, by their fringes.
  std::vector<double> marginals;
};

/// Collective.
Misfits misfits_between(Wigner& plain, Wigner& padded);

}  // namespace undula::wigner
