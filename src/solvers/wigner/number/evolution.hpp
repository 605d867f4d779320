// Integrates the master equation among as many number states as the matrix fills.
#pragma once

#include "src/io/output/archive.hpp"
#include "src/solvers/wigner/drive.hpp"
#include "src/solvers/wigner/number/conversion.hpp"
#include "src/solvers/wigner/number/master_equation.hpp"

namespace undula::wigner {

/// Each step of the run is cut as the Drive says, and each piece into Dormand and Prince's adaptive steps of order 5.
/// Those are taken in the interaction picture of the diagonal of H, so that neither the oscillators' own frequencies
/// nor a Kerr term holds them back. It runs on the host, and every rank has all of it.
class Evolution {
 public:
  Evolution(const Input& input, const Grid& grid, const Timeline& timeline);

  /// Errors are judged against `scale`, which is about its largest element.
  void start(WholeMatrix whole, double scale);
  /// From step `first` on. These throw RunFailure.
  void advance(std::int64_t first, std::int64_t steps);
  /// tr(Hρ)
  double energy(double time) const;

  const NumberMatrix& matrix() const { return matrix_; }
  const MasterEquation& equation() const { return equation_; }
  /// The elements of the matrix, times the adaptive steps that each has taken.
  double updates() const { return updates_; }
  /// The names of its items start with `name`.
  void checkpoint(Archive& archive, const std::string& name);

 private:
  void resize(const Sizes& sizes);
  void integrate(const Substep& piece);
  double try_step(const Substep& piece, double done, double length);
  void differentiate(const Eigen::MatrixXcd& at, const Substep& piece, double done, Eigen::MatrixXcd& slope);
  Generator generator(double time) const;

  const Timeline& timeline_;
  MasterEquation equation_;
  Hamiltonian driven_;
  Drive drive_;
  NumberMatrix matrix_;
  double scale_ = 1;
  double floor_ = 0;   ///< Elements below it are nothing.
  double length_ = 0;  ///< Of the next adaptive step.
  double updates_ = 0;

  Eigen::ArrayXd frequencies_;
  Sparse turning_;  ///< What the picture takes out of the drift.
  std::optional<Generator> steady_;
  std::array<Eigen::MatrixXcd, 7> slopes_;
  NumberMatrix trial_;
};

}  // namespace undula::wigner
