// Ghost cells along x are advanced with the other cells of their groups. What no exchange then refreshes is not part of
// the scheme: it can grow until it overflows, and NaN spreads even through a factor of zero.
#pragma once

#include "kernels/maxwell/yee.hpp"

namespace undula::maxwell {

/// Zeroes all such state in a column of ghost cells.
template <class Real>
struct ClearGhostColumn {
  static constexpr int kCost = 8;
  View<Real> fields;
  unsigned unread;  ///< A bit for each of the six components.
  int parts;
  std::array<View<Real>, 3> layers;
  std::array<const int*, 3> layer_slot;
  int layer_values;  ///< For each part.

  HOST_DEVICE void operator()(const Index& at) const {
    for (int n = 0; n < kComponents * parts; ++n) {
      if ((unread >> (n % kComponents) & 1U) != 0) fields.component(n)[at] = 0;
    }
    UNROLL
    for (int a = 0; a < 3; ++a) {
      Index slot = at;
      slot[a] = layer_slot[a][at[a]];
      for (int n = 0; n < layer_values * parts && slot[a] >= 0; ++n) layers[a].component(n)[slot] = 0;
    }
  }
};

}  // namespace undula::maxwell
