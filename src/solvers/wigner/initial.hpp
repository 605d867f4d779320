// Initial states. Each function is collective, and throws InputError.
#pragma once

#include "src/solvers/wigner/setup.hpp"

namespace undula::wigner {

/// Fills the state, which must be zero, from [initial].
Prepared prepare_state(const Workshop& shop, Reading& reading);
/// The same for the kinds that Bloch propagation gives.
Prepared cool_state(const Workshop& shop, Reading& reading);

/// Scales the state to a norm of 1, and returns the norm that it had.
double normalize(const Workshop& shop, Reading& reading);
/// Refuses a state that does not fit the grid. `which` says which state, as in "at beta = 1, ".
void require_fit(const Workshop& shop, Reading& reading, const std::string& which = {});

}  // namespace undula::wigner
