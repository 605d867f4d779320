#include "src/solvers/maxwell/stepping/busy_cells.hpp"

namespace undula::maxwell {
namespace {

std::uint16_t narrow(std::int64_t count) { return static_cast<std::uint16_t>(count); }

double busy_share(const CellSet& busy, const Box& tile, int k) {
  const Box plane = tile.with(2, k, k + 1);
  return static_cast<double>(busy.count(plane)) / static_cast<double>(plane.size());
}

}  // namespace

void fill_crowded_planes(const TileGrid& grid, CellSet& busy) {
  constexpr double kCrowded = 0.6;  // The lists take about twice as long a cell, and take whole groups.
  grid.for_each_touching(grid.box, [&](const Index& tile) {
    const Box cells = grid.cells(tile);
    for (int k = cells.lower[2]; k < cells.upper[2]; ++k) {
      if (busy_share(busy, cells, k) > kCrowded) busy.insert(cells.with(2, k, k + 1));
    }
  });
}

std::array<std::vector<Group>, 2 * kPassDepth> needed_groups(const CellSet& busy) {
  std::vector<CellSet> sets{busy};  // From the last half step back.
  for (int half = 2 * kPassDepth - 1; half > 0; --half)
    sets.emplace_back(CellSet(sets.back())).widen(half % 2, 1 - half % 2);
  std::array<std::vector<Group>, 2 * kPassDepth> lists;
#pragma omp parallel for schedule(static)
  for (int half = 0; half < 2 * kPassDepth; ++half) {
    std::vector<Group> list;
    const CellSet& set = sets[2 * kPassDepth - 1 - half];
    list.reserve(set.count(set.box()) / 2);
    set.for_each_group([&](auto... place) { list.push_back({narrow(place)...}); });
    lists[half] = std::move(list);
  }
  return lists;
}

std::array<std::vector<StreamedTile>, 2> sort_tiles(const TileGrid& grid, const CellSet& busy,
                                                    std::span<const Group> scratch) {
  std::vector<char> marks(grid.tiles().size());
  const auto has_scratch = View<char>::dense(marks.data(), grid.tiles());
  const Index& corner = busy.box().lower;
  for (const Group& group : scratch) {
    const Index at{corner[0] + group.x * kLanes, corner[1] + group.y, corner[2] + group.z, 0};
    grid.for_each_touching(Box::cell(at), [&](const Index& tile) { has_scratch[tile] = 1; });
  }
  std::array<std::vector<StreamedTile>, 2> tiles;
  grid.for_each_touching(grid.box, [&](const Index& tile) {
    const Box cells = grid.cells(tile);
    const auto is_busy = [&](int k) { return busy_share(busy, cells, k) == 1; };
    for (int first = cells.lower[2], end = first; first < cells.upper[2]; first = ++end) {
      while (end < cells.upper[2] && !is_busy(end)) ++end;
      if (first == end) continue;
      tiles[has_scratch[tile] != 0 ? 1 : 0].push_back(
          {narrow(tile[0]), narrow(tile[1]), narrow(first - grid.box.lower[2]), narrow(end - first)});
    }
  });
  return tiles;
}

}  // namespace undula::maxwell
