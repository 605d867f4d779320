// A state with which an `expectation` compares that of the run.
#pragma once

#include "src/solvers/wigner/wigner.hpp"

namespace undula::wigner {

struct Target {
  bool is_wavefunction = false;
  GivenWavefunction psi;
  GivenMatrix number_states;
  std::string where;

  void describe(Section& section);
  void place(const Input& input, const Grid& grid, const std::string& path, Document& document);
};

/// (tr √(√σ ρ √σ))², which for a pure target σ is ⟨ψ|ρ|ψ⟩. Its methods are collective.
class Fidelity {
 public:
  /// Throws InputError if the target does not fit the grid.
  Fidelity(const Target& target, Wigner& solver);

  double measure();
  /// The W of a pure target, whose overlap it then is; else null.
  const State& pure() const { return pure_; }

 private:
  Wigner& solver_;
  State pure_;
  std::function<double()> of_mixture_;
};

}  // namespace undula::wigner
