#include "src/solvers/maxwell/medium/surface_charge.hpp"

#include <cstring>

#include "src/mesh/boxes.hpp"
#include "src/solvers/maxwell/medium/cell_block.hpp"

namespace undula::maxwell {
namespace {

using Complex = std::complex<double>;

constexpr std::int64_t kCellsPerSearch = 1 << 10;
/// A loose node is a few edges from the metal at most, so damped Jacobi sweeps soon reach rounding.
constexpr int kSweeps = 400;
constexpr double kDamping = 0.9;

Index moved(Index at, int axis, int by) {
  at[axis] += by;
  return at;
}

/// The end of the part that is run on which a node lies, or past which it lies.
std::optional<int> end_reached(const Axis& axis, int node) {
  if (axis.is_periodic() || (node > 0 && node < axis.cells() / (axis.is_folded() ? 2 : 1))) return std::nullopt;
  return node > 0 ? 1 : 0;
}

bool is_gap(const CellBlock& block, int c, const Index& at) {
  const MetalSurface::Edge* edge = block.metal_edge(c, at);
  return edge != nullptr && !edge->keeps_poles;
}

bool is_loose(const Structure& structure, const Grid& run, const CellBlock& block, const Index& node) {
  bool has_gap = false;
  for (int a = 0; a < run.dimension(); ++a) {
    // Electric walls and absorbing layers take up charge as conductors do.
    if (const std::optional<int> end = end_reached(run.axes[a], node[a]); end && structure.side(a, *end).kind != "pmc")
      return false;
    for (const Index& at : {node, moved(node, a, -1)}) {
      if (block.edge(a, at).inverse == 0 || structure.is_loaded(a, at)) return false;
      if (block.metal_edge(a, at) == nullptr) continue;
      if (!is_gap(block, a, at)) return false;
      has_gap = true;
    }
  }
  return has_gap;
}

void add_edges(const Structure& structure, const Grid& run, const Scene& outer, const Box& box,
               std::vector<SurfaceEdge>& edges) {
  const Scene scene = outer.within(structure.voxel(box.grown(Structure::kReach, run.dimension()), {}));
  const auto conducts = [&](int material) {
    return material == Structure::kPerfectConductor || structure.metals()[material];
  };
  if (scene.solids.empty() ||
      !(conducts(scene.background) || std::ranges::any_of(scene.solids, conducts, &Solid::material)))
    return;
  if (box.size() > kCellsPerSearch) {
    for (const Box& half : halves(box)) add_edges(structure, run, scene, half, edges);
    return;
  }
  const CellBlock block(structure, scene, box);
  for (int c = 0; c < 3; ++c) {
    const Box own = box & run.whole(location_of(c, run));
    for (std::int64_t n = 0; n < own.size(); ++n) {
      const Index at = own.index(n);
      SurfaceEdge edge{at, c, block.edge(c, at).inverse, is_gap(block, c, at)};
      for (int end = 0; end < 2 && c < run.dimension(); ++end)
        edge.is_loose[end] = is_loose(structure, run, block, moved(at, c, end));
      if (edge.inverse == 0 || edge.is_gap || edge.is_loose[0] || edge.is_loose[1]) edges.push_back(edge);
    }
  }
}

/// Those of all ranks that have a loose end, in an order that is the same for any split.
std::vector<SurfaceEdge> gathered(std::vector<SurfaceEdge> edges, const Communicator& communicator) {
  std::erase_if(edges, [](const SurfaceEdge& edge) { return !edge.is_loose[0] && !edge.is_loose[1]; });
  const std::string mine(reinterpret_cast<const char*>(edges.data()), edges.size() * sizeof(SurfaceEdge));
  edges.clear();
  for (const std::string& bytes : communicator.all_gather(mine)) {
    for (std::size_t first = 0; first < bytes.size(); first += sizeof(SurfaceEdge))
      std::memcpy(static_cast<void*>(&edges.emplace_back()), &bytes[first], sizeof(SurfaceEdge));
  }
  std::ranges::sort(edges, {}, [](const SurfaceEdge& edge) { return std::pair(edge.at, edge.component); });
  return edges;
}

/// An edge as a capacitor between two nodes.
struct Link {
  std::array<std::size_t, 2> nodes{};  ///< 0 for all that are not loose.
  std::array<Complex, 2> signs{};      ///< With the Bloch factor where it wraps round.
  double area = 1;
  double capacitance = 0;  ///< Zero unless it is a gap.
  Complex flux = 0;
};

Link link_of(const SurfaceEdge& edge, const Structure& structure, const Grid& run,
             std::map<Index, std::size_t>& numbers) {
  const int c = edge.component;
  Link link;
  for (int a = 0; a < run.dimension(); ++a) {
    if (a != c)
      link.area *= cell_width(run.axes[a], Place::node, edge.at[a]) / (end_reached(run.axes[a], edge.at[a]) ? 2 : 1);
  }
  link.flux = link.area * edge.displacement;
  if (edge.is_gap) link.capacitance = link.area / (edge.inverse * run.axes[c].spacing(edge.at[c]));
  for (int end = 0; end < 2; ++end) {
    Index node = moved(edge.at, c, end);
    link.signs[end] = (1.0 - 2 * end) * structure.fold(node);
    if (edge.is_loose[end]) link.nodes[end] = numbers.try_emplace(node, numbers.size() + 1).first->second;
  }
  return link;
}

void relax(std::vector<Link>& links, std::size_t nodes) {
  std::vector<double> capacitances(nodes);
  for (const Link& link : links) {
    for (const std::size_t node : link.nodes) capacitances[node] += link.capacitance;
  }
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    std::vector<Complex> charges(nodes);
    for (const Link& link : links) {
      for (int end = 0; end < 2; ++end) charges[link.nodes[end]] += std::conj(link.signs[end]) * link.flux;
    }
    for (Link& link : links) {
      for (int end = 0; end < 2 && link.capacitance > 0; ++end) {
        if (const std::size_t node = link.nodes[end]; node > 0)
          link.flux -= kDamping * link.capacitance / capacitances[node] * link.signs[end] * charges[node];
      }
    }
  }
}

}  // namespace

