// The folder that holds a run's results. A hidden list in it tells which files are Undula's.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "src/mesh/communicator.hpp"

namespace undula {

struct OutputFolder {
  std::filesystem::path path;
  bool overwrite = false;
  bool resume = false;  ///< Earlier results then stay.

  /// Makes the folder ready for the files `names`, of which those ending in / are folders of further results. With
  /// `overwrite` it removes earlier results, but never a user's file or one of `needed`. Collective; throws
  /// InputError, with nothing changed, if the folder cannot be used.
  void claim(const Communicator& communicator, const std::vector<std::string>& names,
             const std::set<std::filesystem::path>& needed) const;
  /// Throws as `claim` would for what is in the way, and changes nothing.
  void check(const Communicator& communicator, const std::vector<std::string>& names,
             const std::set<std::filesystem::path>& needed) const;
};

/// Keeps other runs out of a folder while it lives, where the file system has locks.
class FolderLock {
 public:
  FolderLock() = default;
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  /// Takes it if the folder is there; a shared one keeps out only those that are not. Collective; throws InputError if
  /// another run has it.
  void take(const Communicator& communicator, const std::filesystem::path& path, bool is_shared = false);
  /// Among those that share the folder, which this makes. Throws InputError.
  void wait_for_turn(const std::filesystem::path& path);

 private:
  int folder_ = -1;
};

}  // namespace undula
