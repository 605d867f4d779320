#include "src/solvers/maxwell/medium/mixtures.hpp"

#include "src/mesh/boxes.hpp"
#include "src/solvers/maxwell/geometry/thin_walls.hpp"

namespace undula::maxwell {
namespace {

Mixture pure(int material) {
  Mixture mixture;
  mixture.add(material, 1);
  return mixture;
}

Mixture without(const Mixture& mixture, int material) {
  const double share = mixture.fraction_of(material);
  if (share == 0) return mixture;
  Mixture rest{.normals = mixture.normals};
  for (int n = 0; n < mixture.count; ++n) {
    if (mixture.shares[n].material != material)
      rest.add(mixture.shares[n].material, mixture.shares[n].fraction / (1 - share));
  }
  return rest;
}

Mixture with_share(const Mixture& mixture, int material, double share) {
  Mixture all = without(mixture, material);
  for (int n = 0; n < all.count; ++n) all.shares[n].fraction *= 1 - share;
  if (share > 0) all.add(material, share);
  return all;
}

/// Whether a voxel has so little of a conductor that it would be a resistive film in front of the true surface.
bool is_sliver(const Structure& structure, const Mixture::Share& share, double cell) {
  if (structure.skins()[share.material].empty() || share.fraction > 0.2) return false;
  const double omega = structure.central_frequency() > 0 ? structure.central_frequency() : structure.conducts_at();
  const double skins = cell * omega * structure.materials()[share.material].real_index(1, omega);
  return skins > 2 && share.fraction * skins < 2;
}

}  // namespace

Mixtures::Mixtures(const Structure& structure, const Scene& scene, const Box& reach)
    : structure_(structure),
      scene_(scene),
      dielectrics_(scene),
      conducts_(structure.metals()),
      cells_(View<char>::dense(nullptr, reach)),
      unmixed_(reach.size(), -1) {
  mark_unmixed(scene, reach);
  for (const Material& material : structure.materials()) is_conductor_.push_back(material.is_conductor);
  conducts_[Structure::kPerfectConductor] = true;
  std::erase_if(dielectrics_.solids, [&](const Solid* solid) { return is_conductor_[solid->material]; });
  has_conductor_ = dielectrics_.solids.size() < scene.solids.size() || is_conductor_[scene.background];
}

/// Most cells of a block that a surface cuts are far from it, and need not ask the solids.
void Mixtures::mark_unmixed(const Scene& outer, const Box& cells) {
  Scene scene = outer.within(structure_.voxel({cells.lower, cells.grown(1, structure_.grid().dimension()).upper}, {}));
  if (!scene.solids.empty() && cells.size() > 4) {
    for (const Box& half : halves(cells)) mark_unmixed(scene, half);
    return;
  }
  const int mark = scene.solids.empty() ? scene.background : ~static_cast<int>(nearest_.size());
  for (std::int64_t row = 0; row < cells.rows(); ++row)
    std::fill_n(&unmixed_[cells_.offset(cells.row_start(row))], cells.extent(0), mark);
  if (mark < 0) nearest_.push_back(std::move(scene));
}

/// Past a wall lies its mirror image. Objects are repeated for only one period past the ends of a periodic axis.
Index Mixtures::image(int c, Index at) const {
  for (int a = 0; a < structure_.grid().dimension(); ++a) {
    const Axis& axis = structure_.grid().axes[a];
    if (!axis.is_periodic() || axis.cells() < Structure::kReach)
      at[a] = axis.image(a == c ? Place::half : Place::node, at[a]).index;
  }
  return at;
}

/// At the mesh's edge, an object that ends there is the one that continues.
Vector Mixtures::place_in(const Voxel& voxel, int component, const Index& at) const {
  Vector point{};
  for (int a = 0; a < structure_.grid().dimension(); ++a) {
    point[a] = structure_.grid().axes[a].coordinate(component == kNode ? Place::node : place_of(component, a), at[a]);
    const double margin = 1e-4 * voxel.half[a];
    point[a] = std::clamp(point[a], voxel.centre[a] - voxel.half[a] + margin, voxel.centre[a] + voxel.half[a] - margin);
  }
  return point;
}

/// The largest cell that a node or an edge touches.
Vector Mixtures::cell_at(int component, const Index& at) const {
  Vector cell{};
  for (int a = 0; a < structure_.grid().dimension(); ++a) {
    const Axis& axis = structure_.grid().axes[a];
    cell[a] = std::max(axis.spacing(at[a]), axis.spacing(a == component ? at[a] : at[a] - 1));
  }
  return cell;
}

/// A thin conductor takes the edges whose voxels it meets half way along. For a sheet those are the edges of each face
/// that parts two cells with centres on opposite sides, so it has no holes; for a wire they form an unbroken path.
bool Mixtures::is_on_sheet(int component, const Index& at, Voxel voxel) const {
  const Vector start = place_in(voxel, component, at);
  voxel.half[component] = 0;
  return ThinWalls{scene_, is_conductor_, cell_at(component, at)}.meet(voxel, start);
}

Mixture Mixtures::at(int component, const Index& at) const {
  if (const int material = unmixed_[cells_.offset(at)]; material >= 0) return pure(material);
  const Voxel voxel =
      structure_.voxel(Box::cell(at), component == kNode ? Location{} : location_of(component, structure_.grid()));
  if (has_conductor_ || !structure_.is_smoothed()) {
    const int material = scene_.material_at(place_in(voxel, component, at), 1e-8 * length(voxel.half), is_conductor_);
    if (is_conductor_[material]) return pure(material);
    if (has_conductor_ && component != kNode && component < 3 && is_on_sheet(component, at, voxel))
      return pure(Structure::kPerfectConductor);
    if (!structure_.is_smoothed()) return pure(material);
  }
  const Scene& near = has_conductor_ ? dielectrics_ : nearest_[~unmixed_[cells_.offset(at)]];
  const Mixture found = near.mixture(voxel);
  if (found.count == 1) return found;
  if (is_conductor_[scene_.background]) return without(found, scene_.background);
  if (component != kNode && component < 3 && film_material(structure_, found)) {
    const auto [known, is_new] = films_.try_emplace(3 * cells_.offset(at) + component);
    if (is_new) known->second = find_film(structure_, near, component, place_in(voxel, component, at), voxel, found);
    if (known->second) return with_share(found, known->second->material, known->second->share);
  }
  // Along the mesh's own axes MetalSurface sees to slivers.
  for (int n = 0; n < found.count && component >= structure_.grid().dimension() && component < 3; ++n) {
    if (is_sliver(structure_, found.shares[n], std::ranges::max(cell_at(component, at))) && !has_thin_metal(at))
      return without(found, found.shares[n].material);
  }
  return found;
}

const std::optional<Film>& Mixtures::film(int c, const Index& at) const {
  const std::int64_t key = 3 * cells_.offset(at) + c;
  if (!films_.contains(key)) this->at(c, at);
  return films_[key];
}

Mixture Mixtures::along(int component, const Index& at) const {
  const Grid& grid = structure_.grid();
  Voxel voxel = structure_.voxel(Box::cell(at), location_of(component, grid));
  voxel.centre = place_in(voxel, component, at);
  // With a little width, an edge that lies in a face has half of each side.
  for (int a = 0; a < grid.dimension(); ++a) voxel.half[a] *= a == component ? 1 : 1e-4;
  return dielectrics_.mixture(voxel);
}

bool Mixtures::conducts_at(const Index& node) const {
  const Voxel voxel = structure_.voxel(Box::cell(node), {});
  return conducts_[scene_.material_at(place_in(voxel, kNode, node), 1e-8 * length(voxel.half), conducts_)];
}

bool Mixtures::has_thin_metal(const Index& node) const {
  if (unmixed_[cells_.offset(node)] >= 0) return false;
  const Voxel voxel = structure_.voxel(Box::cell(node), {});
  // A metal's nodes reach a quarter of a cell past each of its sides.
  return ThinWalls{dielectrics_, structure_.metals(), cell_at(kNode, node), 0.5}.meet(voxel, voxel.centre);
}

}  // namespace undula::maxwell
