#include "src/solvers/maxwell/medium/skin_surface.hpp"

#include <numbers>

namespace undula::maxwell {
namespace {

using std::numbers::pi;

// A corner's faces have kCorner + kCornerSlope ln(1 + √(Δx Δz) / thickness) times their loss. That matches Laplace's
// equation on cells of up to 10 : 1 to Wheeler's rule for the true section, within 3% of a strip's loss.
constexpr double kCorner = 1.9;
constexpr double kCornerSlope = 0.42;
/// The share of the first cell that a thick conductor's outermost edges are made up to, and the most that one lends.
constexpr double kOutermostShare = 0.7;
constexpr double kMostLent = 0.45;
/// The share of its neighbour's conductor that a grazed edge is made up to at most.
constexpr double kGrazed = 0.2;
constexpr double kFull = 1 - 1e-6;

Index stepped(Index at, int axis, int by) {
  at[axis] += by;
  return at;
}

/// The loss of a smooth surface over that of its steps, from its normal's parts along the current, across the face and
/// along H. Steps along the current lengthen its path. Steps beside it share it out, though unevenly: Laplace's
/// equation on steps of slope s ≤ 1 gives √(1 + s).
double step_factor(double along, double across, double beside) {
  const auto [less, more] = std::minmax({std::abs(across), std::abs(beside)});
  const double uneven = more > 0 ? std::sqrt(more * (more + less) / (more * more + less * less)) : 1;
  return uneven / std::max({std::abs(along) + std::abs(across), std::abs(beside), 0.5});
}

/// The length of the steps along a slanting rim, over its own.
double zigzag(const Scene& scene, const Vector& point, double cell) {
  double most = 1;
  for (const Solid* solid : scene.solids) {
    if (std::abs(solid->outermost_face(point).distance) >= cell) continue;
    const Faces faces = solid->faces(point);
    for (int n = 0; n < faces.count; ++n) {
      const auto [x, y, z] = faces.all[n].normal;
      if (std::abs(faces.all[n].distance) < cell) most = std::max(most, std::abs(x) + std::abs(y) + std::abs(z));
    }
  }
  return most;
}

/// The solid of that conductor whose surface is within `reach`, if any.
const Solid* solid_at(const Scene& scene, const Vector& point, int material, double reach) {
  const auto [solid, face] = scene.nearest_surface(
      point, [&](const Solid& each) { return each.material == material || each.skin == material; });
  return std::abs(face.distance) < reach ? solid : nullptr;
}

bool is_round_across(const Solid& solid, int axis) {
  return solid.semi_axes[0] > 0 || (solid.radius > 0 && std::abs(solid.axes[2][axis]) > 0.5);
}

struct Wire {
  double area = 0;
  double girth = 0;  ///< The width of a plate with the same loss for its current.
};

/// For one that is round or oblong.
std::optional<Wire> wire_of(const Solid& solid, double least_thickness) {
  if (solid.radius > 0) return Wire{pi * solid.radius * solid.radius, 2 * pi * solid.radius};
  if (solid.surface || solid.semi_axes[0] > 0) return std::nullopt;
  Vector sides = solid.upper - solid.lower;
  std::ranges::sort(sides);
  const double w = sides[1];
  const double t = sides[0] > 0 ? sides[0] : std::min(least_thickness, w);
  if (w == 0) return std::nullopt;
  // It joins the conformal maps of a thin strip and of a square.
  return Wire{w * t, pi * pi * (w + 0.83 * t) / (pi + std::log1p(4 * pi * w / t))};
}

}  // namespace

/// What lies round a conducting edge, along each of the two axes across it.
struct SkinSurface::Section {
  std::array<int, 2> axes{};
  std::array<std::array<bool, 2>, 2> is_open{};  ///< Below and above, where the next edge does not conduct.

