#include "src/solvers/maxwell/medium/cut_cells.hpp"

#include "src/solvers/maxwell/geometry/thin_walls.hpp"
#include "src/solvers/maxwell/medium/cell_block.hpp"

namespace undula::maxwell {
namespace {

constexpr int kHalvings = 20;
/// A shorter edge conducts.
constexpr double kShortest = 1e-3;
/// The most that the mean share of a face's edges may be, over that of its area.
constexpr double kMostLoad = 1.3;

bool is_slanting(const Vector& normal, int dimension) {
  return std::count_if(normal.begin(), normal.begin() + dimension, [](double part) { return std::abs(part) > 1e-9; }) >
         1;
}

bool is_round(const Solid& solid) { return solid.radius > 0 || solid.semi_axes[0] > 0; }

double thickness_of(const Solid& solid, int dimension) {
  double least =
      solid.radius > 0 ? (solid.inner_radius > 0 ? solid.radius - solid.inner_radius : 2 * solid.radius) : INFINITY;
  for (int n = 0; n < 3; ++n) {
    if (std::count(solid.axes[n].begin(), solid.axes[n].begin() + dimension, 0.0) == dimension) continue;
    least = std::min(least, solid.semi_axes[n] > 0 ? 2 * solid.semi_axes[n] : solid.upper[n] - solid.lower[n]);
  }
  return least;
}

bool may_slant(const Solid& solid, int dimension) {
  const auto slants = [&](const Vector& own) { return is_slanting(own, dimension); };
  if (is_round(solid) || solid.taper != 0 || std::ranges::any_of(solid.axes, slants)) return true;
  const auto face_slants = [](const Triangle& face) {
    return is_slanting(direction_of(cross(face[1] - face[0], face[2] - face[0])), 3);
  };
  const auto edge_slants = [](const auto& ends) { return is_slanting(direction_of(ends[1] - ends[0]), 2); };
  return solid.surface && (std::ranges::any_of(solid.surface->triangles(), face_slants) ||
                           std::ranges::any_of(solid.surface->outline_edges, edge_slants));
}

}  // namespace

/// Of another material, a solid shapes a conductor by covering part of it.
bool CutCells::are_in(const Scene& scene, const Grid& grid) {
  const int dimension = grid.dimension();
  double finest = INFINITY;
  for (const Axis& axis : grid.axes) finest = std::min(finest, axis.spacing_range()[0]);
  std::vector<Extent> conductors;
  for (const Solid* solid : scene.solids) {
    const bool conducts = solid->material == Structure::kPerfectConductor;
    if (conducts && thickness_of(*solid, dimension) <= finest) continue;
    if (conducts) conductors.push_back(solid->extent());
    if (dimension < 2 || !may_slant(*solid, dimension)) continue;
    const auto overlaps = [&, own = solid->extent()](const Extent& other) {
      for (int a = 0; a < dimension; ++a) {
        const double slack = 1e-9 * std::min(own.upper[a] - own.lower[a], other.upper[a] - other.lower[a]);
        if (std::min(own.upper[a], other.upper[a]) - std::max(own.lower[a], other.lower[a]) <= slack) return false;
      }
      return true;
    };
    if (conducts || scene.background == Structure::kPerfectConductor || std::ranges::any_of(conductors, overlaps))
      return true;
  }
  return false;
}

CutCells::CutCells(const Structure& structure, const Scene& scene, const Box& box)
    : structure_(structure), scene_(scene), is_conductor_(structure.materials().size()) {
  is_conductor_[Structure::kPerfectConductor] = true;
  for (const Axis& axis : structure.grid().axes) tolerance_ = std::min(tolerance_, 1e-8 * axis.spacing_range()[0]);
  const Box faces = box.grown(2, structure.grid().dimension());
  const Box traced{faces.lower, faces.grown(1, structure.grid().dimension()).upper};
  cells_ = View<char>::dense(nullptr, traced);
  Clearing clearing;
  for_each_index(traced, [&](const Index& at) {
    for (int c = 0; c < 3; ++c) {
      const auto is_in_clearing = [&] {
        return std::max(length(place(c, at, 0) - clearing.centre), length(place(c, at, 1) - clearing.centre)) <
               clearing.radius;
      };
      if (c == 0 && !is_in_clearing()) clearing = clearing_round(place(c, at, 0));
      lines_[c].push_back(is_in_clearing() ? Line{{clearing.is_free, clearing.is_free, clearing.is_free}}
                                           : trace(c, at));
    }
  });
  for (int c = 0; c < 3; ++c) {
    patches_[c].resize(traced.size());
    for_each_index(faces, [&](const Index& at) { patches_[c][cells_.offset(at)] = find_patch(c, at); });
  }
}

Index CutCells::moved(Index at, int axis, int by) const {
  if (axis < structure_.grid().dimension()) at[axis] += by;
  return at;
}

/// What lies at the mesh's edge goes on beyond it.
Vector CutCells::place(int c, const Index& at, double share) const {
  Vector point{};
  for (int a = 0; a < structure_.grid().dimension(); ++a) {
    const Axis& axis = structure_.grid().axes[a];
    point[a] = axis.coordinate(Place::node, at[a]) + (a == c ? share * axis.spacing(at[a]) : 0);
    if (!axis.is_periodic())
      point[a] = std::clamp(point[a], axis.lower() + 1e4 * tolerance_, axis.upper() - 1e4 * tolerance_);
  }
  return point;
}

CutCells::Clearing CutCells::clearing_round(const Vector& point) const {
  Clearing clearing{point, INFINITY, !is_conductor_[scene_.background]};
  for (const Solid* solid : scene_.solids) {
    const Faces faces = solid->faces(point);
    double outside = -kEndless;
    for (int n = 0; n < faces.count; ++n) outside = std::max(outside, faces.all[n].at_least);
    if (outside < 0) clearing = {point, INFINITY, !is_conductor_[solid->material]};
    clearing.radius = std::min(clearing.radius, std::abs(outside) - 2 * tolerance_);
  }
  return clearing;
}

std::array<double, 2> CutCells::Line::span(int half) const {
  if (!is_free[half] && !is_free[half + 1]) return {};
  return {is_free[half] ? half / 2.0 : cuts[half], is_free[half + 1] ? (half + 1) / 2.0 : cuts[half]};
}

double CutCells::Line::length() const {
  if (!is_conformal) return is_free[1] ? 1 : 0;
  const double sum = span(0)[1] - span(0)[0] + span(1)[1] - span(1)[0];
  return sum < kShortest ? 0 : sum;
}

CutCells::Line CutCells::trace(int c, const Index& at) const {
  const auto is_free = [&](double share) { return !is_conductor_[material_at(place(c, at, share))]; };
  Line line{{is_free(0), is_free(0.5), is_free(1)}};
  for (int half = 0; half < 2; ++half) {
    if (line.is_free[half] == line.is_free[half + 1]) continue;
    double& cut = line.cuts[half] = 0.25 + half / 2.0;
    for (int n = 0; n < kHalvings; ++n) cut += std::ldexp(is_free(cut) == line.is_free[half] ? 1.0 : -1.0, -3 - n);
    line.is_conformal = line.is_conformal || is_conformal(place(c, at, cut), at);
  }
  return line;
}

/// Flat faces on the axes, and walls that are thinner than a cell, lie on the nearest nodes instead.
bool CutCells::is_conformal(const Vector& point, const Index& at) const {
  const int dimension = structure_.grid().dimension();
  Vector cell{};
  for (int a = 0; a < dimension; ++a)
    cell[a] = std::max(structure_.grid().axes[a].spacing(at[a]), structure_.grid().axes[a].spacing(at[a] - 1));
  const auto shapes_it = [&](const Solid* solid) {
    const Face face = solid->outermost_face(point);
    return std::abs(face.distance) < 1e-5 * length(cell) &&
           ((is_round(*solid) && !face.is_flat) || is_slanting(face.normal, dimension));
  };
  return std::ranges::any_of(scene_.solids, shapes_it) &&
         !ThinWalls{scene_, is_conductor_, cell}.meet({point, 0.5 * cell}, point);
}

/// Its area is that of the polygon on the free parts of its four edges.
CutCells::Patch CutCells::find_patch(int c, const Index& at) const {
  const int a = (c + 1) % 3;
  const int b = (c + 2) % 3;
  const auto line = [&](int along, const Index& from) { return &lines_[along][cells_.offset(from)]; };
  const std::array sides{line(a, at), line(b, moved(at, a, 1)), line(a, moved(at, b, 1)), line(b, at)};
  if (std::ranges::none_of(sides, &Line::is_conformal)) {
    const bool is_open = std::ranges::all_of(sides, [](const Line* side) { return side->length() == 1; });
    return {1, is_open ? 1 - 1 / kMostLoad : 0};
  }
  // An edge stiffens a face by the inverse square of the face's width across it.
  const auto stiffness = [&](int across) {
    return across < structure_.grid().dimension() ? std::pow(structure_.grid().axes[across].spacing(at[across]), -2)
                                                  : 0;
  };
  const double load = ((sides[0]->length() + sides[2]->length()) * stiffness(b) +
                       (sides[1]->length() + sides[3]->length()) * stiffness(a)) /
                      (2 * (stiffness(a) + stiffness(b)));
  if (std::ranges::all_of(sides, [](const Line* side) { return side->length() == 0; })) return {};
  std::vector<Vector> corners;
  for (int side = 0; side < 4; ++side) {
    for (int n = 0; n < 4; ++n) {
      const int end = side < 2 ? n : 3 - n;
      const std::array span = sides[side]->span(end / 2);
      const double across = side == 1 || side == 2 ? 1 : 0;
      if (span[1] > span[0])
        corners.push_back(side % 2 == 0 ? Vector{span[end % 2], across, 0} : Vector{across, span[end % 2], 0});
    }
  }
  double area = 0;
  for (std::size_t n = 0; n < corners.size(); ++n) area += cross(corners[n], corners[(n + 1) % corners.size()])[2] / 2;
  area = std::max(area, kShortest / 4);
  return {area, area - load / kMostLoad, true};
}

Box CutCells::around(int c, const Index& at) const {
  return Box::cell(at).grown(1, structure_.grid().dimension()).with(c, at[c], at[c] + 1);
}

/// Each face that is short asks those round it for the same share of what they can spare.
double CutCells::area(int c, const Index& at) const {
  const Patch& own = patch(c, at);
  if (own.spare <= 0) return own.area - own.spare;
  double asked = 0;
  for_each_index(around(c, at), [&](const Index& borrower) {
    if (patch(c, borrower).spare >= 0) return;
    double offered = 0;
    for_each_index(around(c, borrower), [&](const Index& lender) { offered += std::max(patch(c, lender).spare, 0.0); });
    asked -= patch(c, borrower).spare / offered;
  });
  return own.area - own.spare * std::min(asked, 1.0);
}

std::optional<CutCells::Edge> CutCells::edge(int c, const Index& at, bool is_conducting) const {
  const Line& line = lines_[c][cells_.offset(at)];
  bool is_beside_cut = false;
  for (int n = 0; n < 4; ++n) {
    const int face = (c + 1 + n / 2) % 3;
    is_beside_cut = is_beside_cut || patch(face, moved(at, 3 - c - face, -(n % 2))).is_cut;
  }
  if (!line.is_conformal && (is_conducting || !is_beside_cut)) return std::nullopt;
  if (line.length() == 0) return Edge{0, Structure::kPerfectConductor};
  const std::array lengths{line.span(0)[1] - line.span(0)[0], line.span(1)[1] - line.span(1)[0]};
  const double middle = line.is_free[1] ? 0.5 : lengths[0] > lengths[1] ? lengths[0] / 2 : 1 - lengths[1] / 2;
  return Edge{line.length(), material_at(place(c, at, middle))};
}

}  // namespace undula::maxwell
