#include "src/mesh/partition.hpp"

#include <limits>

#include "src/mesh/boxes.hpp"

namespace undula {
namespace {

void list_splits(int ranks, int axis, Index split, std::vector<Index>& splits) {
  if (axis == kMaxAxes - 1) {
    split[axis] = ranks;
    return splits.push_back(split);
  }
  for (split[axis] = 1; split[axis] <= ranks; ++split[axis]) {
    if (ranks % split[axis] == 0) list_splits(ranks / split[axis], axis + 1, split, splits);
  }
}

}  // namespace

Partition::Partition(const Box& whole, const Index& split) : whole_(whole), split_{{}, split} {}

std::optional<Partition> Partition::best(const Box& whole, int ranks, int least) {
  std::vector<Index> splits;
  list_splits(ranks, 0, {}, splits);
  std::optional<Partition> best;
  double lowest = std::numeric_limits<double>::infinity();
  for (const Index& split : splits) {
    // A cut across x shortens every row, so it costs a little more than its area.
    double cost = 0;
    for (int a = 0; a < kMaxAxes; ++a) cost += (a == 0 ? 1.2 : 1.0) * (split[a] - 1) / whole.extent(a);
    if (const Partition candidate(whole, split); candidate.leaves_each(least) && cost < lowest) {
      best = candidate;
      lowest = cost;
    }
  }
  return best;
}

bool Partition::leaves_each(int least) const {
  for (int a = 0; a < kMaxAxes; ++a) {
    if (split()[a] > 1 && whole_.extent(a) / split()[a] < least) return false;
  }
  return true;
}

Box Partition::owned(int rank) const {
  const Index at = split_.index(rank);
  Box box;
  for (int a = 0; a < kMaxAxes; ++a) {
    box.lower[a] = cut_point(whole_.lower[a], whole_.upper[a], at[a], split()[a]);
    box.upper[a] = cut_point(whole_.lower[a], whole_.upper[a], at[a] + 1, split()[a]);
  }
  return box;
}

Box Partition::largest() const { return owned(ranks() - 1); }

Index Partition::position(const Index& at) const {
  Index position{};
  for (int a = 0; a < kMaxAxes; ++a) {
    position[a] = static_cast<int>((std::int64_t{at[a] - whole_.lower[a] + 1} * split()[a] - 1) / whole_.extent(a));
  }
  return position;
}

int Partition::rank_at(const Index& position) const {
  return position[0] + split()[0] * (position[1] + split()[1] * (position[2] + split()[2] * position[3]));
}

int Partition::owner(const Index& at) const { return rank_at(position(at)); }

std::vector<int> Partition::owners(const Box& box) const {
  const Box part = box & whole_;
  if (part.empty()) return {};
  const Box positions{position(part.lower), Box::cell(position(part.index(part.size() - 1))).upper};
  std::vector<int> ranks(positions.size());
  for (std::int64_t n = 0; n < positions.size(); ++n) ranks[n] = rank_at(positions.index(n));
  return ranks;
}

}  // namespace undula
