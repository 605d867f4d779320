// The folder that holds a command's results. A hidden list in it tells which files are Undula's.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "src/mesh/communicator.hpp"

namespace undula {

/// Each kind of command lists one file that no other does.
inline constexpr const char* kSummaryName = "summary.json";
inline constexpr const char* kSweepPlanName = "sweep.txt";
inline constexpr const char* kStudyTableName = "convergence.csv";

/// What a command means to write.
struct OutputPlan {
  std::vector<std::string> names;            ///< Those ending in / are folders of further results.
  std::set<std::filesystem::path> needed{};  ///< The files that it reads.
  double bytes = 0;                          ///< What it is sure to take on the disk.
};

struct OutputFolder {
  std::filesystem::path path;
  bool overwrite = false;
  bool resume = false;  ///< Earlier results then stay.

  /// Makes the folder, which is there, ready. With `overwrite` it removes earlier results, but never a user's file or
  /// one that is needed. Collective; throws InputError, with nothing changed, if the folder cannot be used.
  void claim(const Communicator& communicator, const OutputPlan& plan) const;
  /// Throws as `claim` would, and changes nothing.
  void check(const Communicator& communicator, const OutputPlan& plan) const;

  /// Those that an earlier command has claimed.
  std::vector<std::string> listed_names() const;
  /// Throws InputError unless `bytes` fit on its disk, in place of the results that it holds.
  void require_room(double bytes) const;
};

}  // namespace undula
