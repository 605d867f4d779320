// Runs the functors of kernels/ on a stream's device. For the GPU, a .cu file names each functor once, with the macros
// of launch.cuh.
#pragma once

#include "kernels/core/box.hpp"
#include "src/device/denormals.hpp"
#include "src/device/device.hpp"

namespace undula {

namespace cuda {
template <class Kernel>
void for_each(Stream& stream, const Box& box, const Kernel& kernel);
template <class Kernel>
void for_each_group(Stream& stream, int groups, const Kernel& kernel);
template <class Kernel>
typename Kernel::Total reduce(Stream& stream, const Box& box, const Kernel& kernel);
}  // namespace cuda

/// Less work than this is done sooner by one thread.
inline constexpr std::int64_t kCellsWorthThreads = 8192;

/// A box as runs of at most `length` cells along x, which threads share out.
struct Runs {
  Box box;
  int length;

  HOST_DEVICE std::int64_t per_row() const { return ceil_div(box.extent(0), length); }
  HOST_DEVICE std::int64_t count() const { return box.rows() * per_row(); }
  HOST_DEVICE Index start(std::int64_t run) const {
    Index at = box.row_start(run / per_row());
    at[0] += static_cast<int>(run % per_row()) * length;
    return at;
  }
  HOST_DEVICE int end(const Index& start) const { return std::min(start[0] + length, box.upper[0]); }
};

/// A functor whose call takes as long as that of many cells says how many.
template <class Kernel>
constexpr int cost_of() {
  if constexpr (requires { Kernel::kCost; }) {
    return Kernel::kCost;
  } else {
    return 1;
  }
}

/// Calls `kernel(index)` for every cell. No call may depend on another. The CPU prefers its `along_row`, if it has one.
template <class Kernel>
void for_each(Stream& stream, const Box& box, const Kernel& kernel) {
  if (box.empty()) return;
  if constexpr (kHasCuda) {
    if (stream.on_gpu()) return cuda::for_each(stream, box, kernel);
  }
  const Runs runs{box, 4096 / cost_of<Kernel>()};
#pragma omp parallel if (box.size() * cost_of <Kernel>() > kCellsWorthThreads)
  {
    const FlushDenormals flush;
    const Kernel local = kernel;  // No store can change a local copy, so the compiler may vectorise.
#pragma omp for schedule(static)
    for (std::int64_t run = 0; run < runs.count(); ++run) {
      const Index start = runs.start(run);
      const int end = runs.end(start);
      if constexpr (requires { local.along_row(start, end); }) {
        local.along_row(start, end);
      } else {
#pragma GCC ivdep
        for (int i = start[0]; i < end; ++i) local(Index{i, start[1], start[2], start[3]});
      }
    }
  }
}

/// Calls `kernel(group, lane, lanes)` for every lane of every group. A group has one lane on the CPU.
template <class Kernel>
void for_each_group(Stream& stream, int groups, const Kernel& kernel) {
  if (groups == 0) return;
  if constexpr (kHasCuda) {
    if (stream.on_gpu()) return cuda::for_each_group(stream, groups, kernel);
  }
#pragma omp parallel for schedule(static) if (groups > 64)
  for (int group = 0; group < groups; ++group) kernel(group, 0, 1);
}

/// Calls `kernel(total, index)` for every cell, and waits for the merged total.
template <class Kernel>
typename Kernel::Total reduce(Stream& stream, const Box& box, const Kernel& kernel) {
  typename Kernel::Total total{};
  if (box.empty()) return total;
  if constexpr (kHasCuda) {
    if (stream.on_gpu()) return cuda::reduce(stream, box, kernel);
  }
  const Runs runs{box, 4096};
#pragma omp parallel if (box.size() > kCellsWorthThreads)
  {
    const FlushDenormals flush;
    typename Kernel::Total part{};
#pragma omp for schedule(static) nowait
    for (std::int64_t run = 0; run < runs.count(); ++run) {
      Index at = runs.start(run);
      for (const int end = runs.end(at); at[0] < end; ++at[0]) kernel(part, at);
    }
#pragma omp critical
    total.merge(part);
  }
  return total;
}

}  // namespace undula
