// A uniform grid with each cell cut into equal parts, the same number along each axis.
#pragma once

#include "src/mesh/grid.hpp"

namespace undula {

inline Grid refined(Grid grid, int parts) {
  for (Axis& axis : grid.axes) {
    Axis fine(axis.name(), axis.lower(), axis.upper(), axis.cells() * parts);
    fine.ends = axis.ends;
    fine.is_centred = axis.is_centred;
    if (parts > 1) axis = fine;
  }
  return grid;
}

inline Box refined(Box cells, int parts, int dimension) {
  for (int a = 0; a < dimension; ++a) cells = cells.with(a, cells.lower[a] * parts, cells.upper[a] * parts);
  return cells;
}

}  // namespace undula
