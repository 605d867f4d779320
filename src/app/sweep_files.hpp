// What a sweep makes of its cases' folders.
#pragma once

#include "src/app/report.hpp"
#include "src/engine/cases.hpp"
#include "src/io/output/provenance.hpp"

namespace undula {

struct Gathering {
  std::vector<std::string> names;  ///< Of the cases' files.
  /// None for a case that is pending.
  std::function<std::optional<Outcome>(std::size_t)> outcome_of;
  /// Given the statuses, these tell whether all is there that repeated runs make together, and make it.
  std::function<bool(const std::vector<std::string>&)> is_combined;
  std::function<void(const std::vector<std::string>&)> combine;
  bool has_run = false;  ///< Whether any case has.
};

/// Writes sweep.h5, gathers the cases' files, combines, and writes sweep.csv last. Where no
/// case has run and all of those are up to date, it changes nothing. Returns each case's status: done, failed, stopped
/// or pending.
std::vector<std::string> write_sweep_files(const std::filesystem::path& folder, const Cases& cases,
                                           const Gathering& gathering, const Provenance& provenance);

/// The names of the cases that the folder's sweep.csv lists as done.
std::vector<std::string> cases_listed_as_done(const std::filesystem::path& folder);

}  // namespace undula
