#pragma once

#include "src/solvers/wigner/number/number_matrix.hpp"
#include "src/solvers/wigner/setup.hpp"

namespace undula::wigner {

/// That of the master equation as it stands at the start. Throws InputError unless there is exactly one.
NumberMatrix find_steady_state(const Toolkit& toolkit);

}  // namespace undula::wigner
