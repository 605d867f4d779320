#pragma once

#include "src/io/monitors/sampler.hpp"
#include "src/solvers/shallow_water/crossings.hpp"
#include "src/solvers/shallow_water/shallow_water.hpp"

namespace undula::shallow_water {

/// `number` counts the envelopes of an input from 0. It notes in the `input` what it needs of the steps.
std::unique_ptr<MonitorSpec> make_envelope_spec(const Observed& observed, int number);
std::unique_ptr<MonitorSpec> make_discharge_spec();
/// The hydrograph of each structure. They must not outlive what they are given.
OwnMonitors structure_monitors(const Input& input, const Works& works);

/// Adds four readings, whose sum is the discharge to the right of a line.
void sample_discharge(const Grid& grid, const std::vector<FaceCrossing>& faces, Sampler& sampler);

}  // namespace undula::shallow_water
