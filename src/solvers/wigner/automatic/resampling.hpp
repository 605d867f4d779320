// Moves a state to a mesh that has grown.
#pragma once

#include "src/solvers/wigner/phase_space.hpp"

namespace undula::wigner {

/// Gives `to` the Fourier series through `from`, and zero outside its box. Collective.
void resample(PhaseSpace& old_space, const State& from, PhaseSpace& new_space, const State& to);

}  // namespace undula::wigner
