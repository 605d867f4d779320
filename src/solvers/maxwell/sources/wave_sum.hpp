// Sums of the mesh's own plane waves that cross a plane.
#pragma once

#include "src/solvers/maxwell/sources/free_wave.hpp"

namespace undula::maxwell {

/// Waves that graze the plane would have to start from far outside any mesh. They fade out between these cosines of
/// their angle to its normal.
inline constexpr double kGrazing = 0.1;
inline constexpr double kSteep = 0.4;
/// In wavelengths: the tail that this gives a beam.
inline constexpr double kFadeTail = 12;

inline double fade(double cosine) {
  return std::pow(std::sin(kTwoPi / 4 * std::clamp((cosine - kGrazing) / (kSteep - kGrazing), 0.0, 1.0)), 2);
}

/// One wave of a frequency that crosses a region's plane.
struct Crossing {
  Vector exact{};       ///< Its wave vector in a continuum.
  Vector difference{};  ///< What differences on the mesh make of it.
  double normal = 0;    ///< Its wave number on the mesh, along the normal and downstream.

  /// With these wave numbers along a and b, on cells of that `spacing`; none if it cannot cross. `step` is in lengths.
  static std::optional<Crossing> of(const TotalField& region, const Vector& spacing,
                                    const std::array<double, 2>& across, double omega, double step);
};

/// The sums over m and n of `values` (m fastest) times exp(i from[0][m] to[0][i] + i from[1][n] to[1][j]), i fastest.
std::vector<Phasor> fourier_sum(const Lattice& from, const std::vector<Phasor>& values, const Lattice& to);

}  // namespace undula::maxwell
