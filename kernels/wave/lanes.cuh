#pragma once

#include "kernels/core/view.hpp"

namespace undula::wave {

/// Neighbouring cells of one row, held by one thread and moved 16 bytes at a time.
template <class Real>
struct alignas(16) Lanes {
  Real cells[kLanes];

  __device__ Real& operator[](int i) { return cells[i]; }
  __device__ Real operator[](int i) const { return cells[i]; }
};

}  // namespace undula::wave
