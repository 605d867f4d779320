#pragma once

#include "src/io/monitors/monitor.hpp"

namespace undula {

struct Diagnostic {
  std::string name;
  std::string meaning;
  std::function<double()> measure;  ///< Collective.
};

std::vector<std::string> diagnostics_file_names();

/// Records a solver's conserved quantities at the start, every `stride` steps and at the end, where each also becomes
/// a result.
std::unique_ptr<Monitor> open_diagnostics(std::vector<Diagnostic> diagnostics, std::int64_t stride,
                                          const MonitorContext& context);

}  // namespace undula
