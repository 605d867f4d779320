#include "src/app/solvers.hpp"

#include "src/formula/spelling.hpp"
#include "src/solvers/maxwell/model.hpp"
#include "src/solvers/shallow_water/model.hpp"
#include "src/solvers/wave/model.hpp"
#include "src/solvers/wigner/model.hpp"

namespace undula {

const std::vector<SolverInfo>& all_solvers() {
  static const std::vector<SolverInfo> kSolvers{wave::solver_info(), maxwell::solver_info(),
                                                shallow_water::solver_info(), wigner::solver_info()};
  return kSolvers;
}

std::vector<std::string> solver_names() {
  std::vector<std::string> names;
  for (const SolverInfo& solver : all_solvers()) names.push_back(solver.name);
  return names;
}

const SolverInfo& solver_named(const std::string& name) {
  for (const SolverInfo& solver : all_solvers()) {
    if (solver.name == name) return solver;
  }
  throw InputError("unknown solver " + quote(name) + suggest(name, solver_names()));
}

}  // namespace undula
