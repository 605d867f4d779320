#pragma once

#include <optional>
#include <span>

#include "kernels/maxwell/window.hpp"
#include "src/device/device.hpp"

namespace undula::maxwell {

/// The launch of the streaming CUDA kernel.
template <class Real>
struct StreamingKernel {
  /// What the GPU has room for of the `wanted`, with this many cells of a row in CPML layers; none if it cannot run it.
  static std::optional<StreamingShape> shape(const DeviceInfo& gpu, StreamingShape wanted, int end_layer_slots);
  /// The cells that a block completes, when blocks are to cover `box`.
  static Index tile(const Box& box, const StreamingShape& shape, int processors);
  static void launch(Stream& stream, StreamingPass<Real> pass, std::span<const StreamedTile> tiles);
};

/// Each of so many `blocks` takes windows in turn.
template <class Real>
void advance_on_gpu(Stream& stream, const WindowPass<Real>& pass, int blocks);

}  // namespace undula::maxwell
