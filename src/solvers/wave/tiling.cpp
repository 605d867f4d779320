#include "src/solvers/wave/tiling.hpp"

#include <algorithm>

#include "src/mesh/boxes.hpp"

namespace undula::wave {
namespace {

/// With fewer quiet cells than this, a second launch costs more than the streaming kernel saves.
constexpr std::int64_t kCellsWorthStrips = 1'000'000;

/// A strip reads two halos of rows for nothing, yet an H100 runs the deepest halo fastest on short strips.
constexpr int tallest_strip(int halo) { return halo >= 16 ? 96 : 256; }

using Rows = std::pair<int, int>;

/// Cuts a column of strips where `spots` are.
void cut_column(const Box& column, std::vector<Rows> spots, int halo, std::vector<Box>& quiet, std::vector<Box>& busy) {
  std::ranges::sort(spots);
  int done = column.lower[1];
  for (std::size_t n = 0; n < spots.size();) {
    auto [from, to] = spots[n];
    for (; n < spots.size() && spots[n].first < to + 2 * halo; ++n) to = std::max(to, spots[n].second);
    if (from > done) quiet.push_back(column.with(1, done, from));
    busy.push_back(column.with(1, from, to));
    done = to;
  }
  if (done < column.upper[1]) quiet.push_back(column.with(1, done, column.upper[1]));
}

void cut_calm(const Box& calm, const std::vector<Box>& spots, int halo, std::vector<Box>& quiet,
              std::vector<Box>& busy) {
  const int width = strip_width(halo);
  std::vector<std::vector<Rows>> by_column(ceil_div(calm.extent(0), width));
  for (const Box& whole : spots) {
    const Box spot = whole & calm;
    if (spot.empty()) continue;
    for (int n = (spot.lower[0] - calm.lower[0]) / width; n <= (spot.upper[0] - 1 - calm.lower[0]) / width; ++n) {
      by_column[n].emplace_back(spot.lower[1], spot.upper[1]);
    }
  }
  for (int n = 0; n < std::ssize(by_column); ++n) {
    const int from = calm.lower[0] + n * width;
    cut_column(calm.with(0, from, std::min(from + width, calm.upper[0])), std::move(by_column[n]), halo, quiet, busy);
  }
}

/// Strips as short as a whole number of rounds of the device allows, row by row so that neighbours run together.
std::vector<Tile> cut_strips(const std::vector<Box>& quiet, const TilingRules& rules) {
  const auto count = [&](int height) {
    std::int64_t strips = 0;
    for (const Box& box : quiet) strips += ceil_div(box.extent(1), height);
    return strips;
  };
  if (quiet.empty()) return {};
  const std::int64_t room =
      ceil_div<std::int64_t>(count(tallest_strip(rules.halo)), rules.resident_strips) * rules.resident_strips;
  int height = rules.halo;
  while (count(height) > room) ++height;
  std::vector<Tile> strips;
  for (const Box& box : quiet) {
    for (const Box& strip : pieces(box, {box.extent(0), height, 1, 1})) strips.push_back({strip});
  }
  std::ranges::stable_sort(strips, {},
                           [&](const Tile& strip) { return round_down(strip.box.lower[1] + height / 2, height); });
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
std::vector<Box> cut_busy(const std::vector<Box>& busy, const Box& calm, const TilingRules& rules) {
  Index size{rules.window[0] / kLanes - 2 * ceil_div(rules.halo, kLanes), rules.window[1] - 2 * rules.halo, 1, 1};
  std::vector<Box> tiles;
  for (bool shrink = true; shrink;) {
    tiles.clear();
    for (const Box& box : busy) cut_aligned(box, size, tiles);
    shrink = std::ssize(tiles) < rules.least_tiles && size[1] >= 4 * rules.halo;
    size[size[0] > size[1] ? 0 : 1] /= 2;
  }
  std::ranges::stable_sort(tiles, {}, [&](const Box& tile) {
    const Box clear = tile & calm;
    return (clear.extent(0) == tile.extent(0) ? 1 : 0) + (clear.extent(1) == tile.extent(1) ? 1 : 0);
  });
  return tiles;
}

/// `items` must be sorted by row, then column.
template <class Item>
void append_within(const Box& box, const std::vector<Item>& items, std::vector<Item>& out) {
  const auto place = [](const Item& item) { return std::pair(item.at[1], item.at[0]); };
  for (int j = box.lower[1]; j < box.upper[1]; ++j) {
    out.insert(out.end(), std::ranges::lower_bound(items, std::pair(j, box.lower[0]), {}, place),
               std::ranges::lower_bound(items, std::pair(j, box.upper[0]), {}, place));
  }
}

}  // namespace

Tiling cut_tiles(const std::vector<Box>& regions, const Box& calm, std::vector<DrivenCell> driven,
                 std::vector<Tap> taps, const TilingRules& rules) {
  std::vector<Box> spots;
  spots.reserve(driven.size() + taps.size());
  for (const DrivenCell& cell : driven) spots.push_back(Box::cell(cell.at).grown(rules.halo, 2));
  for (const Tap& tap : taps) spots.push_back(Box::cell(tap.at));

  std::vector<Box> quiet;
  std::vector<Box> busy;
  for (const Box& region : regions) {
    Box inner = region & calm;
    inner = inner.with(0, round_up(inner.lower[0], kLanes), round_down(inner.upper[0], kLanes));
    if (rules.resident_strips == 0 || inner.size() < kCellsWorthStrips) inner = {};
    std::ranges::copy(difference(region, inner), std::back_inserter(busy));
    cut_calm(inner, spots, rules.halo, quiet, busy);
  }

  const auto by_row = [](const auto& item) { return std::pair(item.at[1], item.at[0]); };
  std::ranges::sort(driven, {}, by_row);
  std::ranges::sort(taps, {}, by_row);
  Tiling tiling{cut_strips(quiet, rules), {}, {}, {}};
  for (const Box& box : cut_busy(busy, calm, rules)) {
    Tile& tile = tiling.busy.emplace_back(Tile{box});
    tile.first_driven = static_cast<int>(tiling.driven.size());
    tile.first_tap = static_cast<int>(tiling.taps.size());
    append_within(box.grown(rules.halo, 2), driven, tiling.driven);
    append_within(box, taps, tiling.taps);
    tile.last_driven = static_cast<int>(tiling.driven.size());
    tile.last_tap = static_cast<int>(tiling.taps.size());
  }
  return tiling;
}

}  // namespace undula::wave
