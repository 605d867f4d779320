#include "src/solvers/maxwell/geometry/scene.hpp"

#include <algorithm>

namespace undula::maxwell {
namespace {

constexpr double kSlack = 1e-7;  ///< Of a voxel's size: a face that cuts off less does not cut.
constexpr int kMostPlanes = 24;
constexpr int kMostSplits = 8;
/// Two faces of one surface make a wall or a slot if they are within 45 degrees of opposite.
constexpr double kOpposite = -0.7;
constexpr double kLeastContrast = 1e-16;

/// The share of a voxel in which normal · (x − centre) < offset, by inclusion and exclusion of its corners.
double share_below(const Voxel& voxel, const Vector& normal, double offset) {
  const double reach = voxel.reach(normal);
  if (std::abs(offset) >= reach) return offset > 0 ? 1 : 0;
  Vector widths{};
  int count = 0;
  double scale = 1;
  for (int a = 0; a < 3; ++a) {
    const double width = 2 * std::abs(normal[a]) * voxel.half[a];
    if (width < 1e-4 * reach) continue;
    widths[count++] = width;
    offset += width / 2;
    scale *= width * count;
  }
  double sum = 0;
  for (unsigned corner = 0; corner < 1U << count; ++corner) {
    double rest = offset;
    double term = 1;
    for (int a = 0; a < count; ++a) {
      if ((corner >> a & 1U) == 0) continue;
      rest -= widths[a];
      term = -term;
    }
    for (int a = 0; a < count; ++a) term *= std::max(rest, 0.0);
    sum += term;
  }
  return std::clamp(sum / scale, 0.0, 1.0);
}

/// The faces that cut a voxel, as planes, from the topmost solid down.
class Cuts {
 public:
  struct Plane {
    Vector normal;
    double distance;
    const Solid* solid;
    bool is_across_slot = false;  ///< What is inside it counts as inside the plane before it too.
  };

  Cuts(const Scene& scene, const Voxel& voxel) : base_(scene.background) {
    for (auto solid = scene.solids.rbegin(); solid != scene.solids.rend() && count_ + 6 <= kMostPlanes; ++solid) {
      const int before = count_;
      if (!add(**solid, voxel)) {
        count_ = before;
      } else if (count_ == before) {
        base_ = (*solid)->material;
        break;
      }
    }
  }

  const Plane* begin() const { return planes_.data(); }
  const Plane* end() const { return planes_.data() + count_; }

  int material_at(const Vector& offset) const {
    for (const Plane* plane = begin(); plane != end();) {
      const Solid* solid = plane->solid;
      bool inside = true;
      for (bool so_far = true; plane != end() && plane->solid == solid; ++plane) {
        const bool is_below = plane->distance + dot(plane->normal, offset) < 0;
        if (!plane->is_across_slot) so_far = inside;
        inside = so_far && (is_below || (plane->is_across_slot && inside));
      }
      if (inside) return solid->material;
    }
    return base_;
  }

 private:
  /// False if the voxel lies outside the solid.
  bool add(const Solid& solid, const Voxel& voxel) {
    const Faces faces = solid.faces(voxel.centre);
    const double slack = kSlack * length(voxel.half);
    for (int n = 0; n < faces.count; ++n) {
      const Face& face = faces.all[n];
      const double reach = voxel.reach(face.normal);
      const bool is_near = !face.is_flat && !solid.surface && std::abs(face.distance) < 1.2 * reach;
      const double distance =
          is_near ? mean_distance(solid, solid.inner_radius > 0 && n == faces.count - 1, voxel) : face.distance;
      if (distance <= slack - reach) continue;
      if (distance >= reach - slack) return false;
      const bool is_nearest_of_many = solid.surface && !face.is_flat;
      if (is_nearest_of_many) add_opposite(solid, voxel, n, face, -1);
      add_plane(solid, voxel, face.normal, distance, false);
      if (is_nearest_of_many) add_opposite(solid, voxel, n, face, 1);
    }
    return true;
  }

  void add_plane(const Solid& solid, const Voxel& voxel, Vector normal, double distance, bool is_across_slot) {
    // Along an axis that the mesh lacks, nothing varies.
    for (int a = 0; a < 3; ++a) normal[a] = voxel.half[a] > 0 ? normal[a] : 0;
    planes_[count_++] = {direction_of(normal), distance / length(normal), &solid, is_across_slot};
  }

