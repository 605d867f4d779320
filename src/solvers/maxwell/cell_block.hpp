// The smoothed medium of a small block of cells.
#pragma once

#include "src/solvers/maxwell/averaging.hpp"
#include "src/solvers/maxwell/structure.hpp"

namespace undula::maxwell {

/// Any cell's values depend on its index alone, and not on the block that it is looked at in.
class CellBlock {
 public:
  struct Edge {
    double inverse = 0;      ///< 1 / ε; zero in a conductor.
    bool has_poles = false;  ///< Or a lumped load.
  };

  struct PoleShare {
    int material = 0;
    double weight = 0;
  };

  /// `scene` must hold all that shows within two cells of `box`.
  CellBlock(const Structure& structure, const Scene& scene, const Box& box);

  const Edge& edge(int c, const Index& at) const { return edges_[c][cells_.offset(at)]; }
  std::vector<PoleShare> pole_shares(int c, const Index& at) const;
  double inverse_permeability(int c, const Index& at) const;
  /// The edge's row of ε⁻¹ off the diagonal, unless that is zero.
  std::optional<Coupling<double>> coupling(int c, const Index& at) const;

 private:
  void mark_unmixed(const Scene& outer, const Box& cells);
  void sample_varying(int material);
  Mixture mixture(int component, const Index& at) const;
  Diagonals permittivities(const Mixture& mixture, int component, const Index& at) const;
  double varying_at(int material, int c, int component, const Index& at) const;
  void correct_strong_poles(const Mixture& mixture, Diagonals tensors, int c, const Index& at,
                            std::vector<PoleShare>& shares) const;
  Edge find_edge(int c, const Index& at) const;
  Matrix find_correlations(const Index& at) const;
  Index moved(Index at, int axis, int by) const;

  const Structure& structure_;
  Scene scene_;
  Scene dielectrics_;  ///< The scene without its conductors, which are not smoothed.
  std::vector<bool> is_conductor_;
  Box reach_;
  Box sampled_;       ///< Where `varying_` has values.
  View<char> cells_;  ///< Only for offsets.
  std::vector<std::array<std::vector<double>, 3>> varying_;
  std::array<std::vector<Edge>, 3> edges_;
  std::vector<int> unmixed_;  ///< The one material round each cell, where that is plain; else negative.
  std::vector<Matrix> correlations_;
};

}  // namespace undula::maxwell
