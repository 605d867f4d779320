// Modes are found one at a time, by Arnoldi's method on the shifted inverse with the earlier ones projected out. That
// misses none of a degenerate set.
#include <Spectra/GenEigsSolver.h>

#include <Eigen/SparseLU>
#include <random>

#include "src/solvers/maxwell/ports/mode_equations.hpp"

namespace undula::maxwell {
namespace {

using Eigen::VectorXd;

constexpr int kBasisSize = 16;
constexpr int kMostRestarts = 300;
constexpr double kTolerance = 1e-12;
constexpr double kDegenerate = 1e-8;

/// shift (A − shift K)⁻¹ K, less the modes found so far. Spectra takes real operators, so a lossy one acts on real and
/// imaginary parts one after the other; and it needs more unknowns than its basis has, so idle ones follow.
class ShiftedInverse {
 public:
  using Scalar = double;

  std::vector<Solution> found;

  ShiftedInverse(const Equations& equations, double shift) : equations_(equations), shift_(shift) {
    const Sparse matrix = equations.shifted(shift);
    const int size = equations.size();
    is_lossy_ = std::any_of(matrix.valuePtr(), matrix.valuePtr() + matrix.nonZeros(),
                            [](const Phasor& value) { return value.imag() != 0; });
    std::vector<Eigen::Triplet<double>> terms;
    for (int column = 0; column < size; ++column) {
      for (Sparse::InnerIterator term(matrix, column); term; ++term) {
        const auto row = static_cast<int>(term.row());
        terms.emplace_back(row, column, term.value().real());
        if (is_lossy_) terms.emplace_back(size + row, size + column, term.value().real());
        if (term.value().imag() == 0) continue;
        terms.emplace_back(size + row, column, term.value().imag());
        terms.emplace_back(row, size + column, -term.value().imag());
      }
    }
    Eigen::SparseMatrix<double> real(active(), active());
    real.setFromTriplets(terms.begin(), terms.end());
    factors_.compute(real);
  }

  Eigen::Index rows() const { return active() + kBasisSize; }
  Eigen::Index cols() const { return rows(); }

  void perform_op(const double* in, double* out) const {
    Eigen::Map<VectorXd>(out, active()) = packed(apply(unpacked(Eigen::Map<const VectorXd>(in, active()))));
    for (int n = 0; n < kBasisSize; ++n) out[active() + n] = 1e-3 * (n + 1) * in[active() + n];
  }

  /// Adds the next mode, unless it does not propagate or takes more than `restarts`, which it sets to those taken.
  bool find_next(int& restarts) {
    if (factors_.info() != Eigen::Success || std::ssize(found) == equations_.size()) return false;
    std::minstd_rand random(found.size() + 1);
    VectorXd start(rows());
    for (double& value : start) value = static_cast<double>(random()) / std::minstd_rand::max() - 0.5;
    Spectra::GenEigsSolver<ShiftedInverse> arnoldi(*this, 1, kBasisSize);
    arnoldi.init(start.data());
    if (arnoldi.compute(Spectra::SortRule::LargestMagn, restarts, kTolerance) < 1) return false;
    restarts = static_cast<int>(arnoldi.num_iterations());
    // An eigenvector of the real operator holds a mode in its real part, whichever of a conjugate pair it is.
    const VectorXcd vector = arnoldi.eigenvectors().col(0).head(active());
    const bool is_real = vector.real().norm() >= vector.imag().norm();
    const VectorXcd guess = unpacked(is_real ? VectorXd(vector.real()) : VectorXd(vector.imag()));
    const VectorXcd mode = apply(guess);
    const Phasor value = guess.dot(mode) / guess.squaredNorm();
    const Phasor squared = shift_ * (1.0 + 1.0 / value);
    if (guess.norm() < 0.1 || !(squared.real() > 0) || (mode - value * guess).norm() > 1e-6 * mode.norm()) return false;
    found.emplace_back(equations_, std::sqrt(squared), mode);
    return true;
  }

 private:
  int active() const { return (is_lossy_ ? 2 : 1) * equations_.size(); }

  VectorXd packed(const VectorXcd& values) const {
    VectorXd parts(active());
    parts.head(values.size()) = values.real();
    if (is_lossy_) parts.tail(values.size()) = values.imag();
    return parts;
  }

