// Evenly spaced samples of a band-limited signal.
#pragma once

#include <span>
#include <vector>

namespace undula {

/// Interpolates them by a windowed sinc, to 1e-4 up to 0.8 of their Nyquist frequency. Past either end they continue as
/// their image in the last point, which keeps the value and the slope there.
class SincTable {
 public:
  /// Whether there are two or more rising times, and they are evenly spaced but for rounding.
  static bool is_even(std::span<const double> times);

  /// The times must be so.
  SincTable(std::span<const double> times, std::span<const double> values);

  /// False for a table of a few corners, or with jumps, at which a sinc would ring.
  bool is_band_limited() const;
  bool covers(double time) const { return time >= start_ && time <= end_; }
  double operator()(double time) const;
  /// The transpose: adds `weight` times what each sample gives at that time.
  void spread(double time, double weight, std::span<double> samples) const;

 private:
  double start_;
  double end_;
  double interval_;
  std::vector<double> padded_;
};

}  // namespace undula
