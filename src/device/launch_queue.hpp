// The launches that a member of an ensemble has recorded, and the order in which those of several members are merged.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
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

/// Calls `start` with the next launches of all the queues that have reached the same kernel, until each has been given
/// in its own order. The rarest kernel goes first. So members that take the same steps stay together, though some
/// record or feed something in between.
void merge_launches(std::span<const LaunchQueue* const> queues,
                    const std::function<void(std::span<const Launch* const>)>& start);

}  // namespace undula
