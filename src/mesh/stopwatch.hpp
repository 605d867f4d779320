#pragma once

#include <chrono>

namespace undula {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  /// The seconds so far, after which the watch starts again.
  double lap() {
    const Stopwatch before = *this;
    start_ = Clock::now();
    return std::chrono::duration<double>(start_ - before.start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace undula
