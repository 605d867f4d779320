// The sums of volume monitors that a single step takes on the way, from the u that it starts with.
#pragma once

#include "kernels/core/running_sums.hpp"

namespace undula::wave {

/// A spectrum's if it has factors, and else an envelope's.
template <class Real>
struct VolumeSum {
  Box cells;  ///< Its rows start and end on multiples of kLanes.
  View<Real> sums;
  const Real* factors = nullptr;
  int count = 0;

  /// Gives `use` the functor that adds `u` to it.
  template <class Use>
  void with_functor(const View<Real>& u, const Use& use) const {
    factors == nullptr ? use(AddToEnvelope<Real>{u, sums})
                       : use(AddWeighted<View<Real>, Real>{u, factors, count, sums});
  }
};

template <class Real>
struct VolumeSums {
  static constexpr int kMost = 2;
  VolumeSum<Real> each[kMost];
  int count = 0;
};

}  // namespace undula::wave