  VectorXcd unpacked(const VectorXd& parts) const {
    VectorXcd values = parts.head(equations_.size()).cast<Phasor>();
    if (is_lossy_) values.imag() = parts.tail(equations_.size());
    return values;
  }

  VectorXcd apply(const VectorXcd& d) const {
    const VectorXd solved = factors_.solve(packed(equations_.inverse_permittivity * d));
    VectorXcd result = shift_ * unpacked(solved);
    if (found.empty()) return result;
    const VectorXcd weighted = equations_.areas.cwiseProduct(VectorXcd(equations_.inverse_permittivity * result));
    for (const Solution& mode : found) result -= (weighted.cwiseProduct(mode.h).sum() / 2.0) * mode.d;
    return result;
  }

  const Equations& equations_;
  double shift_;
  bool is_lossy_ = false;
  Eigen::SparseLU<Eigen::SparseMatrix<double>> factors_;
};

/// ∫ Ea Hb / 2, between two modes.
Phasor overlap_along_a(const Equations& equations, const Solution& first, const Solution& second) {
  const auto count = std::ranges::lower_bound(equations.entries, equations.section.size()) - equations.entries.begin();
  return equations.areas.cwiseProduct(first.e).cwiseProduct(second.h).head(count).sum() / 2.0;
}

/// Mixes two modes of one index so that the first has as much of Ea as it can, and the second as little.
void separate_polarisations(const Equations& equations, Solution& first, Solution& second) {
  const Phasor mixed = overlap_along_a(equations, first, second) + overlap_along_a(equations, second, first);
  const Phasor apart = overlap_along_a(equations, first, first) - overlap_along_a(equations, second, second);
  const Phasor size = std::sqrt(mixed * mixed + apart * apart);
  if (std::abs(size) < 1e-6) return;
  const std::array<Phasor, 2> turn =
      apart.real() > 0 ? std::array{apart + size, mixed} : std::array{mixed, size - apart};
  const VectorXcd most = turn[0] * first.d + turn[1] * second.d;
  second = {equations, second.beta, turn[0] * second.d - turn[1] * first.d};
  first = {equations, first.beta, most};
}

}  // namespace

std::vector<GuidedMode> solve_modes(const CrossSection& section, double omega, int count,
                                    std::optional<double> near_index) {
  const Equations equations(section, omega);
  // A lossless pole at just this frequency leaves no finite medium.
  if (!(equations.highest_index_squared > 0) ||
      !std::isfinite(equations.highest_index_squared + std::abs(equations.inverse_permittivity.sum())))
    return {};
  // Only the modes of a metal's surface are slower than light in every material.
  const double above_all = equations.highest_index_squared * (equations.has_metal ? 4 : 1.01);
  ShiftedInverse search(equations, omega * omega * (near_index ? *near_index * *near_index * (1 + 1e-7) : above_all));
  int restarts = kMostRestarts;
  while (std::ssize(search.found) < count && search.find_next(restarts = kMostRestarts)) {
  }
  // The plasmon of a narrow gap is so slow that waves which are cut off lie nearer to that guess.
  for (int factor = 2; factor <= 16 && search.found.empty() && equations.has_metal && !near_index; factor *= 2) {
    std::vector<GuidedMode> slower = solve_modes(section, omega, count, factor * std::sqrt(above_all));
    if (!slower.empty()) return slower;
  }
  // If the last has a twin, that is found as quickly.
  if (std::ssize(search.found) == count) search.find_next(++restarts);
  std::vector<Solution>& found = search.found;
  const auto are_twins = [&](std::size_t n) { return std::abs(found[n].beta / found[n - 1].beta - 1.0) < kDegenerate; };
  if (near_index && std::ssize(found) > count && !are_twins(count)) found.pop_back();
  std::ranges::stable_sort(found, {}, [](const Solution& each) { return -each.beta.real(); });
  std::vector<GuidedMode> modes;
  for (std::size_t n = 0; n < found.size() && std::ssize(modes) < count; ++n) {
    if (n + 1 < found.size() && are_twins(n + 1)) separate_polarisations(equations, found[n], found[n + 1]);
    modes.push_back(completed(equations, found[n]));
  }
  return modes;
}

}  // namespace undula::maxwell
