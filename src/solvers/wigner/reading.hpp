#pragma once

#include <map>

#include "kernels/wigner/sums.hpp"
#include "src/solvers/wigner/frame/frame.hpp"
#include "src/solvers/wigner/system.hpp"

namespace undula::wigner {

/// The largest magnitude in the outer sixteenths of an axis, or of its spectrum, over the largest anywhere.
struct Tail {
  int axis = 0;
  bool is_spectral = false;
  double size = 0;

  /// What is wrong if it is large, and the key that mends that.
  std::string explain(const Grid& grid) const;
};

/// What is known of a state, each thing worked out once. Every method but `forget` is collective.
class Reading {
 public:
  Reading(PhaseSpace& space, Transforms& transforms, State state, double hbar, bool is_absorbed)
      : space_(space), transforms_(transforms), state_(std::move(state)), hbar_(hbar), is_absorbed_(is_absorbed) {}

  const State& state() const { return state_; }
  /// Where its mesh lies. Means and purities are those in the laboratory, and fields and tails those on the mesh.
  Frame& frame() { return frame_; }
  /// To be called when the state has changed.
  void forget();

  double peak() { return census().peak; }
  double norm() { return space_.volume() * census().sum.value(); }
  /// What purities and means are scaled by: under an absorber 1 / norm, so that they describe what survives; else 1.
  double survivor_scale();
  double purity() {
    return planck_cell(space_.freedoms()) * space_.volume() * census().squares.value() * std::pow(survivor_scale(), 2) /
           frame_.area();
  }
  /// tr(ρσ)
  double overlap(const State& other) {
    return planck_cell(space_.freedoms()) * space_.volume() * space_.sum_of_products(state_, other);
  }
  /// Of one degree of freedom, the other traced out.
  double purity(int freedom);
  /// ∫ f W
  double integral(const Function& function, double time);
  double mean(const Function& f, double time) { return integral(f, time) * survivor_scale(); }
  double energy(const Hamiltonian& hamiltonian, double time) {
    return mean({hamiltonian.kinetic}, time) + mean({hamiltonian.potential, hamiltonian.table}, time);
  }
  /// The largest first.
  const std::vector<Tail>& tails();

  /// W integrated over the axes that are absent from `location`. Every rank has all of it, unless none is absent.
  AnyView reduced(const Location& location);
  /// The same on the host, where some are absent.
  const std::vector<double>& marginal(const Location& location) {
    reduced(location);
    return marginals_.at(location).values;
  }

  /// (2πħ)^d
  double planck_cell(int freedoms) const { return std::pow(2 * std::numbers::pi * hbar_, freedoms); }

 private:
  struct Marginal {
    std::vector<double> values;  ///< Empty if not known.
    State array;
  };

  const Census& census();
  std::vector<double> sum_over_absent(const Location& location);

  PhaseSpace& space_;
  Transforms& transforms_;
  State state_;
  Frame frame_;
  double hbar_;
  bool is_absorbed_;
  std::optional<Census> census_;
  std::vector<Tail> tails_;
  std::map<Location, Marginal> marginals_;
  std::array<Buffer<double>, 2> folds_;
};

}  // namespace undula::wigner
