#pragma once

#include "kernels/formula/spline.hpp"
#include "src/device/buffer.hpp"

namespace undula::wigner {

/// Samples of a function of one or two variables, the first fastest. An axis has one knot, or four or more rising ones.
struct Samples {
  std::array<std::vector<double>, 2> knots{{{0}, {0}}};
  std::vector<double> values;
  Spline::Beyond beyond = Spline::Beyond::nothing;
};

/// Not-a-knot cubic splines, which are exact for cubics, in device memory.
class SplineTable {
 public:
  SplineTable(Stream& stream, std::span<const Samples> functions);

  /// For formulas to look up by number. Null if there are none.
  const Spline* splines() const { return splines_.data(); }

 private:
  std::vector<Buffer<double>> knots_;
  std::vector<Buffer<std::array<double, 4>>> values_;
  Buffer<Spline> splines_;
};

/// The same in host memory. It must not outlive its samples.
class HostSplines {
 public:
  explicit HostSplines(std::span<const Samples> functions);
  HostSplines(const HostSplines&) = delete;
  HostSplines& operator=(const HostSplines&) = delete;

  const Spline* splines() const { return splines_.data(); }

 private:
  std::vector<std::vector<std::array<double, 4>>> values_;
  std::vector<Spline> splines_;
};

}  // namespace undula::wigner
