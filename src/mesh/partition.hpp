#pragma once

#include <optional>
#include <vector>

#include "kernels/core/box.hpp"

namespace undula {

/// A Cartesian split of a box of nodes. Ranks are numbered with x fastest, and a rank that has a node also has the
/// half-way point above it.
class Partition {
 public:
  Partition(const Box& whole, const Index& split);

  /// The split over `ranks` that cuts the fewest cells apart, if any leaves each rank `least` nodes an axis.
  static std::optional<Partition> best(const Box& whole, int ranks, int least);

  const Index& split() const { return split_.upper; }
  int ranks() const { return static_cast<int>(split_.size()); }
  bool leaves_each(int least) const;

  Box owned(int rank) const;
  /// A box as large as any rank's.
  Box largest() const;
  int owner(const Index& at) const;
  /// The ranks that have part of `box`, in rising order.
  std::vector<int> owners(const Box& box) const;

 private:
  Index position(const Index& at) const;
  int rank_at(const Index& position) const;

  Box whole_;
  Box split_;
};

}  // namespace undula
