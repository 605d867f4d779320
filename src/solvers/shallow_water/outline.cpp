#include "src/solvers/shallow_water/outline.hpp"

#include "src/mesh/boxes.hpp"
#include "src/solvers/shallow_water/collar.hpp"
#include "src/solvers/shallow_water/components.hpp"

namespace undula::shallow_water {
namespace {

constexpr std::int64_t kCellsPerBlock = 1 << 18;

/// `box` less what lies past a closed end.
Box within_mesh(const Grid& grid, Box box) {
  for (int a = 0; a < grid.dimension(); ++a) {
    if (!grid.axes[a].is_periodic())
      box = box.with(a, std::max(box.lower[a], 0), std::min(box.upper[a], grid.axes[a].cells()));
  }
  return box;
}

/// Which cells of a box may hold water.
class Mask {
 public:
  Mask(const Input& input, const Grid& grid, const Box& box) : box_(within_mesh(grid, box)) {
    if (!input.bed.file() || box_.empty()) return;
    beds_.resize(box_.size());
    input.bed.sample_on_host(grid, box_, View<double>::dense(beds_.data(), box_));
    has_gaps_ = std::ranges::any_of(beds_, [](double bed) { return std::isnan(bed); });
  }

  /// A box of cells that all may.
  Box full_part() const { return has_gaps_ ? Box{} : box_; }
  bool operator[](const Index& at) const {
    return box_.contains(at) && (beds_.empty() || !std::isnan(View<const double>::dense(beds_.data(), box_)[at]));
  }

 private:
  Box box_;
  bool has_gaps_ = false;
  std::vector<double> beds_;
};

template <class Visit>
void each_cell(const Box& box, const Visit& visit) {
  for (int j = box.lower[1]; j < box.upper[1]; ++j) {
    for (int i = box.lower[0]; i < box.upper[0]; ++i) visit(Index{i, j, 0, 0});
  }
}

Index moved(Index at, int axis, int by) { return at[axis] += by, at; }

/// Whether the face across `axis` with its middle at `point` lies along the stretch. One at right angles to the line,
/// as round a corner of the mesh, does not.
bool lies_along(const Stretch& stretch, const Vertex& point, int axis, double distance) {
  for (std::size_t n = 1; n < stretch.line.size(); ++n) {
    const Vertex& from = stretch.line[n - 1];
    const Vertex way{stretch.line[n][0] - from[0], stretch.line[n][1] - from[1]};
    const double length = std::hypot(way[0], way[1]);
    const double along = ((point[0] - from[0]) * way[0] + (point[1] - from[1]) * way[1]) / (length * length);
    if (!(std::abs(way[axis]) < 0.98 * length) || (along < 0 && n == 1) || (along >= 1 && n + 1 == stretch.line.size()))
      continue;
    const double part = std::clamp(along, 0.0, 1.0);
    if (std::hypot(from[0] + part * way[0] - point[0], from[1] + part * way[1] - point[1]) <= distance) return true;
  }
  return false;
}

class Tracer {
 public:
  Tracer(const Input& input, const Domain& domain, const Collar& collar)
      : input_(input),
        collar_(collar),
        grid_(domain.grid),
        owned_(domain.owned(kCentres)),
        sides_(input.sides()),
        counts_(sides_.size() + input.inflows.size() + 1) {}

  void trace() {
    for (const Box& block : blocks(owned_.grown(1, grid_.dimension()), kCellsPerBlock)) {
      const Mask mask(input_, grid_, block.grown(kReach, grid_.dimension()));
      const Box inner = block & mask.full_part().grown(-kReach, grid_.dimension());
      const Box plain = inner & owned_;
      for (int j = plain.lower[1]; j < plain.upper[1]; ++j) counts_.back() += plain.extent(0) * area_share(grid_, j);
      for (const Box& rest : difference(block, inner)) each_cell(rest, [&](const Index& at) { classify(mask, at); });
    }
    for (std::size_t n = 0; n < input_.inflows.size(); ++n)
      feed(input_.inflows[n], static_cast<int>(sides_.size() + n));
  }

  /// Only the plain kernel knows barriers.
  void mark_barriers(const Works& works) {
    for (const auto& [face, number] : works.crossed) {
      for (int side = 0; side < 2; ++side) {
        const Index at = *cell_beside(grid_, {face.first, face.second}, side);
        if (owned_.contains(at)) entry(at);
      }
    }
  }

  Outline finish(const Communicator& communicator) {
    communicator.sum(counts_);
    Outline outline{.cells = counts_.back(), .counts = counts_};
    const double area = cell_area(grid_);
    std::vector<EdgeMark> ghosts;
    for (const auto& [place, found] : found_) {
      const Index at{place[1], place[0], 0, 0};
      (owned_.contains(at) ? outline.marks : ghosts).push_back({at, found.flags});
      if (!owned_.contains(at)) continue;
      outline.edges.push_back(
          {at, found.sides, static_cast<int>(outline.inflows.size()), static_cast<int>(found.inflows.size())});
      for (const int drive : found.inflows) outline.inflows.push_back({drive, 1 / (area * counts_[drive])});
    }
    outline.marks.insert(outline.marks.end(), ghosts.begin(), ghosts.end());
    return outline;
  }

