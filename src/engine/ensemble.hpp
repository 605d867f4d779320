// Runs several cases at once on one rank's device, each on a thread of its own.
#pragma once

#include "src/engine/case.hpp"

namespace undula {

/// What some cases ask of a device.
struct EnsembleLoad {
  double cases = 0;
  double updates = 0;  ///< Of cells, in all.
  // Of the largest.
  double most_updates = 0;
  double most_cells = 0;
  double most_bytes = 0;
  double most_host_bytes = 0;
  bool needs_mpi = false;  ///< Which only one thread may call.

  /// For `count` cases like this one.
  static EnsembleLoad of(const Case& plan, double count = 1);
  void merge(const EnsembleLoad& other);
  /// What one of so many ranks takes.
  EnsembleLoad share(int ranks) const;
};

class Ensemble {
 public:
  /// As many members as pays and fits.
  static int members_for(const EnsembleLoad& load, const Placement& rank);

  /// `rank` is a lone rank's own placement, unless there is one member, which then has that and the calling thread.
  Ensemble(const Placement& rank, const EnsembleLoad& load, int members);
  Ensemble(const Ensemble&) = delete;
  Ensemble& operator=(const Ensemble&) = delete;

  int size() const { return std::max(1, static_cast<int>(members_.size())); }

  /// The number of the next case, if there is one. It is called by one thread at a time.
  using Next = std::function<std::optional<std::size_t>()>;
  using Work = std::function<void(std::size_t number, const Placement& member)>;
  /// A member whose work throws MemoryShortage or OutOfMemory leaves its case to the others and ends, so the ensemble
  /// shrinks until it fits; the last cases may have the rank alone. Any other exception ends the handing out, and is
  /// thrown when the members have finished. Now and then the calling thread calls `meanwhile`, which must not throw.
  void run(
      const Next& next, const Work& work, const std::function<void()>& meanwhile = [] {}) const;

 private:
  Placement rank_;
  std::vector<Placement> members_;
};

}  // namespace undula
