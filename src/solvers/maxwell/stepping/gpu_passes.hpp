// A GPU's plan for passes: lists of the cells that the plain kernels take, and tiles for the streaming kernel.
#pragma once

#include "src/mesh/boxes.hpp"
#include "src/solvers/maxwell/medium/device_medium.hpp"
#include "src/solvers/maxwell/stepping/busy_cells.hpp"
#include "src/solvers/maxwell/stepping/edge_bins.hpp"
#include "src/solvers/maxwell/stepping/streaming_pass.hpp"

namespace undula::maxwell {

template <class Real>
class GpuPasses {
 public:
  /// `cells` are those that HalfStep covers.
  GpuPasses(const Domain& domain, const DeviceMedium<Real>& medium, const Box& cells)
      : domain_(domain), medium_(medium), cells_(cells) {}

  /// Leaves passes off where they would not pay. With `hides_exchanges`, some tiles are set aside to run during those.
  void plan(const Structure& structure, const Features& features, bool hides_exchanges) {
    const std::optional<StreamingShape> shape =
        StreamingKernel<Real>::shape(domain_.device().info(),
                                     {.takes_cross_layers = medium_.layer_slots(1) + medium_.layer_slots(2) > 0,
                                      .takes_poles = medium_.has_bulk_poles()},
                                     medium_.layer_slots(0));
    if (!shape || is_cached(domain_.owned(), medium_.parts()) ||
        std::max({cells_.extent(0) / kLanes, cells_.extent(1), cells_.extent(2)}) > 0xffff)
      return;
    plain_.shape = *shape;
    CellSet busy = busy_cells(structure, features, plain_.shape);
    const Box planes = choose_planes(structure, features, busy);
    lay_tiles(plain_, busy, {planes});
    if (!planes.empty()) lay_tiles(with_edges_, busy, difference(cells_, planes));
    const std::vector<CellSet> needed = needed_cells(busy, planes);
    const auto groups = groups_of(needed);
    if (static_cast<double>(groups[0].size() * kLanes) > kMostBusyShare * static_cast<double>(cells_.size())) return;

    on_device(busy, [&](const CellBits& bits) { for_each(domain_.stream, cells_, MarkBusy{bits, material()}); });
    for (std::size_t half = 0; half < lists_.size(); ++half) lists_[half] = {domain_.stream, groups[half]};
    const std::size_t early = list_tiles(plain_, busy, hides_exchanges ? groups[0] : std::span<const Group>());
    tiles_per_exchange_ = hides_exchanges ? early / lists_.size() : 0;
    if (with_edges_.grid.box.empty()) return;
    list_tiles(with_edges_, busy, {});
    on_device(needed[1],
              [&](const CellBits& bits) { edges_.emplace(medium_.lists(), material(), with_edges_.grid, bits); });
    edge_share_ = static_cast<double>(planes.size() - busy.count(planes)) / static_cast<double>(cells_.size());
  }

  /// Such cells take plain steps.
  static bool is_cached(const Box& owned, int parts) {
    const std::int64_t columns = round_up(owned.upper[0], kLanes) - round_down(owned.lower[0], kLanes);
    return columns * owned.rows() * kComponents * parts * std::int64_t{sizeof(Real)} < kCachedBytes;
  }

  bool are_on() const { return plain_.tiles.size() + with_edges_.tiles.size() > 0; }
  /// Of the cells, in a pass: all that are streamed, and those that are with their coupled edges.
  double streamed_share() const {
    return 1 - static_cast<double>(lists_.back().size() * kLanes) / static_cast<double>(cells_.size());
  }
  double edge_share() const { return std::min(edge_share_, streamed_share()); }

  /// The groups for the plain kernel of a pass's half step; H is first.
  const Buffer<Group>& list(int half) const { return lists_[half]; }

  /// The coupled edges of those lists.
  void couple(const View<Real>& fields) const {
    edges_ ? edges_->couple_listed(medium_.view(), fields) : medium_.lists().couple(medium_.view(), fields);
  }

  /// The plain steps leave rubbish in the cells around the busy ones, so the tiles that hold those wait for `finish`.
  void fill_exchange(const State<Real>& from, const State<Real>& to) {
    stream(plain_, from, to, streamed_, tiles_per_exchange_);
    streamed_ += tiles_per_exchange_;
  }
  void finish(const State<Real>& from, const State<Real>& to) {
    stream(with_edges_, from, to, 0, with_edges_.tiles.size());
    stream(plain_, from, to, streamed_, plain_.tiles.size() - streamed_);
    streamed_ = 0;
  }

 private:
  /// What one form of the streaming kernel takes.
  struct Tiling {
    StreamingShape shape;
    TileGrid grid{};
    std::vector<Box> excluded;
    Buffer<StreamedTile> tiles;

    CellSet left_out(CellSet busy) const {
      for (const Box& box : excluded) busy.insert(box);
      return busy;
    }
  };

  /// Past this share of cells for the plain kernels, a pass is no faster than two plain steps.
  static constexpr double kMostBusyShare = 0.5;
  /// Smaller fields stay in the L2 cache, where plain steps are the faster.
  static constexpr std::int64_t kCachedBytes = 20'000'000;

  const View<std::uint32_t>& material() const { return medium_.view().material; }

