// Smooths boxes of cells: it gives each cell its index, adds to the palette, and lists what is sparse.
#pragma once

#include <mutex>

#include "src/mesh/boxes.hpp"
#include "src/solvers/maxwell/medium/bulk_materials.hpp"
#include "src/solvers/maxwell/medium/cell_block.hpp"
#include "src/solvers/maxwell/medium/cell_lists.hpp"
#include "src/solvers/maxwell/medium/extrusion.hpp"
#include "src/solvers/maxwell/medium/painter.hpp"
#include "src/solvers/maxwell/stepping/busy_cells.hpp"

namespace undula::maxwell {

/// The part of a scene that may bear on the medium of a box.
inline Scene scene_round(const Structure& structure, const Scene& scene, const Box& box) {
  return scene.within(structure.voxel(box.grown(Structure::kReach, structure.grid().dimension()), {}));
}

/// Entry m of the tables is material m in bulk.
template <class Real>
class Brush {
 public:
  using Lists = CellLists<Real>;

  Brush(const Structure& structure, const Grid& run, double step, const Nudge& nudge = {})
      : structure_(structure), run_(run), step_(step), nudge_(nudge), in_bulk_(structure) {
    palette_.responses = in_bulk_.responses<Real>(step);
    palette_.bulk_rows = in_bulk_.rows();
    palette_.bulk_states = in_bulk_.states();
    for (int c = 0; c < kComponents; ++c) existing_[c] = run.whole(location_of(c, run));
    is_magnetic_ = structure.is_magnetic();
    has_tensors_ = std::ranges::any_of(structure.used_materials(), &Material::has_off_diagonal);
    for (const Material& material : structure.materials()) {
      Entry entry{};
      for (int c = 0; c < 3; ++c) {
        entry[kE].of[c] = scaled(material.is_conductor ? 0 : 1 / material.constant_permittivity()[c]);
        entry[kH].of[c] = scaled(1 / material.permeability[c]);
      }
      append(entry);
      first_pole_.push_back(static_cast<int>(palette_.poles.size()));
      for (const Susceptibility& each : material.poles) add_pole(each);
    }
    first_pole_.push_back(static_cast<int>(palette_.poles.size()));
    for (const Load& load : structure.loads()) {
      for (const Susceptibility& each : load.poles) add_pole(each);
    }
    for (const Skin& skin : structure.skins()) {
      first_relaxation_.push_back(static_cast<int>(palette_.poles.size()));
      for (const double rate : skin.rates()) add_pole(Skin::discretised(rate, step));
    }
    unit_conductivity_ = static_cast<int>(palette_.poles.size());
    add_pole(Susceptibility::of_conductivity(1));
    for (const Skin& skin : structure.skins()) {
      first_shunt_pole_.push_back(static_cast<int>(palette_.poles.size()));
      for (int n = 0; n < skin.shunt_poles(); ++n) add_pole(skin.shunt_pole(n));
    }
  }

  /// May run on many threads at once.
  void paint(const Scene& outer, const Box& box, const View<std::uint32_t>& indices, Lists& lists) {
    const Scene scene = scene_round(structure_, outer, box);
    for (const auto& [cells, are_alike] : runs_of_planes(structure_, run_, scene, box)) {
      const int planes = are_alike ? cells.extent(2) : 1;
      paint(scene, cells.with(2, cells.lower[2], cells.upper[2] + 1 - planes), planes, indices, lists);
    }
  }

  /// In the palette, where those of the loads follow each other.
  int first_pole_of_loads() const { return first_pole_.back(); }

  /// The poles that a cell has by its index alone, as a range of the palette's.
  std::array<int, 2> bulk_poles(std::uint32_t index) const {
    if (index >= structure_.materials().size() || !in_bulk_.holds(static_cast<int>(index))) return {};
    return {first_pole_[index], first_pole_[index + 1]};
  }

  Palette<Real> finish() { return std::move(palette_); }

 private:
  static constexpr std::int64_t kCellsPerLeaf = 1 << 10;
  using Entry = std::array<Coefficients<Real>, 2>;

  /// With several `planes`, the box is the first of so many that are alike.
  void paint(const Scene& outer, const Box& box, int planes, const View<std::uint32_t>& indices, Lists& lists) {
    const Box all = box.with(2, box.lower[2], box.upper[2] + planes - 1);
    const Scene scene = scene_round(structure_, outer, box);
    // Those further off only decide what happens to a surface that is this near.
    const Scene near = scene.within(structure_.voxel(box.grown(2, structure_.grid().dimension()), {}));
    const Material& bulk = structure_.materials()[near.background];
    const auto meets_box = [&](const Load& load) { return !(load.edges & box).empty(); };
    if (near.solids.empty() && !bulk.varies() && !bulk.has_off_diagonal() &&
        (bulk.poles.empty() || in_bulk_.holds(near.background)) &&
        std::ranges::none_of(structure_.loads(), meets_box)) {
      for (std::int64_t row = 0; row < all.rows(); ++row)
        std::fill_n(&indices[all.row_start(row)], all.extent(0), near.background);
      if (bulk.is_magnetic()) lists.irregular.push_back(all);
    } else if (box.size() > kCellsPerLeaf && !near.solids.empty()) {
      for (const Box& half : halves(box)) paint(scene, half, planes, indices, lists);
    } else {
      paint_cells(CellBlock(structure_, near.solids.empty() ? near : scene, box, nudge_), box, planes, indices, lists);
    }
  }

