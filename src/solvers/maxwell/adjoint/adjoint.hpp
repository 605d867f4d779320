#pragma once

#include "src/solvers/maxwell/stepping/maxwell.hpp"

namespace undula::maxwell {

/// `observed` gets the forward run's stepper before the adjoint is opened.
std::unique_ptr<Adjoint> make_adjoint(const Setup& setup, const Observed& observed, const AdjointSetup& asked);

}  // namespace undula::maxwell
