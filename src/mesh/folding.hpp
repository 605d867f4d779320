// A folded axis holds only the lower half of a mesh that is its own mirror image. Indices are those of the whole mesh.
#pragma once

#include "src/mesh/grid.hpp"

namespace undula {

/// An index and its mirror image add up to this.
inline int index_sum(const Axis& axis, Place place) { return axis.cells() - (place == Place::half ? 1 : 0); }

/// Cells of the whole mesh whose values are those of cells that the run holds.
struct Reflection {
  Box cells;
  Index origin{};
  Index direction{1, 1, 1, 1};
  bool negates = false;

  Index source(Index at) const {
    for (int a = 0; a < kMaxAxes; ++a) at[a] = origin[a] + direction[a] * at[a];
    return at;
  }
};

/// `held` itself and its images in the folds. They do not overlap, and they are as many for any box, some being empty.
std::vector<Reflection> reflections(const Grid& grid, const Box& held, const Location& location, const Parity& odd);

/// The cells below the folds that `cells` of the whole mesh take their values from.
Box folded(const Grid& grid, Box cells, const Location& location);

}  // namespace undula
