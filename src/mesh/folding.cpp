#include "src/mesh/folding.hpp"

namespace undula {

std::vector<Reflection> reflections(const Grid& grid, const Box& held, const Location& location, const Parity& odd) {
  std::vector<Reflection> all{{held}};
  for (int a = 0; a < grid.dimension(); ++a) {
    const Axis& axis = grid.axes[a];
    if (!axis.is_folded()) continue;
    const int sum = index_sum(axis, location[a]);
    const int from = std::max(sum - held.upper[a] + 1, axis.end(location[a]));
    const int to = std::min(sum - held.lower[a] + 1, axis.box_end(location[a]) + axis.ends[0].layer);
    for (Reflection image : std::vector(all)) {
      image.cells = image.cells.with(a, from, to);
      image.origin[a] = sum;
      image.direction[a] = -1;
      image.negates = image.negates != odd[a][1];
      all.push_back(image);
    }
  }
  return all;
}

Box folded(const Grid& grid, Box cells, const Location& location) {
  for (int a = 0; a < grid.dimension() && !cells.empty(); ++a) {
    if (!grid.axes[a].is_folded()) continue;
    const int sum = index_sum(grid.axes[a], location[a]);
    cells = cells.with(a, std::min(cells.lower[a], sum - cells.upper[a] + 1),
                       std::min({cells.upper[a], sum - cells.lower[a] + 1, grid.axes[a].end(location[a])}));
  }
  return cells;
}

}  // namespace undula
