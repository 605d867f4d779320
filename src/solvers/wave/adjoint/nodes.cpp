#include "src/solvers/wave/adjoint/nodes.hpp"

#include "kernels/core/field_ops.hpp"
#include "src/device/launch.hpp"
#include "src/device/threads.hpp"
#include "src/mesh/boxes.hpp"
#include "src/solvers/wave/given_field.hpp"

namespace undula::wave {
namespace {

/// The indices whose medium is that of a node.
std::array<int, 2> continuing(const Axis& axis, int node, bool folds) {
  if (!folds) return {node, node + 1};
  return {node == 0 ? axis.begin() : node, node + 1 == axis.box_end(Place::node) ? axis.end(Place::node) : node + 1};
}

template <class Real>
Nodes fold(const Grid& grid, const View<Real>& whole, double factor, bool folds) {
  const Box box = grid.interior();
  Nodes nodes(box.size());
#pragma omp parallel for schedule(static) if (box.size() > kCellsWorthThreads)
  for (std::int64_t row = 0; row < box.rows(); ++row) {
    const Index start = box.row_start(row);
    Box rows = Box::cell(start);
    for (int a = 1; a < grid.dimension(); ++a) {
      const auto [from, to] = continuing(grid.axes[a], start[a], folds);
      rows = rows.with(a, from, to);
    }
    double* out = &nodes[row * box.extent(0)];
    const int last = box.extent(0) - 1;
    for (std::int64_t n = 0; n < rows.rows(); ++n) {
      const Real* in = &whole[rows.row_start(n)];
      for (int i = continuing(grid.axes[0], 0, folds)[0]; i < continuing(grid.axes[0], last, folds)[1]; ++i)
        out[std::clamp(i, 0, last)] += in[i];
    }
    const double within = factor * share_of(grid, {1, start[1], start[2], 0});
    for (int i = 0; i <= last; ++i)
      out[i] *= i % last == 0 ? factor * share_of(grid, {i, start[1], start[2], 0}) : within;
  }
  return nodes;
}

}  // namespace

Nodes sample_nodes(const Quantity& quantity, const Grid& grid, double time) {
  Nodes nodes(grid.interior().size(), quantity.constant().value_or(0));
  const std::vector<Box> parts = quantity.constant() ? std::vector<Box>() : blocks(grid.interior(), 1 << 16);
  in_parallel(parts.size(), [&](std::size_t n) {
    quantity.sample_on_host(grid, parts[n], View<double>::dense(nodes.data(), grid.interior()), time);
  });
  return nodes;
}

Derivative spread_nodes(const Quantity& quantity, const Grid& grid, Nodes nodes) {
  const auto position = [&](int a, int index) { return coordinate_in_box(grid.axes[a], Place::node, index); };
  return quantity.spread(grid, position, grid.interior(), std::move(nodes));
}

double share_of(const Grid& grid, const Index& at) {
  double share = 1;
  for (int a = 0; a < grid.dimension(); ++a) {
    for (const int end : {0, 1}) {
      if (grid.axes[a].ends[end].edge == Edge::mirror && at[a] == end * grid.axes[a].cells()) share /= 2;
    }
  }
  return share;
}

Nodes gather_nodes(const Domain& domain, const AnyView& field, double factor, bool folds) {
  const auto gather = [&]<class Real>(const View<Real>& live) {
    const Box owned = domain.owned();
    const Buffer<Real> dense(domain.device(), owned.size());
    for_each(domain.stream, owned, Extract<Real>{live, View<Real>::dense(dense.data(), owned), {}, {1, 1, 1, 1}});
    const auto own = std::make_unique_for_overwrite<Real[]>(owned.size());  // NOLINT(*-avoid-c-arrays)
    domain.stream.copy(own.get(), dense.data(), owned.size() * sizeof(Real));
    domain.stream.synchronize();
    const auto view = View<Real>::dense(own.get(), owned);
    if (domain.communicator.size() == 1) return fold(domain.grid, view, factor, folds);
    // Adding the other ranks' zeros rounds nothing.
    std::vector<double> all(domain.grid.whole().size());
    const auto whole = View<double>::dense(all.data(), domain.grid.whole());
    for (std::int64_t row = 0; row < owned.rows(); ++row)
      std::copy_n(&view[owned.row_start(row)], owned.extent(0), &whole[owned.row_start(row)]);
    domain.communicator.sum(all);
    return fold(domain.grid, whole, factor, folds);
  };
  return std::visit(gather, field);
}

std::map<Index, std::vector<CellWeight>> by_depth(const Grid& grid, const std::vector<CellWeight>& cells) {
  std::map<Index, std::vector<CellWeight>> groups;
  for (const CellWeight& cell : cells) {
    Index depth{};
    for (int a = 0; a < grid.dimension(); ++a)
      depth[a] = cell.at[a] == node_of(grid.axes[a], cell.at[a]) ? 0 : cell.at[a];
    groups[depth].push_back(cell);
  }
  return groups;
}

void weigh_by_density(const Setup& setup, std::vector<CellWeight>& cells, int power) {
  const Grid& grid = setup.domain.grid;
  Box box{};
  for (const CellWeight& cell : cells) box = bounding(box, Box::cell(cell.at));
  std::vector<double> densities(setup.input.medium.has_density() ? box.size() : 0);
  const auto density = View<double>::dense(densities.data(), box);
  if (!densities.empty()) setup.input.medium.density.sample_on_host(grid, box, density, setup.timeline.start);
  for (CellWeight& cell : cells) {
    const double factor = (densities.empty() ? 1 : density[cell.at]) / share_of(grid, cell.at);
    cell.weight *= power > 0 ? factor : 1 / factor;
  }
}

}  // namespace undula::wave
