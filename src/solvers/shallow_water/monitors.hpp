#pragma once

#include "src/solvers/shallow_water/shallow_water.hpp"

namespace undula::shallow_water {

std::unique_ptr<MonitorSpec> make_envelope_spec(Input& input);
std::unique_ptr<MonitorSpec> make_discharge_spec();

}  // namespace undula::shallow_water
