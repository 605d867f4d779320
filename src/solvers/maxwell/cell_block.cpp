#include "src/solvers/maxwell/cell_block.hpp"

namespace undula::maxwell {
namespace {

constexpr int kNode = -1;

}  // namespace

CellBlock::CellBlock(const Structure& structure, const Scene& scene, const Box& box)
    : structure_(structure),
      scene_(scene),
      dielectrics_(scene),
      reach_(scene.solids.empty() ? box : box.grown(1, structure.grid().dimension())),
      cells_(View<char>::dense(nullptr, reach_)),
      varying_(structure.materials().size()) {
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

void CellBlock::sample_varying(int material) {
  const Material& given = structure_.materials()[material];
  if (!given.varies() || !varying_[material][0].empty()) return;
  for (int c = 0; c < 3; ++c) {
    varying_[material][c].resize(reach_.size());
    given.permittivity[c].sample_on_host(structure_.grid(), reach_,
                                         View<double>::dense(varying_[material][c].data(), reach_));
  }
}

Index CellBlock::moved(Index at, int axis, int by) const {
  if (axis < structure_.grid().dimension()) at[axis] += by;
  return at;
}

Mixture CellBlock::mixture(int component, const Index& at) const {
  Mixture found;
  if (scene_.solids.empty()) {
    found.add(scene_.background, 1);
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

Diagonals CellBlock::permittivities(const Mixture& mixture, const Index& at) const {
  Diagonals tensors;
  for (int n = 0; n < mixture.count; ++n) {
    const int material = mixture.shares[n].material;
    tensors[n] = structure_.materials()[material].constant_permittivity();
    for (int c = 0; c < 3 && !varying_[material][0].empty(); ++c)
      tensors[n][c] = varying_[material][c][cells_.offset(at)];
  }
  return tensors;
}

CellBlock::Edge CellBlock::find_edge(int c, const Index& at) const {
  const Mixture found = mixture(c, at);
  if (is_conductor_[found.shares[0].material]) return {};
  const auto has_poles = [&](const Mixture::Share& share) {
    return !structure_.materials()[share.material].poles.empty();
  };
  return {averaged_inverse(found, permittivities(found, at))[c][c],
          std::any_of(found.shares.begin(), found.shares.begin() + found.count, has_poles)};
}

std::vector<CellBlock::PoleShare> CellBlock::pole_shares(int c, const Index& at) const {
  const Mixture found = mixture(c, at);
  const Diagonals tensors = permittivities(found, at);
  std::vector<PoleShare> shares(found.count);
  for (int n = 0; n < found.count; ++n)
    shares[n] = {found.shares[n].material, pole_weight(found, tensors, n, c, edge(c, at).inverse)};
  return shares;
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
  const Matrix inverse = averaged_inverse(found, permittivities(found, at));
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
