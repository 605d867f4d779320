// The monitors that only this solver has. The input must outlive them.
#pragma once

#include "src/solvers/maxwell/monitors/spectrum.hpp"

namespace undula::maxwell {

std::unique_ptr<SpectralSpec> make_flux_spec(const Observed& observed);
std::unique_ptr<SpectralSpec> make_diffraction_spec(const Observed& observed);
std::unique_ptr<SpectralSpec> make_frequency_field_spec(const Observed& observed);
std::unique_ptr<MonitorSpec> make_resonances_spec(const Input& input);
std::unique_ptr<MonitorSpec> make_energy_spec(const Observed& observed);
std::unique_ptr<SpectralSpec> make_modes_spec(const Observed& observed);
std::unique_ptr<SpectralSpec> make_s_parameters_spec(const Observed& observed);
std::unique_ptr<SpectralSpec> make_far_field_spec(const Observed& observed);
std::unique_ptr<SpectralSpec> make_projection_spec(const Observed& observed);
std::unique_ptr<SpectralSpec> make_absorption_spec(const Observed& observed);
std::unique_ptr<SpectralSpec> make_purcell_spec(const Observed& observed);

/// What the monitor below has seen.
class Decay {
 public:
  /// Spectra are off by about the square root of the share of the energy that is left.
  static constexpr double kDecayedShare = 1e-6;

  virtual ~Decay() = default;
  /// Of the peak energy.
  virtual double share_at_end() const = 0;
};

/// Stops the run at `time.decay`, once the `others` have settled, and warns of spectra that were cut short.
std::unique_ptr<Monitor> open_decay_watch(const Observed& observed, const MonitorContext& context,
                                          const Monitors& others);

/// Reports by how much the sources were held back.
std::unique_ptr<Monitor> open_delay_report(const Source& source);
inline constexpr const char* kDelayResult = "source_delay";

/// Reports at the end on each material that was fitted to a table.
std::unique_ptr<Monitor> open_fit_report(const Structure& structure, const MonitorContext& context);
std::vector<std::string> fit_file_names(const Structure& structure);
std::vector<std::string> fit_result_names(const Structure& structure);

}  // namespace undula::maxwell
