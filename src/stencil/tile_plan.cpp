#include "src/stencil/tile_plan.hpp"

#include <algorithm>

#include "kernels/core/view.hpp"
#include "src/mesh/boxes.hpp"
#include "src/stencil/tile_grid.hpp"

namespace undula {
namespace {

/// With fewer streamed cells than this, a second launch costs more than the streaming kernel saves.
constexpr std::int64_t kCellsWorthStrips = 1'000'000;

/// A strip reads two halos of rows for nothing, yet an H100 runs the deepest halo fastest on short strips.
constexpr int tallest_strip(int halo) { return halo >= 16 ? 96 : 256; }

using Rows = std::pair<int, int>;

/// Cuts a column of strips where `spots` are.
void cut_column(const Box& column, std::vector<Rows> spots, int halo, std::vector<Box>& streamed,
                std::vector<Box>& tiled) {
  std::ranges::sort(spots);
  int done = column.lower[1];
  for (std::size_t n = 0; n < spots.size();) {
    auto [from, to] = spots[n];
    for (; n < spots.size() && spots[n].first < to + 2 * halo; ++n) to = std::max(to, spots[n].second);
    if (from > done) streamed.push_back(column.with(1, done, from));
    tiled.push_back(column.with(1, from, to));
    done = to;
  }
  if (done < column.upper[1]) streamed.push_back(column.with(1, done, column.upper[1]));
}

void cut_columns(const Box& uniform, const std::vector<Box>& spots, const TilingRules& rules,
                 std::vector<Box>& streamed, std::vector<Box>& tiled) {
  if (uniform.empty()) return;
  const TileGrid columns{uniform, {rules.strip_width, uniform.extent(1), 1, 1}};
  std::vector<std::vector<Rows>> by_column(columns.tiles().size());
  for (const Box& whole : spots) {
    const Box spot = whole & uniform;
    columns.for_each_touching(spot,
                              [&](const Index& n) { by_column[n[0]].emplace_back(spot.lower[1], spot.upper[1]); });
  }
  columns.for_each_touching(uniform, [&](const Index& n) {
    cut_column(columns.cells(n), std::move(by_column[n[0]]), rules.halo, streamed, tiled);
  });
}

/// Strips as short as a whole number of rounds of the device allows, row by row so that neighbours run together.
std::vector<Box> cut_strips(const std::vector<Box>& streamed, const TilingRules& rules) {
  const auto count = [&](int height) {
    std::int64_t strips = 0;
    for (const Box& box : streamed) strips += ceil_div(box.extent(1), height);
    return strips;
  };
  if (streamed.empty()) return {};
  const std::int64_t room =
      ceil_div<std::int64_t>(count(tallest_strip(rules.halo)), rules.resident_strips) * rules.resident_strips;
  int height = rules.halo;
  while (count(height) > room) ++height;
  std::vector<Box> strips;
  for (const Box& box : streamed) {
    for (const Box& strip : pieces(box, {box.extent(0), height, 1, 1})) strips.push_back(strip);
  }
  std::ranges::stable_sort(strips, {},
                           [&](const Box& strip) { return round_down(strip.lower[1] + height / 2, height); });
  return strips;
}

/// Cuts along x fall on multiples of kLanes, where windows start. `size` counts lanes along x.
void cut_aligned(const Box& box, const Index& size, std::vector<Box>& tiles) {
  const Box lanes = box.with(0, round_down(box.lower[0], kLanes) / kLanes, round_up(box.upper[0], kLanes) / kLanes);
  for (const Box& piece : pieces(lanes, size)) {
    tiles.push_back(box & piece.with(0, piece.lower[0] * kLanes, piece.upper[0] * kLanes));
  }
}

/// The slowest tiles come first, so that the launch does not end waiting for one of them.
std::vector<Box> cut_tiled(const std::vector<Box>& tiled, const Box& uniform, const TilingRules& rules) {
  Index size{rules.window[0] / kLanes - 2 * ceil_div(rules.halo, kLanes), rules.window[1] - 2 * rules.halo, 1, 1};
  std::vector<Box> tiles;
  for (bool shrink = true; shrink;) {
    tiles.clear();
    for (const Box& box : tiled) cut_aligned(box, size, tiles);
    shrink = std::ssize(tiles) < rules.least_tiles && size[1] >= 4 * rules.halo;
    size[size[0] > size[1] ? 0 : 1] /= 2;
  }
  std::ranges::stable_sort(tiles, {}, [&](const Box& tile) {
    const Box clear = tile & uniform;
    return (clear.extent(0) == tile.extent(0) ? 1 : 0) + (clear.extent(1) == tile.extent(1) ? 1 : 0);
  });
  return tiles;
}

}  // namespace

TilePlan plan_tiles(const std::vector<Box>& regions, const Box& uniform, const std::vector<Box>& spots,
                    const TilingRules& rules) {
  std::vector<Box> streamed;
  std::vector<Box> tiled;
  for (const Box& region : regions) {
    Box inner = region & uniform;
    inner = inner.with(0, round_up(inner.lower[0], kLanes), round_down(inner.upper[0], kLanes));
    if (rules.resident_strips == 0 || inner.size() * rules.members < kCellsWorthStrips) inner = {};
    std::ranges::copy(difference(region, inner), std::back_inserter(tiled));
    cut_columns(inner, spots, rules, streamed, tiled);
  }

  return {cut_strips(streamed, rules), cut_tiled(tiled, uniform, rules)};
}

}  // namespace undula
