#pragma once

#include "kernels/wave/pass.hpp"
#include "src/device/device.hpp"

namespace undula::wave {

/// The launches of the tuned CUDA kernels.
template <class Real, int R>
struct GpuPasses {
  static int resident_strips(const Device& device, int depth, bool is_rich);
  static void launch_strips(Stream& stream, const Pass<Real>& pass, const Tile* strips, int count);
  static void launch_tiles(Stream& stream, const Pass<Real>& pass, const TileSpan& span);
  /// Whether the card has the shared memory for `advance_once`.
  static bool fits_columns(const DeviceInfo& gpu, const Pass<Real>& pass);
  static void advance_once(Stream& stream, const Pass<Real>& pass, const Box& box);
};

}  // namespace undula::wave