  /// The far side of a wall behind the `nearest` face (`way` is −1), or of a slot in front of it.
  void add_opposite(const Solid& solid, const Voxel& voxel, int face, const Face& nearest, double way) {
    Vector offset = way * voxel.reach(nearest.normal) * nearest.normal;
    for (int a = 0; a < 3; ++a) offset[a] = voxel.half[a] > 0 ? offset[a] : 0;
    const Face other = solid.faces(voxel.centre + offset).all[face];
    const double distance = other.distance - dot(other.normal, offset);
    if (dot(other.normal, nearest.normal) < kOpposite && std::abs(distance) < (1 - kSlack) * voxel.reach(other.normal))
      add_plane(solid, voxel, other.normal, distance, way > 0);
  }

  /// A tangent plane lies outside a convex surface. The mean over the voxel, by Gauss's rule, removes that bias.
  static double mean_distance(const Solid& solid, bool is_inner, const Voxel& voxel) {
    double sum = 0;
    for (unsigned corner = 0; corner < 8; ++corner) {
      Vector point = voxel.centre;
      for (unsigned a = 0; a < 3; ++a) point[a] += ((corner >> a & 1U) != 0 ? 1 : -1) * voxel.half[a] / std::sqrt(3.0);
      sum += solid.curved_distance(point, is_inner);
    }
    return sum / 8;
  }

