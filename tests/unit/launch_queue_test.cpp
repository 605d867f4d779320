#include "src/device/launch_queue.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <deque>

#include "tests/unit/random.hpp"

namespace undula {
namespace {

/// Each launch holds its member and its place in that member's queue.
class Members {
 public:
  void add(const std::vector<int>& kernels) {
    const auto member = static_cast<int>(queues_.size());
    LaunchQueue& queue = queues_.emplace_back();
    for (int n = 0; n < std::ssize(kernels); ++n) {
      const std::array functor{member, n};
      queue.add({.type = &types_.at(kernels[n]), .functor = &functor});
    }
    cursors_.push_back(&kept_.emplace_back(LaunchCursor{queue.launches()}));
    done_.push_back(0);
  }

  /// Until the member has had all its launches. Returns how many merged ones that took.
  int run_to_end_of(int member) {
    int count = 0;
    for (; !cursors_[member]->rest.empty(); ++count) {
      const std::span<const Launch* const> alike = merger_.next(cursors_);
      for (const Launch* launch : alike) {
        std::array<int, 2> functor{};
        std::memcpy(&functor, launch->functor, sizeof functor);
        EXPECT_EQ(launch->type, alike[0]->type);
        EXPECT_EQ(functor[1], done_[functor[0]]++);
      }
    }
    return count;
  }

  int run() {
    int count = 0;
    for (int member = 0; member < std::ssize(cursors_); ++member) {
      count += run_to_end_of(member);
      EXPECT_EQ(done_[member], std::ssize(queues_[member].launches()));
    }
    return count;
  }

 private:
  std::vector<KernelType> types_{8, KernelType{2 * sizeof(int)}};
  std::deque<LaunchQueue> queues_;
  std::deque<LaunchCursor> kept_;
  std::vector<LaunchCursor*> cursors_;
  std::vector<int> done_;
  LaunchMerger merger_;
};

/// Four launches a step, of which two have the same kernel, and one more every fifth step.
std::vector<int> steps_from(int first, int count) {
  std::vector<int> kernels;
  for (int step = first; step < first + count; ++step) {
    kernels.insert(kernels.end(), {0, 1, 2, 1});
    if (step % 5 == 0) kernels.push_back(3);
  }
  return kernels;
}

TEST(LaunchMerger, GivesEachLaunchOnceAndInItsMembersOrder) {
  Random random;
  for (int trial = 0; trial < 10; ++trial) {
    Members members;
    for (int member = 0; member < 6; ++member) {
      std::vector<int> kernels(random.integer(0, 6000));  // Longer than a page.
      for (int& kernel : kernels) kernel = random.integer(0, trial % 7 + 1);
      members.add(kernels);
    }
    members.run();
  }
}

TEST(LaunchMerger, BringsMembersThatAreOutOfStepTogether) {
  Members members;
  for (int member = 0; member < 12; ++member) members.add(steps_from(member, 500));
  EXPECT_LT(members.run(), 1.05 * static_cast<double>(steps_from(0, 500).size()));
}

TEST(LaunchMerger, DoesNotStarveAMemberWithOtherKernels) {
  Members members;
  members.add(std::vector(1000, 7));
  for (int member = 0; member < 5; ++member) members.add(steps_from(0, 5000));
  EXPECT_LT(members.run_to_end_of(0), 2100);
}

}  // namespace
}  // namespace undula
