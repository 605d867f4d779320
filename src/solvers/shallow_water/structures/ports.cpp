#include "src/solvers/shallow_water/structures/ports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/io/geo/georeference.hpp"
#include "src/io/input/geometry.hpp"
#include "src/mesh/boxes.hpp"
#include "src/solvers/shallow_water/subgrid/relief.hpp"

namespace undula::shallow_water {
namespace {

/// In cells. One cell alone would be drawn down, which the structure would take for its headwater.
constexpr double kLeastRadius = 1.5;
constexpr double kMostRadius = 12;
/// In metres: how far the bed of a port's cells may differ from that at its end, or a quarter of a barrel's rise.
constexpr double kLeastRange = 0.25;

/// The ground round one end.
class Mouth {
 public:
  Mouth(const Structure& structure, const Land& land, Ground& ground, const Works& works, const Grid& grid,
        const Vertex& end)
      : land_(land), ground_(ground), works_(works), grid_(grid), end_(end), home_(cell_at(grid, end)) {
    const double cell = std::max(grid.cell_length(0, home_[1]), grid.cell_length(grid.dimension() - 1, home_[1]));
    radius_ = std::clamp(structure.barrel.span * structure.barrels / cell, kLeastRadius, kMostRadius);
    range_ = std::max(kLeastRange, structure.barrel.rise / 4);
    box_ = Box::cell(home_).grown(static_cast<int>(radius_) + 2, grid.dimension()) & grid.interior(kCentres);
    bed_ = land.bed(box_);
  }

  /// The cell that holds the end, unless that is on top of the bank that the structure runs through, or behind it. It
  /// is then the next one `outward`, which is in cells. Throws InputError if all lie above the invert.
  Index first_cell(const Vertex& outward, std::optional<double> invert) const {
    double lowest = INFINITY;
    for (const double reach : {0.0, 0.5, 1.0, 1.5, 2.0}) {
      Vertex point = end_;
      for (int a = 0; a < grid_.dimension(); ++a) point[a] += reach * outward[a] * grid_.axes[a].spacing();
      const Index at = cell_at(grid_, point);
      if (ground_.is_masked(at) || (reach < 2 && is_parted(point, at, outward))) continue;
      if (!invert || low(at) <= *invert + range_) return at;
      lowest = std::min(lowest, low(at));
    }
    if (std::isinf(lowest)) throw InputError("lies on NODATA");
    throw InputError(
        fmt::format("has its invert at {:.6g}, which is under the bed, at {:.6g}; it is a height above the "
                    "datum, and a region with lower_to would cut a channel to it",
                    *invert, lowest));
  }

  /// Those near `first` that water reaches from it, with about its bed, and that lie nearer to it than to the `other`
  /// end.
  std::vector<Index> cells_round(const Index& first, const std::optional<Index>& other) const {
    const auto away = [](const Index& a, const Index& b) { return std::hypot(a[0] - b[0], a[1] - b[1]); };
    std::vector<Index> cells{first};
    for (std::size_t n = 0; n < cells.size(); ++n) {
      for (int face = 0; face < 2 * grid_.dimension(); ++face) {
        Index next = cells[n];
        next[face / 2] += face % 2 == 0 ? -1 : 1;
        if (box_.contains(next) && away(next, first) <= radius_ &&
            !(other && away(next, *other) <= away(next, first)) && std::abs(low(next) - low(first)) <= range_ &&
            works_.barrier_at(grid_, cells[n], face) < 0 && is_open(cells[n], next) &&
            std::ranges::count(cells, next) == 0)
          cells.push_back(next);
      }
    }
    return cells;
  }

  double low(const Index& at) const { return bed_.view()[lowest_sample(bed_.view(), land_.samples_of(Box::cell(at)))]; }

 private:
  static Index cell_at(const Grid& grid, const Vertex& point) { return grid.cell_at({point[0], point[1]}); }

