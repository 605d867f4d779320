#pragma once

#include "kernels/core/pack.hpp"
#include "kernels/wave/relaxation.hpp"

namespace undula::wave {

/// Neighbouring cells of one row, held by one thread and moved 16 bytes at a time.
template <class Real>
using Lanes = Pack<Real, kLanes>;

/// Turns `previous` into what stands for it with a loss, and advances the memory that is `held`.
template <class Real>
__device__ __forceinline__ void relax_lanes(const Relaxation<Real>& relaxation, const Lanes<Real>& now,
                                            Lanes<Real>& previous, const Lanes<Real> strength,
                                            Lanes<Real> (&held)[kMechanisms]) {
  UNROLL
  for (int v = 0; v < kLanes; ++v) {
    std::array<Real, kMechanisms> own{held[0][v], held[1][v], held[2][v]};
    previous[v] = relaxation(now[v], previous[v], strength[v], own);
    UNROLL
    for (int n = 0; n < kMechanisms; ++n) held[n][v] = own[n];
  }
}

}  // namespace undula::wave
