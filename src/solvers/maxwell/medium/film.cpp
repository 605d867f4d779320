#include "src/solvers/maxwell/medium/film.hpp"

namespace undula::maxwell {
namespace {

/// Of a cell. A wall that is thicker than the first, and of many skin depths, has sides that the mesh can place better.
constexpr std::array kThickest{0.2, 0.7};
/// Of a film's thickness: by this much, neighbours may differ on where its middle is.
constexpr double kDoubt = 0.03;
/// The cosine between two normals of a smooth film.
constexpr double kSmooth = 0.8;
/// A current along the steps of an opaque film crowds onto their corners. With the slope s, it gets this × s (1 − s)
/// more conductance. On round tubes 0.8 would give the true loss, but the film already shields a decibel too much.
constexpr double kCrowding = 0.5;

}  // namespace

std::optional<int> film_material(const Structure& structure, const Mixture& mixture) {
  const Matrix& normals = mixture.normals;
  if (normals[0][1] == 0 && normals[0][2] == 0 && normals[1][2] == 0) return {};
  std::optional<int> found;
  for (const auto& [material, fraction] : std::span(mixture.shares.data(), mixture.count)) {
    if (!structure.metals()[material]) continue;
    if (found || structure.skins()[material].empty()) return {};
    found = material;
  }
  return found;
}

std::optional<Film> find_film(const Structure& structure, const Scene& scene, int c, const Vector& middle,
                              const Voxel& voxel, const Mixture& mixture) {
  const std::optional<int> material = film_material(structure, mixture);
  if (!material) return {};
  const auto [solid, face] = scene.nearest_surface(middle, [&](const Solid& each) {
    const Face own = each.outermost_face(middle);
    const Vector beside = middle - (own.distance + 1e-9 * length(voxel.half)) * own.normal;
    const auto holds = [&](const Vector& point) {
      return scene.material_at(point, 0, structure.metals()) == *material;
    };
    return holds(beside) != holds(beside + 2e-9 * length(voxel.half) * own.normal);
  });
  if (solid == nullptr) return {};
  const Vector& normal = face.normal;
  Vector reach{};
  for (int a = 0; a < 3; ++a) {
    if (voxel.half[a] == 0 && std::abs(normal[a]) > 1e-9) return {};
    reach[a] = std::abs(normal[a]) * voxel.half[a];
  }

  // It must be thin on a line through it, and fill a voxel as an endless plane would.
  const Vector foot = middle - face.distance * normal;
  const auto steepest = std::ranges::max_element(reach) - reach.begin();
  Voxel line{foot, 1e-4 * voxel.half};
  line.half[steepest] = 2 * voxel.half[steepest];
  const double thickness = 4 * reach[steepest] * scene.mixture(line).fraction_of(*material);
  const Skin& skin = structure.skins()[*material];
  if (!(thickness > 0 && thickness < 2 * kThickest[thickness < 2 * skin.ample_depth() ? 1 : 0] * reach[steepest]))
    return {};
  const bool lies_within = scene.material_at(foot - thickness / 2 * normal, 0, structure.metals()) == *material;
  const double offset = lies_within ? thickness / 2 : -thickness / 2;
  if (scene.mixture({foot - offset * normal, voxel.half}).fraction_of(*material) <
      0.4 * thickness / std::ranges::max(voxel.half))
    return {};

  // Heights over its middle, from exact distances, so that neighbours agree on them.
  std::array heights{offset + face.distance, offset + face.distance};
  for (int arm = 0; arm < 4; ++arm) {
    const int a = (c + 1 + arm / 2) % 3;
    Vector end = middle;
    end[a] = voxel.centre[a] + (2 * (arm % 2) - 1) * voxel.half[a];
    const Face there = solid->outermost_face(end);
    const double cosine = dot(there.normal, normal);
    if (std::abs(cosine) < kSmooth) return {};
    const double height = std::copysign(1.0, cosine) * (offset + there.distance);
    heights = {std::min(heights[0], height), std::max(heights[1], height)};
  }
  const int a = (c + (reach[(c + 1) % 3] >= reach[(c + 2) % 3] ? 1 : 2)) % 3;
  if (std::max(heights[0], -heights[1]) > kDoubt * thickness || reach[a] == 0)
    return Film{*material, thickness, normal, 0};
  const double detour = std::abs(normal[c]) + (1 - normal[c] * normal[c]) / std::abs(normal[a]);
  const double slope = reach[3 - c - a] / reach[a];
  const double crowding =
      1 + kCrowding * slope * (1 - slope) * (1 - normal[c] * normal[c]) * skin.opacity(thickness, 2 * voxel.half[a]);
  return Film{*material, thickness, normal, std::min(thickness * detour * crowding / (2 * voxel.half[a]), 0.99)};
}

}  // namespace undula::maxwell
