#pragma once

#include <span>

#include "src/mesh/timeline.hpp"

namespace undula {

/// Where a run has got to. It hides from monitors whether the steps are equal or adaptive.
class Clock {
 public:
  explicit Clock(const Timeline& timeline) : timeline_(timeline), times_{timeline.start} {}

  /// Counts a batch of steps. Adaptive ones come with the time after each.
  void advance(int steps, std::span<const double> times) {
    if (steps == 0) return;
    step_ += steps;
    if (!timeline_.adaptive) return;
    times_.erase(times_.begin(), times_.end() - 1);
    times_.insert(times_.end(), times.begin(), times.begin() + steps);
  }

  void go_to(std::int64_t step, double time) {
    step_ = step;
    times_ = {time};
  }

  const Timeline& timeline() const { return timeline_; }
  std::int64_t step() const { return step_; }
  double time() const { return time(step_); }
  /// After a step of the last batch, or the one before those.
  double time(std::int64_t step) const { return timeline_.adaptive ? times_[step - first()] : timeline_.time(step); }

  std::int64_t last_step() const { return timeline_.adaptive ? kNever : timeline_.steps; }
  bool is_over() const { return timeline_.adaptive ? time() >= timeline_.end : step_ >= timeline_.steps; }
  double share_done() const { return (time() - timeline_.start) / (timeline_.end - timeline_.start); }

  /// A sample's time in steps, which may be infinite while it lies ahead. Earlier batches' samples are not known.
  double position(const Schedule& schedule, std::int64_t sample) const {
    if (sample >= schedule.count()) return INFINITY;
    if (!timeline_.adaptive) return schedule.position(sample);
    const double wanted = schedule.landing(sample);
    const double slack = 1e-12 * (timeline_.end - timeline_.start);
    const auto after = std::ranges::lower_bound(times_, wanted - slack);
    if (after == times_.end()) return INFINITY;
    const auto step = static_cast<double>(first() + (after - times_.begin()));
    return *after <= wanted + slack || after == times_.begin() ? step : step - (*after - wanted) / (*after - after[-1]);
  }

 private:
  std::int64_t first() const { return step_ + 1 - std::ssize(times_); }

  Timeline timeline_;
  std::int64_t step_ = 0;
  std::vector<double> times_;
};

}  // namespace undula
