// Subpixel smoothing of ε or μ: the harmonic mean across an interface and the arithmetic mean along it, in Kottke's
// form for tensors (Kottke, Farjadpour and Johnson 2008).
#pragma once

#include <algorithm>

#include "src/solvers/maxwell/geometry/scene.hpp"
#include "src/solvers/maxwell/materials/tensor.hpp"

namespace undula::maxwell {

/// The diagonal of each share's tensor.
using Diagonals = std::array<Vector, Mixture::kMostShares>;

/// The inverse of the averaged tensor. At a corner, where no one normal serves, it is diagonal.
/// `off_diagonals` are those of each material, if any has some.
inline Matrix averaged_inverse(const Mixture& mixture, const Diagonals& tensors,
                               std::span<const Vector> off_diagonals = {}) {
  const auto tensor = [&](int n) {
    return symmetric_matrix(tensors[n], off_diagonals.empty() ? Vector{} : off_diagonals[mixture.shares[n].material]);
  };
  Matrix result{};
  const Matrix& normals = mixture.normals;
  const double trace = normals[0][0] + normals[1][1] + normals[2][2];
  if (mixture.count == 1) {
    if (!off_diagonals.empty()) return inverse_of_symmetric(tensor(0));
    for (int c = 0; c < 3; ++c) result[c][c] = 1 / tensors[0][c];
    return result;
  }
  const double squares = dot(normals[0], normals[0]) + dot(normals[1], normals[1]) + dot(normals[2], normals[2]);
  if (!(squares > 0.999 * trace * trace)) {
    for (int c = 0; c < 3; ++c) {
      double mean = 0;
      double mean_inverse = 0;
      for (int n = 0; n < mixture.count; ++n) {
        mean += mixture.shares[n].fraction * tensors[n][c];
        mean_inverse += mixture.shares[n].fraction / tensors[n][c];
      }
      const double across = mixture.across(c);
      result[c][c] = across * mean_inverse + (1 - across) / mean;
    }
    return result;
  }

  const Vector normal = direction_of(std::ranges::max(normals, {}, [](const Vector& row) { return dot(row, row); }));
  double softness = 0;
  Vector flux{};
  for (int n = 0; n < mixture.count; ++n) {
    const Matrix own = tensor(n);
    const Vector pushed = own * normal;
    const double share = mixture.shares[n].fraction / dot(normal, pushed);
    softness += share;
    flux = flux + share * pushed;
    for (int c = 0; c < 3; ++c) result[c] = result[c] + mixture.shares[n].fraction * own[c];
    add_outer(result, -share, pushed);
  }
  add_outer(result, 1 / softness, flux);
  return inverse_of_symmetric(result);
}

/// How much of share n's susceptibility component c of the average has, over its ε: the filled fraction along an
/// interface, and across one what a small change of that share's ε does to the harmonic mean.
inline double pole_weight(const Mixture& mixture, const Diagonals& tensors, int n, int c, double inverse) {
  const double across = mixture.across(c);
  double mean = 0;
  for (int m = 0; m < mixture.count; ++m) mean += mixture.shares[m].fraction * tensors[m][c];
  return mixture.shares[n].fraction * (across / (tensors[n][c] * tensors[n][c]) + (1 - across) / (mean * mean)) /
         inverse;
}

}  // namespace undula::maxwell
