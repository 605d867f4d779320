// Integrates the master equation among as many number states as the matrix fills.
#pragma once

#include "src/io/output/archive.hpp"
#include "src/solvers/wigner/drive.hpp"
#include "src/solvers/wigner/number/conversion.hpp"
#include "src/solvers/wigner/number/shared_matrix.hpp"

namespace undula::wigner {

/// Each step of the run is cut as the Drive says, and each piece into adaptive steps. Those are taken in the
/// interaction picture of the diagonal of H, so that neither the oscillators' own frequencies nor a Kerr term holds
/// them back. The methods that change it are collective.
class Evolution {
 public:
  Evolution(const Input& input, const Domain& domain, const Timeline& timeline);

  void start(const WholeMatrix& whole);
  /// From where another has got to.
  void start(const Evolution& other);
  /// From step `first` on. These throw RunFailure.
  void advance(std::int64_t first, std::int64_t steps);
  /// tr(Hρ)
  double energy(double time) const;

  /// Every rank has all of it, on the host.
  const NumberMatrix& matrix() const { return matrix_; }
  /// This rank's elements of the matrix, times the adaptive steps that each has taken.
  const KernelUpdates& updates() const { return updates_; }
  /// The names of its items start with `name`.
  void checkpoint(Archive& archive, const std::string& name);

 private:
  void resize(const Sizes& sizes);
  void integrate(const Substep& piece);

  const Domain& domain_;
  const Timeline& timeline_;
  MasterEquation equation_;
  Hamiltonian driven_;
  Drive drive_;
  NumberMatrix matrix_;
  std::optional<SharedMatrix> moving_;
  double scale_ = 1;   ///< The largest element at the start.
  double floor_ = 0;   ///< Elements below it are nothing.
  double length_ = 0;  ///< Of the next adaptive step.
  KernelUpdates updates_;
  Sparse turning_;  ///< What the picture takes out of the drift.
  bool has_generator_ = false;
};

}  // namespace undula::wigner
