// Split-operator steps, in real and in imaginary time. After Cabrera, Bondar, Jacobs and Rabitz (PRA 92, 042122) and
// Bondar, Campos, Cabrera and Rabitz (PRE 93, 063304).
#pragma once

#include "src/solvers/wigner/system.hpp"

namespace undula::wigner {

struct Scheme {
  int order = 2;
  bool merges_steps = true;
  bool keeps_tables = true;  ///< Not for a step whose length is seldom used.
};

/// A step is `edge`, `inner`, `edge`. Between two steps, `joint` does the work of both edges.
struct Splitting {
  struct Stage {
    std::shared_ptr<Operator> operation;
    double when = 0;  ///< As a share of the step.
  };

  std::vector<std::shared_ptr<Operator>> edge;
  std::vector<std::shared_ptr<Operator>> joint;
  std::vector<Stage> inner;

  /// Step n goes from `time(n)` to `time(n + 1)`. Collective.
  void advance(const State& state, int steps, const std::function<double(int)>& time) const;
};

/// The most tables that a Splitting keeps, each the size of a state.
inline int tables_of(const Scheme& scheme, bool has_drag) { return scheme.order == 2 ? 3 : has_drag ? 5 : 4; }

/// Order 4 needs an inverse mass.
Splitting split_in_time(Transforms& transforms, const Hamiltonian& hamiltonian, const Environment& environment,
                        const Scheme& scheme, double dt);

/// Of the Bloch equation, ∂ρ/∂β = −(Hρ + ρH) / 2.
Splitting split_in_beta(Transforms& transforms, const Hamiltonian& hamiltonian, const Scheme& scheme, double dbeta);
/// What its order 4 takes for V in the middle of a step: V + ħ² dβ² |∇V|² / 192m.
Formula middle_potential(const Hamiltonian& hamiltonian, double dbeta);

}  // namespace undula::wigner
