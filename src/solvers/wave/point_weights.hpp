// Sources and receivers between the nodes, in a medium whose density varies.
#pragma once

#include "src/mesh/interpolation.hpp"
#include "src/solvers/wave/medium.hpp"

namespace undula::wave {

/// At a step in density u has a kink, which a sinc reads badly: what is smooth is u' / ρ. So along each axis the
/// differences of u are first scaled to the density on the point's own side. A cell may be listed more than once.
class PointWeights {
 public:
  PointWeights(const Grid& grid, FieldInfo field, const Medium& medium)
      : grid_(grid), field_(std::move(field)), medium_(medium) {}

  std::vector<CellWeight> receiver(const std::vector<double>& point);
  /// The adjoint, and so a delta function times ρ(node) / ρ(point).
  std::vector<CellWeight> source(const std::vector<double>& point);

  /// Whether a point lies between nodes whose densities differ so much that its weights follow them.
  bool is_at_step(const std::vector<double>& point);
  /// For one that does not: a term of its source, at the cell `driven`, is in proportion to the density at `node`, and
  /// to one over the sum of all terms' `share` times that density.
  struct Term {
    std::vector<CellWeight> driven;  ///< Empty on a Dirichlet side.
    Index node;
    double density;
    double share;
  };
  std::vector<Term> source_terms(const std::vector<double>& point);

 private:
  /// The nodes round a point, x fastest, before they are folded at walls and wraps.
  struct Stencil {
    std::vector<CellWeight> cells;
    std::vector<double> densities;
    double density_at_point = 0;
  };

  Stencil stencil(const std::vector<double>& point);
  /// The point's own or, just under a free surface, the sum of some deeper ones.
  Stencil whole_stencil(const std::vector<double>& point);
  /// Those of a tile of the grid that holds all nodes round the cell `below`.
  View<const double> densities_round(const Index& below);
  std::vector<CellWeight> folded(std::vector<CellWeight> cells) const;

  const Grid& grid_;
  FieldInfo field_;
  const Medium& medium_;
  std::map<Index, std::vector<double>> tiles_;
};

}  // namespace undula::wave
