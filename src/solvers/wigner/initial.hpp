// Initial states. Each function is collective, and throws InputError.
#pragma once

#include "src/solvers/wigner/setup.hpp"

namespace undula::wigner {

inline constexpr const char* kFallsOutside =
    "V is lower past the box than in it, where cooling draws the state, the more so the finer p is; make V rise there";

/// Fills the state from [initial].
Prepared prepare_state(const Toolkit& toolkit, Reading& reading);
/// The same for the kinds that Bloch propagation gives.
Prepared cool_state(const Toolkit& toolkit, Reading& reading);
/// Whether that may need room for a second state.
bool sums_states(const Initial& initial);
/// About how much work it may be, in steps of order 2.
double cooling_steps(const Input& input);

void paint_wavefunction(const Toolkit& toolkit, const State& state, const Wavefunction& psi, const Spline* table);
void paint_wavefunction(const Toolkit& toolkit, const State& state, const GivenWavefunction& psi);

/// Scales the state to a norm of 1, and returns the norm that it had.
double normalize(const Toolkit& toolkit, Reading& reading);
/// Refuses a state that does not fit the grid. `which` says which state, as in "at beta = 1, ".
void require_fit(const Toolkit& toolkit, Reading& reading, const std::string& which = {});

}  // namespace undula::wigner
