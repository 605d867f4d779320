#include "src/mesh/partition.hpp"

#include <cmath>
#include <limits>

#include "kernels/core/view.hpp"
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

Workload::Workload(const Box& whole) : whole_(whole) {
  constexpr int kMostBinsPerAxis = 512;
  for (int a = 0; a < kMaxAxes; ++a) {
    size_[a] = ceil_div(whole.extent(a), kMostBinsPerAxis);
    counts_.upper[a] = ceil_div(whole.extent(a), size_[a]);
  }
  bins_.resize(counts_.size());
}

void Workload::add(const Index& at, double work) {
  std::int64_t bin = 0;
  for (int a = kMaxAxes - 1; a >= 0; --a) bin = bin * counts_.upper[a] + (at[a] - whole_.lower[a]) / size_[a];
  bins_[bin] += work;
}

double Workload::within(const Box& box) const {
  Box touched;
  for (int a = 0; a < kMaxAxes; ++a) {
    touched = touched.with(a, (box.lower[a] - whole_.lower[a]) / size_[a],
                           ceil_div(box.upper[a] - whole_.lower[a], size_[a]));
  }
  const auto bins = View<const double>::dense(bins_.data(), counts_);
  double work = 0;
  for (std::int64_t n = 0; n < touched.size(); ++n) {
    const Index at = touched.index(n);
    Box bin;
    for (int a = 0; a < kMaxAxes; ++a)
      bin = bin.with(a, whole_.lower[a] + at[a] * size_[a], whole_.lower[a] + (at[a] + 1) * size_[a]);
    work += bins[at] * static_cast<double>((bin & box).size()) / static_cast<double>((bin & whole_).size());
  }
  return work;
}

std::vector<int> Workload::cuts(int axis, int count, int least) const {
  const int lower = whole_.lower[axis];
  const int upper = whole_.upper[axis];
  std::vector<double> before{0};
  for (int from = lower; from < upper; from += size_[axis])
    before.push_back(before.back() + within(whole_.with(axis, from, std::min(from + size_[axis], upper))));
  std::vector<int> cuts{lower};
  for (int n = 1; n < count; ++n) {
    const double wanted = before.back() * n / count;
    const auto after = std::ranges::lower_bound(before, wanted);
    const double bins =
        wanted > 0 ? static_cast<double>(after - before.begin()) - (*after - wanted) / (*after - after[-1]) : 0;
    cuts.push_back(std::clamp(lower + static_cast<int>(std::lround(bins * size_[axis])), cuts.back() + least,
                              upper - (count - n) * least));
  }
  cuts.push_back(upper);
  return cuts;
}

Partition::Partition(const Box& whole, const Index& split) : whole_(whole), split_{{}, split} {
  for (int a = 0; a < kMaxAxes; ++a) {
    for (int n = 0; n <= split[a]; ++n) cuts_[a].push_back(cut_point(whole.lower[a], whole.upper[a], n, split[a]));
  }
}

Partition::Partition(const Box& whole, const Index& split, const Workload& work, int least) : Partition(whole, split) {
  for (int a = 0; a < kMaxAxes; ++a) {
    if (split[a] > 1) cuts_[a] = work.cuts(a, split[a], least);
  }
}

Partition::Partition(const Box& whole, int axis, const std::vector<double>& weights) : Partition(whole, {1, 1, 1, 1}) {
  split_.upper[axis] = static_cast<int>(weights.size());
  std::vector<double> sums{0};
  for (const double weight : weights) sums.push_back(sums.back() + weight);
  cuts_[axis].clear();
  for (const double sum : sums)
    cuts_[axis].push_back(whole.lower[axis] + static_cast<int>(std::lround(sum / sums.back() * whole.extent(axis))));
}

std::optional<Partition> Partition::best(const Box& whole, int ranks, int least, const Workload* work) {
  std::vector<Index> splits;
  list_splits(ranks, 0, {}, splits);
  std::optional<Partition> best;
  double lowest = std::numeric_limits<double>::infinity();
  for (const Index& split : splits) {
    Partition candidate(whole, split);
    if (!candidate.leaves_each(least)) continue;
    // A cut across x shortens every row, so it costs a little more than its area.
    double cost = 0;
    for (int a = 0; a < kMaxAxes; ++a) cost += (a == 0 ? 1.2 : 1.0) * (split[a] - 1) / whole.extent(a);
    if (work != nullptr) {
      constexpr double kCellsPerCutCell = 8;
      candidate = Partition(whole, split, *work, least);
      double most = 0;
      for (int rank = 0; rank < ranks; ++rank) most = std::max(most, work->within(candidate.owned(rank)));
      cost = kCellsPerCutCell * cost + most * ranks / std::max(work->within(whole), 1.0);
    }
    if (cost < lowest) {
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
  for (int a = 0; a < kMaxAxes; ++a) box = box.with(a, cuts_[a][at[a]], cuts_[a][at[a] + 1]);
  return box;
}

Box Partition::largest() const {
  Box box;
  for (int rank = 0; rank < ranks(); ++rank) box = owned(rank).size() >= box.size() ? owned(rank) : box;
  return box;
}

Index Partition::position(const Index& at) const {
  Index position{};
  for (int a = 0; a < kMaxAxes; ++a)
    position[a] = static_cast<int>(std::ranges::upper_bound(cuts_[a], at[a]) - cuts_[a].begin()) - 1;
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
