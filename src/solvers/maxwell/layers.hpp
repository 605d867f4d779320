// The profiles of absorbing layers.
#pragma once

#include <algorithm>
#include <cmath>

namespace undula::maxwell {

/// CPML with a complex frequency shift: s = 1 + σ / (α − iω). σ rises as the cube of the depth, from 0 to 1, to near
/// the peak that reflects least on a grid; α falls to zero, so that the far end absorbs the slowest waves too.
struct CpmlPoint {
  double decay = 0;
  double gain = 0;

  CpmlPoint() = default;
  CpmlPoint(double depth, int cells, double spacing, double index, double shift, double step) {
    if (depth <= 0) return;
    const double sigma = std::min(2.8, 56.0 / cells) / (spacing * index) * std::pow(depth, 3);
    const double rate = sigma + shift * (1 - depth);
    decay = std::exp(-rate * step);
    gain = sigma / rate * (decay - 1);
  }
};

/// An absorber damps E and H alike, so it is matched to any medium at normal incidence. A round trip in vacuum loses
/// exp(−14).
inline double absorber_damping(double depth, double thickness, double step) {
  return depth <= 0 ? 1 : std::exp(-21 / thickness * depth * depth * step / 2);
}

}  // namespace undula::maxwell
