#include "src/io/data/sinc_table.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "src/mesh/interpolation.hpp"

namespace undula {
namespace {

constexpr int kRadius = 16;
constexpr double kKaiserShape = 9.5;
constexpr int kPhases = 512;  ///< Between two samples.

constexpr std::ptrdiff_t kFewestSamples = 12;

/// A low-pass filter with its edge at `cut` times the Nyquist frequency.
double windowed_sinc(double distance, double cut) {
  const double angle = std::numbers::pi * distance;
  return distance == 0 ? cut : kaiser_window(distance / kRadius, kKaiserShape) * std::sin(cut * angle) / angle;
}

double tabulated_sinc(double distance) {
  static const std::vector<double> kTable = [] {
    std::vector<double> table(kRadius * kPhases + 2);
    for (int n = 0; n < kRadius * kPhases; ++n) table[n] = windowed_sinc(static_cast<double>(n) / kPhases, 1);
    return table;
  }();
  const double place = std::abs(distance) * kPhases;
  const auto below = static_cast<int>(place);
  return kTable[below] + (place - below) * (kTable[below + 1] - kTable[below]);
}

}  // namespace

bool SincTable::is_even(std::span<const double> times) {
  if (times.size() < 2) return false;
  const double interval = (times.back() - times[0]) / static_cast<double>(times.size() - 1);
  for (int n = 0; n < std::ssize(times); ++n) {
    if (std::abs(times[n] - times[0] - n * interval) > 0.02 * interval) return false;
  }
  return true;
}

SincTable::SincTable(std::span<const double> times, std::span<const double> values)
    : start_(times[0]),
      end_(times.back()),
      interval_((end_ - start_) / static_cast<double>(times.size() - 1)),
      padded_(values.size() + 2 * std::size_t{kRadius}) {
  std::ranges::copy(values, padded_.begin() + kRadius);
  const std::size_t last = kRadius + values.size() - 1;
  for (int n = 1; n <= kRadius; ++n) {
    padded_[kRadius - n] = 2 * padded_[kRadius] - padded_[kRadius + n];
    padded_[last + n] = 2 * padded_[last] - padded_[last - n];
  }
}

/// A jump leaves 0.05 of its height above 0.9 of the Nyquist frequency, and a corner 0.01 of its change of slope.
bool SincTable::is_band_limited() const {
  const std::span<const double> values(padded_.begin() + kRadius, padded_.end() - kRadius);
  if (std::ssize(values) < kFewestSamples) return false;
  const auto [least, most] = std::ranges::minmax(values);
  std::vector<double> filter;
  for (int n = -kRadius; n <= kRadius; ++n) filter.push_back(windowed_sinc(n, 0.9));
  for (std::size_t n = 0; n < values.size(); ++n) {
    double above = 0;
    for (std::size_t k = 0; k < filter.size(); ++k) above += filter[k] * (values[n] - padded_[n + k]);
    if (!(std::abs(above) < 0.02 * (most - least))) return false;
  }
  return true;
}

void SincTable::spread(double time, double weight, std::span<double> samples) const {
  const auto last = std::ssize(samples) - 1;
  const auto add = [&](std::int64_t n, double share) {
    for (; n < 0 || n > last; share = -share) {
      const std::int64_t end = n < 0 ? 0 : last;
      samples[end] += 2 * share;
      n = 2 * end - n;
    }
    samples[n] += share;
  };
  const double position = (time - start_) / interval_;
  const auto below = static_cast<std::int64_t>(position);
  double rest = weight;
  for (std::int64_t n = below + 1 - kRadius; n <= below + kRadius; ++n) {
    const double share = weight * tabulated_sinc(position - static_cast<double>(n));
    add(n, share);
    rest -= share;
  }
  add(below, rest);
}

double SincTable::operator()(double time) const {
  const double position = (time - start_) / interval_;
  const auto below = static_cast<std::int64_t>(position);
  const double* nearby = &padded_[kRadius + below];
  // Differences leave a constant exact.
  double sum = nearby[0];
  for (int n = 1 - kRadius; n <= kRadius; ++n)
    sum += (nearby[n] - nearby[0]) * tabulated_sinc(position - static_cast<double>(below + n));
  return sum;
}

}  // namespace undula
