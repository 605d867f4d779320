// A run's H and environment as matrices among number states.
#pragma once

#include <Eigen/SparseCore>

#include "src/solvers/wigner/input.hpp"
#include "src/solvers/wigner/number/number_matrix.hpp"

namespace undula::wigner {

using Sparse = Eigen::SparseMatrix<std::complex<double>, Eigen::RowMajor>;

/// tr(A ρ)
std::complex<double> mean_of(const Sparse& a, const NumberMatrix& rho);

/// An operator that may vary in time.
class SparseOperator {
 public:
  /// `table` is what its formulas look up, in host memory.
  SparseOperator(const Polynomial& polynomial, const Sizes& sizes, const Spline* table);
  /// Any function of the coordinates of one side. Unless it is a polynomial, it is taken at their eigenvalues.
  SparseOperator(const Formula& function, Side side, const Vacua& vacua, const Sizes& sizes, const Spline* table);

  bool varies() const { return !varying_.empty() || function_.has_value(); }
  /// The terms that do not vary.
  const Sparse& steady() const { return steady_; }
  Sparse at(double time) const;

 private:
  const Spline* table_;
  Sparse steady_;
  std::vector<std::pair<Coefficient, Sparse>> varying_;
  std::optional<Formula> function_;
  Eigen::MatrixXcd eigenvectors_;
  std::vector<Variables> eigenvalues_;
};

/// dρ/dt = drift ρ + ρ drift† + Σ (AρB† + BρA†) over the jumps (A, B).
struct Generator {
  Sparse drift;
  std::vector<std::array<Sparse, 2>> jumps;
};

class MasterEquation {
 public:
  /// With `cooling`, its H is that which prepares the state.
  MasterEquation(const Input& input, bool cooling);

  const Vacua& vacua() const { return vacua_; }
  const Spline* signals() const { return signals_.splines(); }
  /// The states at the top of each mode that must stay empty, so that none past them would fill.
  int margin() const { return margin_; }
  /// One whose potential changes abruptly wherever the equation does.
  Hamiltonian for_drive() const;

  /// The rest needs this first.
  void resize(const Sizes& sizes);
  bool varies() const;
  /// These throw RunFailure.
  Sparse hamiltonian(double time) const;
  Generator generator(double time) const;
  /// The diagonal of the terms of H that do not vary, over ħ.
  Eigen::ArrayXd frequencies() const;

 private:
  const Input& input_;
  Vacua vacua_;
  Hamiltonian split_;
  HostSplines potential_table_;
  HostSplines signals_;
  Polynomial terms_;
  std::vector<Polynomial> collapse_;
  int margin_ = 2;

  std::vector<SparseOperator> energies_;
  std::vector<SparseOperator> absorbers_;
  std::vector<SparseOperator> varying_collapse_;
  Generator steady_;  ///< Of the friction, and the other collapse operators.
};

}  // namespace undula::wigner
