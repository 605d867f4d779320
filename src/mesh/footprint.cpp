#include "src/mesh/footprint.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/core/view.hpp"

namespace undula {
namespace {

/// The first cell of [from, to) whose centre is not below `coordinate`.
int first_from(const Grid& grid, int a, double coordinate, int from, int to) {
  const double index =
      a < grid.dimension() ? std::ceil(grid.axes[a].locate(Place::half, coordinate) - 1e-9) : (coordinate > 0 ? 1 : 0);
  return static_cast<int>(std::clamp<double>(index, from, to));
}

double middle(const Grid& grid, int a, int index) {
  return a < grid.dimension() ? grid.axes[a].coordinate(Place::half, index) : 0;
}

struct Crossing {
  double place;
  const Ring* ring;
  Vertex heading;  ///< Of the outline.
};

/// Whether it comes within two cells of them. A town has far more buildings than a block of cells meets.
bool comes_near(const Polygon& polygon, const Grid& grid, const Box& box) {
  for (int a = 0; a < grid.dimension() && polygon.size() == 1; ++a) {
    const double from = middle(grid, a, box.lower[a] - 2);
    const double to = middle(grid, a, box.upper[a] + 1);
    if (std::ranges::all_of(polygon[0], [&](const Vertex& point) { return point[a] < from; }) ||
        std::ranges::all_of(polygon[0], [&](const Vertex& point) { return point[a] > to; }))
      return false;
  }
  return true;
}

/// Where the outline crosses each line of cell centres along axis `a`, in order.
std::map<int, std::vector<Crossing>> crossings(const Polygon& polygon, const Grid& grid, const Box& box, int a) {
  std::map<int, std::vector<Crossing>> by_line;
  const int b = 1 - a;
  const auto line_from = [&](const Vertex& point) { return first_from(grid, b, point[b], box.lower[b], box.upper[b]); };
  for (const Ring& ring : polygon) {
    for (std::size_t n = 0; n < ring.size(); ++n) {
      const Vertex& next = ring[(n + 1) % ring.size()];
      const auto [low, high] =
          std::minmax(ring[n], next, [&](const Vertex& p, const Vertex& q) { return p[b] < q[b]; });
      for (int line = line_from(low), end = line_from(high); line < end; ++line) {
        by_line[line].push_back({std::lerp(low[a], high[a], (middle(grid, b, line) - low[b]) / (high[b] - low[b])),
                                 &ring,
                                 {next[0] - ring[n][0], next[1] - ring[n][1]}});
      }
    }
  }
  for (auto& [line, found] : by_line) std::ranges::sort(found, {}, &Crossing::place);
  return by_line;
}

/// That of the rectangle with the ring's area and perimeter.
double width_of(const Ring& ring) {
  double twice_area = 0;
  double perimeter = 0;
  for (std::size_t n = 0; n < ring.size(); ++n) {
    const Vertex& next = ring[(n + 1) % ring.size()];
    twice_area +=
        (ring[n][0] - ring[0][0]) * (next[1] - ring[0][1]) - (next[0] - ring[0][0]) * (ring[n][1] - ring[0][1]);
    perimeter += std::hypot(next[0] - ring[n][0], next[1] - ring[n][1]);
  }
  return (perimeter - std::sqrt(std::max(perimeter * perimeter - 8 * std::abs(twice_area), 0.0))) / 4;
}

/// Whether they are the two sides of a wall, within 30° of parallel, and not those of a corner.
bool are_opposite(const Crossing& a, const Crossing& b) {
  const double lengths = std::hypot(a.heading[0], a.heading[1]) * std::hypot(b.heading[0], b.heading[1]);
  return a.ring != b.ring || a.heading[0] * b.heading[0] + a.heading[1] * b.heading[1] < -0.866 * lengths;
}

/// Adds the seams of the links between centres along axis `a`.
void add_seams(const Polygon& polygon, const Grid& grid, const Box& box, int a, std::vector<Box>& seams) {
  const Axis& axis = grid.axes[a];
  const bool is_thin = !polygon.empty() && width_of(polygon[0]) < axis.spacing();
  const auto next_centre = [&](const Crossing& at) { return first_from(grid, a, at.place, -1, axis.cells() + 1); };
  for (const auto& [line, found] : crossings(polygon, grid, box, a)) {
    for (std::size_t n = 0; n + 1 < found.size(); n += 2) {
      if (next_centre(found[n]) != next_centre(found[n + 1]) || !(is_thin || are_opposite(found[n], found[n + 1])))
        continue;
      Index at{line, line, 0, 0};
      at[a] = first_from(grid, a, (found[n].place + found[n + 1].place - axis.spacing()) / 2, -1, axis.cells());
      if (box.contains(at)) seams.push_back(Box::cell(at));
    }
  }
}

std::pair<int, int> start_of(const Box& run) { return {run.lower[1], run.lower[0]}; }

std::vector<Box> merged(std::vector<Box> runs) {
  std::ranges::sort(runs, {}, start_of);
  std::vector<Box> joined;
  for (const Box& run : runs) {
    if (joined.empty() || joined.back().lower[1] != run.lower[1] || joined.back().upper[0] < run.lower[0]) {
      joined.push_back(run);
    } else {
      joined.back().upper[0] = std::max(joined.back().upper[0], run.upper[0]);
    }
  }
  return joined;
}

}  // namespace

std::vector<Box> Footprint::runs(const Grid& grid, const Box& box) const {
  std::vector<Box> runs;
  const auto add = [&](int row, double from, double to) {
    const auto column = [&](double x) { return first_from(grid, 0, x, box.lower[0], box.upper[0]); };
    if (const Box run = Box::plane(column(from), row, column(to), row + 1); !run.empty()) runs.push_back(run);
  };
  for (int row = box.lower[1]; radius && row < box.upper[1]; ++row) {
    const double away = grid.dimension() > 1 ? middle(grid, 1, row) - centre[1] : 0;
    const double half = std::sqrt(std::max(*radius * *radius - away * away, 0.0));
    add(row, centre[0] - half, centre[0] + half);
  }
  for (const Polygon& polygon : polygons) {
    if (!comes_near(polygon, grid, box)) continue;
    for (const auto& [row, found] : crossings(polygon, grid, box, 0)) {
      for (std::size_t n = 0; n + 1 < found.size(); n += 2) add(row, found[n].place, found[n + 1].place);
    }
  }
  return merged(std::move(runs));
}

std::vector<Box> Footprint::seams(const Grid& grid, const Box& box) const {
  std::vector<Box> seams;
  for (const Polygon& polygon : polygons) {
    for (int a = 0; a < grid.dimension() && comes_near(polygon, grid, box); ++a)
      add_seams(polygon, grid, box, a, seams);
  }
  if (seams.empty()) return seams;
  const std::vector<Box> covered = runs(grid, box);
  std::erase_if(seams, [&](const Box& cell) {
    const auto after = std::ranges::upper_bound(covered, start_of(cell), {}, start_of);
    return after != covered.begin() && after[-1].contains(cell.lower);
  });
  return merged(std::move(seams));
}

std::map<double, Footprint::Cells> Footprint::cells_by(std::span<const double> values, const Grid& grid,
                                                       const Box& box) const {
  std::vector<int> owners(box.size());  // The number of a polygon, counted from 1; negative for its seam.
  const auto owner = View<int>::dense(owners.data(), box);
  Footprint one;
  for (int n = 0; n < std::ssize(polygons); ++n) {
    if (!comes_near(polygons[n], grid, box)) continue;
    one.polygons = {polygons[n]};
    for (const Box& run : one.runs(grid, box)) std::fill_n(&owner[run.lower], run.size(), n + 1);
    for (const Box& run : one.seams(grid, box))
      std::replace_if(
          &owner[run.lower], &owner[run.lower] + run.size(), [](int other) { return other <= 0; }, -n - 1);
  }
  std::map<double, Cells> cells;
  for (int row = box.lower[1]; row < box.upper[1]; ++row) {
    for (int from = box.lower[0], to = from; from < box.upper[0]; from = to) {
      const int number = owner[{from, row}];
      while (to < box.upper[0] && owner[{to, row}] == number) ++to;
      if (number == 0) continue;
      Cells& same = cells[values[std::abs(number) - 1]];
      (number > 0 ? same.runs : same.seams).push_back(Box::plane(from, row, to, row + 1));
    }
  }
  return cells;
}

}  // namespace undula
