#include "src/solvers/wigner/target.hpp"

#include <Eigen/Eigenvalues>

#include "src/solvers/wigner/initial.hpp"
#include "src/solvers/wigner/number/conversion.hpp"

namespace undula::wigner {

void Target::describe(Section& section) {
  const std::string kind = section.kind({"wavefunction", "ket", "matrix"});
  is_wavefunction = kind == "wavefunction";
  is_wavefunction ? psi.describe(section) : number_states.describe(section, kind == "ket");
}

void Target::place(const Input& input, const Grid& grid, const std::string& path, Document& document) {
  where = document.where(path);
  if (input.follows) return document.complain(path, kNeedsFixedBox);
  if (is_wavefunction) return psi.place(grid, input.offset_charge.has_value(), path, document);
  if (const std::string lack = input.lack_of_number_states(); !lack.empty()) return document.complain(path, lack);
  document.attempt(path, [&] { number_states.place(freedoms_of(grid)); });
}

Fidelity::Fidelity(const Target& target, Wigner& solver) : solver_(solver) {
  const Toolkit& toolkit = solver.toolkit();
  const std::shared_ptr<const NumberMatrix> sigma = target.number_states.matrix();
  if (sigma && sigma->values.squaredNorm() < 1 - 1e-12) {
    using Solver = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd>;
    const Solver own(sigma->values);
    const Eigen::Index rank = (own.eigenvalues().array() > 1e-14).count();
    const Eigen::MatrixXcd root =
        own.eigenvectors().rightCols(rank) * own.eigenvalues().tail(rank).cwiseSqrt().asDiagonal();
    of_mixture_ = [&solver, sizes = sigma->sizes, root] {
      const Eigen::MatrixXcd both = root.adjoint() * solver.number_matrix(sizes).values * root;
      return std::pow(Solver(both, Eigen::EigenvaluesOnly).eigenvalues().cwiseMax(0).cwiseSqrt().sum(), 2);
    };
    return;
  }
  pure_ = toolkit.space.make_state();
  if (sigma)
    paint_matrix(toolkit.space, toolkit.input.vacua(), *sigma, pure_);
  else
    paint_wavefunction(toolkit, pure_, target.psi);
  Reading reading = toolkit.read(pure_);
  const Tail tail = toolkit.largest_tail(reading);
  if (!(reading.norm() > 0)) throw InputError(target.where + ": it is zero in the box, or not finite");
  if (tail.size > toolkit.input.tail_limit)
    throw InputError(target.where + ": it does not fit the grid: " + tail.explain(toolkit.space.grid()));
  if (!sigma) toolkit.space.combine(pure_, 1 / reading.norm(), 0);
}

double Fidelity::measure() {
  Reading& reading = solver_.reading();
  return reading.survivor_scale() * (pure_ ? reading.overlap(pure_) : of_mixture_());
}

}  // namespace undula::wigner
