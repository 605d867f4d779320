#include "src/mesh/halo_plan.hpp"

namespace undula {
namespace {

/// Consecutive indices of one axis whose images are consecutive too.
struct Segment {
  int from = 0;
  int to = 1;
  int source = 0;
  int direction = 1;
  bool negate = false;
  bool is_image = false;

  int source_of(int index) const { return source + direction * (index - from); }
};

std::vector<Segment> segments(const Axis& axis, Place place, const AxisParity& odd, int from, int to) {
  std::vector<Segment> all;
  for (int index = from; index < to;) {
    const Image image = axis.image(place, index);
    if (image.index < axis.begin() || image.index >= axis.end(place)) {
      ++index;
      continue;
    }
    // An image runs on until it meets an end; a mirror on a node then takes over without repeating that node.
    const int room = image.direction() > 0 ? axis.end(place) - image.index : image.index - axis.begin() + 1;
    const bool inside = index >= axis.begin() && index < axis.end(place);
    const int stop = std::min({to, index + room, index < axis.begin() ? axis.begin() : to});
    all.push_back({index, stop, image.index, image.direction(), changes_sign(image, odd), !inside});
    index = stop;
  }
  return all;
}

/// Splits one product of segments among the ranks that own its sources.
void add_transfers(const std::array<Segment, kMaxAxes>& parts, int rank, const Partition& partition,
                   std::vector<Transfer>& transfers) {
  Box sources;
  bool is_image = false;
  bool negate = false;
  for (int a = 0; a < kMaxAxes; ++a) {
    const int last = parts[a].source_of(parts[a].to - 1);
    sources = sources.with(a, std::min(parts[a].source, last), std::max(parts[a].source, last) + 1);
    is_image = is_image || parts[a].is_image;
    negate = negate != parts[a].negate;
  }
  for (const int owner : partition.owners(sources)) {
    if (owner == rank && !is_image) continue;
    const Box part = sources & partition.owned(owner);
    Transfer& transfer = transfers.emplace_back(Transfer{owner, {}, {}, {}, negate});
    for (int a = 0; a < kMaxAxes; ++a) {
      transfer.direction[a] = parts[a].direction;
      transfer.source[a] = parts[a].direction > 0 ? part.lower[a] : part.upper[a] - 1;
      const int first = parts[a].from + parts[a].direction * (transfer.source[a] - parts[a].source);
      transfer.target = transfer.target.with(a, first, first + part.extent(a));
    }
  }
}

}  // namespace

std::vector<Transfer> transfers_into(int rank, const Box& stored, const FieldShape& shape, const Grid& grid,
                                     const Partition& partition) {
  const Box wanted = stored & shape.support;
  if (wanted.empty()) return {};
  std::array<std::vector<Segment>, kMaxAxes> by_axis;
  Box choices;
  for (int a = 0; a < kMaxAxes; ++a) {
    by_axis[a] = a < grid.dimension()
                     ? segments(grid.axes[a], shape.location[a], shape.odd[a], wanted.lower[a], wanted.upper[a])
                     : std::vector<Segment>(1);
    choices.upper[a] = static_cast<int>(by_axis[a].size());
  }
  std::vector<Transfer> transfers;
  for (std::int64_t n = 0; n < choices.size(); ++n) {
    const Index at = choices.index(n);
    add_transfers({by_axis[0][at[0]], by_axis[1][at[1]], by_axis[2][at[2]], by_axis[3][at[3]]}, rank, partition,
                  transfers);
  }
  return transfers;
}

}  // namespace undula
