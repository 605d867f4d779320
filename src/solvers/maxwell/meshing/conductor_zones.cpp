#include "src/solvers/maxwell/meshing/conductor_zones.hpp"

#include "src/solvers/maxwell/meshing/cavity_walls.hpp"
#include "src/solvers/maxwell/meshing/slanting_strips.hpp"

namespace undula::maxwell {
namespace {

// The cell at a sharp edge is the width of its strip or slot over this many times the cells for a wavelength, and at
// most this share of the wavelength's cell. With 20 cells each leaves an error of about 1% or less.
constexpr double kCellsPerWidth = 1.5;
constexpr double kSharpShare = 1.0 / 8;
// The same for a thickness, of a bar or of a substrate. The field at a right angle is less singular.
constexpr double kCellsPerThickness = 0.2;
constexpr double kBluntShare = 1.0 / 3;
// And for the width of a thick body with curved or slanting faces.
constexpr double kCellsPerRoundBody = 1.6;
// And for that of such a cavity or pipe, whose steps shift its frequencies.
constexpr double kCellsPerCavity = 5;
// And for that of the wire in a coaxial line.
constexpr double kCellsPerInnerWire = 1.2;
// A slanting slot has as many cells across it as a wavelength has, down to this share of those.
constexpr double kSlotShare = 1.0 / 20;
// In wavelengths: a narrower ring or shell is no cavity.
constexpr double kLeastRingingBore = 0.4;

/// A flat face across an axis, between a conductor and what is not.
struct Flank {
  Extent patch;
  int facing = 1;  ///< Away from the conductor.
  int body = 0;    ///< The shape that has it; negative for a wall of the mesh.
  double spacing = INFINITY;
};

/// Whether two share more than their outlines, along all axes but one. A flat one may lie in the other's face.
bool overlap(const Extent& one, const Extent& other, int dimension, int except) {
  for (int a = 0; a < dimension; ++a) {
    const double shared = std::min(one.upper[a], other.upper[a]) - std::max(one.lower[a], other.lower[a]);
    const bool is_flat = one.lower[a] == one.upper[a] || other.lower[a] == other.upper[a];
    if (a != except && (shared < 0 || (shared == 0 && !is_flat))) return false;
  }
  return true;
}

class ZoneFinder {
 public:
  ZoneFinder(const Grid& box, double cells, double spacing)
      : box_(box), dimension_(box.dimension()), cells_(cells), spacing_(spacing) {}

  void add_wall(int axis, int end) {
    const Extent whole = clipped({{-kEndless, -kEndless, -kEndless}, {kEndless, kEndless, kEndless}});
    sides_[axis].push_back({flattened(whole, axis, end), 1 - 2 * end, -1});
  }

  void add_background(bool is_perfect) {
    conductors_.emplace_back(clipped({{-kEndless, -kEndless, -kEndless}, {kEndless, kEndless, kEndless}}), is_perfect);
  }

  void add_conductor(const Solid& solid) {
    const Extent extent = clipped(solid.extent());
    const bool is_perfect = solid.material == Structure::kPerfectConductor;
    conductors_.emplace_back(extent, is_perfect);
    if (!solid.surface && solid.radius == 0 && solid.semi_axes[0] == 0) boxes_.push_back(extent);
    int flat = 0;
    for (int a = 0; a < dimension_; ++a) {
      found_.faces[a].insert({extent.lower[a], extent.upper[a]});
      flat += extent.lower[a] == extent.upper[a] ? 1 : 0;
    }
    add_coaxial_line(solid);
    add_slanting_strip(solid);
    if (solid.inner_radius > 0) add_bore(solid, solid.inner_radius);
    // A wire of no width has the radius that its cells give it, and finer ones would only change that.
    if (flat < 2) return add_body(solid, extent, 1, is_perfect);
    for (int a = 0; a < dimension_; ++a) fixed_[a].insert({extent.lower[a], extent.upper[a]});
  }

  /// Something that is no conductor may cut a slot or a hole in those before it.
  void add_cover(const Solid& solid) {
    const Extent own = solid.extent();
    for (const auto& [conductor, is_perfect] : conductors_) {
      Extent cut;
      bool cuts = true;
      for (int a = 0; a < dimension_; ++a) {
        cuts = cuts && own.lower[a] < conductor.upper[a] && own.upper[a] > conductor.lower[a];
        cut.lower[a] = std::max(own.lower[a], conductor.lower[a]);
        cut.upper[a] = std::min(own.upper[a], conductor.upper[a]);
      }
      if (!cuts) continue;
      add_body(solid, cut, -1, is_perfect);
      if (solid.radius > 0) add_bore(solid, solid.radius);
    }
  }