  Real scaled(double inverse) const { return static_cast<Real>(step_ * inverse); }

  void add_pole(const Susceptibility& susceptibility) { add_pole(susceptibility.discretised(step_)); }

  void add_pole(const Pole<double>& pole) {
    palette_.poles.push_back({static_cast<Real>(pole.inertia), static_cast<Real>(pole.restoring),
                              static_cast<Real>(pole.before), static_cast<Real>(pole.after)});
  }

  static bool is_same(const Entry& a, const Entry& b) {
    return std::ranges::equal(a[kE].of, b[kE].of) && std::ranges::equal(a[kH].of, b[kH].of);
  }

  void append(const Entry& entry) {
    palette_.tables[kE].push_back(entry[kE]);
    if (is_magnetic_) palette_.tables[kH].push_back(entry[kH]);
    if (bulk_.size() < structure_.materials().size()) bulk_.push_back(entry);
  }

  void paint_cells(const CellBlock& block, const Box& box, int planes, const View<std::uint32_t>& indices,
                   Lists& lists) {
    Lists own;
    std::vector<Entry> entries;
    std::vector<CouplingWeights<Real>> weights;
    std::vector<int> choices;  // An entry of this block, or the complement of one in bulk.
    for_each_index(box, [&](const Index& at) {
      Entry entry{};
      bool is_magnetic = false;
      const std::size_t couplings = own.couplings.size();
      const std::optional<int> within = bulk_material_at(block, at);
      for (int c = 0; c < 3; ++c) {
        double inverse = block.edge(c, at).inverse;
        if (!within && existing_[c].contains(at) && !add_coupling(block, c, at, weights, own))
          add_poles(block, c, at, inverse, own);
        entry[kE].of[c] = scaled(inverse);
        const double inverse_permeability = is_magnetic_ ? block.inverse_permeability(c, at) : 1;
        add_skin(block, c, at, inverse_permeability, own);
        entry[kH].of[c] = scaled(inverse_permeability);
        is_magnetic = is_magnetic || entry[kH].of[c] != scaled(1);
      }
      if (is_magnetic || (has_tensors_ && own.couplings.size() > couplings)) add_cell(at, own.irregular);
      const std::optional<int> bulk = within ? within : material_with(entry);
      if (!bulk && (entries.empty() || !is_same(entries.back(), entry))) entries.push_back(entry);
      choices.push_back(bulk ? ~*bulk : static_cast<int>(entries.size()) - 1);
    });
    const std::array<std::uint32_t, 2> firsts = merge(entries, weights);
    for (CoupledEdge& edge : own.couplings) edge.weights += firsts[1];
    for (int plane = 0; plane < planes; ++plane) {
      lists.add(own, {0, 0, plane, 0}, shifted(box, {0, 0, plane, 0}));
      const int* choice = choices.data();
      for_each_index(box.with(2, box.lower[2] + plane, box.upper[2] + plane), [&](const Index& at) {
        indices[at] = *choice < 0 ? ~*choice : firsts[0] + *choice;
        ++choice;
      });
    }
  }

  /// One without bulk poles, since its index would bring those.
  std::optional<int> material_with(const Entry& entry) const {
    for (int n = 0; n < std::ssize(bulk_); ++n) {
      if (!in_bulk_.holds(n) && is_same(bulk_[n], entry)) return n;
    }
    return std::nullopt;
  }

  /// The material with bulk poles, if the cell has just what it has far from any surface.
  std::optional<int> bulk_material_at(const CellBlock& block, const Index& at) const {
    std::optional<int> found;
    for (int c = 0; c < 3; ++c) {
      if (!block.edge(c, at).has_poles || !in_bulk_.rows().contains(at)) return std::nullopt;
      const std::vector<CellBlock::PoleShare> shares = block.pole_shares(c, at);
      if (shares.size() != 1 || !in_bulk_.holds(shares[0].material) || shares[0].gained != 0 ||
          found.value_or(shares[0].material) != shares[0].material)
        return std::nullopt;
      found = shares[0].material;
      const auto is_whole = [permittivity = structure_.materials()[*found].constant_permittivity()[0]](double inverse) {
        return std::abs(inverse * permittivity - 1) < 1e-12;
      };
      if (!is_whole(shares[0].weight) || !is_whole(block.edge(c, at).inverse) || structure_.is_loaded(c, at) ||
          (is_magnetic_ && block.inverse_permeability(c, at) != 1))
        return std::nullopt;
    }
    return found;
  }