  int open_sides(int n) const { return (is_open[n][0] ? 1 : 0) + (is_open[n][1] ? 1 : 0); }
  /// Toward the conductor; zero if it lies on both sides or on neither.
  int inward(int n) const { return (is_open[n][0] ? 1 : 0) - (is_open[n][1] ? 1 : 0); }
  /// The axis across a single layer of edges.
  std::optional<int> foil() const {
    if ((open_sides(0) == 2) == (open_sides(1) == 2)) return std::nullopt;
    return open_sides(0) == 2 ? 0 : 1;
  }
};

bool SkinSurface::is_in(const Structure& structure, const Scene& scene) {
  const auto has_skin = [&](const Solid* solid) {
    return solid->skin >= 0 || !structure.skins()[solid->material].empty();
  };
  return !scene.solids.empty() &&
         (!structure.skins()[scene.background].empty() || std::ranges::any_of(scene.solids, has_skin));
}

Mixture SkinSurface::mixture(int c, const Index& at) const {
  if (metal_ != nullptr && c < structure_.grid().dimension()) return metal_->edge(c, at).mixture;
  return mixtures_.at(c, mixtures_.image(c, at));
}

/// The good conductor that an edge lies in, with its share of the voxel. A sheet has an infinite share of the perfect
/// one.
std::optional<Mixture::Share> SkinSurface::conductor_on(int c, const Index& at) const {
  const Mixture found = mixture(c, at);
  if (found.shares[0].material == Structure::kPerfectConductor) return {{Structure::kPerfectConductor, INFINITY}};
  if (metal_ != nullptr && c < structure_.grid().dimension() && !metal_->edge(c, at).keeps_poles) return std::nullopt;
  std::optional<Mixture::Share> most;
  for (int n = 0; n < found.count; ++n) {
    const Mixture::Share& share = found.shares[n];
    if (!structure_.skins()[share.material].empty() && share.fraction > (most ? most->fraction : 0)) most = share;
  }
  return most;
}

double SkinSurface::width(int axis, const Index& at) const {
  const Axis& along = structure_.grid().axes[axis];
  return (along.spacing(at[axis]) + along.spacing(at[axis] - 1)) / 2;
}

SkinSurface::Section SkinSurface::section(int c, const Index& at) const {
  Section found{{(c + 1) % 3, (c + 2) % 3}};
  for (int side = 0; side < 4; ++side) {
    const int a = found.axes[side / 2];
    found.is_open[side / 2][side % 2] =
        a < structure_.grid().dimension() && !conductor_on(c, stepped(at, a, 2 * (side % 2) - 1));
  }
  return found;
}

/// Along the section's axis n, on which the edge is outermost, and a cell in from any rim. Infinite from three cells
/// on.
double SkinSurface::thickness(int c, const Index& at, const Section& own, int n) const {
  Index place = stepped(at, own.axes[1 - n], own.inward(1 - n));
  double sum = 0;
  for (int layer = 0; layer < (own.inward(n) == 0 ? 1 : 3); ++layer, place[own.axes[n]] += own.inward(n)) {
    const std::optional<Mixture::Share> conductor = conductor_on(c, place);
    if (!conductor) break;
    if (layer == 2 && conductor->fraction > kFull) return INFINITY;
    sum += conductor->fraction * width(own.axes[n], place);
  }
  return sum > 0 ? sum : INFINITY;
}

std::pair<int, Skin::Shunt> SkinSurface::shunt(int c, const Index& at) const {
  const std::optional<Mixture::Share> conductor = conductor_on(c, at);
  if (!conductor || conductor->material == Structure::kPerfectConductor) return {};
  const auto of_foil = [&](double thick) {
    return std::pair{conductor->material, structure_.skins()[conductor->material].shunt(conductor->fraction, thick)};
  };
  if (film(c, at)) return of_foil(film(c, at)->thickness);
  const Section own = section(c, at);
  if (!own.foil()) return {};
  return of_foil(thickness(c, at, own, *own.foil()));
}

/// The depth of conductor that an edge borrows from the one two cells `inward` along an axis.
double SkinSurface::lack(int c, const Index& at, int axis, int inward) const {
  const std::optional<Mixture::Share> own = conductor_on(c, at);
  if (!own || own->fraction > kFull || film(c, at) || conductor_on(c, stepped(at, axis, -inward))) return 0;
  // Along the side of a bar, those within are alike but not full.
  const auto share_at = [&](int cells) {
    return mixture(c, stepped(at, axis, cells * inward)).fraction_of(own->material);
  };
  const double within = share_at(1);
  if (std::abs(share_at(2) - within) > 1 - kFull || !conductor_on(c, stepped(at, axis, 2 * inward))) return 0;
  const double cell = structure_.grid().axes[axis].spacing(at[axis] - (inward < 0 ? 1 : 0));
  if (structure_.skins()[own->material].is_resolved(kOutermostShare * cell)) return 0;
  return std::clamp(within * kOutermostShare * cell - own->fraction * width(axis, at), 0.0,
                    within * kMostLent * width(axis, stepped(at, axis, 2 * inward)));
}

/// The depth of conductor that a grazed edge borrows from the next one `inward` along an axis.
double SkinSurface::shortfall(int c, const Index& at, int axis, int inward) const {
  const Index next = stepped(at, axis, inward);
  const std::optional<Mixture::Share> own = conductor_on(c, at);
  if (!own || own->fraction > kGrazed || film(c, at) || film(c, next)) return 0;
  const std::optional<Mixture::Share> lender = conductor_on(c, next);
  if (!lender || lender->material != own->material) return 0;
  const double ample = structure_.skins()[own->material].ample_depth();
  if (ample > width(axis, at)) return 0;
  return std::max(0.0, std::min(ample, kGrazed * lender->fraction * width(axis, next)) -
                           own->fraction * width(axis, at) - lack(c, at, axis, inward));
}

/// What that adds to an edge's share of conductor in all.
double SkinSurface::evened(int c, const Index& at) const {
  double share = 0;
  for (int side = 0; side < 4; ++side) {
    const int a = (c + 1 + side / 2) % 3;
    const int inward = 2 * (side % 2) - 1;
    if (a < structure_.grid().dimension())
      share += (shortfall(c, at, a, inward) - shortfall(c, stepped(at, a, -inward), a, inward)) / width(a, at);
  }
  return share;
}

Mixture::Share SkinSurface::borrowed(int c, const Index& at) const {
  const std::optional<Mixture::Share> own = conductor_on(c, at);
  if (!own || own->material == Structure::kPerfectConductor) return {};
  double share = evened(c, at);
  for (int side = 0; side < 4; ++side) {
    const int a = (c + 1 + side / 2) % 3;
    const int inward = 2 * (side % 2) - 1;
    if (a >= structure_.grid().dimension()) continue;
    share += (lack(c, at, a, inward) - lack(c, stepped(at, a, -2 * inward), a, inward)) / width(a, at);
  }
  return {own->material, std::max(share, -2 * kMostLent * own->fraction)};
}

/// Of the skin's relaxations, for the face that lies `outward` of an edge along the axis `across`.
std::vector<double> SkinSurface::weights(int c, const Index& at, const Mixture::Share& conductor, int across,
                                         int outward) const {
  const Skin& skin = structure_.skins()[conductor.material];
  const Section own = section(c, at);
  const int n = own.axes[0] == across ? 0 : 1;
  const int beside = own.axes[1 - n];
  if (const std::optional<Film>& found = film(c, at))
    return skin.foil_weights(step_factor(found->normal[c], found->normal[across], found->normal[beside]),
                             found->thickness);
  const Vector place = structure_.position(c, at);
  const Index outside = stepped(at, across, outward);
  double depth = (conductor.fraction + evened(c, at)) * width(across, at) + lack(c, at, across, -outward);
  if (!conductor_on(c, outside)) depth += mixture(c, outside).fraction_of(conductor.material) * width(across, outside);
  const auto for_plate = [&](double factor, double held) {
    return own.foil() ? skin.foil_weights(factor, thickness(c, at, own, *own.foil())) : skin.weights(factor, held);
  };
  const auto for_smooth_surface = [&] {
    const Vector normal = scene_.nearest_surface(place, [](const Solid& /*any*/) { return true; }).second.normal;
    // The edge at a step carries the current of two faces.
    const int faces = own.open_sides(1 - n) > 0 ? 2 : 1;
    return for_plate(step_factor(normal[c], normal[across], normal[beside]), depth / faces);
  };
  if (own.open_sides(0) == 0 || own.open_sides(1) == 0) return for_smooth_surface();
  // A step on a smooth surface has the next step beside it, as a sharp corner has not.
  if (const int inward = own.inward(1 - n); own.inward(n) != 0 && inward != 0) {
    if (conductor_on(c, stepped(outside, beside, inward)) ||
        conductor_on(c, stepped(stepped(at, across, -outward), beside, -inward)))
      return for_smooth_surface();
  }

  const std::array widths{width(across, at), width(beside, at)};
  const Solid* solid = solid_at(scene_, place, conductor.material, std::hypot(widths[0], widths[1]));
  if (solid != nullptr && own.open_sides(0) + own.open_sides(1) == 4) {
    const double perimeter = 2 * (widths[0] + widths[1]);
    const std::optional<Wire> wire = wire_of(*solid, skin.sheet_thickness());
    if (wire && wire->girth < 2 * perimeter) return skin.weights(perimeter / wire->girth, wire->area / perimeter);
  }
  if (solid != nullptr && is_round_across(*solid, c)) return for_smooth_surface();

  double least = std::min(thickness(c, at, own, 0), thickness(c, at, own, 1));
  for (int m = 0; m < 2 && solid != nullptr && solid->skin < 0; ++m)
    least = std::min(least, solid->extent().upper[own.axes[m]] - solid->extent().lower[own.axes[m]]);
  if (std::isinf(conductor.fraction)) least = skin.sheet_thickness();
  const double cell = std::sqrt(widths[0] * widths[1]);
  const double factor = (kCorner + kCornerSlope * std::log1p(cell / least)) / zigzag(scene_, place, cell);
  // The rest of its side has twice its depth. What it has more than that sets in where the skin is thinner than the
  // conductor and than its wider cell.
  const double crowding = std::min(least, std::ranges::max(widths)) / 2;
  return for_plate(factor, 1 / (0.5 / depth + (factor - 1) / crowding));
}

std::vector<SkinSurface::Share> SkinSurface::shares(int c, const Index& at) const {
  struct Rim {
    int across = 0;
    int end = 0;
    Mixture::Share conductor;
  };
  std::vector<Rim> rims;
  bool is_outside = false;
  for (int side = 0; side < 4; ++side) {
    const int across = (c + 1 + side / 2) % 3;
    if (across >= structure_.grid().dimension()) continue;
    const std::optional<Mixture::Share> conductor = conductor_on(3 - c - across, stepped(at, across, side % 2));
    is_outside = is_outside || !conductor;
    if (conductor) rims.push_back({across, side % 2, *conductor});
  }
  std::vector<Share> all;
  if (!is_outside) return all;
  for (auto [across, end, conductor] : rims) {
    const Index edge = stepped(at, across, end);
    // Between two edges of a film, H passes through it and drives no current.
    const auto is_on_film = [&, across = across](int side) {
      const std::optional<Film>& found = film(3 - c - across, stepped(at, across, side));
      return found && found->share > 0;
    };
    if (is_on_film(0) && is_on_film(1)) continue;
    if (conductor.material == Structure::kPerfectConductor) {
      const auto is_perfect = [](const Solid& solid) { return solid.material == Structure::kPerfectConductor; };
      const Solid* sheet = scene_.nearest_surface(structure_.position(3 - c - across, edge), is_perfect).first;
      if (sheet == nullptr || sheet->skin < 0) continue;
      conductor.material = sheet->skin;
    }
    const std::vector<double> found = weights(3 - c - across, edge, conductor, across, 1 - 2 * end);
    for (int n = 0; n < std::ssize(found); ++n) {
      if (found[n] > 0)
        all.push_back({conductor.material, n, found[n] / structure_.grid().axes[across].spacing(at[across])});
    }
  }
  return all;
}

}  // namespace undula::maxwell