  /// Whether no ridge lies between the lowest sample of a cell and another, within some cells.
  bool is_open(const Index& cell, const Index& sample, const Box& cells) const {
    const Box box = land_.samples_of(cells);
    const std::vector<double> spills =
        spill_levels(bed_.view(), box, lowest_sample(bed_.view(), land_.samples_of(Box::cell(cell))));
    return View<const double>::dense(spills.data(), box)[sample] <= std::max(low(cell), bed_.view()[sample]) + range_;
  }
  bool is_open(const Index& cell, const Index& next) const {
    return is_open(cell, lowest_sample(bed_.view(), land_.samples_of(Box::cell(next))),
                   bounding(Box::cell(cell), Box::cell(next)));
  }

  /// Whether the cell's water is not that at a point in it.
  bool is_parted(const Vertex& point, const Index& at, const Vertex& outward) const {
    if (!is_open(at, cell_at(land_.fine_grid(), point), Box::cell(at))) return true;
    for (int face = 0; face < 2 * grid_.dimension(); ++face) {
      const double sign = face % 2 == 0 ? -1 : 1;
      const double past = sign * (point[face / 2] - grid_.axes[face / 2].coordinate(Place::half, at[face / 2]));
      // A barrier on the way out has been moved there from between the point and the centre.
      if (works_.barrier_at(grid_, at, face) >= 0 && past >= 0 && sign * outward[face / 2] > 0.3) return true;
    }
    return false;
  }

  const Land& land_;
  Ground& ground_;
  const Works& works_;
  const Grid& grid_;
  Vertex end_;
  Index home_;
  double radius_;
  double range_;
  Box box_;
  Samples bed_;
};

}  // namespace

double distance(const Grid& grid, const Vertex& from, const Vertex& to) {
  const double y = (from[1] + to[1]) / 2;
  return std::hypot((to[0] - from[0]) * grid.scale(0, y), (to[1] - from[1]) * grid.scale(1, y));
}

std::array<PortSite, 2> find_ports(const Structure& structure, const Land& land, Ground& ground, const Works& works,
                                   const Grid& grid) {
  const int ends = structure.outlet.empty() ? 1 : 2;
  std::array<PortSite, 2> ports;
  std::array<std::optional<Mouth>, 2> mouths;
  std::array<std::optional<Index>, 2> firsts;
  const auto for_each_end = [&](const std::function<void(int)>& work) {
    for (int end = 0; end < ends; ++end) {
      try {
        work(end);
      } catch (const InputError& error) {
        throw InputError(fmt::format("its {} {}", end == 0 ? "inlet" : "outlet", error.what()));
      }
    }
  };
  for_each_end([&](int end) {
    std::vector<double> point = end == 0 ? structure.inlet : structure.outlet;
    if (point.size() != grid.axes.size()) throw InputError(fmt::format("needs {} coordinates", grid.dimension()));
    bring_onto(grid, point);
    require_inside(grid, point);
    ports[end].position = {point[0], grid.dimension() > 1 ? point[1] : 0};
  });
  if (ends == 2 && ports[0].position == ports[1].position) throw InputError("its inlet and its outlet are one point");
  for_each_end([&](int end) {
    const Mouth& mouth = mouths[end].emplace(structure, land, ground, works, grid, ports[end].position);
    Vertex outward{};
    for (int a = 0; a < grid.dimension() && ends == 2; ++a)
      outward[a] = (ports[end].position[a] - ports[1 - end].position[a]) / grid.axes[a].spacing();
    const double length = std::max(std::hypot(outward[0], outward[1]), 1e-30);
    const std::optional<double> invert =
        structure.inverts.empty() ? std::nullopt : std::optional(structure.inverts[end]);
    firsts[end] = mouth.first_cell({outward[0] / length, outward[1] / length}, invert);
    ports[end].invert = invert.value_or(mouth.low(*firsts[end]));
  });
  if (firsts[0] == firsts[1]) throw InputError("both its ends lie in one cell, with no bank or breakline between them");
  for_each_end([&](int end) { ports[end].cells = mouths[end]->cells_round(*firsts[end], firsts[1 - end]); });
  return ports;
}

}  // namespace undula::shallow_water