  bool add_coupling(const CellBlock& block, int c, const Index& at, std::vector<CouplingWeights<Real>>& weights,
                    Lists& own) const {
    const std::optional<Coupling> found = block.coupling(c, at);
    if (!found) return false;
    CouplingWeights<Real> row;
    for (int n = 0; n < 8; ++n) row.of[n / 4][n % 4] = scaled(found->of[n / 4][n % 4]);
    // Within a crystal, the same edge of the cell before has the same.
    const auto is_same_row = [&](const CouplingWeights<Real>& other) {
      return std::ranges::equal(other.of[0], row.of[0]) && std::ranges::equal(other.of[1], row.of[1]);
    };
    const auto recent = weights.end() - (has_tensors_ ? std::min<std::ptrdiff_t>(3, std::ssize(weights)) : 0);
    const auto number = static_cast<std::uint32_t>(std::find_if(recent, weights.end(), is_same_row) - weights.begin());
    if (number == weights.size()) weights.push_back(row);
    own.couplings.push_back({{at[0], at[1], at[2]}, static_cast<std::uint32_t>(c), number});
    return true;
  }

  /// May lower the edge's `inverse` of ε.
  void add_poles(const CellBlock& block, int c, const Index& at, double& inverse, Lists& own) const {
    if (!block.edge(c, at).has_poles) return;
    const int first = static_cast<int>(own.pole_terms.size());
    const std::vector<CellBlock::PoleShare> shares = block.pole_shares(c, at);
    const double scale = 1 / (1 + inverse * added_permittivity(structure_, shares, step_));
    inverse *= scale;
    for (const auto& [material, weight, gained] : shares) {
      for (int n = 0; n < std::ssize(structure_.materials()[material].poles); ++n) {
        own.pole_terms.push_back({first_pole_[material] + n, static_cast<Real>(scale * weight)});
      }
    }
    if (const std::optional<double> conductivity = block.varying_conductivity(c, at, shares))
      own.pole_terms.push_back({unit_conductivity_, static_cast<Real>(scale * *conductivity)});
    int pole = first_pole_.back();
    for (const Load& load : structure_.loads()) {
      for (std::size_t n = 0; n < load.poles.size(); ++n, ++pole) {
        if (load.covers(c, at)) own.pole_terms.push_back({pole, static_cast<Real>(inverse)});
      }
    }
    for (const auto& [material, relaxation, weight] : block.shunt_shares(c, at))
      own.pole_terms.push_back({first_shunt_pole_[material] + relaxation, static_cast<Real>(scale * weight)});
    own.pole_sites.push_back({at, c, first, static_cast<int>(own.pole_terms.size()), block.edge(c, at).foil_scale < 1});
  }

  void add_skin(const CellBlock& block, int c, const Index& at, double inverse, Lists& own) const {
    const std::vector<SkinSurface::Share> shares = block.skin_shares(c, at);
    if (shares.empty() || !existing_[3 + c].contains(at)) return;
    const int first = static_cast<int>(own.pole_terms.size());
    for (const auto& [material, relaxation, weight] : shares)
      own.pole_terms.push_back({first_relaxation_[material] + relaxation, static_cast<Real>(inverse * weight)});
    own.pole_sites.push_back({at, 3 + c, first, static_cast<int>(own.pole_terms.size())});
  }

  /// Returns the index of the first of each.
  std::array<std::uint32_t, 2> merge(const std::vector<Entry>& entries,
                                     const std::vector<CouplingWeights<Real>>& weights) {
    const std::lock_guard lock(mutex_);
    const std::array first{static_cast<std::uint32_t>(palette_.tables[kE].size()),
                           static_cast<std::uint32_t>(palette_.weights.size())};
    require_room(std::max(first[0] + entries.size(), 2 * (first[1] + weights.size())));
    for (const Entry& entry : entries) append(entry);
    palette_.weights.insert(palette_.weights.end(), weights.begin(), weights.end());
    return first;
  }

  const Structure& structure_;
  const Grid& run_;  ///< Folded where the structure has a symmetry.
  std::array<Box, kComponents> existing_;
  double step_;
  Nudge nudge_;
  BulkMaterials in_bulk_;
  bool is_magnetic_ = false;
  bool has_tensors_ = false;
  std::vector<Entry> bulk_;
  std::vector<int> first_pole_;        ///< Of each material, and then of the loads.
  std::vector<int> first_relaxation_;  ///< Of each material's skin, among the poles.
  std::vector<int> first_shunt_pole_;
  int unit_conductivity_ = 0;  ///< Its number among them.
  std::mutex mutex_;
  Palette<Real> palette_;
};

}  // namespace undula::maxwell
