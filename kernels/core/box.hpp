#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/core/portable.hpp"

namespace undula {

inline constexpr int kMaxAxes = 4;

/// A global grid index, x first. Axes that a mesh lacks have index 0.
using Index = std::array<int, kMaxAxes>;
using Point = std::array<double, kMaxAxes>;
using Strides = std::array<std::int64_t, kMaxAxes>;

/// The indices from `lower` up to but excluding `upper`. Axes that a mesh lacks span [0, 1).
struct Box {
  Index lower{};
  Index upper{};

  HOST_DEVICE static constexpr Box line(int count) { return {{}, {count, 1, 1, 1}}; }
  HOST_DEVICE static constexpr Box plane(int x0, int y0, int x1, int y1) { return {{x0, y0, 0, 0}, {x1, y1, 1, 1}}; }
  HOST_DEVICE static constexpr Box cell(const Index& at) { return {at, {at[0] + 1, at[1] + 1, at[2] + 1, at[3] + 1}}; }

  HOST_DEVICE constexpr int extent(int axis) const { return std::max(upper[axis] - lower[axis], 0); }
  HOST_DEVICE constexpr std::int64_t rows() const { return std::int64_t{extent(1)} * extent(2) * extent(3); }
  HOST_DEVICE constexpr std::int64_t size() const { return extent(0) * rows(); }
  HOST_DEVICE constexpr bool empty() const { return size() == 0; }

  HOST_DEVICE constexpr bool contains(const Index& at) const {
    bool inside = true;
    for (int a = 0; a < kMaxAxes; ++a) inside = inside && at[a] >= lower[a] && at[a] < upper[a];
    return inside;
  }

  /// The first index of row `row`, counting rows with y fastest.
  HOST_DEVICE constexpr Index row_start(std::int64_t row) const {
    const std::int64_t plane = row / extent(1);
    return {lower[0], lower[1] + static_cast<int>(row % extent(1)), lower[2] + static_cast<int>(plane % extent(2)),
            lower[3] + static_cast<int>(plane / extent(2))};
  }

  /// The index at place `n` of the order in which x runs fastest.
  HOST_DEVICE constexpr Index index(std::int64_t n) const {
    Index at = row_start(n / extent(0));
    at[0] += static_cast<int>(n % extent(0));
    return at;
  }

  HOST_DEVICE constexpr Strides dense_strides() const {
    const std::int64_t row = extent(0);
    return {1, row, row * extent(1), row * extent(1) * extent(2)};
  }

  constexpr Box with(int axis, int from, int to) const {
    Box box = *this;
    box.lower[axis] = from;
    box.upper[axis] = to;
    return box;
  }

  /// Wider by `cells` at both ends of the first `axes` axes.
  constexpr Box grown(int cells, int axes) const {
    Box box = *this;
    for (int a = 0; a < axes; ++a) box = box.with(a, lower[a] - cells, upper[a] + cells);
    return box;
  }

  friend constexpr Box operator&(Box a, const Box& b) {
    for (int n = 0; n < kMaxAxes; ++n) {
      a = a.with(n, std::max(a.lower[n], b.lower[n]), std::min(a.upper[n], b.upper[n]));
    }
    return a;
  }

  friend constexpr bool operator==(const Box&, const Box&) = default;
};

template <class Int>
HOST_DEVICE constexpr Int ceil_div(Int count, Int size) {
  return (count + size - 1) / size;
}

/// The nearest multiples of `step` below and above, for negative values too.
HOST_DEVICE constexpr int round_down(int value, int step) { return value - (value % step + step) % step; }
HOST_DEVICE constexpr int round_up(int value, int step) { return -round_down(-value, step); }

}  // namespace undula
