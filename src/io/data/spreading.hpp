// The transpose of interpolation from an array to the grid.
#pragma once

#include "kernels/core/interpolate.hpp"
#include "src/io/data/derivative.hpp"

namespace undula {

/// How one axis of the grid reads an array.
struct AxisBlends {
  Derivative::Dimension samples;
  std::vector<Blend> blends;  ///< For each index of a box.
  std::size_t place = 0;      ///< Among the array's dimensions.
};

/// `values` are those of a box, x fastest. Each sum is taken in one order, whatever the threads.
Derivative spread_onto_samples(std::vector<double> values, const std::vector<AxisBlends>& axes);

}  // namespace undula
