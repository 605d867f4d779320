// The sums of time_dispersion.hpp for many late samples at once, whose windows are too long to weigh one by one.
//
// Within the band, 2 J₂ₙ(2p) is the integral of exp(i p Ω − i n θ) dθ / 2π, with Ω in radians a step. So a trace is
// its readings' spectrum at θ(Ω), summed over even Ω, and a signal the reverse: two non-uniform FFTs. Blocks are a
// fixed share of the time so far, which makes the cost N log N. They depend on nothing but the samples' numbers.
#pragma once

#include "src/device/nufft.hpp"
#include "src/io/monitors/time_dispersion.hpp"

namespace undula {

/// Some of the samples that lie `spacing` steps apart, and the steps that their sums have.
struct DispersionBlock {
  /// The first sample that is in any block.
  static std::int64_t earliest(double spacing);

  /// The block that holds `sample`; for an earlier one, the first block.
  DispersionBlock(const DispersionKernel& kernel, std::int64_t sample, double steps_apart);

  double position(std::int64_t sample) const { return spacing * static_cast<double>(sample); }

  double spacing;
  std::int64_t first_sample = 0;
  std::int64_t samples = 0;
  std::int64_t first_step = 0;
  std::int64_t last_step = 0;
  /// The band is whole up to the first θ, and has faded out at the second. That spreads a sum by `blur` steps.
  std::array<double, 2> edge{};
  double blur = 0;
};

class BlockTransform {
 public:
  enum class Way {
    trace,  ///< From the block's steps to its samples.
    signal  ///< From its samples, a step apart, to its steps.
  };

  BlockTransform(const DispersionBlock& block, Way way);

  /// Adds the transforms of `count` series to `out`. In both, the series' values at one time lie together.
  void add(const double* in, std::int64_t count, double* out) const;

 private:
  struct Plan;
  explicit BlockTransform(Plan plan);

  std::int64_t inputs_;
  Nufft to_spectrum_;
  std::vector<Nufft::Complex> factors_;
  Nufft from_spectrum_;
};

}  // namespace undula
