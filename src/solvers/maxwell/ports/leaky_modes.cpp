// An open cross-section has a continuum of radiation, whose discrete modes crowd round the wanted one. So that one is
// told by its likeness to the mode that it would be without its leak, among the Ritz vectors that grow from that.
#include <Eigen/Eigenvalues>
#include <Eigen/SparseLU>

#include "src/solvers/maxwell/ports/mode_equations.hpp"

namespace undula::maxwell {
namespace {

constexpr int kKrylovSize = 24;
constexpr int kMostShifts = 6;
constexpr double kResidual = 1e-11;
/// Of the two fields' squared cosine within the window.
constexpr double kLeastLikeness = 0.2;

/// The entry of `to` that lies where an entry of `from` does, in an array of Ea and then Eb.
std::optional<int> same_entry(const CrossSection& from, const CrossSection& to, int entry) {
  const Index at = from.nodes().index(entry % from.size());
  if (!to.nodes().contains(at)) return std::nullopt;
  return entry / from.size() * to.size() + static_cast<int>(View<char>::dense(nullptr, to.nodes()).offset(at));
}

class LeakSearch {
 public:
  LeakSearch(const Equations& equations, const CrossSection& window, const CrossSection& closed,
             const GuidedMode& parent)
      : equations_(equations), parent_(equations.size()), weights_(equations.size()), beta_(parent.wave_number) {
    for (int n = 0; n < equations.size(); ++n) {
      const std::optional<int> entry = same_entry(equations.section, closed, equations.entries[n]);
      parent_[n] = entry ? parent.e[*entry] : 0;
      weights_[n] = same_entry(equations.section, window, equations.entries[n]) ? equations.areas[n] : 0;
    }
    d_ = parent_.cwiseQuotient(VectorXcd(equations.inverse_permittivity.diagonal()));
  }

  std::optional<Solution> solve() {
    for (int round = 0; round < kMostShifts; ++round) {
      if (!improve()) continue;
      if (likeness(d_)[1] < kLeastLikeness) break;
      return Solution(equations_, beta_, d_);
    }
    return std::nullopt;
  }

 private:
  /// Its squared cosine with the parent, over the whole section and within the window.
  std::array<double, 2> likeness(const VectorXcd& d) const {
    const VectorXcd e = equations_.inverse_permittivity * d;
    const double common =
        std::norm(parent_.dot(weights_.cwiseProduct(e))) / parent_.dot(weights_.cwiseProduct(parent_)).real();
    return {common / e.dot(equations_.areas.cwiseProduct(e)).real(), common / e.dot(weights_.cwiseProduct(e)).real()};
  }

  /// Arnoldi's method on the inverse, shifted to the best guess so far. Returns whether that has converged.
  bool improve() {
    const Phasor shift = beta_ * beta_ * (1 + 1e-5);
    const Eigen::SparseLU<Sparse> factors(equations_.shifted(shift));
    if (factors.info() != Eigen::Success) return false;
    const int count = std::min(kKrylovSize, equations_.size() / 2);
    Eigen::MatrixXcd basis(equations_.size(), count + 1);
    Eigen::MatrixXcd projected = Eigen::MatrixXcd::Zero(count + 1, count);
    basis.col(0) = d_.normalized();
    for (int n = 0; n < count; ++n) {
      VectorXcd next = factors.solve(VectorXcd(equations_.inverse_permittivity * basis.col(n)));
      for (int twice = 0; twice < 2 * (n + 1); ++twice) {
        const Phasor part = basis.col(twice % (n + 1)).dot(next);
        projected(twice % (n + 1), n) += part;
        next -= part * basis.col(twice % (n + 1));
      }
      projected(n + 1, n) = next.norm();
      basis.col(n + 1) = next.normalized();
    }
    const Eigen::ComplexEigenSolver<Eigen::MatrixXcd> ritz(projected.topRows(count));
    double best = 0;
    double residual = INFINITY;
    for (int n = 0; n < count; ++n) {
      VectorXcd d = basis.leftCols(count) * ritz.eigenvectors().col(n);
      const double like = likeness(d)[0];
      if (!(like > best)) continue;
      best = like;
      d_ = std::move(d);
      beta_ = std::sqrt(shift + 1.0 / ritz.eigenvalues()[n]);
      residual = std::abs(projected(count, count - 1) * ritz.eigenvectors()(count - 1, n) / ritz.eigenvalues()[n]);
    }
    return residual < kResidual;
  }

  const Equations& equations_;
  VectorXcd parent_;
  VectorXcd weights_;  ///< The areas within the window.
  Phasor beta_;
  VectorXcd d_;
};

/// The true fields within the window, scaled again.
GuidedMode cropped(const GuidedMode& whole, const CrossSection& open, const CrossSection& window) {
  GuidedMode mode{whole.omega, whole.wave_number, whole.group_index, whole.share_along_a};
  for (int entry = 0; entry < 2 * window.size(); ++entry) {
    const int same = same_entry(window, open, entry).value_or(0);
    const bool is_free = window.is_free(entry / window.size(), entry % window.size());
    mode.e.push_back(is_free ? whole.e[same] : 0);
    mode.h.push_back(is_free ? whole.h[same] : 0);
    if (entry >= window.size()) continue;
    mode.normal_e.push_back(whole.normal_e[same] / open.bend_scale(same, Place::node, Place::node));
    mode.normal_h.push_back(whole.normal_h[same] / open.bend_scale(same, Place::half, Place::half));
  }
  const Phasor scale = 1.0 / std::sqrt(overlap(window, mode.e, mode.h));
  for (std::vector<Phasor>* field : {&mode.e, &mode.h, &mode.normal_e, &mode.normal_h}) {
    for (Phasor& value : *field) value *= scale;
  }
  return mode;
}

}  // namespace

std::optional<GuidedMode> solve_leaky_mode(const CrossSection& window, const CrossSection& open,
                                           const CrossSection& closed, const GuidedMode& parent) {
  const Equations equations(open, parent.omega);
  const std::optional<Solution> found = LeakSearch(equations, window, closed, parent).solve();
  if (!found) return std::nullopt;
  return cropped(completed(equations, *found), open, window);
}

}  // namespace undula::maxwell
