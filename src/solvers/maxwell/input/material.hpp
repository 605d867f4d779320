#pragma once

#include "src/io/data/quantity.hpp"
#include "src/mesh/vector.hpp"
#include "src/solvers/maxwell/materials/dispersion.hpp"

namespace undula::maxwell {

inline constexpr double kLightSpeed = 299'792'458;
inline constexpr double kVacuumImpedance = 376.730313412;
/// That of a photon of 1 eV, in metres.
inline constexpr double kElectronVoltWavelength = 1.239841984e-6;

/// The solver measures time in length / c, so that c = ε₀ = μ₀ = 1.
struct Units {
  double light_speed = 1;      ///< The user's length per the user's time.
  double frequency_scale = 1;  ///< Cycles per the user's time, in one unit of frequency.
  double conductivity_scale = 1;
  std::string length_name = "a";
  std::string time_name = "a/c";
  std::string frequency_name = "c/a";
  double metres = 0;  ///< In the unit of length; zero in natural units.
  /// Z₀ in `si` units, where currents are in amperes and powers in watts. In the others a current stands for Z₀ times
  /// itself, as H always does, and a power likewise.
  double impedance = 1;

  static Units named(const std::string& name);
  /// In radians per length.
  double angular(double frequency) const;
  /// From the user's electric or magnetic current to the solver's.
  double current_scale(int kind) const { return kind == kE ? impedance : 1; }
  /// From the solver's energy to the user's: ε₀ in `si` units.
  double energy_scale() const { return impedance == 1 ? 1 : 1 / (impedance * light_speed); }
};

/// Throws InputError, which names `what` and the wavelengths, unless the frequency is in the range.
void require_in_range(double omega, const FrequencyRange& range, const std::string& what);

class IndexTable;

struct Material {
  std::string name;
  std::string path;
  bool is_conductor = false;
  std::vector<Quantity> permittivity;  ///< For each component, after `place`.
  Vector off_diagonal{};               ///< Of a uniform permittivity, as `symmetric_matrix` takes it.
  std::vector<Quantity> conductivity;  ///< For each component if it varies, in the user's unit. Else it is a pole.
  std::vector<double> permeability{1};
  std::vector<Susceptibility> poles;
  std::optional<std::string> library;
  std::shared_ptr<IndexTable> table;
  std::optional<double> wavelength;  ///< At which the library's or the table's index is taken as constant.
  FrequencyRange valid{0, INFINITY};
  double loss_tangent = 0;
  std::optional<double> frequency;  ///< At which one with a loss tangent has its permittivity.

  std::vector<double> chi2;  ///< For each component, if it has any.
  std::optional<double> chi3;
  std::optional<double> density;

  void describe(Section& section, const Units& units);
  /// Takes in the library's or the table's values, for a run at these frequencies. Throws InputError.
  void settle(const Units& units, const FrequencyRange& used, double centre, bool reduces_poles, Document& document);
  void place(const Grid& grid, Document& document);

  bool is_fitted() const { return table && !wavelength; }
  bool varies() const;
  bool is_magnetic() const { return permeability != std::vector<double>{1, 1, 1}; }
  bool has_off_diagonal() const { return off_diagonal != Vector{}; }
  bool is_nonlinear() const { return !chi2.empty() || chi3.has_value(); }
  bool is_uniform_and_isotropic() const;
  /// For one that does not vary.
  Vector constant_permittivity() const;
  /// For one that is uniform and isotropic.
  Phasor permittivity_at(double omega) const { return constant_permittivity()[0] + susceptibility(poles, omega); }
  /// As in a Scene. One that varies, or is anisotropic, has a contrast with all that do not.
  Vector optics(double omega) const;
  /// The real part of the refractive index, with the poles at that frequency.
  double real_index(double permittivity_at_infinity, double angular_frequency) const;
};

}  // namespace undula::maxwell
