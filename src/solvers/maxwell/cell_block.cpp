#include "src/solvers/maxwell/cell_block.hpp"

#include "src/mesh/boxes.hpp"

namespace undula::maxwell {
namespace {

constexpr int kNode = -1;
/// The share of a cell below which a metal that lies across the field is left out. Gold and silver rods match Mie's
/// series best near this value.
constexpr double kThinnestMetal = 0.65;

}  // namespace

CellBlock::CellBlock(const Structure& structure, const Scene& scene, const Box& box)
    : structure_(structure),
      scene_(scene),
      dielectrics_(scene),
      reach_(scene.solids.empty() ? box : box.grown(1, structure.grid().dimension())),
      sampled_(scene.solids.empty() ? box : reach_.grown(1, structure.grid().dimension())),
      cells_(View<char>::dense(nullptr, reach_)),
      varying_(structure.materials().size()),
      unmixed_(reach_.size(), -1) {
  mark_unmixed(scene, reach_);
  for (const Material& material : structure.materials()) is_conductor_.push_back(material.is_conductor);
  std::erase_if(dielectrics_.solids, [&](const Solid* solid) { return is_conductor_[solid->material]; });
  sample_varying(scene.background);
  for (const Solid* solid : scene.solids) sample_varying(solid->material);
  for (int c = 0; c < 3; ++c) {
    edges_[c].resize(reach_.size());
    for (std::int64_t n = 0; n < reach_.size(); ++n) edges_[c][n] = find_edge(c, reach_.index(n));
  }
  if (dielectrics_.solids.empty() || !structure.is_smoothed()) return;
  correlations_.resize(reach_.size());
  const Box nodes{box.lower, reach_.upper};
  for (std::int64_t n = 0; n < nodes.size(); ++n)
    correlations_[cells_.offset(nodes.index(n))] = find_correlations(nodes.index(n));
}

/// Most cells of a block that a surface cuts are far from it, and need not ask the solids.
void CellBlock::mark_unmixed(const Scene& outer, const Box& cells) {
  const Scene scene =
      outer.within(structure_.voxel({cells.lower, cells.grown(1, structure_.grid().dimension()).upper}, {}));
  if (scene.solids.empty()) {
    for (std::int64_t row = 0; row < cells.rows(); ++row)
      std::fill_n(&unmixed_[cells_.offset(cells.row_start(row))], cells.extent(0), scene.background);
  } else if (cells.size() > 4) {
    for (const Box& half : halves(cells)) mark_unmixed(scene, half);
  }
}

void CellBlock::sample_varying(int material) {
  const Material& given = structure_.materials()[material];
  if (!given.varies() || !varying_[material][0].empty()) return;
  for (int c = 0; c < 3; ++c) {
    varying_[material][c].resize(sampled_.size());
    given.permittivity[c].sample_on_host(structure_.grid(), sampled_,
                                         View<double>::dense(varying_[material][c].data(), sampled_));
  }
}

Index CellBlock::moved(Index at, int axis, int by) const {
  if (axis < structure_.grid().dimension()) at[axis] += by;
  return at;
}

Mixture CellBlock::mixture(int component, const Index& at) const {
  Mixture found;
  if (const int material = unmixed_[cells_.offset(at)]; material >= 0) {
    found.add(material, 1);
    return found;
  }
  const Grid& grid = structure_.grid();
  const Voxel voxel = structure_.voxel(Box::cell(at), component == kNode ? Location{} : location_of(component, grid));
  if (dielectrics_.solids.size() < scene_.solids.size() || is_conductor_[scene_.background] ||
      !structure_.is_smoothed()) {
    Vector point = component == kNode ? voxel.centre : structure_.position(component, at);
    for (int a = 0; a < grid.dimension(); ++a) {
      // At the mesh's edge, an object that ends there is the one that continues.
      const double margin = 1e-4 * voxel.half[a];
      point[a] =
          std::clamp(point[a], voxel.centre[a] - voxel.half[a] + margin, voxel.centre[a] + voxel.half[a] - margin);
    }
    const int material = scene_.material_at(point, 1e-8 * length(voxel.half), is_conductor_);
    if (is_conductor_[material] || !structure_.is_smoothed()) {
      found.add(material, 1);
      return found;
    }
  }
  found = dielectrics_.mixture(voxel);
  const double conducting = is_conductor_[scene_.background] ? found.fraction_of(scene_.background) : 0;
  if (conducting == 0 || found.count == 1) return found;
  Mixture rest{.normals = found.normals};
  for (int n = 0; n < found.count; ++n) {
    if (!is_conductor_[found.shares[n].material])
      rest.add(found.shares[n].material, found.shares[n].fraction / (1 - conducting));
  }
  return rest;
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
    tensors[n] = structure_.materials()[material].constant_permittivity();
    for (int c = 0; c < 3 && !varying_[material][0].empty(); ++c)
      tensors[n][c] = varying_at(material, c, mixture.count > 1 ? component : c, at);
  }
  return tensors;
}

