#pragma once

namespace undula {

/// Every kernel is entered through this. From Hopper on, a kernel is launched while the one before it still runs, which
/// hides most of the cost of a launch: it waits here for that one's results, and then lets the next be launched.
__device__ __forceinline__ void follow_last_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

}  // namespace undula
