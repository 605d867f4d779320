#pragma once

#include "src/solvers/maxwell/materials/dispersion.hpp"

namespace undula::maxwell {

/// The fewest Debye poles that hold a loss tangent to 1% over a band, or over its top four decades. Causality makes the
/// real part fall with frequency; it is `permittivity` at `omega`. Throws InputError.
Dispersion with_loss_tangent(double permittivity, double tangent, double omega, const FrequencyRange& band);

}  // namespace undula::maxwell
