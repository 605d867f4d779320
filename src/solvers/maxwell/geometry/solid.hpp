#pragma once

#include "src/solvers/maxwell/geometry/surface.hpp"

namespace undula::maxwell {

struct Faces {
  std::array<Face, 6> all;
  int count = 0;
};

/// Every shape is a slab along each of its own axes, cut by at most one of an ellipsoid, two circles or a surface of
/// flat pieces.
struct Solid {
  Vector centre{};
  Matrix axes{unit_vector(0), unit_vector(1), unit_vector(2)};
  Vector lower{-kEndless, -kEndless, -kEndless};
  Vector upper{kEndless, kEndless, kEndless};
  Vector semi_axes{};  ///< Zero unless it is an ellipsoid.
  double radius = 0;   ///< About its third axis.
  double inner_radius = 0;
  std::shared_ptr<const Surface> surface;
  double taper = 0;  ///< By how much its circles or its outline move inward, for each length along its third axis.
  double taper_origin = 0;  ///< Where they are as given.
  int material = 0;
  int object = 0;  ///< Its place among the input's.
  int skin = -1;   ///< Of a sheet that counts as a perfect conductor, the material that gives it its loss.

  Faces faces(const Vector& point) const;
  /// That of the face of its ellipsoid, or of one of its circles.
  double curved_distance(const Vector& point, bool is_inner) const;
  bool is_upright_box() const { return !surface && radius == 0 && semi_axes[0] == 0 && axes == Solid().axes; }
  /// Whether all its sections across z are alike, between its ends.
  bool is_prism_along_z() const;
  /// The face that a point is furthest outside, or least inside.
  Face outermost_face(const Vector& point) const;
  /// The furthest that its taper moves its walls outward (`way` is 1) or inward (−1).
  double overhang(double way) const;
  /// A box that holds it, on the mesh's axes.
  Extent extent() const;
  /// Turns it about its centre by `degrees` about `axis`, anticlockwise.
  void turn(int axis, double degrees);
  /// About z by one angle, or about x, y and z by three. Throws InputError for any other count but none.
  void turn(const std::vector<double>& rotation);
};

}  // namespace undula::maxwell
