#include "src/io/monitors/dispersion_blocks.hpp"

#include <bit>
#include <numbers>

namespace undula {
namespace {

constexpr double kTwoPi = 2 * std::numbers::pi;
/// Before so many samples, and so many steps, the plain sums are as fast.
constexpr double kPlainSamples = 8192;
/// Each time that the run doubles. A run takes the steps that complete its last block.
constexpr std::int64_t kBlocksPerOctave = 32;
/// The band's edge is an error function with this many standard deviations to each side of its middle, and a sum ends
/// at that many of the edge's Fourier transform.
constexpr double kEdgeDeviations = 5;
constexpr double kBlurDeviations = 6;

}  // namespace

std::int64_t DispersionBlock::earliest(double spacing) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(kPlainSamples / std::min(spacing, 1.0))));
}

DispersionBlock::DispersionBlock(const DispersionKernel& kernel, std::int64_t sample, double steps_apart)
    : spacing(steps_apart) {
  sample = std::max(sample, earliest(spacing));
  samples = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(sample))) / kBlocksPerOctave;
  first_sample = sample / samples * samples;
  const double start = std::min(position(first_sample), 1e18);
  blur = 20 * std::cbrt(start);
  // The edge's frequencies are picked up so early that their blur does not reach past a sample's own time.
  edge[0] = std::max(kernel.angle(), 2 * std::acos(1 - blur / start));
  edge[1] = edge[0] + 2 * kEdgeDeviations * kBlurDeviations / blur;
  first_step = static_cast<std::int64_t>(start * std::cos(edge[1] / 2) - blur);
  last_step = DispersionKernel::last(std::min(position(first_sample + samples - 1), 1e18));
}

struct BlockTransform::Plan {
  std::int64_t inputs = 0;
  std::vector<double> input_angles;
  std::vector<Nufft::Complex> factors;
  std::vector<double> output_angles;

  Plan(const DispersionBlock& block, Way way) {
    const bool is_trace = way == Way::trace;
    const std::int64_t steps = block.last_step + 1 - block.first_step;
    const auto first_step = static_cast<double>(block.first_step);
    const double first_sample = block.position(block.first_sample);
    // No image of the result, a period away, may reach the outputs.
    double period = static_cast<double>(steps) + block.blur;
    if (is_trace) period = std::max(period, (first_step + period) / std::cos(block.edge[1] / 2) - first_sample);

    inputs = is_trace ? steps : block.samples;
    const double highest = is_trace ? 2 * std::sin(block.edge[1] / 2) : block.edge[1];
    for (int k = 0; kTwoPi * k < highest * period; ++k) {
      const double to = kTwoPi * k / period;
      const double from = is_trace ? 2 * std::asin(to / 2) : 2 * std::sin(to / 2);
      const double theta = is_trace ? from : to;
      const double past = (2 * theta - block.edge[0] - block.edge[1]) / (block.edge[1] - block.edge[0]);
      const double slope = is_trace ? 1 / std::cos(theta / 2) : std::cos(theta / 2);
      input_angles.push_back(-from);
      factors.push_back(
          std::polar((k == 0 ? 0.5 : 1) * std::erfc(kEdgeDeviations * past / std::numbers::sqrt2) * slope / period,
                     is_trace ? to * first_sample - from * first_step : to * first_step - from * first_sample));
    }
    for (std::int64_t n = 0; n < (is_trace ? block.samples : steps); ++n)
      output_angles.push_back(kTwoPi * block.position(n) / period);
  }
};

BlockTransform::BlockTransform(const DispersionBlock& block, Way way) : BlockTransform(Plan(block, way)) {}

BlockTransform::BlockTransform(Plan plan)
    : inputs_(plan.inputs),
      to_spectrum_(inputs_, plan.input_angles),
      factors_(std::move(plan.factors)),
      from_spectrum_(std::ssize(factors_), plan.output_angles) {}

void BlockTransform::add(const double* in, std::int64_t count, double* out) const {
#pragma omp parallel for schedule(static) if (count > 1)
  for (std::int64_t series = 0; series < count; ++series) {
    std::vector<Nufft::Complex> values(inputs_);
    for (std::int64_t n = 0; n < inputs_; ++n) values[n] = in[n * count + series];
    values = to_spectrum_(values);
    for (std::size_t k = 0; k < values.size(); ++k) values[k] *= factors_[k];
    values = from_spectrum_(values);
    for (std::int64_t n = 0; n < std::ssize(values); ++n) out[n * count + series] += values[n].real();
  }
}

}  // namespace undula
