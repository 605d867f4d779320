#pragma once

#include "src/solvers/wigner/wigner.hpp"

namespace undula::wigner {

/// For the samples of signals. `observed` gets the forward run's stepper before it is opened.
std::unique_ptr<Adjoint> make_adjoint(const Observed& observed, const AdjointSetup& asked);

}  // namespace undula::wigner
