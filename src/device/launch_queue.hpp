// The launches that a member of an ensemble has recorded, and the order in which those of several members are merged.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace undula {

struct Launch;

/// A GPU kernel, whose arguments are one functor.
struct KernelType {
  std::size_t bytes = 0;
  /// Starts all of `launches`, which have the same threads, on a CUDA stream. Returns how many launches that took.
  int (*start)(void* stream, bool overlaps, std::span<const Launch* const> launches) = nullptr;
};

struct Launch {
  const KernelType* type = nullptr;
  std::array<unsigned, 3> blocks{};
  std::array<unsigned, 2> threads{};
  int shared_bytes = 0;
  const void* functor = nullptr;
};

class LaunchQueue {
 public:
  /// It copies the functor.
  void add(const Launch& launch);
  void clear();
  std::span<const Launch> launches() const { return launches_; }

 private:
  static constexpr std::size_t kPageBytes = 1 << 16;

  std::vector<Launch> launches_;
  std::vector<std::vector<std::byte>> pages_;  ///< Of functors. They are kept when it is cleared.
  std::size_t page_ = 0;
  std::size_t used_ = 0;  ///< Of that page.
};

/// How far a queue has been launched.
struct LaunchCursor {
  std::span<const Launch> rest;
  int passed_over = 0;  ///< The launches of others since its last.
  int turns = 0;        ///< That it is owed for those.
};

/// Takes the next launch of each cursor that has reached the kernel which most have. So members that take the same
/// steps fall in with each other, and wait where only some record or feed something. Those that have been passed over
/// too often have the next turns to themselves.
class LaunchMerger {
 public:
  /// Some cursor must have a launch left. The result lasts until the next call.
  std::span<const Launch* const> next(std::span<LaunchCursor* const> cursors);

 private:
  std::vector<std::pair<const Launch*, int>> votes_;
  std::vector<const Launch*> alike_;
};

}  // namespace undula
