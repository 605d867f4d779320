// The wave solver's own kinds of monitor.
#pragma once

#include "src/solvers/solver.hpp"
#include "src/solvers/wave/input.hpp"

namespace undula::wave {

std::unique_ptr<MonitorSpec> make_gather_spec(Input& input);
std::unique_ptr<MonitorSpec> make_frequency_field_spec(const Input& input);
std::unique_ptr<MonitorSpec> make_envelope_spec(const Input& input);

/// The shots of a survey, unless one has been chosen.
std::optional<Repetition> shots_of(const Input& input);

}  // namespace undula::wave
