// Measures a scene along lines, within the axes that the mesh has.
#pragma once

#include <functional>

#include "src/solvers/maxwell/geometry/scene.hpp"

namespace undula::maxwell {

struct Rays {
  struct Hit {
    double distance = INFINITY;
    double squareness = 0;  ///< The cosine between the ray and the normal there.
    int material = 0;
  };

  const Scene& scene;
  int dimension = 3;
  double reach = 0;  ///< How far rays go. They see nothing thinner than a ten-thousandth of it.

  /// Points of the solid's surface in `region`, with their outward normals: the nearest to those of a lattice.
  std::vector<std::pair<Vector, Vector>> points_on(const Solid& solid, const Extent& region) const;
  int material_beside(const Vector& point, const Vector& way) const;
  /// The first material along a ray that it does not pass.
  Hit trace(const Vector& from, const Vector& way, const std::function<bool(int)>& passes) const;

 private:
  Vector flattened(Vector normal) const;
};

}  // namespace undula::maxwell