std::vector<SurfaceEdge> find_surface_edges(const Structure& structure, const Domain& domain) {
  std::vector<SurfaceEdge> edges;
  add_edges(structure, domain.grid, structure.scene(), domain.owned(), edges);
  return edges;
}

std::vector<int> places_among_all_poles(const Structure& structure, const SurfaceEdge& gap) {
  const Box cell = Box::cell(gap.at);
  const Scene scene = structure.scene().within(structure.voxel(cell.grown(1, structure.grid().dimension()), {}));
  const Mixture mixture = Mixtures(structure, scene, cell).at(gap.component, gap.at);
  std::vector<int> places;
  int place = 0;
  for (int n = 0; n < mixture.count; ++n) {
    const int material = mixture.shares[n].material;
    for (std::size_t pole = 0; pole < structure.materials()[material].poles.size(); ++pole, ++place) {
      if (!structure.metals()[material]) places.push_back(place);
    }
  }
  return places;
}

void move_charge_into_metal(std::vector<SurfaceEdge>& edges, const Structure& structure, const Domain& domain) {
  const std::vector<SurfaceEdge> all = gathered(edges, domain.communicator);
  std::map<Index, std::size_t> numbers;
  std::vector<Link> links;
  links.reserve(all.size());
  for (const SurfaceEdge& edge : all) links.push_back(link_of(edge, structure, domain.grid, numbers));
  relax(links, numbers.size() + 1);
  const auto name = [](const SurfaceEdge& edge) { return std::pair(edge.at, edge.component); };
  for (SurfaceEdge& edge : edges) {
    if (!edge.is_gap || (!edge.is_loose[0] && !edge.is_loose[1])) continue;
    const Link& link = links[std::ranges::lower_bound(all, name(edge), {}, name) - all.begin()];
    edge.correction = edge.inverse * (link.flux / link.area - edge.displacement);
  }
}

}  // namespace undula::maxwell
