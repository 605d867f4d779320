#pragma once

#include "kernels/maxwell/sparse.hpp"
#include "src/io/data/quantity.hpp"
#include "src/solvers/maxwell/geometry/vector.hpp"

namespace undula::maxwell {

/// The solver measures time in length / c, so that c = ε₀ = μ₀ = 1.
struct Units {
  double light_speed = 1;      ///< The user's length per the user's time.
  double frequency_scale = 1;  ///< Cycles per the user's time, in one unit of frequency.
  double conductivity_scale = 1;
  std::string length_name = "a";
  std::string time_name = "a/c";
  std::string frequency_name = "c/a";

  static Units named(const std::string& name);
  /// In radians per length.
  double angular(double frequency) const;
};

/// A susceptibility strength / (resonance² − i damping ω − inertia ω²), in radians per length. Conductivity has neither
/// resonance nor inertia, and a Debye pole no inertia.
struct Susceptibility {
  double strength = 0;
  double resonance_squared = 0;
  double damping = 0;
  bool has_inertia = false;

  Pole<double> discretised(double step) const;
  /// By how much it lowers ε for the fastest oscillation of the scheme; infinite if the pole alone is unstable.
  double loss_at_nyquist(double step) const;
};

struct Material {
  std::string name;
  std::string path;
  bool is_conductor = false;
  std::vector<Quantity> permittivity;  ///< For each component, after `place`.
  std::vector<double> permeability{1};
  std::vector<Susceptibility> poles;

  void describe(Section& section, const Units& units);
  void place(const Grid& grid, Document& document);

  bool varies() const;
  bool is_magnetic() const { return permeability != std::vector<double>{1, 1, 1}; }
  /// Whether it has one real, constant index.
  bool is_simple() const;
  /// For one that does not vary.
  Vector constant_permittivity() const;
  /// The real part of the refractive index, with the poles at that frequency.
  double real_index(double permittivity_at_infinity, double angular_frequency) const;
};

}  // namespace undula::maxwell
