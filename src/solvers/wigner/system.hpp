// The physics of a run, as formulas of the mesh's coordinates and t.
#pragma once

#include "src/solvers/wigner/transforms.hpp"

namespace undula::wigner {

/// H = K(p, t) + V(x, t)
struct Hamiltonian {
  int freedoms = 1;
  double hbar = 1;
  bool is_classical = false;
  Formula kinetic;
  Formula potential;
  const Spline* table = nullptr;       ///< What the potential looks up.
  const Spline* host_table = nullptr;  ///< The same on the host, if it has signals and is to be stepped.

  int axis(Side side, int n) const { return axis_of(freedoms, side, n); }
  /// The part of H that depends on the coordinates of `side`.
  const Formula& energy(Side side) const { return side == Side::x ? potential : kinetic; }

  /// ∂²K/∂p_i∂p_j, if K is quadratic and does not depend on t.
  using InverseMass = std::array<std::array<double, 2>, 2>;
  std::optional<InverseMass> inverse_mass() const;

  /// `f` of the coordinates q of `side`, at q + sign ħk/2, in the variables of a Multiplier across the other side.
  Formula shifted(const Formula& f, Side side, double sign) const;
};

/// What acts on the state besides H. `axes` has an entry for each axis of the mesh.
struct Environment {
  Formula absorber;
  std::vector<Damping> axes;
};

/// The rates at which H and the environment move the mean of each coordinate, as formulas whose means they are.
std::vector<Formula> ehrenfest_rates(const Hamiltonian& hamiltonian, const Environment& environment);

}  // namespace undula::wigner
