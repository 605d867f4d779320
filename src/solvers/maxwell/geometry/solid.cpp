#include "src/solvers/maxwell/geometry/solid.hpp"

#include <algorithm>
#include <numbers>

namespace undula::maxwell {
namespace {

Face ellipsoid_face(const Vector& p, const Vector& semi_axes) {
  const Vector scaled{p[0] / semi_axes[0], p[1] / semi_axes[1], p[2] / semi_axes[2]};
  const Vector gradient{scaled[0] / semi_axes[0], scaled[1] / semi_axes[1], scaled[2] / semi_axes[2]};
  const double level = length(scaled);
  const double bound = (level - 1) * std::ranges::min(semi_axes);
  return {direction_of(gradient), level > 0 ? (level - 1) * level / length(gradient) : bound, bound, false};
}

/// The nearest edge. A point is inside if a ray from it crosses the outline an odd number of times.
Face outline_face(const Vector& p, const Solid::Outline& outline) {
  double nearest = kEndless;
  Vector away{};
  Vector edge_normal{};
  bool inside = false;
  for (std::size_t n = 0; n < outline.size(); ++n) {
    const Vector a{outline[n][0], outline[n][1], p[2]};
    const Vector b{outline[(n + 1) % outline.size()][0], outline[(n + 1) % outline.size()][1], p[2]};
    const Vector edge = b - a;
    if (dot(edge, edge) == 0) continue;
    if ((a[1] > p[1]) != (b[1] > p[1]) && p[0] < a[0] + edge[0] * (p[1] - a[1]) / edge[1]) inside = !inside;
    const Vector offset = p - a - std::clamp(dot(p - a, edge) / dot(edge, edge), 0.0, 1.0) * edge;
    if (dot(offset, offset) >= nearest) continue;
    nearest = dot(offset, offset);
    away = offset;
    edge_normal = {edge[1], -edge[0], 0};
  }
  const double distance = (inside ? -1 : 1) * std::sqrt(nearest);
  // On the edge itself the offset is only rounding; outlines run anticlockwise, so the edge gives the normal.
  const bool on_edge = nearest < 1e-16 * dot(edge_normal, edge_normal);
  return {direction_of(on_edge ? edge_normal : (inside ? -1.0 : 1.0) * away), distance, distance, false};
}

}  // namespace

Faces Solid::faces(const Vector& point) const {
  const Vector p = axes * (point - centre);
  Faces found;
  const auto add = [&](Face face) {
    face.normal = face.normal[0] * axes[0] + face.normal[1] * axes[1] + face.normal[2] * axes[2];
    found.all[found.count++] = face;
  };
  for (int a = 0; a < 3; ++a) {
    if (lower[a] > -kEndless) add({-1.0 * unit_vector(a), lower[a] - p[a], lower[a] - p[a], true});
    if (upper[a] < kEndless) add({unit_vector(a), p[a] - upper[a], p[a] - upper[a], true});
  }
  if (semi_axes[0] > 0) add(ellipsoid_face(p, semi_axes));
  if (outline) add(outline_face(p, *outline));
  if (radius > 0) {
    const Vector across{p[0], p[1], 0};
    const double r = length(across);
    add({direction_of(across), r - radius, r - radius, false});
    if (inner_radius > 0) add({-1.0 * direction_of(across), inner_radius - r, inner_radius - r, false});
  }
  return found;
}

void Solid::turn(int axis, double degrees) {
  const bool is_square = std::fmod(degrees, 90) == 0;  // Faces then stay exactly on the axes.
  const auto exact = [&](double value) { return is_square ? std::round(value) : value; };
  const double cosine = exact(std::cos(degrees * std::numbers::pi / 180));
  const double sine = exact(std::sin(degrees * std::numbers::pi / 180));
  for (Vector& own : axes) {
    const Vector before = own;
    own[(axis + 1) % 3] = cosine * before[(axis + 1) % 3] - sine * before[(axis + 2) % 3];
    own[(axis + 2) % 3] = sine * before[(axis + 1) % 3] + cosine * before[(axis + 2) % 3];
  }
}

}  // namespace undula::maxwell
