#include "src/solvers/maxwell/ports/gap.hpp"

#include <fmt/format.h>

#include "src/io/input/geometry.hpp"
#include "src/mesh/interpolation.hpp"
#include "src/solvers/maxwell/medium/cell_block.hpp"

namespace undula::maxwell {
namespace {

constexpr std::int64_t kMostEdges = 1'000'000;

/// Whether its current is more by conduction than by displacement, or it is a metal's or a circuit's.
bool conducts(const Structure& structure, const CellBlock& block, int c, const Index& at) {
  if (structure.is_loaded(c, at)) return true;
  const CellBlock::Edge& edge = block.edge(c, at);
  if (edge.inverse == 0 || !edge.has_poles) return edge.inverse == 0;
  Phasor relative = 1;
  for (const CellBlock::PoleShare& share : block.pole_shares(c, at)) {
    if (structure.metals()[share.material]) return true;
    relative +=
        share.weight * susceptibility(structure.materials()[share.material].poles, structure.central_frequency());
  }
  return relative.imag() > relative.real();
}

/// Whether an edge that leaves any of `nodes` conducts. They are the lower or the upper `end` of a gap along `axis`.
bool touches_conductor(const Structure& structure, const Box& nodes, int axis, int end) {
  const int dimension = structure.grid().dimension();
  const CellBlock block(structure, nodes.grown(1, dimension));
  for (int c = 0; c < 3; ++c) {
    const int from = nodes.lower[c] - (c >= dimension || (c == axis && end == 1) ? 0 : 1);
    const Box edges = nodes.with(c, from, c == axis ? from + 1 : nodes.upper[c]);
    for (std::int64_t n = 0; n < edges.size(); ++n) {
      if (conducts(structure, block, c, edges.index(n))) return true;
    }
  }
  return false;
}

}  // namespace

void Gap::describe(Section& section) {
  section.required("lower", lower, "The corner with the lowest coordinates.");
  section.required("upper", upper, "The opposite corner.");
  section.required("direction", direction, "The axis across the gap, along which a positive voltage has its E.");
}

void Gap::resolve(const Structure& structure) {
  const Grid& grid = structure.grid();
  require_box_inside(grid, lower, upper);
  if (direction.axis().value_or(3) >= grid.dimension()) throw InputError("direction must be along an axis of the mesh");
  if (structure.parts() > 1) throw InputError("it cannot be used with Bloch sides");
  const int c = *direction.axis();
  sign_ = direction.vector[c] > 0 ? 1 : -1;
  Box edges = Box::line(1);
  for (int a = 0; a < grid.dimension(); ++a) {
    const Axis& axis = grid.axes[a];
    edges = edges.with(a, nearest_node(axis, lower[a]), nearest_node(axis, upper[a]) + (a == c ? 0 : 1));
    if (edges.upper[a] <= axis.box_end(Place::node)) continue;
    if (edges.lower[a] > 0)
      throw InputError("along a periodic axis, it must span the mesh or keep clear of the upper end");
    --edges.upper[a];
  }
  if (edges.empty()) throw InputError("it is less than a cell long along its direction, " + kAxes[c]);
  if (edges.size() > kMostEdges) throw InputError("it covers over a million cells; what is lumped must be small");

  const CellBlock block(structure, edges);
  const Parity odd = structure.given_field(c).odd;
  length_ = grid.axes[c].coordinate(Place::node, edges.upper[c]) - grid.axes[c].coordinate(Place::node, edges.lower[c]);
  double volume = 0;
  for (std::int64_t n = 0; n < edges.size(); ++n) {
    const Index at = edges.index(n);
    bool is_shorted = block.edge(c, at).inverse == 0;
    double& weight = voltage_weights_.emplace_back(1);
    for (int a = 0; a < grid.dimension(); ++a) {
      weight *= grid.axes[a].weight(place_of(c, a), at[a]);
      is_shorted = is_shorted || is_held_at_zero(grid.axes[a], place_of(c, a), odd[a], at[a]);
    }
    if (is_shorted) throw InputError("a conductor shorts it at " + grid.describe(at, location_of(c, grid)));
    volume += weight;
  }
  area_ = volume / length_;
  for (double& weight : voltage_weights_) weight *= sign_ / area_;
  component_ = c;
  edges_ = edges;
}

void Gap::require_contacts(const Structure& structure) const {
  const Grid& grid = structure.grid();
  const int c = component_;
  for (const int end : {0, 1}) {
    const int node = end == 0 ? edges_.lower[c] : edges_.upper[c];
    const Box nodes = edges_.with(c, node, node + 1);
    const bool is_on_wall = node == end * grid.axes[c].cells() && structure.given_side(c, end).kind == "pec";
    const bool is_loop = grid.axes[c].is_periodic() && edges_.extent(c) == grid.axes[c].cells();
    if (is_on_wall || is_loop || touches_conductor(structure, nodes, c, end)) continue;
    throw InputError(fmt::format("its {} end, at {}, touches no conductor; it must reach from one to another",
                                 end == 0 ? "lower" : "upper", grid.describe(nodes.lower, {})));
  }
}

Load Gap::load(const std::string& path, std::vector<Susceptibility> charges) const {
  for (Susceptibility& pole : charges) pole.strength = pole.strength * length_ / area_;
  return {path, component_, edges_, std::move(charges)};
}

}  // namespace undula::maxwell
