// What the shared layers do to any solver's fields.
#pragma once

#include "kernels/core/accumulators.hpp"
#include "kernels/core/view.hpp"

namespace undula {

/// One number for each index of each axis, such as a coordinate or a quadrature weight.
struct AxisTables {
  std::array<const double*, kMaxAxes> values{};
  Index first{};

  HOST_DEVICE double operator()(int axis, const Index& at) const { return values[axis][at[axis] - first[axis]]; }
  HOST_DEVICE double product(const Index& at) const {
    return (*this)(0, at) * (*this)(1, at) * (*this)(2, at) * (*this)(3, at);
  }
};

/// Copies every `stride`-th cell from `first` on. Adding zero removes the sign of a zero, which alone may differ
/// between pass depths where a wall reflects.
template <class Real>
struct Extract {
  View<Real> field;
  View<Real> out;
  Index first;
  Index stride;

  HOST_DEVICE void operator()(const Index& sample) const {
    Index at{};
    for (int a = 0; a < kMaxAxes; ++a) at[a] = first[a] + sample[a] * stride[a];
    out[sample] = field[at] + Real{0};
  }
};

template <class Real>
struct Convert {
  View<const double> values;
  View<Real> field;

  HOST_DEVICE void operator()(const Index& at) const { field[at] = static_cast<Real>(values[at]); }
};

template <class Real>
struct FindNonFinite {
  using Total = FirstCell;
  View<Real> field;

  HOST_DEVICE void operator()(Total& total, const Index& at) const {
    if (!(std::fabs(field[at]) <= std::numeric_limits<Real>::max())) total.mark(at);
  }
};

/// Accepts the values above `floor` and up to `ceiling`.
struct FindRange {
  using Total = ValueRange;
  View<const double> values;
  double floor;
  double ceiling;
  View<const double> mask = {};  ///< If there is one, cells where it is NaN are passed over.

  HOST_DEVICE void operator()(Total& total, const Index& at) const {
    if (mask.data != nullptr && std::isnan(mask[at])) return;
    const double value = values[at];
    if (value > floor && value <= ceiling) {
      total.least = std::min(total.least, value);
      total.most = std::max(total.most, value);
    } else {
      total.refused.mark(at);
    }
  }
};

template <class Real>
struct SumErrors {
  using Total = ErrorSums;
  View<Real> field;
  View<const double> exact;
  AxisTables weights;

  HOST_DEVICE void operator()(Total& total, const Index& at) const {
    const double weight = weights.product(at);
    total.error.add(field[at] - exact[at], weight);
    total.exact.add(exact[at], weight);
    total.volume.add(weight);
  }
};

}  // namespace undula
