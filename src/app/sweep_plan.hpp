// What a folder is a sweep of, so that shards know each other, and --resume loses nothing.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace undula {

struct SweepPlan {
  std::string input;                ///< With its overrides, and no defaults.
  std::vector<std::string> titles;  ///< Of the cases.
  /// The checksums of the files that its cases read, by their paths from the input's folder.
  std::map<std::string, std::string> data_files;

  /// None if the folder has none.
  static std::optional<SweepPlan> read(const std::filesystem::path& folder);
  void write(const std::filesystem::path& folder) const;

  /// With its `time.end`.
  bool has_input_of(const SweepPlan& earlier) const;
  /// Why a shard of this sweep cannot share a folder with the cases of `earlier`; empty if it can. With `goes_on` it
  /// may have more cases, and another `time.end`.
  std::string conflict(const SweepPlan& earlier, bool goes_on) const;
};

}  // namespace undula
