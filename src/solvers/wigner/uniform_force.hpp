// A potential whose dependence on time is only a force that is the same everywhere, as for a driven oscillator.
#pragma once

#include "src/solvers/wigner/system.hpp"

namespace undula::wigner {

struct UniformForce {
  Formula steady;                 ///< The rest of the potential.
  std::array<Formula, 2> slopes;  ///< Of the part that varies, along each x.
};

/// None if the potential does not vary, or if its terms do not show that it is of this kind.
std::optional<UniformForce> uniform_force(const Hamiltonian& hamiltonian);

}  // namespace undula::wigner
