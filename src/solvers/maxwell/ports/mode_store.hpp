// Modes that spare threads find while the run does something else.
#pragma once

#include <omp.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <future>
#include <map>
#include <thread>

#include "src/solvers/maxwell/ports/modes.hpp"

namespace undula::maxwell {

class ModeStore {
 public:
  using Modes = std::vector<GuidedMode>;

  /// So many `threads` call `solve` for each frequency, in order.
  ModeStore(const std::vector<double>& omegas, int count, int threads, const std::function<Modes(double)>& solve)
      : count_(count) {
    for (const double omega : omegas)
      found_[omega] = tasks_.emplace_back([solve, omega] { return solve(omega); }).get_future();
    for (int n = 0; n < threads; ++n) {
      workers_.emplace_back([this](const std::stop_token& stop) {
        omp_set_num_threads(1);
        setpriority(PRIO_PROCESS, gettid(), kNiceness);
        while (!stop.stop_requested() && take_next()) {
        }
      });
    }
  }

  /// None if it was not asked for these. It waits until they are there.
  std::optional<Modes> find(double omega, int count) {
    const auto entry = found_.find(omega);
    if (entry == found_.end() || count != count_) return std::nullopt;
    return entry->second.get();
  }

 private:
  /// The thread that launches kernels comes first.
  static constexpr int kNiceness = 10;

  bool take_next() {
    const std::size_t n = next_++;
    if (n < tasks_.size()) tasks_[n]();
    return n < tasks_.size();
  }

  int count_;
  std::vector<std::packaged_task<Modes()>> tasks_;
  std::map<double, std::shared_future<Modes>> found_;
  std::atomic<std::size_t> next_ = 0;
  std::vector<std::jthread> workers_;
};

}  // namespace undula::maxwell
