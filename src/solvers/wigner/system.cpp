#include "src/solvers/wigner/system.hpp"

#include "src/formula/algebra.hpp"

namespace undula::wigner {

std::optional<Hamiltonian::InverseMass> Hamiltonian::inverse_mass() const {
  InverseMass inverse{};
  // A jump or a kink has no derivative that would show it.
  const auto is_polynomial = [](const Instruction& step) {
    return step.op <= Op::negate || step.op == Op::square || (step.op >= Op::add && step.op <= Op::power);
  };
  if (kinetic.uses(kTimeVariable) || !std::ranges::all_of(kinetic.code(), is_polynomial)) return {};
  for (int i = 0; i < freedoms; ++i) {
    for (int j = 0; j < freedoms; ++j) {
      const Formula second = derivative(derivative(kinetic, axis(Side::p, i)), axis(Side::p, j));
      if (!second.is_constant()) return {};
      inverse[i][j] = second();
    }
  }
  return inverse;
}

Formula Hamiltonian::shifted(const Formula& f, Side side, double sign) const {
  Substitutes substitutes;
  for (int n = 0; n < freedoms; ++n)
    substitutes[axis(side, n)] = variable(line_variable(n)) + sign * hbar / 2 * variable(wave_variable(freedoms, n));
  return substitute(f, substitutes);
}

std::vector<Formula> ehrenfest_rates(const Hamiltonian& hamiltonian, const Environment& environment) {
  std::vector<Formula> rates;
  for (const Side side : {Side::x, Side::p}) {
    for (int n = 0; n < hamiltonian.freedoms; ++n) {
      const int a = hamiltonian.axis(side, n);
      const Formula slope = derivative(hamiltonian.energy(other(side)), hamiltonian.axis(other(side), n));
      rates.push_back((side == Side::x ? slope : -slope) -
                      variable(a) * (environment.axes[a].drag + 2 / hamiltonian.hbar * environment.absorber));
    }
  }
  return rates;
}

}  // namespace undula::wigner
