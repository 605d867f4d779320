#pragma once

#include "src/engine/gradient.hpp"

namespace undula {

/// A small reach needs a `simulation` in double precision. Collective.
Derivative difference_of_runs(Simulation& simulation, const Overrides& values, Differenced numbers, bool is_repeated,
                              const Seeds& seeds, const Simulation::Observer& observer);

}  // namespace undula
