#pragma once

#include "src/solvers/wave/wave.hpp"

namespace undula::wave {

std::unique_ptr<Adjoint> make_adjoint(const Setup& setup, const AdjointSetup& asked);

}  // namespace undula::wave
