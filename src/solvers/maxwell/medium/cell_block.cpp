#include "src/solvers/maxwell/medium/cell_block.hpp"

namespace undula::maxwell {
namespace {

constexpr int kNode = Mixtures::kNode;

bool has_metal_surface(const Structure& structure, const Scene& scene) {
  const auto is_metal = [&](const Solid* solid) { return structure.metals()[solid->material]; };
  return structure.is_smoothed() && !scene.solids.empty() &&
         (structure.metals()[scene.background] || std::ranges::any_of(scene.solids, is_metal));
}

/// Whether an edge is the capacitor of its dielectric alone.
bool leaves_metal(const Structure& structure, const MetalSurface::Edge& edge) {
  const auto is_good = [&](const Mixture::Share& share) { return structure.is_good_conductor(share.material); };
  const auto& shares = edge.mixture.shares;
  return edge.gap < 1 ||
         (!edge.keeps_poles && std::any_of(shares.begin(), shares.begin() + edge.mixture.count, is_good));
}

/// Whether no edge is coupled to any other.
bool is_plain(const Structure& structure, const Scene& scene) {
  return scene.solids.empty() && !structure.materials()[scene.background].has_off_diagonal();
}

/// The cells whose mixtures those of `box` depend on.
Box looked_at(const Structure& structure, const Scene& scene, const Box& box) {
  const bool looks_far = has_metal_surface(structure, scene) || SkinSurface::is_in(structure, scene);
  const int reach = looks_far ? MetalSurface::kReach : is_plain(structure, scene) ? 0 : 1;
  return box.grown(reach, structure.grid().dimension());
}

}  // namespace

CellBlock::CellBlock(const Structure& structure, const Scene& scene, const Box& box, const Nudge& nudge)
    : structure_(structure),
      reach_(is_plain(structure, scene) ? box : box.grown(1, structure.grid().dimension())),
      sampled_(is_plain(structure, scene) ? box : reach_.grown(1, structure.grid().dimension())),
      cells_(View<char>::dense(nullptr, reach_)),
      mixtures_(structure, scene, looked_at(structure, scene, box)),
      varying_(structure.materials().size()),
      conductivities_(structure.materials().size()),
      off_diagonals_(structure.materials().size()),
      constants_(structure.materials().size()) {
  if (structure.has_cut_cells() && mixtures_.has_conductor() && !scene.solids.empty())
    cuts_.emplace(structure, scene, box);
  if (has_metal_surface(structure, scene)) metal_.emplace(structure, mixtures_, looked_at(structure, scene, box));
  if (SkinSurface::is_in(structure, scene)) skin_.emplace(structure, scene, mixtures_, metal_ ? &*metal_ : nullptr);
  sample_varying(Structure::kPerfectConductor);
  sample_varying(scene.background);
  for (const Solid* solid : scene.solids) sample_varying(solid->material);
  for (int c = 0; c < 3 && nudge.material >= 0; ++c) {
    for (double& value : varying_[nudge.material][c]) value *= nudge.factors[c];
    for (double& value : conductivities_[nudge.material][c]) value += nudge.conductivity;
  }
  for (int c = 0; c < 3; ++c) {
    edges_[c].reserve(reach_.size());
    for_each_index(reach_, [&](const Index& at) {
      Edge& found = edges_[c].emplace_back(find_edge(c, at));
      if (!skin_ || !found.has_poles) return;
      found.foil_scale = 1 / (1 + found.inverse * skin_->shunt(c, at).second.permittivity);
      found.inverse *= found.foil_scale;
    });
  }
  if (!mixtures_.has_smoothed_solids() && std::ranges::count(off_diagonals_, Vector{}) == std::ssize(off_diagonals_))
    return;
  correlation_at_.resize(reach_.size());
  correlations_.emplace_back();
  const Box nodes{box.lower, reach_.upper};
  for_each_index(nodes, [&](const Index& at) {
    const int sole = mixtures_.sole_material(at);
    const Matrix found = sole < 0 || off_diagonals_[sole] != Vector{} ? find_correlations(at) : Matrix{};
    if (found == Matrix{}) return;
    correlation_at_[cells_.offset(at)] = static_cast<int>(correlations_.size());
    correlations_.push_back(found);
  });
}

CellBlock::CellBlock(const Structure& structure, const Box& box)
    : CellBlock(
          structure,
          structure.scene().within(structure.voxel(box.grown(Structure::kReach, structure.grid().dimension()), {})),
          box) {}

void CellBlock::sample_varying(int material) {
  const Material& given = structure_.materials()[material];
  constants_[material] = given.constant_permittivity();
  off_diagonals_[material] = given.off_diagonal;
  if (!given.varies() || !varying_[material][0].empty()) return;
  const auto sample = [&](const Quantity& quantity, std::vector<double>& values) {
    values.resize(sampled_.size());
    quantity.sample_on_host(structure_.grid(), sampled_, View<double>::dense(values.data(), sampled_));
  };
  for (int c = 0; c < 3; ++c) {
    sample(given.permittivity[c], varying_[material][c]);
    if (!given.conductivity.empty()) sample(given.conductivity[c], conductivities_[material][c]);
  }
}

Index CellBlock::moved(Index at, int axis, int by) const {
  if (axis < structure_.grid().dimension()) at[axis] += by;
  return at;
}

/// Part c of a varying permittivity at the place of `component`: the mean of its nearest samples, which favours no
/// side.
double CellBlock::varying_at(int material, int c, int component, const Index& at) const {
  Box near = Box::cell(at);
  for (int a = 0; a < structure_.grid().dimension() && c != component; ++a) {
    if (a == c) --near.lower[a];
    if (a == component) ++near.upper[a];
  }
  const auto values = View<const double>::dense(varying_[material][c].data(), sampled_);
  double sum = 0;
  for (std::int64_t n = 0; n < near.size(); ++n) sum += values[near.index(n)];
  return sum / static_cast<double>(near.size());
}

Diagonals CellBlock::permittivities(const Mixture& mixture, int component, const Index& at) const {
  Diagonals tensors;
  for (int n = 0; n < mixture.count; ++n) {
    const int material = mixture.shares[n].material;
    tensors[n] = constants_[material];
    for (int c = 0; c < 3 && !varying_[material][0].empty(); ++c)
      tensors[n][c] = varying_at(material, c, mixture.count > 1 ? component : c, at);
  }
  return tensors;
}

/// Null unless the edge has some metal. Along an axis that the mesh lacks no charge gathers, so the mean is right.
const MetalSurface::Edge* CellBlock::metal_edge(int c, const Index& at) const {
  if (!metal_ || c >= structure_.grid().dimension()) return nullptr;
  const MetalSurface::Edge& found = metal_->edge(c, at);
  return found.metal > 0 ? &found : nullptr;
}

/// The arithmetic mean of ε at infinite frequency; on an edge that leaves the metal, that of its gap alone.
double CellBlock::inverse_beside_metal(const MetalSurface::Edge& edge, int c, const Index& at) const {
  const Diagonals tensors = permittivities(edge.mixture, c, at);
  const bool is_gap = leaves_metal(structure_, edge);
  double mean = 0;
  for (int n = 0; n < edge.mixture.count; ++n) {
    const auto [material, fraction] = edge.mixture.shares[n];
    if (!is_gap || !structure_.metals()[material]) mean += fraction * tensors[n][c];
  }
  return (is_gap ? edge.gap * (1 - edge.metal) : 1) / mean;
}

std::vector<CellBlock::PoleShare> CellBlock::shares_beside_metal(const MetalSurface::Edge& own, const Mixture& gains,
                                                                 int c, const Index& at) const {
  const double scale = edge(c, at).plain_inverse() / (leaves_metal(structure_, own) ? own.gap * (1 - own.metal) : 1);
  Mixture all = own.mixture;
  for (int n = 0; n < gains.count; ++n) all.add(gains.shares[n].material, gains.shares[n].fraction);
  std::vector<PoleShare> shares;
  for (int n = 0; n < all.count; ++n) {
    const auto [material, fraction] = all.shares[n];
    if (own.keeps_poles || !structure_.metals()[material])
      shares.push_back({material, scale * fraction, gains.fraction_of(material)});
  }
  return shares;
}

std::pair<Mixture, double> CellBlock::edge_mixture(int c, const Index& at) const {
  const Mixture found = mixtures_.at(c, at);
  const auto cut = cuts_ ? cuts_->edge(c, at, found.shares[0].material == Structure::kPerfectConductor) : std::nullopt;
  if (!cut) return {found, 1};
  Mixture free;
  free.add(cut->material, 1);
  return {free, cut->length};
}

/// Empty unless the mixture has any, so that no bit depends on what else a block holds.
std::span<const Vector> CellBlock::off_diagonals(const Mixture& mixture) const {
  const auto has_any = [&](const Mixture::Share& share) { return off_diagonals_[share.material] != Vector{}; };
  if (std::none_of(mixture.shares.begin(), mixture.shares.begin() + mixture.count, has_any)) return {};
  return off_diagonals_;
}

CellBlock::Edge CellBlock::find_edge(int c, const Index& at) const {
  if (const MetalSurface::Edge* found = metal_edge(c, at)) return {inverse_beside_metal(*found, c, at), true};
  if (const int sole = mixtures_.sole_material(at); sole >= 0 && sole != Structure::kPerfectConductor &&
                                                    varying_[sole][0].empty() && structure_.loads().empty() && !cuts_ &&
                                                    off_diagonals_[sole] == Vector{})
    return {1 / constants_[sole][c], !structure_.materials()[sole].poles.empty()};
  const auto [found, length] = edge_mixture(c, at);
  if (found.shares[0].material == Structure::kPerfectConductor) return {};
  const auto has_poles = [&](const Mixture::Share& share) {
    return !structure_.materials()[share.material].poles.empty() || !conductivities_[share.material][0].empty();
  };
  return {
      length * averaged_inverse(found, permittivities(found, c, at), off_diagonals(found))[c][c],
      structure_.is_loaded(c, at) || std::any_of(found.shares.begin(), found.shares.begin() + found.count, has_poles),
      1, length};
}

std::vector<CellBlock::PoleShare> CellBlock::pole_shares(int c, const Index& at) const {
  std::vector<PoleShare> shares = plain_pole_shares(c, at);
  if (!skin_) return shares;
  const Mixture::Share borrowed = skin_->borrowed(c, at);
  for (PoleShare& share : shares) {
    share.weight *= edge(c, at).foil_scale;
    if (share.material != borrowed.material || borrowed.fraction == 0) continue;
    share.weight += edge(c, at).inverse * borrowed.fraction;
    share.gained += std::max(borrowed.fraction, 0.0);
  }
  return shares;
}

std::vector<CellBlock::PoleShare> CellBlock::plain_pole_shares(int c, const Index& at) const {
  if (const MetalSurface::Edge* own = metal_edge(c, at)) {
    // Deep in a metal the weights have the same bits as in a block that sees no surface.
    const Mixture gains = metal_->gained(c, at);
    if (own->mixture.count > 1 || gains.count > 0) return shares_beside_metal(*own, gains, c, at);
  }
  const Mixture found = edge_mixture(c, at).first;
  const Diagonals tensors = permittivities(found, c, at);
  std::vector<PoleShare> shares(found.count);
  for (int n = 0; n < found.count; ++n)
    shares[n] = {found.shares[n].material, pole_weight(found, tensors, n, c, edge(c, at).plain_inverse())};
  if (found.count > 1 && structure_.central_frequency() > 0) correct_strong_poles(found, tensors, c, at, shares);
  return shares;
}

/// The weights of `pole_weight` suit weak poles. Between dielectrics they shrink until the average is right at the
/// run's central frequency. A weak pole below the band, which lowers ε, keeps its weight.
void CellBlock::correct_strong_poles(const Mixture& mixture, Diagonals tensors, int c, const Index& at,
                                     std::vector<PoleShare>& shares) const {
  constexpr double kWeak = 0.1;
  double added = 0;
  double taken = 0;
  std::array<bool, Mixture::kMostShares> adds{};
  for (int n = 0; n < mixture.count; ++n) {
    const double chi =
        susceptibility(structure_.materials()[shares[n].material].poles, structure_.central_frequency()).real();
    if (chi < -kWeak * tensors[n][c] || structure_.is_good_conductor(shares[n].material)) return;
    tensors[n] = tensors[n] + Vector{chi, chi, chi};
    adds[n] = chi >= 0;
    (adds[n] ? added : taken) += shares[n].weight * chi;
  }
  if (added == 0) return;
  const double wanted = edge(c, at).inverse / averaged_inverse(mixture, tensors)[c][c] - 1 - taken;
  for (int n = 0; n < mixture.count; ++n) shares[n].weight *= adds[n] ? std::clamp(wanted / added, 0.0, 1.0) : 1;
}

std::optional<double> CellBlock::varying_conductivity(int c, const Index& at,
                                                      const std::vector<PoleShare>& shares) const {
  std::optional<double> sum;
  for (const PoleShare& share : shares) {
    const std::vector<double>& values = conductivities_[share.material][c];
    if (values.empty()) continue;
    sum = sum.value_or(0) +
          share.weight * structure_.units().conductivity_scale * View<const double>::dense(values.data(), sampled_)[at];
  }
  return sum;
}

/// Each material's counts by the power of its own field that it takes, at the run's central frequency.
std::array<double, 2> CellBlock::nonlinearity(int c, const Index& at) const {
  const auto [found, length] = edge_mixture(c, at);
  if (edge(c, at).inverse == 0) return {};
  Diagonals tensors = permittivities(found, c, at);
  for (int n = 0; n < found.count && structure_.central_frequency() > 0; ++n) {
    const Phasor chi =
        susceptibility(structure_.materials()[found.shares[n].material].poles, structure_.central_frequency());
    for (double& value : tensors[n]) value = std::abs(value + chi);
  }
  const double inverse = averaged_inverse(found, tensors)[c][c];
  std::array<double, 2> sums{};
  for (int n = 0; n < found.count; ++n) {
    const Material& material = structure_.materials()[found.shares[n].material];
    const double fraction = found.shares[n].fraction;
    if (!material.is_nonlinear() || fraction <= 0) continue;
    const double squared = pole_weight(found, tensors, n, c, inverse) / (inverse * fraction * length * length);
    if (!material.chi2.empty()) sums[0] += length * fraction * material.chi2[c] * squared * std::sqrt(squared);
    sums[1] += length * fraction * material.chi3.value_or(0) * squared * squared;
  }
  return {sums[0], std::sqrt(sums[1])};
}

std::vector<SkinSurface::Share> CellBlock::skin_shares(int c, const Index& at) const {
  return skin_ ? skin_->shares(c, at) : std::vector<SkinSurface::Share>();
}

std::vector<SkinSurface::Share> CellBlock::shunt_shares(int c, const Index& at) const {
  if (edge(c, at).foil_scale == 1) return {};
  const auto [material, shunt] = skin_->shunt(c, at);
  std::vector<SkinSurface::Share> shares;
  for (const auto& [pole, weight] : shunt.poles) shares.push_back({material, pole, weight * edge(c, at).inverse});
  return shares;
}

double CellBlock::inverse_permeability(int c, const Index& at) const {
  const Mixture found = mixtures_.at(3 + c, at);
  Diagonals tensors;
  for (int n = 0; n < found.count; ++n)
    tensors[n] = padded(structure_.materials()[found.shares[n].material].permeability);
  return averaged_inverse(found, tensors)[c][c] / (cuts_ ? cuts_->area(c, at) : 1);
}

/// A node's ε⁻¹ scaled to a unit diagonal. Scaled back by the diagonals of any three edges that meet there, it is still
/// positive definite; the whole matrix is a sum of such blocks, so no contrast can make the scheme unstable.
Matrix CellBlock::find_correlations(const Index& at) const {
  const Grid& grid = structure_.grid();
  for (int a = 0; a < 3; ++a) {
    // The terms are left out on walls and in layers, whose curls they do not know, and beside poles and conductors.
    if (a < grid.dimension() && !grid.axes[a].is_periodic() && (at[a] <= 0 || at[a] >= grid.axes[a].cells())) return {};
    for (const Edge& meeting : {edge(a, at), edge(a, moved(at, a, -1))}) {
      if (meeting.inverse == 0 || meeting.has_poles || meeting.length < 1) return {};
    }
  }
  const Mixture found = mixtures_.at(kNode, at);
  if (found.count == 1 && off_diagonals(found).empty()) return {};
  const Matrix inverse = averaged_inverse(found, permittivities(found, kNode, at), off_diagonals(found));
  Matrix scaled{};
  for (int a = 0; a < 3; ++a) {
    for (int b = a + 1; b < 3; ++b) {
      const double value = inverse[a][b] / std::sqrt(inverse[a][a] * inverse[b][b]);
      scaled[a][b] = scaled[b][a] = std::abs(value) > 1e-10 ? value : 0;
    }
  }
  return scaled;
}

std::optional<Coupling> CellBlock::coupling(int c, const Index& at) const {
  if (correlations_.size() < 2 ||
      (correlation_at_[cells_.offset(at)] == 0 && correlation_at_[cells_.offset(moved(at, c, 1))] == 0))
    return std::nullopt;
  const Grid& grid = structure_.grid();
  Coupling coupling;
  bool any = false;
  for (int term = 0; term < 8; ++term) {
    const int b = (c + 1 + term / 4) % 3;
    const Index node = moved(at, c, term / 2 % 2);
    const double correlation = correlations_[correlation_at_[cells_.offset(node)]][c][b];
    if (correlation == 0) continue;
    const Index other = moved(node, b, term % 2 - 1);
    // This share of the edge's volume keeps the matrix symmetric on graded axes too.
    const double share =
        b < grid.dimension() ? grid.axes[b].spacing(other[b]) / (4 * grid.axes[b].weight(Place::node, node[b])) : 0.25;
    coupling.of[term / 4][term % 4] = share * correlation * std::sqrt(edge(c, at).inverse * edge(b, other).inverse);
    any = true;
  }
  return any ? std::optional(coupling) : std::nullopt;
}

double added_permittivity(const Structure& structure, const std::vector<CellBlock::PoleShare>& shares, double step) {
  double sum = 0;
  for (const CellBlock::PoleShare& share : shares) {
    if (share.gained == 0) continue;
    for (const Susceptibility& pole : structure.materials()[share.material].poles)
      sum += share.gained * pole.loss_at_nyquist(step);
  }
  return sum;
}

}  // namespace undula::maxwell
