#include "src/solvers/wigner/uniform_force.hpp"

#include "src/formula/algebra.hpp"

namespace undula::wigner {
namespace {

bool uses_positions(const Formula& f) { return f.uses(0) || f.uses(1); }

/// In the coordinates, at any one time.
bool is_affine(const Formula& f) {
  if (!uses_positions(f) || f.code().size() == 1) return true;
  const Op op = f.code().back().op;
  const std::vector<Formula> parts = operands_of(f);
  if (op == Op::multiply && uses_positions(parts[0]) && uses_positions(parts[1])) return false;
  if (op == Op::divide && uses_positions(parts[1])) return false;
  if (parts.size() == 3 && uses_positions(parts[0])) return false;
  const bool keeps_lines = op == Op::add || op == Op::subtract || op == Op::negate || op == Op::multiply ||
                           op == Op::divide || parts.size() == 3;
  return keeps_lines && std::ranges::all_of(parts, is_affine);
}

/// The terms without t, and those with it, if all of those are affine.
std::optional<std::array<Formula, 2>> steady_and_driven(const Formula& f) {
  if (!f.uses(kTimeVariable)) return {{f, 0}};
  if (is_affine(f)) return {{0, f}};
  const Op op = f.code().back().op;
  if (op != Op::add && op != Op::subtract) return std::nullopt;
  const std::vector<Formula> parts = operands_of(f);
  const auto first = steady_and_driven(parts[0]);
  const auto second = steady_and_driven(parts[1]);
  if (!first || !second) return std::nullopt;
  return {{call(op, (*first)[0], (*second)[0]), call(op, (*first)[1], (*second)[1])}};
}

}  // namespace

std::optional<UniformForce> uniform_force(const Hamiltonian& hamiltonian) {
  const auto parts =
      hamiltonian.potential.uses(kTimeVariable) ? steady_and_driven(hamiltonian.potential) : std::nullopt;
  if (!parts) return std::nullopt;
  UniformForce found{(*parts)[0]};
  for (int n = 0; n < hamiltonian.freedoms; ++n)
    found.slopes[n] = derivative((*parts)[1], hamiltonian.axis(Side::x, n));
  return found;
}

}  // namespace undula::wigner
