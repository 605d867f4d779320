#pragma once

#include <optional>
#include <vector>

#include "kernels/core/box.hpp"

namespace undula {

/// How the work lies over a box of nodes, summed in bins.
class Workload {
 public:
  explicit Workload(const Box& whole);

  void add(const Index& at, double work);
  std::vector<double>& bins() { return bins_; }

  /// Each of these takes the work to be even within a bin.
  double within(const Box& box) const;
  /// Where `count` pieces of equal work start along `axis`, and last the end. None is narrower than `least`.
  std::vector<int> cuts(int axis, int count, int least) const;

 private:
  Box whole_;
  Index size_{};
  Box counts_;
  std::vector<double> bins_;
};

/// A Cartesian split of a box of nodes. Ranks are numbered with x fastest, and a rank that has a node also has the
/// half-way point above it.
class Partition {
 public:
  /// Into nearly equal boxes, or into ones of nearly equal work with `least` nodes an axis.
  Partition(const Box& whole, const Index& split);
  Partition(const Box& whole, const Index& split, const Workload& work, int least);
  /// Into slabs across `axis`, whose widths are as their `weights`.
  Partition(const Box& whole, int axis, const std::vector<double>& weights);

  /// The split over `ranks` that cuts the fewest cells apart or, given `work`, leaves the busiest rank the least. There
  /// is none unless each rank can have `least` nodes an axis.
  static std::optional<Partition> best(const Box& whole, int ranks, int least, const Workload* work = nullptr);

  const Index& split() const { return split_.upper; }
  int ranks() const { return static_cast<int>(split_.size()); }
  bool leaves_each(int least) const;

  Box owned(int rank) const;
  /// The box with the most nodes.
  Box largest() const;
  int owner(const Index& at) const;
  /// The ranks that have part of `box`, in rising order.
  std::vector<int> owners(const Box& box) const;

 private:
  Index position(const Index& at) const;
  int rank_at(const Index& position) const;

  Box whole_;
  Box split_;
  std::array<std::vector<int>, kMaxAxes> cuts_;
};

}  // namespace undula
