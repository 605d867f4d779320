// What an objective takes from the spectra of the fields, and so what drives its adjoint run.
#pragma once

#include <unordered_map>

#include "src/solvers/maxwell/input/structure.hpp"

namespace undula::maxwell {

/// The objective changes by the real part of the sum of some weights times the changes of the spectra.
class Readings {
 public:
  struct Place {
    int component = 0;
    Index at{};
  };

  /// Frequencies are in radians per length, and rise. Only the `components`, as bits, have fields.
  Readings(const Structure& structure, std::vector<double> omegas, unsigned components)
      : structure_(structure), omegas_(std::move(omegas)), components_(components) {}

  /// A cell past a wall or a wrap stands for its image. Only what has the run's symmetry is kept.
  void add(int component, Index at, double omega, Phasor weight);

  const std::vector<double>& omegas() const { return omegas_; }
  const std::vector<Place>& places() const { return places_; }
  Phasor weight(std::size_t place, std::size_t frequency) const { return weights_[place * omegas_.size() + frequency]; }

 private:
  const Structure& structure_;
  std::vector<double> omegas_;
  unsigned components_;
  std::array<std::optional<Parity>, kComponents> odd_;
  std::array<std::optional<Parity>, kComponents> odd_in_folds_;
  std::unordered_map<std::int64_t, std::size_t> numbers_;
  std::vector<Place> places_;
  std::vector<Phasor> weights_;
};

/// The volume that a value of a component stands for.
double volume_of(const Grid& grid, int component, const Index& at);

/// The weights w with which a real `objective` of some complex values changes by Re Σ w δx. They are exact if it is
/// quadratic.
template <std::size_t N, class Objective>
std::array<Phasor, N> slopes_of(const std::array<Phasor, N>& values, const Objective& objective) {
  const double size = std::abs(std::ranges::max(values, {}, [](Phasor value) { return std::abs(value); }));
  const double reach = 1e-6 * (size > 0 ? size : 1);
  std::array<Phasor, N> slopes{};
  for (std::size_t n = 0; n < N; ++n) {
    for (const Phasor way : {Phasor(1), Phasor(-1), Phasor(0, 1), Phasor(0, -1)}) {
      std::array<Phasor, N> moved = values;
      moved[n] += reach * way;
      slopes[n] += std::conj(way) * objective(moved) / (2 * reach);
    }
  }
  return slopes;
}

}  // namespace undula::maxwell
