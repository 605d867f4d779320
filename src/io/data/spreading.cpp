#include "src/io/data/spreading.hpp"

#include "src/device/launch.hpp"

namespace undula {
namespace {

bool is_identity(const AxisBlends& axis) {
  std::int64_t n = 0;
  return axis.blends.size() == axis.samples.coordinates.size() &&
         std::ranges::all_of(axis.blends, [&](const Blend& blend) { return blend.low == n++ && blend.weight == 0; });
}

/// `inner` values follow each other for each index of the axis.
std::vector<double> spread_along(const std::vector<double>& values, const AxisBlends& axis, std::int64_t inner) {
  constexpr std::int64_t kRun = 512;
  const auto indices = std::ssize(axis.blends);
  const auto samples = std::ssize(axis.samples.coordinates);
  const std::int64_t outer = std::ssize(values) / (indices * inner);
  std::vector<double> out(outer * samples * inner);
#pragma omp parallel for schedule(static) collapse(2) if (std::ssize(values) > kCellsWorthThreads)
  for (std::int64_t line = 0; line < outer; ++line) {
    for (std::int64_t first = 0; first < inner; first += kRun) {
      double* to = &out[line * samples * inner];
      for (std::int64_t index = 0; index < indices; ++index) {
        const auto [low, high, weight] = axis.blends[index];
        const double* from = &values[(line * indices + index) * inner];
        for (std::int64_t n = first; n < std::min(inner, first + kRun); ++n) {
          to[low * inner + n] += (1 - weight) * from[n];
          to[high * inner + n] += weight * from[n];
        }
      }
    }
  }
  return out;
}

}  // namespace

Derivative spread_onto_samples(std::vector<double> values, const std::vector<AxisBlends>& axes) {
  Derivative spread{std::vector<Derivative::Dimension>(axes.size()), {}};
  Box samples = Box::cell({});
  for (int a = 0; a < std::ssize(axes); ++a) {
    if (!is_identity(axes[a])) values = spread_along(values, axes[a], samples.size());
    samples.upper[a] = static_cast<int>(axes[a].samples.coordinates.size());
    spread.dimensions[axes[a].place] = axes[a].samples;
  }
  if (std::ranges::is_sorted(axes, std::greater(), &AxisBlends::place)) {
    spread.values = std::move(values);
    return spread;
  }
  Strides strides{};
  for (std::size_t a = 0; a < axes.size(); ++a) {
    strides[a] = 1;
    for (std::size_t n = axes[a].place + 1; n < axes.size(); ++n)
      strides[a] *= std::ssize(spread.dimensions[n].coordinates);
  }
  spread.values.resize(values.size());
#pragma omp parallel for schedule(static) if (std::ssize(values) > kCellsWorthThreads)
  for (std::int64_t row = 0; row < samples.rows(); ++row) {
    const Index at = samples.row_start(row);
    double* to = &spread.values[at[1] * strides[1] + at[2] * strides[2] + at[3] * strides[3]];
    for (std::int64_t i = 0; i < samples.extent(0); ++i) to[i * strides[0]] = values[row * samples.extent(0) + i];
  }
  return spread;
}

}  // namespace undula
