// Judgements of a whole field. Both are collective.
#pragma once

#include "src/io/data/quantity.hpp"

namespace undula {

/// The first cell, if any, whose value is infinite or NaN.
FirstCell find_non_finite(const Domain& domain, const FieldInfo& field, const AnyView& values);

/// The mean magnitude, the root mean square and the largest magnitude over the user's box.
struct Norms {
  double l1 = 0;
  double l2 = 0;
  double max = 0;
};

struct FieldError {
  Norms absolute;
  std::optional<Norms> relative;  ///< None where the exact field is zero.
};

FieldError measure_error(const Domain& domain, const FieldInfo& field, const AnyView& values, const Quantity& exact,
                         double time);

}  // namespace undula
