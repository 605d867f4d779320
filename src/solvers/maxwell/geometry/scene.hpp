// Which materials fill a small box, in what shares, and how their interfaces lie.
#pragma once

#include <optional>

#include "src/solvers/maxwell/geometry/solid.hpp"

namespace undula::maxwell {

/// An upright box. It has no width along axes that the mesh lacks.
struct Voxel {
  Vector centre{};
  Vector half{};

  /// How far it reaches from its centre along `normal`.
  double reach(const Vector& normal) const {
    return std::abs(normal[0]) * half[0] + std::abs(normal[1]) * half[1] + std::abs(normal[2]) * half[2];
  }
  /// The parts below and above `offset` from the centre.
  std::array<Voxel, 2> split(int axis, double offset) const;
  int longest_axis() const;
};

struct Mixture {
  struct Share {
    int material = 0;
    double fraction = 0;
  };
  static constexpr int kMostShares = 8;

  std::array<Share, kMostShares> shares{};
  int count = 0;
  Matrix normals{};  ///< The sum of n nᵀ over the interfaces, by their areas and squared contrasts.

  void add(int material, double fraction);
  double fraction_of(int material) const;
  /// The mean square of the normal's part along an axis.
  double across(int axis) const {
    const double trace = normals[0][0] + normals[1][1] + normals[2][2];
    return trace > 0 && count > 1 ? normals[axis][axis] / trace : 0;
  }
};

/// Solids over a background; later ones cover earlier ones.
struct Scene {
  int background = 0;
  std::vector<const Solid*> solids;
  /// A point for each material, whose distance from another's is their contrast. NaN for a metal.
  std::span<const Vector> optics = {};

  /// The same within `region`, less the solids that cannot show there.
  Scene within(const Voxel& region) const;

  /// A point on the surface of a `closed` material is in it; on any other's surface it is not.
  int material_at(const Vector& point, double tolerance, const std::vector<bool>& closed) const;

  /// The solid whose surface is nearest, among those that `counts`, and its face there.
  template <class Predicate>
  std::pair<const Solid*, Face> nearest_surface(const Vector& point, const Predicate& counts) const {
    std::pair<const Solid*, Face> nearest{nullptr, {.distance = INFINITY}};
    for (const Solid* solid : solids) {
      const Face face = solid->outermost_face(point);
      if (std::abs(face.distance) < std::abs(nearest.second.distance) && counts(*solid)) nearest = {solid, face};
    }
    return nearest;
  }

  /// Exact for flat faces that are parallel or on the axes, and of second order for others.
  Mixture mixture(const Voxel& voxel) const;

  /// The one material that fills `region`, if one does. Surfaces are looked for down to the size `finest`.
  std::optional<int> sole_material(const Voxel& region, double finest) const;
};

}  // namespace undula::maxwell
