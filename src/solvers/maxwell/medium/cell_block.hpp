// The smoothed medium of a small block of cells.
#pragma once

#include "src/solvers/maxwell/medium/averaging.hpp"
#include "src/solvers/maxwell/medium/cut_cells.hpp"
#include "src/solvers/maxwell/medium/skin_surface.hpp"

namespace undula::maxwell {

/// With x fastest.
template <class Visit>
void for_each_index(const Box& box, const Visit& visit) {
  for (std::int64_t row = 0; row < box.rows(); ++row) {
    for (Index at = box.row_start(row); at[0] < box.upper[0]; ++at[0]) visit(at);
  }
}

/// An edge's row of ε⁻¹ off the diagonal, as in CouplingWeights.
using Coupling = CouplingWeights<double>;

/// Factors on the parts of one material's varying permittivity, which tell how the medium follows that.
struct Nudge {
  int material = -1;
  Vector factors{1, 1, 1};
  double conductivity = 0;  ///< Added to its varying one.
};

/// Any cell's values depend on its index alone, and not on the block that it is looked at in.
class CellBlock {
 public:
  struct Edge {
    double inverse = 0;      ///< 1 / ε; zero in a conductor.
    bool has_poles = false;  ///< Or a lumped load.
    double foil_scale = 1;   ///< What `inverse` has been multiplied by, as the shunt of a foil.

    double length = 1;  ///< And as the part of it that lies outside a conformal conductor.

    double plain_inverse() const { return inverse / (foil_scale * length); }
  };

  struct PoleShare {
    int material = 0;
    double weight = 0;
    double gained = 0;  ///< The share of the voxel by which it has more of these poles than of their material.
  };

  /// `scene` must hold all that shows within Structure::kReach cells of `box`.
  CellBlock(const Structure& structure, const Scene& scene, const Box& box, const Nudge& nudge = {});
  CellBlock(const Structure& structure, const Box& box);
  CellBlock(const CellBlock&) = delete;
  CellBlock& operator=(const CellBlock&) = delete;

  const Edge& edge(int c, const Index& at) const { return edges_[c][cells_.offset(at)]; }
  std::vector<PoleShare> pole_shares(int c, const Index& at) const;
  /// The sum of those `shares` of the conductivities that vary in space, in the solver's unit.
  std::optional<double> varying_conductivity(int c, const Index& at, const std::vector<PoleShare>& shares) const;
  /// The edge's χ⁽²⁾, and the root of its χ⁽³⁾.
  std::array<double, 2> nonlinearity(int c, const Index& at) const;
  /// What the skins of good conductors add to μ on a face outside them.
  std::vector<SkinSurface::Share> skin_shares(int c, const Index& at) const;
  /// What a foil's edge has besides its `pole_shares`, by the poles of its skin's shunt.
  std::vector<SkinSurface::Share> shunt_shares(int c, const Index& at) const;
  const MetalSurface::Edge* metal_edge(int c, const Index& at) const;
  double inverse_permeability(int c, const Index& at) const;
  /// The edge's row of ε⁻¹ off the diagonal, unless that is zero.
  std::optional<Coupling> coupling(int c, const Index& at) const;

 private:
  void sample_varying(int material);
  double inverse_beside_metal(const MetalSurface::Edge& edge, int c, const Index& at) const;
  std::vector<PoleShare> shares_beside_metal(const MetalSurface::Edge& own, const Mixture& gains, int c,
                                             const Index& at) const;
  Diagonals permittivities(const Mixture& mixture, int component, const Index& at) const;
  double varying_at(int material, int c, int component, const Index& at) const;
  void correct_strong_poles(const Mixture& mixture, Diagonals tensors, int c, const Index& at,
                            std::vector<PoleShare>& shares) const;
  std::vector<PoleShare> plain_pole_shares(int c, const Index& at) const;
  /// The materials of an edge, and its share that no conformal conductor covers.
  std::pair<Mixture, double> edge_mixture(int c, const Index& at) const;
  std::span<const Vector> off_diagonals(const Mixture& mixture) const;
  Edge find_edge(int c, const Index& at) const;
  Matrix find_correlations(const Index& at) const;
  Index moved(Index at, int axis, int by) const;

  const Structure& structure_;
  Box reach_;
  Box sampled_;       ///< Where `varying_` has values.
  View<char> cells_;  ///< Only for offsets.
  Mixtures mixtures_;
  std::optional<MetalSurface> metal_;  ///< Where a metal's surface is near.
  std::optional<SkinSurface> skin_;
  std::optional<CutCells> cuts_;
  std::vector<std::array<std::vector<double>, 3>> varying_;
  std::vector<std::array<std::vector<double>, 3>> conductivities_;
  std::vector<Vector> off_diagonals_;
  std::vector<Vector> constants_;  ///< The permittivities of the materials in the scene.
  std::array<std::vector<Edge>, 3> edges_;
  std::vector<int> correlation_at_;   ///< By node.
  std::vector<Matrix> correlations_;  ///< The first is zero.
};

/// The time step suits each material in bulk. An edge that has gained poles gets as much more ε as they take from the
/// fastest wave, which is of order Δt² and keeps it stable.
double added_permittivity(const Structure& structure, const std::vector<CellBlock::PoleShare>& shares, double step);

}  // namespace undula::maxwell