  std::array<Plane, kMostPlanes> planes_;
  int count_ = 0;
  int base_;
};

/// The highest between any two of its materials; 1 without `optics`.
double squared_contrast(std::span<const Vector> optics, const Mixture& mixture) {
  double most = optics.empty() ? 1 : kLeastContrast;
  for (int n = 0; n < mixture.count * mixture.count && !optics.empty(); ++n) {
    const Vector step =
        optics[mixture.shares[n / mixture.count].material] - optics[mixture.shares[n % mixture.count].material];
    most = std::max(most, dot(step, step));
  }
  return most;
}

Mixture in_layers(const Cuts& cuts, const Voxel& voxel, std::span<const Vector> optics) {
  const Vector normal = cuts.begin()->normal;
  const double reach = voxel.reach(normal);
  std::array<double, kMostPlanes + 1> tops{reach};
  int count = 1;
  for (const Cuts::Plane& plane : cuts) tops[count++] = -plane.distance * dot(plane.normal, normal);
  std::sort(tops.begin(), tops.begin() + count);
  Mixture mixture;
  double bottom = -reach;
  for (int n = 0; n < count; ++n) {
    if (tops[n] - bottom < kSlack * reach) continue;
    mixture.add(cuts.material_at((bottom + tops[n]) / 2 * normal),
                share_below(voxel, normal, tops[n]) - share_below(voxel, normal, bottom));
    bottom = tops[n];
  }
  if (mixture.count > 1) add_outer(mixture.normals, squared_contrast(optics, mixture) / reach, normal);
  return mixture;
}

/// The share of the face between two `halves` across which the material changes, times the squared contrast there.
double weight_of_face(std::span<const Vector> optics, const Mixture& whole, const std::array<Mixture, 2>& halves) {
  double share = 0;
  Vector step{};
  for (int n = 0; n < whole.count; ++n) {
    const int material = whole.shares[n].material;
    const double jump = halves[0].fraction_of(material) - halves[1].fraction_of(material);
    share += std::abs(jump) / 2;
    if (!optics.empty()) step = step + jump * optics[material];
  }
  return optics.empty() || share == 0 ? share : dot(step, step) / share + kLeastContrast * share;
}

Mixture mix(const Scene& scene, const Voxel& voxel, int splits, std::span<const Vector> optics) {
  const Cuts cuts(scene, voxel);
  const auto is_parallel = [&](const Cuts::Plane& plane) {
    return std::abs(dot(plane.normal, cuts.begin()->normal)) > 1 - 1e-9;
  };
  Mixture mixture;
  if (cuts.begin() != cuts.end() && std::all_of(cuts.begin(), cuts.end(), is_parallel))
    return in_layers(cuts, voxel, optics);
  if (cuts.begin() == cuts.end() || splits == kMostSplits) {
    mixture.add(cuts.material_at({}), 1);
    return mixture;
  }

  int axis = voxel.longest_axis();
  std::optional<double> on_face;
  for (const Cuts::Plane& plane : cuts) {
    for (int a = 0; a < 3; ++a) {
      if (std::abs(plane.normal[a]) != 1) continue;
      axis = a;
      on_face = -plane.distance * plane.normal[a];
    }
  }
  const std::array<Voxel, 2> parts = voxel.split(axis, on_face.value_or(0));
  const std::array<Mixture, 2> halves{mix(scene, parts[0], splits + 1, optics),
                                      mix(scene, parts[1], splits + 1, optics)};
  for (int side = 0; side < 2; ++side) {
    const double weight = parts[side].half[axis] / voxel.half[axis];
    for (int n = 0; n < halves[side].count; ++n)
      mixture.add(halves[side].shares[n].material, weight * halves[side].shares[n].fraction);
    for (int row = 0; row < 3; ++row) mixture.normals[row] = mixture.normals[row] + weight * halves[side].normals[row];
  }
  if (on_face) mixture.normals[axis][axis] += weight_of_face(optics, mixture, halves) / voxel.half[axis];
  return mixture;
}

}  // namespace

std::array<Voxel, 2> Voxel::split(int axis, double offset) const {
  std::array<Voxel, 2> parts{*this, *this};
  for (int side = 0; side < 2; ++side) {
    const double end = side == 0 ? -half[axis] : half[axis];
    parts[side].centre[axis] += (end + offset) / 2;
    parts[side].half[axis] = std::abs(end - offset) / 2;
  }
  return parts;
}

/// Rounding breaks no tie, so that a voxel and its mirror image are cut alike.
int Voxel::longest_axis() const {
  const double least = std::ranges::max(half) * (1 - 1e-9);
  return static_cast<int>(std::ranges::find_if(half, [&](double each) { return each >= least; }) - half.begin());
}

void Mixture::add(int material, double fraction) {
  int n = 0;
  while (n < count && shares[n].material != material) ++n;
  if (n == count && count < kMostShares) shares[count++].material = material;
  shares[std::min(n, kMostShares - 1)].fraction += fraction;
}

double Mixture::fraction_of(int material) const {
  const auto* found = std::ranges::find(shares.begin(), shares.begin() + count, material, &Share::material);
  return found == shares.begin() + count ? 0 : found->fraction;
}

Scene Scene::within(const Voxel& region) const {
  Scene near{background, {}, optics};
  const double radius = length(region.half);
  for (const Solid* solid : solids) {
    const Faces faces = solid->faces(region.centre);
    bool is_outside = false;
    bool is_inside = true;
    for (int n = 0; n < faces.count; ++n) {
      const double reach = (faces.all[n].is_flat ? region.reach(faces.all[n].normal) : radius) + 1e-5 * radius;
      is_outside = is_outside || faces.all[n].at_least > reach;
      is_inside = is_inside && faces.all[n].at_least < -reach;
    }
    if (is_inside) near = {solid->material, {}, optics};
    if (!is_inside && !is_outside) near.solids.push_back(solid);
  }
  return near;
}

int Scene::material_at(const Vector& point, double tolerance, const std::vector<bool>& closed) const {
  for (std::size_t n = solids.size(); n-- > 0;) {
    const Faces faces = solids[n]->faces(point);
    const double limit = closed[solids[n]->material] ? tolerance : -tolerance;
    if (std::all_of(faces.all.begin(), faces.all.begin() + faces.count,
                    [&](const Face& face) { return face.distance <= limit; })) {
      return solids[n]->material;
    }
  }
  return background;
}

/// Where three materials meet, a faint interface must not turn the normal of a strong one.
Mixture Scene::mixture(const Voxel& voxel) const {
  const Mixture plain = mix(*this, voxel, 0, {});
  const auto is_metal = [&](const Mixture::Share& share) { return std::isnan(optics[share.material][0]); };
  if (plain.count < 3 || optics.empty() ||
      std::any_of(plain.shares.begin(), plain.shares.begin() + plain.count, is_metal))
    return plain;
  return mix(*this, voxel, 0, optics);
}

std::optional<int> Scene::sole_material(const Voxel& region, double finest) const {
  const Scene near = within(region);
  if (near.solids.empty()) return near.background;
  if (2 * std::ranges::max(region.half) <= finest) {
    const Mixture found = near.mixture(region);
    return found.count == 1 ? std::optional(found.shares[0].material) : std::nullopt;
  }
  const std::array<Voxel, 2> parts = region.split(region.longest_axis(), 0);
  const std::optional<int> first = near.sole_material(parts[0], finest);
  return first && first == near.sole_material(parts[1], finest) ? first : std::nullopt;
}

}  // namespace undula::maxwell
