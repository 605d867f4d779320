#pragma once

#include "src/solvers/maxwell/medium/stack.hpp"

namespace undula::maxwell {

/// A plane wave that falls on a stack from above or below, with all its reflections. F is its field along the layers
/// and across the plane of incidence: E of an s wave, or H of a p wave. The incident F is 1 at the origin.
class StackWave {
 public:
  /// It comes from a direction with this `cosine` to the stack's axis. The layer on that side is taken to have no loss.
  StackWave(const Stack& stack, double omega, double cosine, bool is_p);

  /// F and (dF/dz) / iωm at a place along the axis, where m is μ for an s wave and ε for a p wave.
  std::array<Phasor, 2> operator()(double place) const;
  /// Of the wave that enters the last layer that any of it reaches.
  Phasor deepest_amplitude() const;
  /// The mean of 1 / m between two places.
  Phasor mean_inverse(double from, double to) const;

 private:
  /// Depths run away from the side that the wave comes from.
  struct Layer {
    double start = 0;
    double end = 0;
    Phasor medium;
    Phasor wave_number;
    Phasor down = 1;    ///< At its start.
    Phasor reflection;  ///< At its end.
  };

  double omega_;
  double sign_;
  std::vector<Layer> layers_;
};

}  // namespace undula::maxwell
