#include "src/solvers/maxwell/geometry/rays.hpp"

#include <algorithm>

namespace undula::maxwell {
namespace {

constexpr double kFinest = 1e-4;
constexpr int kMostMoves = 8;
constexpr int kMostSteps = 100;

}  // namespace

Vector Rays::flattened(Vector normal) const {
  std::fill(normal.begin() + dimension, normal.end(), 0.0);
  return normal;
}

std::vector<std::pair<Vector, Vector>> Rays::points_on(const Solid& solid, const Extent& region) const {
  const int side = dimension == 3 ? 4 : 8;
  std::vector<std::pair<Vector, Vector>> found;
  for (int n = 0; n < 64; ++n) {
    Vector start{};
    for (int a = 0, rest = n; a < dimension; ++a, rest /= side)
      start[a] = std::lerp(region.lower[a], region.upper[a], (rest % side + 0.5) / side);
    for (int face = 0, count = solid.faces(start).count; face < count; ++face) {
      Vector point = start;
      for (int move = 0; move < kMostMoves; ++move) {
        const Face here = solid.faces(point).all[face];
        const Vector normal = flattened(here.normal);
        if (length(normal) < 1e-6) break;
        point = point - (here.distance / dot(normal, normal)) * normal;
        if (std::abs(here.distance) > 0.01 * kFinest * reach) continue;
        bool is_on_it = solid.outermost_face(point).distance < kFinest * reach;
        for (int a = 0; a < dimension; ++a)
          is_on_it = is_on_it && point[a] >= region.lower[a] && point[a] <= region.upper[a];
        if (is_on_it) found.emplace_back(point, direction_of(normal));
        break;
      }
    }
  }
  return found;
}

int Rays::material_beside(const Vector& point, const Vector& way) const {
  const Vector beside = point + kFinest * reach * way;
  for (std::size_t n = scene.solids.size(); n-- > 0;) {
    if (scene.solids[n]->outermost_face(beside).distance < 0) return scene.solids[n]->material;
  }
  return scene.background;
}

/// Each step is as long as the nearest surface is far.
Rays::Hit Rays::trace(const Vector& from, const Vector& way, const std::function<bool(int)>& passes) const {
  double distance = kFinest * reach;
  for (int step = 0; step < kMostSteps && distance < reach; ++step) {
    const Vector point = from + distance * way;
    Face nearest{.at_least = reach};
    for (const Solid* solid : scene.solids) {
      const Face face = solid->outermost_face(point);
      if (std::abs(face.at_least) < std::abs(nearest.at_least)) nearest = face;
    }
    if (std::abs(nearest.at_least) < kFinest * reach) {
      const int material = material_beside(point, way);
      if (!passes(material)) return {distance, std::abs(dot(direction_of(flattened(nearest.normal)), way)), material};
    }
    distance += std::max(std::abs(nearest.at_least), kFinest * reach);
  }
  return {};
}

}  // namespace undula::maxwell
