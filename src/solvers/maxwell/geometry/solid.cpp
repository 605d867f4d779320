#include "src/solvers/maxwell/geometry/solid.hpp"

#include <algorithm>
#include <numbers>

#include "src/mesh/failure.hpp"

namespace undula::maxwell {
namespace {

Face ellipsoid_face(const Vector& p, const Vector& semi_axes) {
  const Vector scaled{p[0] / semi_axes[0], p[1] / semi_axes[1], p[2] / semi_axes[2]};
  const Vector gradient{scaled[0] / semi_axes[0], scaled[1] / semi_axes[1], scaled[2] / semi_axes[2]};
  const double level = length(scaled);
  const double bound = (level - 1) * std::ranges::min(semi_axes);
  return {direction_of(gradient), level > 0 ? (level - 1) * level / length(gradient) : bound, bound, false};
}

/// An upright wall of a solid, as its taper leans it.
Face leaning(const Solid& solid, const Vector& p, const Face& wall) {
  if (solid.taper == 0) return wall;
  const double cosine = 1 / std::hypot(1.0, solid.taper);
  const double distance = (wall.distance + solid.taper * (p[2] - solid.taper_origin)) * cosine;
  return {cosine * (wall.normal + solid.taper * unit_vector(2)), distance, distance, false};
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
    if (lower[a] > -kEndless) found.all[found.count++] = {-1.0 * axes[a], lower[a] - p[a], lower[a] - p[a], true};
    if (upper[a] < kEndless) found.all[found.count++] = {axes[a], p[a] - upper[a], p[a] - upper[a], true};
  }
  if (semi_axes[0] > 0) add(ellipsoid_face(p, semi_axes));
  if (surface) add(leaning(*this, p, surface->face(p)));
  if (radius > 0) {
    const Vector across{p[0], p[1], 0};
    const double r = length(across);
    const Vector outward = r > 0 ? (1 / r) * across : unit_vector(0);
    add(leaning(*this, p, {outward, r - radius, r - radius, false}));
    if (inner_radius > 0) add(leaning(*this, p, {-1.0 * outward, inner_radius - r, inner_radius - r, false}));
  }
  return found;
}

double Solid::curved_distance(const Vector& point, bool is_inner) const {
  const Vector p = axes * (point - centre);
  if (radius == 0) return ellipsoid_face(p, semi_axes).distance;
  const double r = length({p[0], p[1], 0});
  return leaning(*this, p, {.distance = is_inner ? inner_radius - r : r - radius}).distance;
}

double Solid::overhang(double way) const {
  if (taper == 0) return 0;
  return std::max(way * taper * (taper_origin - lower[2]), way * taper * (taper_origin - upper[2]));
}

bool Solid::is_prism_along_z() const {
  return std::abs(axes[2][2]) == 1 && axes[0][2] == 0 && axes[1][2] == 0 && semi_axes[0] == 0 && taper == 0 &&
         (!surface || surface->triangles().empty());
}

Face Solid::outermost_face(const Vector& point) const {
  const Faces found = faces(point);
  if (found.count == 0) return {{}, -kEndless, -kEndless};
  return *std::ranges::max_element(found.all.begin(), found.all.begin() + found.count, {}, &Face::distance);
}

Extent Solid::extent() const {
  Extent own = surface ? surface->extent : Extent{lower, upper};
  for (int a = 0; a < 3; ++a)
    own.lower[a] = std::max(own.lower[a], lower[a]), own.upper[a] = std::min(own.upper[a], upper[a]);
  const Vector wider{overhang(1), overhang(1), 0};
  own = {own.lower - wider, own.upper + wider};
  const Vector round = radius > 0 ? Vector{radius, radius, 0} + wider : semi_axes;
  Extent whole{centre, centre};
  for (int a = 0; a < 3; ++a) {
    Vector curved{};
    for (int n = 0; n < 3; ++n) {
      curved[n] = round[n] * axes[n][a];
      if (round[n] > 0) continue;
      whole.lower[a] += std::min(own.lower[n] * axes[n][a], own.upper[n] * axes[n][a]);
      whole.upper[a] += std::max(own.lower[n] * axes[n][a], own.upper[n] * axes[n][a]);
    }
    whole.lower[a] -= length(curved);
    whole.upper[a] += length(curved);
  }
  return whole;
}

void Solid::turn(const std::vector<double>& rotation) {
  if (rotation.size() == 2 || rotation.size() > 3) throw InputError("rotation is one angle or three");
  for (int n = 0; n < std::ssize(rotation); ++n) turn(rotation.size() == 1 ? 2 : n, rotation[n]);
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
