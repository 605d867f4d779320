#include "src/mesh/timeline.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace undula {
namespace {

/// The smallest q up to `most` that makes q * ratio whole, by continued fractions; 0 if there is none.
std::int64_t denominator(double ratio, double most) {
  double before = 0;
  double q = 1;
  for (double rest = ratio; q <= most;) {
    if (std::abs(q * ratio - std::round(q * ratio)) <= 1e-11 * q * ratio) return static_cast<std::int64_t>(q);
    rest = 1 / (rest - std::floor(rest));
    before = std::exchange(q, std::floor(rest) * q + before);
  }
  return 0;
}

}  // namespace

Timeline Timeline::dividing(double start, double end, double longest, const std::vector<double>& intervals) {
  const double duration = end - start;
  if (duration == 0) return {start, end, longest, 0};
  const double fewest = std::max(1.0, parts_needed(duration / longest));
  double most = 2 * fewest;
  std::int64_t multiple = 1;
  for (const double interval : intervals) {
    if (interval > duration) continue;
    most = std::max(most, 2 * duration / interval);
    const std::int64_t q = denominator(interval / duration, most);
    if (q == 0) continue;
    const std::int64_t factor = q / std::gcd(multiple, q);
    if (static_cast<double>(multiple) * static_cast<double>(factor) <= most) multiple *= factor;
  }
  const std::int64_t steps = (static_cast<std::int64_t>(fewest) + multiple - 1) / multiple * multiple;
  return {start, end, duration / static_cast<double>(steps), steps};
}

Schedule::Schedule(const Timeline& timeline, double every)
    : start_(timeline.start),
      end_(timeline.end),
      every_(every),
      steps_apart_(every / timeline.step),
      last_step_(static_cast<double>(timeline.steps)),
      count_(1 + static_cast<std::int64_t>((timeline.end - timeline.start) / every * (1 + 1e-12) + 1e-9)) {}

std::int64_t Schedule::first_after(std::int64_t step) const {
  auto sample =
      static_cast<std::int64_t>(std::min(static_cast<double>(step) / steps_apart_, static_cast<double>(count_)));
  while (nearest_step(sample) <= step) ++sample;
  return sample;
}

double Schedule::position(std::int64_t sample) const {
  const double steps = std::min(static_cast<double>(sample) * steps_apart_, last_step_);
  return std::abs(steps - std::round(steps)) <= 1e-7 + 1e-14 * steps ? std::round(steps) : steps;
}

}  // namespace undula
