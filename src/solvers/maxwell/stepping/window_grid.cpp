#include "src/solvers/maxwell/stepping/window_grid.hpp"

#include "src/mesh/boxes.hpp"

namespace undula::maxwell {

WindowGrid::WindowGrid(const Grid& grid, const Box& cells, const WindowShape& shape, int most_rows, int processors)
    : cells_(cells), width_(shape.width) {
  const int lanes = shape.lanes;
  const int groups = (width_ - kWindowHalos) / lanes;
  columns_ = ceil_div(cells.extent(0) / lanes, groups);
  // The cores are as low as a whole number of rounds allows.
  const int rounds = ceil_div(columns_ * ceil_div(cells.extent(1), most_rows - kWindowHalos), processors);
  const int height = std::clamp(ceil_div(cells.extent(1), std::max(rounds * processors / columns_, 1)), kWindowDepth,
                                most_rows - kWindowHalos);
  rows_ = height + kWindowHalos;
  for (const Box& piece : pieces(cells.with(0, cells.lower[0] / lanes, cells.upper[0] / lanes), {groups, height, 1, 1}))
    cores_.push_back(piece.with(0, piece.lower[0] * lanes, piece.upper[0] * lanes));

  for (int a = 0; a < 2; ++a) {
    const Axis& axis = grid.axes[a];
    const int stride = a == 0 ? 1 : columns_;
    holders_[a].resize(cells.extent(a));
    for (int window = 0; window * stride < (a == 0 ? columns_ : std::ssize(cores_)); ++window) {
      const Box& core = cores_[static_cast<std::size_t>(window) * stride];
      for (int line = 0; line < core.extent(a) + kWindowHalos; ++line) {
        const int place = core.lower[a] - kWindowDepth + line;
        const int index = axis.is_periodic() ? axis.image(Place::node, place).index : place;
        if (index < cells.lower[a] || index >= cells.upper[a]) continue;
        holders_[a][index - cells.lower[a]].push_back(
            {window, line, place == index && place >= core.lower[a] && place < core.upper[a]});
      }
    }
  }
}

}  // namespace undula::maxwell
