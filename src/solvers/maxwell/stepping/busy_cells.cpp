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

Box planes_worth_streaming(const CellSet& listed, const CellSet& streamed, const Box& allowed) {
  // What the edges add to the streaming of a plane, and what the ends of its columns do, in planes of the lists.
  constexpr double kPerPlane = 0.2;
  constexpr double kAtEnds = 2;
  Box best;
  double most = kAtEnds;
  double saved = 0;
  for (int k = allowed.lower[2], first = k; k < allowed.upper[2]; ++k) {
    if (saved <= 0) saved = 0, first = k;
    saved += busy_share(listed, allowed, k) - busy_share(streamed, allowed, k) - kPerPlane;
    if (saved > most) most = saved, best = allowed.with(2, first, k + 1);
  }
  return best;
}

std::vector<CellSet> needed_cells(const CellSet& busy, const Box& streamed_edges) {
  std::vector<CellSet> sets{busy};  // From the last half step back.
  for (int half = 2 * kPassDepth - 1; half > 0; --half) {
    CellSet next = sets.back();
    next.widen(half % 2, 1 - half % 2);
    if (half % 2 == 1 && !streamed_edges.empty()) {
      CellSet coupled(busy.box());
      coupled.insert(sets.back(), streamed_edges.grown(1, 3));
      coupled.widen(1, 1);
      next.insert(coupled, busy.box());
    }
    sets.push_back(std::move(next));
  }
  std::ranges::reverse(sets);
  return sets;
}

std::array<std::vector<Group>, 2 * kPassDepth> groups_of(const std::vector<CellSet>& needed) {
  std::array<std::vector<Group>, 2 * kPassDepth> lists;
#pragma omp parallel for schedule(static)
  for (int half = 0; half < 2 * kPassDepth; ++half) {
    std::vector<Group> list;
    const CellSet& set = needed[half];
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
