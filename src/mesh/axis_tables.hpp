#pragma once

#include <functional>

#include "kernels/core/field_ops.hpp"
#include "src/mesh/domain.hpp"
#include "src/mesh/field.hpp"

namespace undula {

/// Owns the device memory behind AxisTables for the indices of a box.
class AxisTableSet {
 public:
  using Entry = std::function<double(int axis, int index)>;

  AxisTableSet(Stream& stream, const Box& box, const Entry& entry) {
    tables_.first = box.lower;
    for (int a = 0; a < kMaxAxes; ++a) {
      std::vector<double> values(box.extent(a));
      for (int n = 0; n < box.extent(a); ++n) values[n] = entry(a, box.lower[a] + n);
      buffers_[a] = Buffer<double>(stream, values);
      tables_.values[a] = buffers_[a].data();
    }
  }

  const AxisTables& view() const { return tables_; }

 private:
  std::array<Buffer<double>, kMaxAxes> buffers_;
  AxisTables tables_;
};

/// The weights of the trapezoidal rule over `region`, for this rank's cells.
inline AxisTableSet quadrature_weights(const Domain& domain, const Location& location, const Box& region) {
  return {domain.stream, domain.owned(location), [&](int a, int index) {
            if (a >= domain.grid.dimension()) return 1.0;
            const Axis& axis = domain.grid.axes[a];
            if (location[a] == Place::node && !axis.is_periodic()) {
              if (index == region.lower[a]) return axis.spacing(index) / 2;
              if (index == region.upper[a] - 1) return axis.spacing(index - 1) / 2;
            }
            return axis.weight(location[a], index);
          }};
}

}  // namespace undula
