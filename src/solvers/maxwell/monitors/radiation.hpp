// The far field of currents on the faces of a box, by the equivalence principle. By reciprocity, a current sends toward
// a bearing what it would receive of a plane wave that came from there through the layered background.
#pragma once

#include <span>

#include "src/solvers/maxwell/medium/stack.hpp"

namespace undula::maxwell {

/// One component of J = n × H or of M = E × n on one face, times the area of each point.
struct CurrentSheet {
  int component = 0;  ///< From 3 on it is magnetic.
  int normal = 0;
  double spacing = 0;  ///< Of the mesh along the normal.
  std::array<std::vector<double>, 3> coordinates;
  std::vector<Phasor> values;  ///< x runs fastest.
};

/// θ is from the z axis and φ from x toward y, in radians. A mesh of two axes has only θ = π/2.
struct Bearing {
  double theta = 0;
  double phi = 0;

  Vector unit() const { return {std::sin(theta) * std::cos(phi), std::sin(theta) * std::sin(phi), std::cos(theta)}; }
};

/// Eθ and Eφ, less the factor exp(ikr) / r, or exp(ikr) / √r in two dimensions; r is from the origin.
using FarField = std::array<Phasor, 2>;

struct Radiator {
  int dimension = 3;
  double omega = 0;
  Stack stack;
  std::array<bool, 2> is_open{};  ///< Whether there is a far field below the stack, and above it.
  std::vector<CurrentSheet> sheets;

  /// At one θ and each of `phis`.
  std::vector<FarField> ring(double theta, const std::vector<double>& phis) const;
  /// The transpose: adds to the values of each sheet the weights that it has in a sum of those fields.
  void add_transposed_ring(double theta, const std::vector<double>& phis, std::span<const FarField> weights);
  /// Power per solid angle, or per angle.
  double intensity(const FarField& field, const Bearing& bearing) const;
  /// The refractive index below the stack (`side` is 0) or above it; zero if that is not open.
  double index(int side) const;
  int side_of(const Bearing& bearing) const;
  /// Adds the images of all currents in an electric or magnetic wall.
  void reflect(int axis, double position, bool is_electric);
  /// The transpose of the last such call.
  void fold_images(int axis, bool is_electric);
};

}  // namespace undula::maxwell
