#pragma once

#include "src/solvers/solver.hpp"

namespace undula {

const std::vector<SolverInfo>& all_solvers();
std::vector<std::string> solver_names();

/// Throws InputError for an unknown name.
const SolverInfo& solver_named(const std::string& name);

}  // namespace undula
