// Permittivity against frequency. Frequencies here are in radians per length.
#pragma once

#include <array>
#include <cmath>
#include <complex>
#include <vector>

#include "kernels/maxwell/sparse.hpp"

namespace undula::maxwell {

using Phasor = std::complex<double>;

/// A susceptibility strength / (resonance² − i damping ω − inertia ω²). Conductivity has neither resonance nor inertia,
/// and a Debye pole no inertia.
struct Susceptibility {
  double strength = 0;
  double resonance_squared = 0;
  double damping = 0;
  bool has_inertia = false;

  Phasor operator()(double omega) const {
    return strength / Phasor(resonance_squared - (has_inertia ? omega * omega : 0), -damping * omega);
  }
  static Susceptibility of_conductivity(double sigma) { return {sigma, 0, 1, false}; }
  Pole<double> discretised(double step) const;
  /// By how much it lowers ε for the fastest oscillation of the scheme; infinite if the pole alone is unstable.
  double loss_at_nyquist(double step) const;
};

inline Phasor susceptibility(const std::vector<Susceptibility>& poles, double omega) {
  Phasor sum = 0;
  for (const Susceptibility& pole : poles) sum += pole(omega);
  return sum;
}

/// From the lowest frequency to the highest.
using FrequencyRange = std::array<double, 2>;

struct Dispersion {
  double at_infinity = 1;
  std::vector<Susceptibility> poles;
  FrequencyRange valid{0, INFINITY};

  Phasor operator()(double omega) const { return at_infinity + susceptibility(poles, omega); }
  Phasor index(double omega) const {
    const Phasor epsilon = (*this)(omega);
    return std::sqrt(Phasor(epsilon.real(), std::abs(epsilon.imag())));
  }
};

}  // namespace undula::maxwell
