// One step of a box, in place, by the kernel that suits the device.
#pragma once

#include <omp.h>

#include "kernels/wave/cpu_row.hpp"
#include "src/device/launch.hpp"
#include "src/mesh/boxes.hpp"
#include "src/solvers/wave/gpu_passes.hpp"

namespace undula::wave {

/// `clear` holds no layer.
template <class Real, int R>
void textbook_step(Stream& stream, const Pass<Real>& pass, const Box& box, const Box& clear) {
  const bool is_simple = pass.dimension > 1 && pass.density.data == nullptr && !pass.relaxation.is_on();
  const Box simple = is_simple ? box & clear : Box{};
  pass.dimension == 3 ? for_each(stream, simple, SimpleStep<Real, R, 3>{pass})
                      : for_each(stream, simple, SimpleStep<Real, R, 2>{pass});
  for (const Box& part : difference(box, simple)) for_each(stream, part, PlainStep<Real, R>{pass});
}

/// Whether `single_step` serves a mesh on a device.
template <class Real, int R>
bool has_single_step(const DeviceInfo& device, const Pass<Real>& pass) {
  if constexpr (kHasCuda) {
    if (device.is_gpu) return pass.dimension > 1 && GpuPasses<Real, R>::fits_columns(device, pass);
  }
  return true;
}

template <class Real, int R>
void single_step(Stream& stream, const Pass<Real>& pass, const Box& box) {
  if (box.empty()) return;
  if constexpr (kHasCuda) {
    if (stream.on_gpu()) return GpuPasses<Real, R>::advance_once(stream, pass, box);
  }
  // The planes that the stencil spans stay in the cache, and each thread gets a few parts.
  const int width = std::min(box.extent(0), CpuRows<Real, R>::kLongest);
  const int fewest_parts = ceil_div(4 * omp_get_max_threads(), ceil_div(box.extent(2), 64));
  const int rows = std::clamp(std::min<int>(131072 / (width * sizeof(Real)), box.extent(1) / fewest_parts), 8, 128);
  const std::vector<Box> parts = pieces(box, {width, rows, 64, 1});
#pragma omp parallel if (box.size() > kCellsWorthThreads)
  {
    const FlushDenormals flush;
#pragma omp for schedule(dynamic)
    for (const Box& part : parts) CpuRows<Real, R>(pass, part).advance();
  }
}

}  // namespace undula::wave
