// Stationary states of an H that cannot be split into V and K on an open line, from its matrix in a basis.
#pragma once

#include <Eigen/Eigenvalues>

#include "src/solvers/wigner/setup.hpp"

namespace undula::wigner {

/// Every rank finds all the levels. Its methods are collective, and throw InputError.
class Diagonalised {
 public:
  /// That of each level, from the rising energies of all.
  using Weights = std::function<Eigen::ArrayXd(const Eigen::ArrayXd& energies)>;
  struct Mixture {
    Eigen::ArrayXd energies;
    Eigen::ArrayXd weights;
    std::shared_ptr<const NumberMatrix> matrix;  ///< If its basis is of number states.
  };

  /// In the states of whole charge on a ring, and else in number states.
  static std::unique_ptr<Diagonalised> make(const Toolkit& toolkit);
  virtual ~Diagonalised() = default;

  /// Fills a state with the mixture of the levels, at a norm of 1.
  Mixture paint(const Weights& weigh, const State& state);

 private:
  virtual Eigen::MatrixXcd hamiltonian() = 0;
  /// False if the basis had to grow instead.
  virtual bool try_to_paint(Eigen::MatrixXcd rho, const State& state, Mixture& mixture) = 0;

  std::optional<Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd>> levels_;
};

}  // namespace undula::wigner
