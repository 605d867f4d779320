// The Wigner solver's own monitors.
#pragma once

#include "src/io/monitors/cotangents.hpp"
#include "src/solvers/wigner/wigner.hpp"

namespace undula::wigner {

/// What an objective has from the state at one step: the mean of a formula, and so much of the norm and the purity.
struct Means {
  Formula formula;
  double norm = 0;
  double purity = 0;
};

class MeansMonitor {
 public:
  virtual ~MeansMonitor() = default;
  /// Takes the cotangents of its arrays that it can, and adds to those of each step.
  virtual void pull(Cotangents& cotangents, std::map<std::int64_t, Means>& means) const = 0;
};

std::unique_ptr<MonitorSpec> make_expectation_spec(const Observed& observed);
std::unique_ptr<MonitorSpec> make_density_matrix_spec(const Observed& observed);

/// Writes what the preparation of the state has left.
std::unique_ptr<Monitor> open_states(Wigner& solver, const MonitorContext& context);
std::vector<std::string> states_file_names(const Initial& initial);

inline double state_bytes(const MonitorSetting& setting) {
  return setting.grid.cell_count() * (setting.is_double ? 8 : 4);
}

}  // namespace undula::wigner
