#pragma once

#include "src/solvers/maxwell/materials/dispersion.hpp"

namespace undula::maxwell {

struct IndexSample {
  double angular_frequency = 0;
  Phasor index;
  double weight = 1;
};

/// |Δ(n + ik)| / |n + ik|, at its worst over the samples of full weight.
double fit_error(const Dispersion& fit, const std::vector<IndexSample>& samples);

/// The fewest Lorentz and Drude poles, up to `most_poles`, that bring that error within `tolerance`; else the best
/// that were found. ε∞ is at least 1 and no strength or damping is negative, so the fit is stable and passive at every
/// frequency. The samples rise in frequency.
Dispersion fit_poles(const std::vector<IndexSample>& samples, int most_poles, double tolerance);

}  // namespace undula::maxwell
