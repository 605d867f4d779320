#include "src/solvers/wave/drive.hpp"

#include <numeric>
#include <utility>

namespace undula::wave {
namespace {

/// The sum over the samples is a poor integral of a jump at the start. A constant is its own transform, so for the
/// steps below this one the signal's first value is taken out of the sum.
constexpr std::int64_t kStartingSteps = 16;

constexpr std::size_t kProductsWorthThreads = 1 << 17;

bool is_silent(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return value == 0; });
}

}  // namespace

Drive::Drive(Signals signals, std::size_t count, const Timeline& timeline, double band)
    : signals_(std::move(signals)), timeline_(timeline), values_(count) {
  if (band > 0 && count > 0) kernel_.emplace(band, timeline.step);
}

void Drive::sample(std::int64_t step) {
  signals_(timeline_.start + static_cast<double>(step) * timeline_.step, values_);
  // A formula need not hold past the end.
  if (step >= timeline_.steps)
    std::ranges::replace_if(
        values_, [](double value) { return !std::isfinite(value); }, 0);
}

std::span<const double> Drive::at(std::int64_t step) {
  if (!kernel_) {
    sample(step);
    return values_;
  }
  if (unspread_ == 0) begin_at(step);
  // The first block's window starts before those of the steps that precede it.
  while (unspread_ < DispersionBlock::earliest(1) &&
         std::min(kernel_->first(static_cast<double>(unspread_)), block_start_) <= step)
    spread_step();
  while (block_start_ <= step) spread_block();
  const double* sums = sums_of(step);
  // The rest is moved only once it is the smaller part.
  if (const std::ptrdiff_t past = sums - sums_.data(); 2 * past > std::ssize(sums_)) {
    sums_.erase(sums_.begin(), sums_.begin() + past);
    oldest_ = step;
  }
  return {sums_of(step), values_.size()};
}

std::vector<double> Drive::transposed(const std::vector<double>& by_step, const Timeline& timeline, double band) {
  if (band == 0) return by_step;
  const DispersionKernel kernel(band, timeline.step);
  const auto steps = std::ssize(by_step);
  std::vector<double> by_time{std::accumulate(by_step.begin(), by_step.begin() + std::min(steps, kStartingSteps), 0.0)};
  for (std::int64_t time = 1; kernel.first(static_cast<double>(time)) < steps; ++time) {
    const DispersionKernel::Weights weights = kernel.for_signal(time);
    double sum = 0;
    for (std::int64_t to = weights.first; to < std::min(steps, weights.first + std::ssize(weights.values)); ++to) {
      const double term = weights.values[to - weights.first] * by_step[to];
      sum += term;
      if (to < kStartingSteps) by_time[0] -= term;
    }
    by_time.push_back(sum);
  }
  return by_time;
}

void Drive::begin_at(std::int64_t step) {
  oldest_ = step;
  unspread_ = std::max<std::int64_t>(step, 1);
  while (unspread_ > 1 && DispersionKernel::last(static_cast<double>(unspread_ - 1)) >= step) --unspread_;
  const DispersionBlock block(*kernel_, unspread_, 1);
  unspread_ = std::min(unspread_, block.first_sample);
  block_start_ = block.first_step;
  sample(0);
  at_start_ = values_;
  for (std::int64_t n = step; n < kStartingSteps; ++n) std::ranges::copy(at_start_, sums_of(n));
}

double* Drive::sums_of(std::int64_t step) {
  sums_.resize(std::max(sums_.size(), (step + 1 - oldest_) * values_.size()));
  return &sums_[(step - oldest_) * values_.size()];
}

void Drive::sample_finite(std::int64_t step) {
  sample(step);
  // A value that is not finite must stop the run at its own step, and no earlier.
  for (std::size_t n = 0; n < values_.size(); ++n) {
    if (std::isfinite(values_[n])) continue;
    if (step >= oldest_) sums_of(step)[n] = values_[n];
    values_[n] = 0;
  }
}

void Drive::spread_block() {
  const DispersionBlock block(*kernel_, unspread_, 1);
  std::vector<double> samples;
  for (; unspread_ < block.first_sample + block.samples; ++unspread_) {
    sample_finite(unspread_);
    samples.insert(samples.end(), values_.begin(), values_.end());
  }
  block_start_ = DispersionBlock(*kernel_, unspread_, 1).first_step;
  if (is_silent(samples)) return;

  const auto count = std::ssize(values_);
  std::vector<double> shares((block.last_step + 1 - block.first_step) * count);
  BlockTransform(block, BlockTransform::Way::signal).add(samples.data(), count, shares.data());
  sums_of(block.last_step);
  const std::int64_t skipped = std::max<std::int64_t>(0, oldest_ - block.first_step);
  double* sums = sums_of(block.first_step + skipped);
  std::transform(shares.begin() + skipped * count, shares.end(), sums, sums, std::plus());
}

void Drive::spread_step() {
  const std::int64_t step = unspread_++;
  sample_finite(step);
  if (is_silent(values_) && kernel_->first(static_cast<double>(step)) >= kStartingSteps) return;

  const DispersionKernel::Weights weights = kernel_->for_signal(step);
  const std::int64_t end = weights.first + std::ssize(weights.values);
  sums_of(end);
  const std::size_t count = values_.size();
#pragma omp parallel for schedule(static) if (count * weights.values.size() > kProductsWorthThreads)
  for (std::int64_t to = std::max(weights.first, oldest_); to < end; ++to) {
    const double weight = weights.values[to - weights.first];
    double* sums = &sums_[(to - oldest_) * count];
    for (std::size_t n = 0; n < count; ++n) sums[n] += weight * (values_[n] - (to < kStartingSteps ? at_start_[n] : 0));
  }
}

}  // namespace undula::wave
