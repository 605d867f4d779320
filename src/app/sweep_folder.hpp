#pragma once

#include "src/app/run.hpp"
#include "src/app/shard.hpp"
#include "src/app/sweep_plan.hpp"
#include "src/engine/cases.hpp"

namespace undula {

/// What earlier commands and other shards have left in a sweep's folder, and whether this sweep may join them. It must
/// not outlive what it is given.
class SweepFolder {
 public:
  /// `mine` are the cases of this shard.
  SweepFolder(const OutputFolder& folder, const Document& input, const Cases& cases, const Shard& shard,
              const std::vector<std::size_t>& mine)
      : folder_(folder), input_(input), cases_(cases), shard_(shard), mine_(mine) {}

  std::filesystem::path folder_of(std::size_t number) const;
  std::string title(std::size_t number) const;
  std::optional<Outcome> finished_outcome(std::size_t number) const;
  /// Those of the data files of all shards so far.
  std::set<std::string> data_checksums() const;
  /// Whether a run was given this very case, which is quicker to tell than whether it came to the same.
  bool has_checksums_of(std::size_t number, const Outcome& outcome, const std::set<std::string>& data) const;
  /// The folder as this sweep may use it: a shard that joins others replaces only its own cases. It takes their data
  /// files into `plan`. It keeps the `needed` files. Throws InputError.
  OutputFolder join(SweepPlan& plan, const FolderLock& lock, const std::set<std::filesystem::path>& needed) const;

 private:
  /// Cases that are still being written must not be taken, nor joined by those of another `time.end`.
  void require_no_rival(const FolderLock& lock, const SweepPlan& plan, const SweepPlan& earlier) const;
  /// Where a finished case's folder has gone, the gathered files are all that is left of it.
  void require_same_lost_cases(const SweepPlan& plan, const SweepPlan& earlier) const;
  /// Their files are gathered anew with this shard's.
  void require_whole_other_cases() const;

  const OutputFolder& folder_;
  const Document& input_;
  const Cases& cases_;
  const Shard& shard_;
  const std::vector<std::size_t>& mine_;
};

}  // namespace undula
