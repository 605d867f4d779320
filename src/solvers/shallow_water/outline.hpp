// Where the water may go: the mask, the boundary at each of its faces, and the cells that inflows feed.
#pragma once

#include "kernels/shallow_water/setup.hpp"
#include "src/solvers/shallow_water/structures/works.hpp"

namespace undula::shallow_water {

struct Outline {
  /// This rank's edge cells. `marks` has those in the same order, and then the edges among its ghost cells.
  std::vector<EdgeCell> edges;
  std::vector<EdgeMark> marks;
  std::vector<Term<double>> inflows;

  /// Over all ranks: the cells that are not masked, and the faces or cells of each Drive. Cells count by their
  /// `area_share`.
  double cells = 0;
  std::vector<double> counts;
};

/// These are collective, and throw InputError.
Outline trace_outline(const Input& input, const Works& works, const Domain& domain);
Workload unmasked_cells(const Input& input, const Domain& domain);

/// Of a cell's face, numbered as in Flags.
Vertex middle_of(const Grid& grid, const Index& at, int face);

/// Whether a cell lies in the mesh, or in a periodic image of it, and is not masked.
bool is_unmasked(const Input& input, const Grid& grid, const Index& at);

}  // namespace undula::shallow_water
