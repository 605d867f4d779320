// Hands a sweep's cases to its groups of ranks.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "src/mesh/communicator.hpp"

namespace undula {

/// A group takes a case by making a folder, which needs no answer from a rank that may be busy. It first takes those
/// that it has checked, from the front, and then what the others have left, from the back. So hardly any try fails.
class CaseQueue {
 public:
  /// `left` are the cases of all groups that are still to run, and `own` this group's among them, both rising. With
  /// several groups, `marks` is an empty folder that they all see.
  CaseQueue(std::vector<std::size_t> left, std::vector<std::size_t> own, std::optional<std::filesystem::path> marks,
            Communicator group);

  /// Collective in the group.
  std::optional<std::size_t> take();

 private:
  std::optional<std::size_t> take_on_root();
  bool claim(std::size_t number) const;

  std::vector<std::size_t> left_;
  std::vector<std::size_t> own_;
  std::size_t next_own_ = 0;
  bool has_looked_ = false;  ///< At what the others have taken.
  std::optional<std::filesystem::path> marks_;
  Communicator group_;
};

}  // namespace undula