  CellSet busy_cells(const Structure& structure, const Features& features, const StreamingShape& shape) const {
    CellSet set = features.others;
    if (!shape.takes_edges) set.insert(features.coupled, cells_);
    add_unknown_cells(structure, shape, set);
    widen_to_busy(set, shape.takes_edges);
    return set;
  }

  /// Those whose coupled edges are to be streamed, which then are no longer `busy`. They keep clear of bulk poles.
  Box choose_planes(const Structure& structure, const Features& features, CellSet& busy) {
    const auto shape = StreamingKernel<Real>::shape(domain_.device().info(), {.takes_edges = true}, 0);
    if (!shape || medium_.lists().couplings.size() == 0) return {};
    with_edges_.shape = *shape;
    const Box poles = medium_.has_bulk_poles() ? medium_.view().poles.rows : Box{};
    const Box near_poles =
        poles.empty() ? poles : cells_.with(2, poles.lower[2] - kPassDepth, poles.upper[2] + kPassDepth);
    const CellSet streamed = busy_cells(structure, features, *shape);
    Box best;
    for (const Box& allowed : difference(cells_, near_poles)) {
      const Box planes = planes_worth_streaming(busy, streamed, allowed);
      if (planes.size() > best.size()) best = planes;
    }
    CellSet both(cells_);
    both.insert(streamed, best);
    for (const Box& rows : difference(cells_, best)) both.insert(busy, rows);
    busy = std::move(both);
    return best;
  }

  /// Where the sides are more than the streaming kernel knows. Ghost cells are filled after every half step, so the
  /// rank's faces are among them.
  void add_unknown_cells(const Structure& structure, const StreamingShape& shape, CellSet& set) const {
    const Box owned = domain_.owned();
    const Box interior = domain_.grid.interior({Place::half, Place::half, Place::half});
    Box known = owned.grown(-1, 3) & interior;
    for (int a = 0; a < 3; ++a) {
      if (!(a == 0 ? shape.takes_end_layers : shape.takes_cross_layers)) continue;
      const Axis& axis = domain_.grid.axes[a];
      if (structure.side(a, 0).kind == "pml")
        known.lower[a] = owned.lower[a] == axis.begin() ? cells_.lower[a] : owned.lower[a] + 1;
      if (structure.side(a, 1).kind == "pml")
        known.upper[a] = owned.upper[a] == axis.end(Place::node) ? cells_.upper[a] : owned.upper[a] - 1;
    }
    for (const Box& box : difference(cells_, known)) set.insert(box);
    const auto outside = [&](int a) { return difference(cells_, cells_.with(a, 0, interior.upper[a])); };
    for (const Box& along_y : outside(1)) {
      for (const Box& along_z : outside(2)) set.insert(along_y & along_z);
    }
  }

  void lay_tiles(Tiling& tiling, CellSet& busy, const std::vector<Box>& excluded) const {
    tiling.excluded = excluded;
    const Box box = tiling.left_out(busy).around_the_rest();
    if (box.empty()) return;
    tiling.grid = {box, StreamingKernel<Real>::tile(box, tiling.shape, domain_.device().info().processors)};
    fill_crowded_planes(tiling.grid, busy);
  }

  /// Returns how many come first, since they hold none of the `scratch`.
  std::size_t list_tiles(Tiling& tiling, const CellSet& busy, std::span<const Group> scratch) const {
    if (tiling.grid.box.empty()) return 0;
    auto [tiles, last] = sort_tiles(tiling.grid, tiling.left_out(busy), scratch);
    const std::size_t early = tiles.size();
    tiles.insert(tiles.end(), last.begin(), last.end());
    tiling.tiles = {domain_.stream, tiles};
    for_each(domain_.stream, Box::line(static_cast<int>(tiles.size())),
             MarkUnmixed<Real>{{.medium = medium_.view(), .box = tiling.grid.box, .tile = tiling.grid.size},
                               domain_.owned(),
                               tiling.tiles.data()});
    return early;
  }

  template <class Use>
  void on_device(const CellSet& set, const Use& use) const {
    const Buffer<std::uint64_t> words(domain_.stream, set.words());
    use(CellBits{View<const std::uint64_t>::dense(words.data(), set.word_box()), cells_.lower[0]});
    domain_.stream.synchronize();
  }

  void stream(const Tiling& tiling, const State<Real>& from, const State<Real>& to, std::size_t first,
              std::size_t count) const {
    for (int part = 0; part < medium_.parts() && count > 0; ++part) {
      StreamingPass<Real> pass = medium_.streaming_pass(from, to, part);
      pass.box = tiling.grid.box;
      pass.tile = tiling.grid.size;
      pass.shape = tiling.shape;
      if (edges_) pass.edges = edges_->streamed(part);
      if constexpr (kHasCuda) StreamingKernel<Real>::launch(domain_.stream, pass, {tiling.tiles.data() + first, count});
    }
  }

  const Domain& domain_;
  const DeviceMedium<Real>& medium_;
  Box cells_;
  std::array<Buffer<Group>, 2 * kPassDepth> lists_;
  Tiling plain_;
  Tiling with_edges_;
  std::optional<EdgeBins<Real>> edges_;
  double edge_share_ = 0;
  std::size_t tiles_per_exchange_ = 0;
  std::size_t streamed_ = 0;
};

}  // namespace undula::maxwell
