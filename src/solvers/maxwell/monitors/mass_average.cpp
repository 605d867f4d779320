#include "src/solvers/maxwell/monitors/mass_average.hpp"

#include "src/solvers/maxwell/medium/cell_block.hpp"

namespace undula::maxwell {
namespace {

constexpr double kLeastFilled = 0.9;
constexpr double kMostExcess = 1.05;
constexpr int kMostRounds = 60;
constexpr double kTolerance = 1e-4;

struct Cube {
  double side = 0;
  double sar = 0;
  double tissue = 0;  ///< Its volume.
  bool has_room = true;
};

/// The integrals of mass, power and tissue from the lowest corner to each node.
class Integrals {
 public:
  Integrals(const Grid& grid, const Box& cells, const std::vector<double>& sar, const std::vector<double>& densities)
      : grid_(grid), cells_(cells), sums_(nodes().size()), view_(View<Vector>::dense(sums_.data(), nodes())) {
    std::size_t n = 0;
    for_each_index(cells, [&](const Index& at) {
      const double volume = grid.axes[0].spacing(at[0]) * grid.axes[1].spacing(at[1]) * grid.axes[2].spacing(at[2]);
      for (int a = 0; a < 3 && densities[n] > 0; ++a) {
        if (at[a] == cells.lower[a]) room_.lower[a] = grid.axes[a].coordinate(Place::node, at[a]);
        if (at[a] + 1 == cells.upper[a]) room_.upper[a] = grid.axes[a].coordinate(Place::node, at[a] + 1);
      }
      if (densities[n] > 0)
        view_[{at[0] + 1, at[1] + 1, at[2] + 1, 0}] = volume * Vector{densities[n], densities[n] * sar[n], 1};
      ++n;
    });
    for (int a = 0; a < 3; ++a) {
      for_each_index(nodes().with(a, cells.lower[a] + 1, cells.upper[a] + 1),
                     [&](const Index& at) { view_[at] = view_[at] + (&view_[at])[-view_.stride[a]]; });
    }
  }

  /// The cube of that mass whose centre is `shift` times its side from `anchor`; none if there is none.
  std::optional<Cube> grown(const Vector& anchor, const Vector& shift, double mass, double side) const {
    std::array<double, 2> bounds{0, INFINITY};
    for (int round = 0; round < kMostRounds; ++round) {
      const Vector held = within(anchor + side * shift, side / 2);
      if (std::abs(held[0] / mass - 1) < kTolerance)
        return Cube{side, held[1] / held[0], held[2], has_room(anchor + side * shift, side / 2)};
      bounds[held[0] < mass ? 0 : 1] = side;
      side *= std::min(2.0, std::pow(mass / held[0], round < 2 ? 1.0 / 3 : 0.45));
      if (side <= bounds[0] || side >= bounds[1]) side = (bounds[0] + bounds[1]) / 2;
    }
    return std::nullopt;
  }

 private:
  Box nodes() const { return {cells_.lower, cells_.grown(1, 3).upper}; }

  bool has_room(const Vector& centre, double half) const {
    for (int a = 0; a < 3; ++a) {
      if (std::min(centre[a] - room_.lower[a], room_.upper[a] - centre[a]) < (1 - kTolerance) * half) return false;
    }
    return true;
  }

  /// Up to a point, given by its fractional indices.
  Vector up_to(const Vector& place) const {
    Index node{};
    for (int a = 0; a < 3; ++a) node[a] = std::min(static_cast<int>(place[a]), cells_.upper[a] - 1);
    Vector sum{};
    for_each_index({node, Box::cell(node).grown(1, 3).upper}, [&](const Index& at) {
      double weight = 1;
      for (int a = 0; a < 3; ++a) weight *= 1 - std::abs(place[a] - at[a]);
      sum = sum + weight * view_[at];
    });
    return sum;
  }

  Vector within(const Vector& centre, double half) const {
    std::array<Vector, 2> ends{};
    for (int n = 0; n < 6; ++n) {
      const int a = n / 2;
      const double place = grid_.axes[a].locate(Place::node, centre[a] + (n % 2 == 0 ? half : -half));
      ends[n % 2][a] = std::clamp<double>(place, cells_.lower[a], cells_.upper[a]);
    }
    Vector sum{};
    for (int corner = 0; corner < 8; ++corner) {
      const int x = corner % 2;
      const int y = corner / 2 % 2;
      const int z = corner / 4;
      sum = sum + ((x + y + z) % 2 == 0 ? 1.0 : -1.0) * up_to({ends[x][0], ends[y][1], ends[z][2]});
    }
    return sum;
  }

  const Grid& grid_;
  Box cells_;
  /// Tissue that reaches a side of the cells may go on beyond it.
  Extent room_{{-kEndless, -kEndless, -kEndless}, {kEndless, kEndless, kEndless}};
  std::vector<Vector> sums_;
  View<Vector> view_;
};

double average_at(const Integrals& integrals, const Voxel& cell, double mass, double side, bool is_on_surface) {
  const std::optional<Cube> centred = integrals.grown(cell.centre, {}, mass, side);
  if (centred && centred->has_room && centred->tissue >= kLeastFilled * std::pow(centred->side, 3)) return centred->sar;
  std::vector<Cube> cubes;
  // A cube that is cut short seems larger than it is, and so cannot be compared.
  for (int face = 0; face < 6 && is_on_surface && centred && centred->has_room; ++face) {
    const Vector inward = (face % 2 == 0 ? 1.0 : -1.0) * unit_vector(face / 2);
    if (const auto cube = integrals.grown(cell.centre - cell.half[face / 2] * inward, 0.5 * inward, mass, side))
      cubes.push_back(*cube);
  }
  double highest = -1;
  for (const Cube& cube : cubes) {
    if (std::pow(cube.side / std::ranges::min(cubes, {}, &Cube::side).side, 3) <= kMostExcess)
      highest = std::max(highest, cube.has_room ? cube.sar : -1);
  }
  return highest;
}

}  // namespace

double peak_mass_average(const Grid& grid, const Box& cells, const std::vector<double>& sar,
                         const std::vector<double>& densities, double mass) {
  const Integrals integrals(grid, cells, sar, densities);
  const auto density = View<const double>::dense(densities.data(), cells);
  double peak = -1;
#pragma omp parallel for schedule(dynamic, 256) reduction(max : peak)
  for (std::int64_t n = 0; n < cells.size(); ++n) {
    if (densities[n] == 0) continue;
    const Index at = cells.index(n);
    Voxel cell;
    for (int a = 0; a < 3; ++a) {
      cell.centre[a] = grid.axes[a].coordinate(Place::half, at[a]);
      cell.half[a] = grid.axes[a].spacing(at[a]) / 2;
    }
    bool is_on_surface = false;
    for_each_index(Box::cell(at).grown(1, 3) & cells,
                   [&](const Index& other) { is_on_surface = is_on_surface || density[other] == 0; });
    peak = std::max(peak, average_at(integrals, cell, mass, std::cbrt(mass / densities[n]), is_on_surface));
  }
  return peak < 0 ? NAN : peak;
}

}  // namespace undula::maxwell
