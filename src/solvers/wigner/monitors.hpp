// The Wigner solver's own monitors.
#pragma once

#include "src/io/monitors/monitor.hpp"
#include "src/solvers/wigner/input.hpp"

namespace undula::wigner {

std::unique_ptr<MonitorSpec> make_expectation_spec();
std::unique_ptr<MonitorSpec> make_density_matrix_spec();

/// Writes what the preparation of the state has left.
std::unique_ptr<Monitor> open_states(const MonitorContext& context);
std::vector<std::string> states_file_names(const Initial& initial);

inline double state_bytes(const MonitorSetting& setting) {
  return setting.grid.cell_count() * (setting.is_double ? 8 : 4);
}

}  // namespace undula::wigner
