#pragma once

#include "src/engine/gradient.hpp"

namespace undula {

/// The derivatives by some numbers from central differences of whole runs. `value` is the unknown's, as it has been
/// read. The `simulation` must be in double precision. Collective.
Derivative difference_of_runs(Simulation& simulation, const Overrides& values, Unknown unknown, const Node& value,
                              const Seeds& seeds, const Simulation::Observer& observer);

}  // namespace undula