 private:
  struct Found {
    Flags flags = kEdge;
    std::array<int, 4> sides{};
    std::vector<int> inflows;
  };

  Found& entry(const Index& at) { return found_[{at[1], at[0]}]; }

  void classify(const Mask& mask, const Index& at) {
    if (!mask[at]) return;
    if (owned_.contains(at)) counts_.back() += area_share(grid_, at[1]);
    for (int face = 0; face < 2 * grid_.dimension(); ++face) {
      const int outward = face % 2 == 0 ? -1 : 1;
      if (!mask[moved(at, face / 2, kReach * outward)]) entry(at);
      if (mask[moved(at, face / 2, outward)]) continue;
      const int side = entry(at).sides[face] = side_at(at, face / 2, face % 2);
      const SideKind kind = sides_[side]->kind;
      entry(at).flags |= (kind == SideKind::wall ? kWall : kind < SideKind::level ? kFree : kImposed) << (2 * face);
      if (owned_.contains(at)) ++counts_[side];
    }
  }

  int side_at(const Index& at, int axis, int end) const {
    for (std::size_t n = input_.stretches.size(); n-- > 0;) {
      const std::optional<double>& distance = input_.stretches[n].distance;
      const double usual = 1.5 * std::max(grid_.axes[0].spacing(), grid_.axes[1].spacing());
      if (lies_along(input_.stretches[n], middle_of(grid_, at, 2 * axis + end), axis,
                     distance ? *distance / grid_.scale(1, 0) : usual))
        return Input::kNoDataSide + 1 + static_cast<int>(n);
    }
    const bool is_outside = within_mesh(grid_, Box::cell(moved(at, axis, 2 * end - 1))).empty();
    return is_outside ? 2 * axis + end : collar_.side_beyond(at, axis, end).value_or(Input::kNoDataSide);
  }

  void feed(const Inflow& inflow, int drive) {
    for (const Box& run : inflow.position.empty() ? inflow.area.footprint().runs(grid_, owned_)
                                                  : std::vector{Box::cell(grid_.cell_at(inflow.position)) & owned_}) {
      const Mask mask(input_, grid_, run);
      each_cell(run, [&](const Index& at) {
        if (!mask[at]) return;
        entry(at).inflows.push_back(drive);
        counts_[drive] += area_share(grid_, at[1]);
      });
    }
  }

  const Input& input_;
  const Collar& collar_;
  const Grid& grid_;
  Box owned_;
  std::vector<const Side*> sides_;
  std::vector<double> counts_;                 ///< By Drive, and last the cells.
  std::map<std::array<int, 2>, Found> found_;  ///< By row, then column.
};

/// This rank's masked cells, as pieces of rows; or none, if it does not matter which side they join. Collective.
std::vector<Box> masked_runs(const Input& input, const Domain& domain) {
  std::vector<Box> runs;
  const std::vector<const Side*> sides = input.sides();
  const auto is_wall = [](const Side* side) { return side->kind == SideKind::wall; };
  if (input.nodata || !input.bed.file() || std::all_of(sides.begin(), sides.begin() + Input::kNoDataSide, is_wall))
    return runs;
  domain.communicator.agree([&] {
    for (const Box& block : blocks(domain.owned(kCentres), kCellsPerBlock)) {
      const Mask mask(input, domain.grid, block);
      each_cell(mask.full_part().empty() ? block : Box{}, [&](const Index& at) {
        if (mask[at]) return;
        if (runs.empty() || runs.back().lower[1] != at[1] || runs.back().upper[0] != at[0])
          runs.push_back(Box::cell(at));
        runs.back().upper[0] = at[0] + 1;
      });
    }
  });
  return runs;
}

}  // namespace

Outline trace_outline(const Input& input, const Works& works, const Domain& domain) {
  const Collar collar(domain.grid, gather_all(domain.communicator, masked_runs(input, domain)));
  Tracer tracer(input, domain, collar);
  domain.communicator.agree([&] { tracer.trace(); });
  if (input.subgrid == 1) tracer.mark_barriers(works);
  return tracer.finish(domain.communicator);
}

Workload unmasked_cells(const Input& input, const Domain& domain) {
  Workload work(domain.grid.whole());
  domain.communicator.agree([&] {
    for (const Box& block : blocks(domain.owned(kCentres), kCellsPerBlock)) {
      const Mask mask(input, domain.grid, block);
      each_cell(block, [&](const Index& at) { work.add(at, mask[at] ? 1 : 0); });
    }
  });
  domain.communicator.sum(work.bins());
  return work;
}

Vertex middle_of(const Grid& grid, const Index& at, int face) {
  Vertex middle{};
  for (int a = 0; a < grid.dimension(); ++a) {
    const int cell = grid.axes[a].image(Place::half, at[a]).index;
    middle[a] = a == face / 2 ? grid.axes[a].coordinate(Place::node, cell + face % 2)
                              : grid.axes[a].coordinate(Place::half, cell);
  }
  return middle;
}

bool is_unmasked(const Input& input, const Grid& grid, const Index& at) { return Mask(input, grid, Box::cell(at))[at]; }

}  // namespace undula::shallow_water