  ConductorZones finish() {
    for (int a = 0; a < dimension_; ++a) {
      std::ranges::stable_sort(sides_[a], {}, [&](const Flank& side) { return side.patch.lower[a]; });
      for (std::size_t n = 0; n < sides_[a].size(); ++n) pair_with_those_above(a, n);
    }
    for (int a = 0; a < dimension_; ++a) {
      for (const Flank& side : sides_[a]) {
        if (side.body >= 0 && a != bodies_[side.body].normal)
          bodies_[side.body].finest = std::min(bodies_[side.body].finest, side.spacing);
      }
    }
    for (int a = 0; a < dimension_; ++a) {
      for (const Flank& side : sides_[a]) {
        if (side.body < 0) continue;
        const Body& body = bodies_[side.body];
        const double at = side.patch.lower[a];
        found_.faces[a].insert(at);
        if (body.has_edges) found_.zones[a].push_back({at, at, a == body.normal ? body.finest : side.spacing});
      }
    }
    for (const Body& body : bodies_) {
      for (const double at : body.mouths) {
        if (body.has_edges && is_inside(body.normal, at)) found_.zones[body.normal].push_back({at, at, body.finest});
      }
    }
    for (int a = 0; a < dimension_; ++a) find_sheet_rims(a);
    return std::move(found_);
  }

 private:
  struct Body {
    int normal = 0;  ///< The axis along which it is thinnest.
    double thickness = 0;
    bool is_perfect = false;
    bool has_edges = false;
    double finest = INFINITY;         ///< The cell at its sharpest edge.
    std::vector<double> mouths = {};  ///< Where a hole ends along `normal`.
  };

  void add_bore(Solid solid, double radius) {
    solid.radius = radius;
    bores_.push_back(clipped(solid.extent()));
  }

  /// The impedance and the loss of a wire in a bore depend on their radii, however long the wave is.
  void add_coaxial_line(const Solid& wire) {
    const std::optional<int> along = Direction{wire.axes[2]}.axis();
    if (wire.radius == 0 || !along) return;
    const Extent own = clipped(wire.extent());
    for (const Extent& bore : bores_) {
      // One that is shorter than it is wide is the clearance round a via.
      const auto width = [&](int a) { return bore.upper[a] - bore.lower[a]; };
      bool holds_it = overlap(own, bore, dimension_, -1);
      for (int a = 0; a < dimension_; ++a) {
        if (a == *along) continue;
        const bool is_long = *along >= dimension_ || width(*along) >= width(a) ||
                             !(is_inside(*along, bore.lower[*along]) || is_inside(*along, bore.upper[*along]));
        holds_it = holds_it && is_long && own.lower[a] > bore.lower[a] && own.upper[a] < bore.upper[a];
      }
      for (int a = 0; a < dimension_ && holds_it; ++a) {
        if (a == *along) continue;
        found_.zones[a].push_back({bore.lower[a], bore.upper[a], width(a) / (kCellsPerRoundBody * cells_)});
        found_.zones[a].push_back({own.lower[a], own.upper[a], 2 * wire.radius / (kCellsPerInnerWire * cells_)});
      }
    }
  }

  void add_slanting_strip(const Solid& solid) {
    const std::optional<SlantingStrip> strip = slanting_strip(solid, box_, cells_ * spacing_);
    if (!strip) return;
    for (const Extent& whole : strip->rims) {
      const Extent rim = clipped(whole);
      for (int a = 0; a < dimension_; ++a) {
        if (a != strip->normal && rim.upper[a] > rim.lower[a])
          found_.zones[a].push_back({rim.lower[a], rim.upper[a], strip->cell(cells_)});
      }
    }
  }

  Extent clipped(Extent extent) const {
    for (int a = 0; a < dimension_; ++a) {
      extent.lower[a] = std::max(extent.lower[a], box_.axes[a].lower());
      extent.upper[a] = std::min(extent.upper[a], box_.axes[a].upper());
    }
    return extent;
  }

  static Extent flattened(Extent extent, int axis, int end) {
    extent.lower[axis] = extent.upper[axis] = end == 0 ? extent.lower[axis] : extent.upper[axis];
    return extent;
  }

  bool is_inside(int axis, double at) const { return at > box_.axes[axis].lower() && at < box_.axes[axis].upper(); }

