// The signals that the steps are driven with.
#pragma once

#include <functional>
#include <span>

#include "src/io/monitors/dispersion_blocks.hpp"
#include "src/mesh/timeline.hpp"

namespace undula::wave {

/// The values of some signals at each step. Given a band, they carry the time dispersion that monitors take out again.
/// No value depends on the step at which the asking begins, or on the end of the run.
class Drive {
 public:
  using Signals = std::function<void(double time, std::span<double> values)>;
  /// The first step is a Taylor step, which takes half of the acceleration.
  static constexpr double kFirstShare = 0.5;

  /// With a `band` of zero, the values are the signals' own.
  Drive(Signals signals, std::size_t count, const Timeline& timeline, double band);

  /// `step` may not fall from one call to the next.
  std::span<const double> at(std::int64_t step);

  /// The transpose, for one signal: from the derivatives by its value at each step, to those by the signal itself at
  /// the time of each step. It needs some further ones.
  static std::vector<double> transposed(const std::vector<double>& by_step, const Timeline& timeline, double band);

 private:
  void begin_at(std::int64_t step);
  void sample(std::int64_t step);
  /// The same, with each value that is not finite put into its step's sum, and then zero.
  void sample_finite(std::int64_t step);
  /// These add the signals at the time of the next step, or block, to the steps of its window.
  void spread_step();
  void spread_block();
  /// Of the steps from `oldest_` on, that one's sums.
  double* sums_of(std::int64_t step);

  Signals signals_;
  Timeline timeline_;
  std::optional<DispersionKernel> kernel_;
  std::vector<double> values_;
  std::vector<double> at_start_;
  std::int64_t unspread_ = 0;     ///< The next step to spread; zero before the first call.
  std::int64_t block_start_ = 0;  ///< Of the window of the next block.
  std::int64_t oldest_ = 0;
  std::vector<double> sums_;
};

}  // namespace undula::wave
