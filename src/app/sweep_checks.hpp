// Checks every case of a sweep before any runs, and keeps the first plans for those runs.
#pragma once

#include "src/app/sweep_cases.hpp"

namespace undula {

class SweepChecks {
 public:
  /// Collective; throws InputError.
  SweepChecks(const SweepCases& sweep, Supervisor& supervisor);
  /// The finished cases of other shards must be those of this sweep, or become so when their shards resume.
  void check_other_shards();

  /// The plan that was checked, if it was kept and its data is as it was; else a new one. Any thread may call it.
  /// Collective in the group; throws InputError.
  std::unique_ptr<Case> take_plan(std::size_t number, const Placement& member);

  Lines finished;
  Lines confirmed;  ///< Finished cases of other shards, whose checksums did not tell.
  Lines warnings;
  Lines gathered;  ///< The names of the cases' files that are stacked.
  std::set<std::filesystem::path> needed;
  std::map<std::string, std::string> data_files;
  double disk_bytes = 0;
  EnsembleLoad load;  ///< Of the cases that are still to run.

 private:
  void check(std::size_t number, const Placement& member);
  void check_repetition(std::size_t number) const;
  void note(std::size_t number, std::unique_ptr<Case> plan, bool is_finished);
  void add_fault(const std::string& where, const InputError& error);
  void merge_findings();

  const SweepCases& sweep_;
  std::mutex mutex_;
  std::optional<EnsembleLoad> first_load_;
  Lines faults_;
  std::set<std::string> files_;
  std::set<std::string> warnings_;
  std::set<std::string> data_;
  std::map<std::size_t, std::unique_ptr<Case>> kept_;
  double kept_share_ = 0;  ///< Of what may be kept.
};

}  // namespace undula