CellBlock::Edge CellBlock::find_edge(int c, const Index& at) const {
  const Mixture found = mixture(c, at);
  if (is_conductor_[found.shares[0].material]) return {};
  const auto has_poles = [&](const Mixture::Share& share) {
    return !structure_.materials()[share.material].poles.empty();
  };
  const auto loads_it = [&](const Load& load) { return load.component == c && load.edges.contains(at); };
  return {averaged_inverse(found, permittivities(found, c, at))[c][c],
          std::ranges::any_of(structure_.loads(), loads_it) ||
              std::any_of(found.shares.begin(), found.shares.begin() + found.count, has_poles)};
}

std::vector<CellBlock::PoleShare> CellBlock::pole_shares(int c, const Index& at) const {
  const Mixture found = mixture(c, at);
  const Diagonals tensors = permittivities(found, c, at);
  std::vector<PoleShare> shares(found.count);
  for (int n = 0; n < found.count; ++n)
    shares[n] = {found.shares[n].material, pole_weight(found, tensors, n, c, edge(c, at).inverse)};
  if (found.count > 1 && structure_.central_frequency() > 0) correct_strong_poles(found, tensors, c, at, shares);
  return shares;
}

/// The weights of `pole_weight` suit weak poles. Between dielectrics they shrink until the average is right at the
/// run's central frequency. A sliver of metal across the field screens nothing, but with its share of the poles it
/// would ring at a plasmon of its own, so it gets none.
void CellBlock::correct_strong_poles(const Mixture& mixture, Diagonals tensors, int c, const Index& at,
                                     std::vector<PoleShare>& shares) const {
  double added = 0;
  bool are_dielectrics = true;
  for (int n = 0; n < mixture.count; ++n) {
    const double chi =
        susceptibility(structure_.materials()[shares[n].material].poles, structure_.central_frequency()).real();
    tensors[n] = tensors[n] + Vector{chi, chi, chi};
    added += shares[n].weight * chi;
    are_dielectrics = are_dielectrics && chi >= 0;
    const bool is_sliver = mixture.shares[n].fraction < kThinnestMetal * std::sqrt(mixture.across(c)) - 1e-9;
    if (tensors[n][c] < 0 && is_sliver) shares[n].weight = 0;
  }
  if (!are_dielectrics || added == 0) return;
  const double wanted = edge(c, at).inverse / averaged_inverse(mixture, tensors)[c][c] - 1;
  for (PoleShare& share : shares) share.weight *= std::clamp(wanted / added, 0.0, 1.0);
}

double CellBlock::inverse_permeability(int c, const Index& at) const {
  const Mixture found = mixture(3 + c, at);
  Diagonals tensors;
  for (int n = 0; n < found.count; ++n)
    tensors[n] = padded(structure_.materials()[found.shares[n].material].permeability);
  return averaged_inverse(found, tensors)[c][c];
}

/// A node's ε⁻¹ scaled to a unit diagonal. Scaled back by the diagonals of any three edges that meet there, it is still
/// positive definite; the whole matrix is a sum of such blocks, so no contrast can make the scheme unstable.
Matrix CellBlock::find_correlations(const Index& at) const {
  const Grid& grid = structure_.grid();
  for (int a = 0; a < 3; ++a) {
    // The terms are left out on walls and in layers, whose curls they do not know, and beside poles and conductors.
    if (a < grid.dimension() && !grid.axes[a].is_periodic() && (at[a] <= 0 || at[a] >= grid.axes[a].cells())) return {};
    for (const Edge& meeting : {edge(a, at), edge(a, moved(at, a, -1))}) {
      if (meeting.inverse == 0 || meeting.has_poles) return {};
    }
  }
  const Mixture found = mixture(kNode, at);
  if (found.count == 1) return {};
  const Matrix inverse = averaged_inverse(found, permittivities(found, kNode, at));
  Matrix scaled{};
  for (int a = 0; a < 3; ++a) {
    for (int b = a + 1; b < 3; ++b) {
      const double value = inverse[a][b] / std::sqrt(inverse[a][a] * inverse[b][b]);
      scaled[a][b] = scaled[b][a] = std::abs(value) > 1e-10 ? value : 0;
    }
  }
  return scaled;
}

std::optional<Coupling<double>> CellBlock::coupling(int c, const Index& at) const {
  if (correlations_.empty()) return std::nullopt;
  const Grid& grid = structure_.grid();
  Coupling<double> coupling{at, c};
  bool any = false;
  for (int term = 0; term < 8; ++term) {
    const int b = (c + 1 + term / 4) % 3;
    const Index node = moved(at, c, term / 2 % 2);
    const double correlation = correlations_[cells_.offset(node)][c][b];
    if (correlation == 0) continue;
    const Index other = moved(node, b, term % 2 - 1);
    // This share of the edge's volume keeps the matrix symmetric on graded axes too.
    const double share =
        b < grid.dimension() ? grid.axes[b].spacing(other[b]) / (4 * grid.axes[b].weight(Place::node, node[b])) : 0.25;
    coupling.weight[term / 4][term / 2 % 2][term % 2] =
        share * correlation * std::sqrt(edge(c, at).inverse * edge(b, other).inverse);
    any = true;
  }
  return any ? std::optional(coupling) : std::nullopt;
}

}  // namespace undula::maxwell
