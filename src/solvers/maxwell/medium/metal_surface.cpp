#include "src/solvers/maxwell/medium/metal_surface.hpp"

namespace undula::maxwell {
namespace {

/// Of metal and of gap.
constexpr double kLeastShare = 0.25;
/// Rounding breaks no tie, so that mirror images are treated alike.
constexpr double kSlack = 1e-6;
/// What a current loses by going round steps is made up by this × n² (1 − n²) s (1 − s) more metal, in a voxel with the
/// share s. It is fitted to the resonance of a gold tube.
constexpr double kDetour = 1.2;

int squared_distance(const Index& a, const Index& b) {
  int sum = 0;
  for (int axis = 0; axis < 3; ++axis) sum += (a[axis] - b[axis]) * (a[axis] - b[axis]);
  return sum;
}

/// n² (1 − n²) for the normal's part along c; zero at a corner of faces that lie across the axes.
double slant(const Mixture& mixture, int c) {
  const Matrix& n = mixture.normals;
  const double trace = n[0][0] + n[1][1] + n[2][2];
  return trace > 0 ? (dot(n[c], n[c]) - n[c][c] * n[c][c]) / (trace * trace) : 0;
}

/// Whether it has a good conductor whose skin is under half of `cell`.
bool has_thin_skin(const Structure& structure, const Mixture& mixture, double cell) {
  return std::any_of(mixture.shares.begin(), mixture.shares.begin() + mixture.count, [&](const Mixture::Share& share) {
    const double omega = structure.conducts_at();
    return structure.is_good_conductor(share.material) &&
           cell * omega * std::sqrt(susceptibility(structure.materials()[share.material].poles, omega)).imag() > 2;
  });
}

}  // namespace

MetalSurface::MetalSurface(const Structure& structure, const Mixtures& mixtures, const Box& reach)
    : structure_(structure), mixtures_(mixtures), cells_(View<char>::dense(nullptr, reach)), nodes_(reach.size()) {
  for (std::vector<const Edge*>& edges : edges_) edges.resize(reach.size());
}

double MetalSurface::metal_in(const Mixture& mixture) const {
  double sum = 0;
  for (int n = 0; n < mixture.count; ++n)
    sum += structure_.metals()[mixture.shares[n].material] ? mixture.shares[n].fraction : 0;
  return sum;
}

bool MetalSurface::is_metal_node(const Index& node) const {
  std::optional<bool>& known = nodes_[cells_.offset(node)];
  if (!known)
    known = metal_in(mixtures_.at(Mixtures::kNode, node)) > kLeastShare - kSlack || mixtures_.conducts_at(node);
  return *known;
}

const MetalSurface::Edge& MetalSurface::edge(int c, const Index& at) const {
  const Index inside = mixtures_.image(c, at);
  const Edge*& known = edges_[c][cells_.offset(inside)];
  if (known == nullptr) known = &found_.emplace_back(find_edge(c, inside));
  return *known;
}

MetalSurface::Edge MetalSurface::find_edge(int c, const Index& at) const {
  Edge edge{mixtures_.at(c, at)};
  edge.metal = metal_in(edge.mixture);
  edge.is_metal = edge.keeps_poles = edge.metal > 1 - kSlack;
  if (edge.metal == 0 || edge.is_metal) return edge;
  edge.keeps_poles = mixtures_.film(c, at).has_value();
  if (edge.keeps_poles) return edge;
  Index end = at;
  ++end[c];
  const double inside = metal_in(mixtures_.along(c, at));
  const double across = edge.mixture.across(c);
  // Both ends of an edge are metal too where it bridges a narrow gap.
  const bool bridges =
      std::max(edge.metal, inside) < kLeastShare / 2 - kSlack || (across > 0.5 + kSlack && inside < 0.5 + kSlack);
  edge.is_metal = !bridges && is_metal_node(at) && is_metal_node(end);
  edge.keeps_poles =
      edge.is_metal || (across < 1 - kSlack && (mixtures_.has_thin_metal(at) || mixtures_.has_thin_metal(end)));
  // Such a conductor ends on its last nodes for H. Unless it does so for E too, it slows the waves along it.
  if (has_thin_skin(structure_, edge.mixture, structure_.grid().axes[c].spacing(at[c]))) {
    const auto is_bare = [&](const Index& node) { return metal_in(mixtures_.at(Mixtures::kNode, node)) < kSlack; };
    edge.keeps_poles = edge.is_metal || (edge.keeps_poles && !is_bare(at) && !is_bare(end));
    return edge;
  }
  if (!edge.keeps_poles && inside > kSlack) edge.gap = std::max(1 - inside, kLeastShare);
  if (structure_.has_metal_layers() && across > 0) edge.gap += (1 - edge.gap) * slant(edge.mixture, c) / across;
  return edge;
}

double MetalSurface::volume(int c, const Index& at) const {
  const Index inside = mixtures_.image(c, at);
  double product = 1;
  for (int a = 0; a < structure_.grid().dimension(); ++a)
    product *= cell_width(structure_.grid().axes[a], place_of(c, a), inside[a]);
  return product;
}

/// The nearest metal edges round `from` each gain the same share of their voxels. This is that share, for a voxel full
/// of metal, if `to` is among them.
double MetalSurface::part_handed(int c, const Index& from, const Index& to) const {
  const Box near = Box::cell(from).grown(1, structure_.grid().dimension());
  const int distance = squared_distance(from, to);
  double takers = 0;
  for (std::int64_t n = 0; n < near.size(); ++n) {
    const Index other = near.index(n);
    if (squared_distance(from, other) > distance || !edge(c, other).is_metal) continue;
    if (squared_distance(from, other) < distance) return 0;
    takers += volume(c, other);
  }
  return volume(c, from) / takers;
}

Mixture MetalSurface::gained(int c, const Index& at) const {
  Mixture gains;
  if (!edge(c, at).is_metal) return gains;
  const Box near = Box::cell(at).grown(1, structure_.grid().dimension());
  for (std::int64_t n = 0; n < near.size(); ++n) {
    const Edge& giver = edge(c, near.index(n));
    // Metal that an edge only crosses squarely carries no current along the surface.
    const bool is_own = near.index(n) == at;
    if (giver.metal == 0 || (giver.keeps_poles && !is_own) || giver.mixture.across(c) > 1 - kSlack) continue;
    const double detour = structure_.has_metal_layers() ? kDetour * slant(giver.mixture, c) * (1 - giver.metal) : 0;
    const double part = is_own ? detour : (1 + detour) * part_handed(c, near.index(n), at);
    for (int m = 0; m < giver.mixture.count && part > 0; ++m) {
      const auto [material, fraction] = giver.mixture.shares[m];
      if (structure_.metals()[material]) gains.add(material, part * fraction);
    }
  }
  return gains;
}

}  // namespace undula::maxwell
