// A GPU's plan for passes: lists of the cells that the plain kernels take, and tiles for the streaming kernel.
#pragma once

#include "src/mesh/boxes.hpp"
#include "src/solvers/maxwell/medium/device_medium.hpp"
#include "src/solvers/maxwell/stepping/busy_cells.hpp"
#include "src/solvers/maxwell/stepping/streaming_pass.hpp"

namespace undula::maxwell {

template <class Real>
class GpuPasses {
 public:
  /// `cells` are those that HalfStep covers.
  GpuPasses(const Domain& domain, const DeviceMedium<Real>& medium, const Box& cells)
      : domain_(domain), medium_(medium), cells_(cells) {}

  /// `busy` has the features. Leaves passes off where they would not pay. With `hides_exchanges`, some tiles are set
  /// aside to run during those.
  void plan(const Structure& structure, CellSet busy, bool hides_exchanges) {
    const std::optional<StreamingShape> shape =
        StreamingKernel<Real>::shape(domain_.device().info(), medium_.layer_slots(0),
                                     medium_.layer_slots(1) + medium_.layer_slots(2) > 0, medium_.has_bulk_poles());
    const std::int64_t bytes = cells_.size() * kComponents * medium_.parts() * std::int64_t{sizeof(Real)};
    if (!shape || bytes < kCachedBytes ||
        std::max({cells_.extent(0) / kLanes, cells_.extent(1), cells_.extent(2)}) > 0xffff)
      return;
    shape_ = *shape;
    add_unknown_cells(structure, busy);
    widen_to_busy(busy);
    streamed_box_ = busy.around_the_rest();
    if (streamed_box_.empty()) return;
    tile_ = StreamingKernel<Real>::tile(streamed_box_, shape_, domain_.device().info().processors);
    fill_crowded_planes({streamed_box_, tile_}, busy);
    const auto groups = needed_groups(busy);
    if (static_cast<double>(groups[0].size() * kLanes) > kMostBusyShare * static_cast<double>(cells_.size())) return;

    Stream& stream = domain_.stream;
    const Buffer<std::uint64_t> words(stream, busy.words());
    for_each(stream, cells_,
             MarkBusy{View<const std::uint64_t>::dense(words.data(), busy.word_box()), cells_.lower[0],
                      medium_.view().material});
    for (std::size_t half = 0; half < lists_.size(); ++half) lists_[half] = {stream, groups[half]};
    auto [tiles, last] =
        sort_tiles({streamed_box_, tile_}, busy, hides_exchanges ? std::span(groups[0]) : std::span<const Group>());
    tiles_per_exchange_ = hides_exchanges ? tiles.size() / lists_.size() : 0;
    tiles.insert(tiles.end(), last.begin(), last.end());
    tiles_ = {stream, tiles};
    for_each(stream, Box::line(static_cast<int>(tiles.size())),
             MarkUnmixed<Real>{
                 {.medium = medium_.view(), .box = streamed_box_, .tile = tile_}, domain_.owned(), tiles_.data()});
  }

  bool are_on() const { return tiles_.size() > 0; }
  /// Of the cells, in a pass.
  double streamed_share() const {
    return 1 - static_cast<double>(lists_.back().size() * kLanes) / static_cast<double>(cells_.size());
  }

  /// The groups for the plain kernel of a pass's half step; H is first.
  const Buffer<Group>& list(int half) const { return lists_[half]; }

  /// The plain steps leave rubbish in the cells around the busy ones, so the tiles that hold those wait for `finish`.
  void fill_exchange(const State<Real>& from, const State<Real>& to) { stream(from, to, tiles_per_exchange_); }
  void finish(const State<Real>& from, const State<Real>& to) {
    stream(from, to, tiles_.size() - streamed_);
    streamed_ = 0;
  }

 private:
  /// Past this share of cells for the plain kernels, a pass is no faster than two plain steps.
  static constexpr double kMostBusyShare = 0.5;
  /// Smaller fields stay in the L2 cache, where plain steps are the faster.
  static constexpr std::int64_t kCachedBytes = 20'000'000;

  /// Where the sides are more than the streaming kernel knows. Ghost cells are filled after every half step, so the
  /// rank's faces are among them.
  void add_unknown_cells(const Structure& structure, CellSet& set) const {
    const Box owned = domain_.owned();
    const Box interior = domain_.grid.interior({Place::half, Place::half, Place::half});
    Box known = owned.grown(-1, 3) & interior;
    for (int a = 0; a < 3; ++a) {
      if (!(a == 0 ? shape_.takes_end_layers : shape_.takes_cross_layers)) continue;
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

  void stream(const State<Real>& from, const State<Real>& to, std::size_t count) {
    for (int part = 0; part < medium_.parts() && count > 0; ++part) {
      StreamingPass<Real> pass = medium_.streaming_pass(from, to, part);
      pass.box = streamed_box_;
      pass.tile = tile_;
      pass.shape = shape_;
      if constexpr (kHasCuda) StreamingKernel<Real>::launch(domain_.stream, pass, {tiles_.data() + streamed_, count});
    }
    streamed_ += count;
  }

  const Domain& domain_;
  const DeviceMedium<Real>& medium_;
  Box cells_;
  std::array<Buffer<Group>, 2 * kPassDepth> lists_;
  StreamingShape shape_;
  Box streamed_box_;
  Index tile_{};
  Buffer<StreamedTile> tiles_;
  std::size_t tiles_per_exchange_ = 0;
  std::size_t streamed_ = 0;
};

}  // namespace undula::maxwell