  /// The cell at an edge of `body`, on a strip or beside a slot of this width.
  double edge_spacing(const Body& body, double width) const {
    return std::max(std::min(width / (kCellsPerWidth * cells_), kSharpShare * spacing_),
                    std::min(std::min(body.thickness, width) / (kCellsPerThickness * cells_), kBluntShare * spacing_));
  }

  /// `sign` is negative for a hole. `extent` is the part that counts.
  void add_body(const Solid& solid, const Extent& extent, int sign, bool is_perfect) {
    Body& body = bodies_.emplace_back(Body{.thickness = INFINITY, .is_perfect = is_perfect});
    int bounded = 0;
    for (int a = 0; a < dimension_; ++a) {
      if (!is_inside(a, extent.lower[a]) && !is_inside(a, extent.upper[a])) continue;
      ++bounded;
      if (extent.upper[a] - extent.lower[a] >= body.thickness) continue;
      body.thickness = extent.upper[a] - extent.lower[a];
      body.normal = a;
    }
    body.has_edges = bounded > 1 || (solid.surface && dimension_ > 1);
    if (sign < 0) body.mouths = {extent.lower[body.normal], extent.upper[body.normal]};
    const Extent whole = solid.extent();
    for (int n = 0; n < 3; ++n) {
      const std::optional<int> a = Direction{solid.axes[n]}.axis();
      if (!a || *a >= dimension_ || solid.upper[n] >= kEndless) continue;
      for (const int end : {0, 1}) {
        const Extent patch = flattened(extent, *a, end);
        if (patch.lower[*a] == flattened(whole, *a, end).lower[*a]) add_side(*a, patch, sign * (2 * end - 1));
      }
    }
    const bool is_straight = add_outline(solid, extent, sign);
    const bool is_hollow = sign < 0 || 2 * solid.inner_radius > kLeastRingingBore * cells_ * spacing_;
    add_rim(solid, extent, is_straight && solid.radius == 0 && solid.semi_axes[0] == 0, is_hollow);
  }

  /// The sides of a polygon that lie across an axis. Returns whether the solid has no other kind.
  bool add_outline(const Solid& solid, const Extent& extent, int sign) {
    bool is_straight =
        std::ranges::all_of(solid.axes, [](const Vector& own) { return Direction{own}.axis().has_value(); });
    if (solid.taper != 0) return false;
    if (!solid.surface) return is_straight;
    const auto turned = [&](const Vector& own) { return own[0] * solid.axes[0] + own[1] * solid.axes[1]; };
    for (const auto& [from, to] : solid.surface->outline_edges) {
      const Vector outward = turned({to[1] - from[1], from[0] - to[0], 0});
      const std::optional<int> a = Direction{outward}.axis();
      is_straight = is_straight && a;
      if (!a || *a >= dimension_) continue;
      Extent patch;
      for (const Vector& end : {from, to}) patch.include(solid.centre + turned(end));
      bool is_within = true;
      for (int b = 0; b < dimension_; ++b) {
        const bool is_height = solid.axes[2][b] != 0;
        patch.lower[b] = is_height ? extent.lower[b] : std::max(patch.lower[b], extent.lower[b]);
        patch.upper[b] = is_height ? extent.upper[b] : std::min(patch.upper[b], extent.upper[b]);
        is_within = is_within && patch.lower[b] <= patch.upper[b];
      }
      if (is_within) add_side(*a, patch, outward[*a] > 0 ? sign : -sign);
    }
    return is_straight && !solid.surface->outline_edges.empty();
  }

  /// A curved or slanting rim has steps, which fall on either side of it, so it needs less; but it needs that all
  /// along.
  void add_rim(const Solid& solid, const Extent& extent, bool is_straight, bool is_hollow) {
    const double cells_per_width = is_hollow ? kCellsPerCavity : kCellsPerRoundBody;
    Body& body = bodies_.back();
    const bool is_plate = body.thickness < kBluntShare * spacing_;
    body.finest = is_straight || is_plate ? edge_spacing(body, INFINITY) : spacing_;
    for (int a = 0; a < dimension_ && !is_straight && is_plate; ++a) {
      if (a != body.normal && extent.upper[a] - extent.lower[a] > kBluntShare * spacing_)
        found_.zones[a].push_back({extent.lower[a], extent.upper[a], 2 * kSharpShare * spacing_});
    }
    // The steps of a thick body are a share of its width, however long the wave is.
    const bool is_prism = solid.radius > 0 || (solid.surface && !solid.surface->outline_edges.empty());
    const double slot = is_hollow ? std::max(slot_width(solid, dimension_) / cells_, kSlotShare * spacing_) : INFINITY;
    for (int a = 0; a < dimension_ && !is_straight && !is_plate; ++a) {
      if (is_prism && solid.taper == 0 && Direction{solid.axes[2]}.axis() == a) continue;
      const double cell = std::min(
          std::max((extent.upper[a] - extent.lower[a]) / (cells_per_width * cells_), kSharpShare * spacing_), slot);
      if (is_inside(a, extent.lower[a]) || is_inside(a, extent.upper[a]))
        found_.zones[a].push_back({extent.lower[a], extent.upper[a], cell});
    }
  }

