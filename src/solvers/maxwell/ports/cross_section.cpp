#include "src/solvers/maxwell/ports/cross_section.hpp"

#include <fmt/format.h>

#include "src/io/input/geometry.hpp"

namespace undula::maxwell {
namespace {

/// The sparse factors of a larger window take minutes and gigabytes.
constexpr std::int64_t kMostNodes = 250'000;

/// The equations for β² have no term between the guide's axis and those across it.
void require_upright_crystals(const Structure& structure, const Box& window, int normal) {
  const Scene near = structure.scene().within(structure.voxel(window, {}));
  std::vector shown{near.background};
  for (const Solid* solid : near.solids) shown.push_back(solid->material);
  for (const int number : shown) {
    const Material& material = structure.materials()[number];
    if (material.off_diagonal[(normal + 1) % 3] != 0 || material.off_diagonal[(normal + 2) % 3] != 0)
      throw InputError(fmt::format("modes in {} need one of its principal axes to lie along the guide, {}",
                                   material.name, kAxes[normal]));
  }
}

}  // namespace

CrossSection::CrossSection(const Structure& structure, const std::vector<double>& lower,
                           const std::vector<double>& upper)
    : structure_(&structure) {
  const Grid& grid = structure.grid();
  require_box_inside(grid, lower, upper);
  if (structure.parts() > 1) throw InputError("modes cannot be found in a mesh with Bloch sides");
  if (structure.slant()) throw InputError("modes cannot be found under a plane wave at a fixed angle");
  int flat_axes = 0;
  for (int a = 0; a < grid.dimension(); ++a) {
    if (lower[a] != upper[a]) continue;
    normal_ = a;
    ++flat_axes;
  }
  if (flat_axes != 1) throw InputError("lower and upper must be equal along just one axis, that of the guide");
  const Axis& along = grid.axes[normal_];
  const int nearest = nearest_node(along, lower[normal_]);
  offset_ = lower[normal_] - along.coordinate(Place::node, nearest);
  const int inside = along.image(Place::node, nearest).index;
  nodes_ = nodes_.with(normal_, inside, inside + 1);
  for (const int part : {0, 1}) {
    if (axis_of(part) < grid.dimension()) set_span(part, lower[axis_of(part)], upper[axis_of(part)]);
  }
  if (nodes_.size() > kMostNodes) {
    throw InputError(
        fmt::format("the window has {} nodes, and the mode solver takes {}; draw it closer round the guide",
                    nodes_.size(), kMostNodes));
  }
  sample();
}

void CrossSection::set_span(int part, double lower, double upper) {
  const int a = axis_of(part);
  const Axis& axis = structure_->grid().axes[a];
  // Ties go outward, so that a window that is symmetric about a node stays so.
  const std::array span{static_cast<int>(std::ceil(axis.locate(Place::node, lower) - 0.5 - 1e-9)),
                        nearest_node(axis, upper)};
  const bool wraps = axis.is_periodic() && span[0] == 0 && span[1] == axis.cells();
  nodes_ = nodes_.with(a, span[0], span[1] + (wraps ? 0 : 1));
  if (wraps) return;
  if (span[0] == span[1]) throw InputError("the window is less than a cell wide along " + kAxes[a]);
  for (const int end : {0, 1}) {
    const std::string kind = span[end] == end * axis.cells() ? structure_->given_side(a, end).kind : "";
    ends_[part][end] = kind == "pec" ? End::electric : kind == "pmc" ? End::magnetic : End::open;
  }
}

CrossSection CrossSection::shifted(int by) const {
  if (node() + by <= 0 || node() + by >= structure_->grid().axes[normal_].cells()) {
    throw InputError(fmt::format("it must lie at least {} inside the mesh along {}", by == 0 ? "a cell" : "two cells",
                                 kAxes[normal_]));
  }
  CrossSection other = *this;
  other.nodes_ = nodes_.with(normal_, node() + by, node() + by + 1);
  if (by != 0) other.sample();
  return other;
}

std::vector<CrossSection> CrossSection::open_edges() const {
  std::vector<CrossSection> all;
  for (int side = 0; side < 4; ++side) {
    const int part = side / 2;
    if (ends_[part][side % 2] != End::open) continue;
    const int index = side % 2 == 0 ? nodes_.lower[axis_of(part)] : nodes_.upper[axis_of(part)] - 1;
    CrossSection& edge = all.emplace_back(*this);
    edge.nodes_ = nodes_.with(axis_of(part), index, index + 1);
    edge.ends_[part] = {End::joined, End::joined};
    edge.sample();
  }
  return all;
}

void CrossSection::sample() {
  const Box window = window_.value_or(nodes_);
  const CellBlock block(*structure_, window);
  const bool is_magnetic = structure_->is_magnetic();
  require_upright_crystals(*structure_, window, normal_);
  has_conductor_ = false;
  for (int part = 0; part < 3; ++part) {
    edges_[part].assign(size(), {});
    faces_[part].assign(size(), {});
    for (int n = 0; n < size(); ++n) {
      Index at = nodes_.index(n);
      for (int a = 0; a < 3; ++a) at[a] = std::clamp(at[a], window.lower[a], window.upper[a] - 1);
      const CellBlock::Edge& edge = block.edge(axis_of(part), at);
      edges_[part][n].inverse = edge.inverse;
      edges_[part][n].is_foil = edge.foil_scale < 1 || edge.length < 1;
      if (edge.has_poles) edges_[part][n].poles = block.pole_shares(axis_of(part), at);
      edges_[part][n].shunt = block.shunt_shares(axis_of(part), at);
      edges_[part][n].conductivity = block.varying_conductivity(axis_of(part), at, edges_[part][n].poles).value_or(0);
      const int h = axis_of(part < 2 ? 1 - part : 2);
      faces_[part][n] = {is_magnetic ? block.inverse_permeability(h, at) : 1, block.skin_shares(h, at)};
      has_conductor_ = has_conductor_ || edge.inverse == 0 || !faces_[part][n].skins.empty();
    }
  }
  hold_walls_at_zero();
  couplings_.clear();
  for (int entry = 0; entry < 2 * size(); ++entry) add_couplings(block, entry / size(), entry % size());
}

void CrossSection::hold_walls_at_zero() {
  for (int entry = 0; entry < 2 * size(); ++entry) {
    const int part = entry / size();
    const int n = entry % size();
    // A conductor's edge holds the normal field at both its ends, and one that fills a node fills a flat window there.
    if (is_flat(part) && !is_free(2, n)) edges_[part][n].inverse = 0;
    for (const auto& [end, weight] : difference(part, n)) {
      if (!is_free(part, n)) edges_[2][end].inverse = 0;
    }
  }
  for (int entry = 0; entry < 2 * size(); ++entry) {
    const int part = entry / size();
    const int n = entry % size();
    const int index = nodes_.index(n)[axis_of(part)];
    for (const int end : {0, 1}) {
      const int wall = end == 0 ? nodes_.lower[axis_of(part)] : nodes_.upper[axis_of(part)] - 1;
      if (index != wall || ends_[part][end] == End::joined) continue;
      if (end == 1) edges_[part][n].inverse = 0;
      if (ends_[part][end] != End::magnetic) edges_[1 - part][n].inverse = edges_[2][n].inverse = 0;
    }
  }
}

void CrossSection::add_couplings(const CellBlock& block, int part, int n) {
  if (window_ && !window_->contains(nodes_.index(n))) return;
  const std::optional<Coupling> found = block.coupling(axis_of(part), nodes_.index(n));
  if (!found || !is_free(part, n)) return;
  for (int term = 0; term < 4; ++term) {
    Index at = nodes_.index(n);
    at[axis_of(part)] += term / 2;
    at[axis_of(1 - part)] += term % 2 - 1;
    const std::optional<int> other = entry_at(at);
    const double weight = found->of[part][term];
    if (window_ && other && !window_->contains(nodes_.index(*other))) continue;
    if (weight != 0 && other && is_free(1 - part, *other))
      couplings_.push_back({part * size() + n, (1 - part) * size() + *other, weight});
  }
}

std::optional<int> CrossSection::entry_at(Index at) const {
  for (const int part : {0, 1}) {
    const int a = axis_of(part);
    if (ends_[part][0] == End::joined)
      at[a] = nodes_.lower[a] + (at[a] - nodes_.lower[a] + nodes_.extent(a)) % nodes_.extent(a);
  }
  if (!nodes_.contains(at)) return std::nullopt;
  return static_cast<int>(View<char>::dense(nullptr, nodes_).offset(at));
}

double CrossSection::width(int part, int index, Place place) const {
  const int a = axis_of(part);
  if (a >= structure_->grid().dimension()) return 1;
  const Axis& axis = structure_->grid().axes[a];
  if (window_ && ends_[part][0] == End::open && index <= window_->lower[a]) return axis.spacing(window_->lower[a]);
  if (window_ && ends_[part][1] == End::open && index >= window_->upper[a] - 1)
    return axis.spacing(window_->upper[a] - 2);
  return axis.weight(place, index);
}

double CrossSection::area(int n, Place along_a, Place along_b) const {
  const Index at = nodes_.index(n);
  return width(0, at[axis_of(0)], along_a) * width(1, at[axis_of(1)], along_b);
}

double CrossSection::edge_area(int entry) const {
  return entry < size() ? area(entry, Place::half, Place::node) : area(entry - size(), Place::node, Place::half);
}

std::vector<std::pair<int, double>> CrossSection::difference(int part, int n) const {
  Index at = nodes_.index(n);
  const double inverse_spacing = 1 / width(part, at[axis_of(part)]++, Place::half);
  const std::optional<int> next = entry_at(at);
  if (is_flat(part) || !next) return {};
  return {{n, -inverse_spacing}, {*next, inverse_spacing}};
}

Phasor CrossSection::inverse_permittivity(int part, int n, double omega) const {
  Phasor factor(1, edges_[part][n].conductivity > 0 ? edges_[part][n].conductivity / omega : 0);
  for (const auto& [material, weight, gained] : edges_[part][n].poles)
    factor += weight * susceptibility(structure_->materials()[material].poles, omega);
  for (const auto& [material, relaxation, weight] : edges_[part][n].shunt)
    factor += weight * structure_->skins()[material].shunt_pole(relaxation)(omega);
  if (window_) factor *= metric(part, n, part == 0 ? Place::half : Place::node, part == 1 ? Place::half : Place::node);
  return edges_[part][n].inverse / factor;
}

Phasor CrossSection::inverse_permeability(int part, int n, double omega) const {
  const MagneticFace& face = faces_[part][n];
  if (face.skins.empty() && !window_) return face.inverse;
  Phasor permeability = 1 / face.inverse;
  for (const auto& [material, relaxation, weight] : face.skins)
    permeability += weight / Phasor(structure_->skins()[material].rates()[relaxation], -omega);
  if (window_) {
    permeability *= metric(part < 2 ? 1 - part : 2, n, part == 1 ? Place::node : Place::half,
                           part == 0 ? Place::node : Place::half);
  }
  return 1.0 / permeability;
}

}  // namespace undula::maxwell
