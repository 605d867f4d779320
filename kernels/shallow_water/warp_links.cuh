// A step would wait for the halvings of a culvert's discharge. So a warp takes each link, and its lanes try all 31
// discharges that the next five halvings could ask for. That gives the bits of the plain search.
#pragma once

#include "kernels/shallow_water/links.hpp"

namespace undula::shallow_water {

struct WarpBisection {
  template <class Test>
  __device__ double operator()(double high, const Test& passes) const {
    double low = 0;
    NO_UNROLL
    for (int done = 0; done < Bisection::kHalvings; done += 5) {
      // After its leading bit, a lane's number spells the outcomes that would lead to its trial.
      double below = low;
      double above = high;
      for (int bit = 30 - __clz(static_cast<int>(threadIdx.x)); bit >= 0; --bit)
        ((threadIdx.x >> bit & 1U) != 0 ? below : above) = (below + above) / 2;
      const unsigned passed = __ballot_sync(~0U, passes((below + above) / 2));
      for (unsigned lane = 1; lane < 32; lane = 2 * lane + (passed >> lane & 1U))
        ((passed >> lane & 1U) != 0 ? low : high) = (low + high) / 2;
    }
    return low;
  }
};

struct OperateLinksByWarps {
  static constexpr int kThreads = 32;
  OperateLinks links;

  __device__ void operator()(unsigned /*z*/) const {
    links.operate(static_cast<int>(blockIdx.x), WarpBisection{}, threadIdx.x == 0);
  }
};

}  // namespace undula::shallow_water