  void add_side(int axis, const Extent& patch, int facing) {
    if (!is_inside(axis, patch.lower[axis])) return;
    sides_[axis].push_back(
        {patch, facing, static_cast<int>(bodies_.size()) - 1, edge_spacing(bodies_.back(), INFINITY)});
  }

  bool is_rim(const Flank& side, int axis) const { return side.body >= 0 && bodies_[side.body].normal != axis; }

  /// Whether it lies in a conducting box, as the end of a feed line does in its patch.
  bool is_buried(const Flank& side, int axis) const {
    return std::ranges::any_of(boxes_, [&](const Extent& other) {
      for (int a = 0; a < dimension_; ++a) {
        if (side.patch.lower[a] < other.lower[a] || side.patch.upper[a] > other.upper[a]) return false;
      }
      const double beyond = side.facing > 0 ? other.upper[axis] : other.lower[axis];
      return beyond != side.patch.lower[axis];
    });
  }

  void find_sheet_rims(int a) {
    for (const Flank& side : sides_[a]) {
      if (side.body < 0) continue;
      const Body& body = bodies_[side.body];
      const double at = side.patch.lower[a];
      const bool is_sheet = body.is_perfect && is_rim(side, a) && body.thickness <= side.spacing / 4;
      if (is_sheet && body.mouths.empty() && is_buried(side, a)) continue;
      const SheetRim rim{side.facing, body.normal, side.patch.lower[body.normal], body.thickness};
      if (!is_sheet || found_.rims[a].try_emplace(at, rim).first->second.facing != side.facing) fixed_[a].insert(at);
    }
    for (const double at : fixed_[a]) found_.rims[a].erase(at);
  }

  /// Two sides that look at each other have a slot or a substrate between them, and two of one body that look away a
  /// strip.
  void pair_with_those_above(int a, std::size_t n) {
    Flank& below = sides_[a][n];
    for (std::size_t m = n + 1; m < sides_[a].size(); ++m) {
      Flank& above = sides_[a][m];
      const double distance = above.patch.lower[a] - below.patch.lower[a];
      if (distance > kCellsPerThickness * cells_ * spacing_) return;
      const bool is_gap = below.facing > 0;
      if (distance < 1e-6 * spacing_ || below.facing == above.facing || (!is_gap && below.body != above.body) ||
          !overlap(below.patch, above.patch, dimension_, a))
        continue;
      if (is_gap && dimension_ > 1 && (below.body >= 0 || above.body >= 0))
        found_.zones[a].push_back(
            {below.patch.lower[a], above.patch.lower[a], distance / (kCellsPerThickness * cells_)});
      if (!is_rim(below, a) || !is_rim(above, a)) continue;
      for (Flank* side : {&below, &above})
        side->spacing = std::min(side->spacing, edge_spacing(bodies_[side->body], distance));
    }
  }

  const Grid& box_;
  int dimension_;
  double cells_;
  double spacing_;
  std::vector<std::pair<Extent, bool>> conductors_;  ///< And whether each is perfect.
  std::array<std::set<double>, 3> fixed_;            ///< Faces that keep their nodes.
  std::vector<Extent> boxes_;
  std::vector<Extent> bores_;  ///< Round holes in conductors.
  std::vector<Body> bodies_;
  std::array<std::vector<Flank>, 3> sides_;
  ConductorZones found_;
};

}  // namespace

ConductorZones conductor_zones(const Structure& structure, const Grid& box, const std::vector<Solid>& shapes,
                               const std::vector<bool>& conducts, double cells, double spacing) {
  ZoneFinder finder(box, cells, spacing);
  for (int side = 0; side < 2 * box.dimension(); ++side) {
    if (structure.given_side(side / 2, side % 2).kind == "pec") finder.add_wall(side / 2, side % 2);
  }
  const int background = structure.scene().background;
  if (conducts[background]) finder.add_background(background == Structure::kPerfectConductor);
  for (const Solid& solid : shapes) conducts[solid.material] ? finder.add_conductor(solid) : finder.add_cover(solid);
  return finder.finish();
}

}  // namespace undula::maxwell
