#pragma once

#include <memory>

#include "src/solvers/maxwell/geometry/vector.hpp"

namespace undula::maxwell {

inline constexpr double kEndless = 1e200;

/// A surface as seen from a point. A solid is what lies inside all its faces.
struct Face {
  Vector normal{};      ///< Outward.
  double distance = 0;  ///< Positive outside; exact to second order near the surface.
  double at_least = 0;  ///< A bound, of the same sign, that holds at any distance.
  bool is_flat = true;
};

struct Faces {
  std::array<Face, 6> all;
  int count = 0;
};

/// Every shape is a slab along each of its own axes, cut by at most one of an ellipsoid, two circles or a polygon.
struct Solid {
  using Outline = std::vector<std::array<double, 2>>;

  Vector centre{};
  Matrix axes{unit_vector(0), unit_vector(1), unit_vector(2)};
  Vector lower{-kEndless, -kEndless, -kEndless};
  Vector upper{kEndless, kEndless, kEndless};
  Vector semi_axes{};  ///< Zero unless it is an ellipsoid.
  double radius = 0;   ///< About its third axis.
  double inner_radius = 0;
  std::shared_ptr<const Outline> outline;
  int material = 0;

  Faces faces(const Vector& point) const;
  /// Turns it about its centre by `degrees` about `axis`, anticlockwise.
  void turn(int axis, double degrees);
};

}  // namespace undula::maxwell
