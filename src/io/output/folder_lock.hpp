#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <vector>

#include "src/mesh/communicator.hpp"

namespace undula {

/// Keeps other commands out of a results folder while it lives. It is a POSIX lock on a file that stays in the folder,
/// since NFS and Lustre carry those between nodes, and not a lock on the folder itself.
class FolderLock {
 public:
  static constexpr const char* kName = ".undula-lock";

  /// Takes it if the folder has one, and changes nothing. A shared one keeps out only those that are not. Collective;
  /// throws InputError if another command has it.
  FolderLock(Communicator communicator, std::filesystem::path folder, bool is_shared = false);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  /// On the root.
  bool is_held() const { return file_ >= 0; }
  /// Makes the folder and its lock if it had none. Collective; throws InputError if another command has come since,
  /// which makes all that was seen there stale. It never makes the folder of `outer`, which may be moved at any time.
  void secure(const FolderLock* outer = nullptr);
  /// Whether the folder's path still leads to this lock. On any rank, once it is secured.
  bool is_in_place() const;
  /// Throws std::runtime_error if not: files are opened by their paths, which may now be another run's.
  void require_in_place() const;

  /// Throws InputError if a command has the lock of `folder`.
  static void require_free(const std::filesystem::path& folder);

  /// Does `work` on the root, while no other that shares the folder does. Collective, as Communicator::agree is.
  void in_turn(const std::function<void()>& work) const;
  /// Shows a number to those that share the folder, for as long as this lives. On the root, in its turn.
  void announce(std::int64_t number) const;
  /// Those of the others.
  std::vector<std::int64_t> announced() const;

 private:
  void take(int flags);

  Communicator communicator_;
  std::filesystem::path folder_;
  bool is_shared_;
  int file_ = -1;
};

}  // namespace undula
