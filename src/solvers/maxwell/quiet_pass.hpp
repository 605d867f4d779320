#pragma once

#include <span>

#include "kernels/maxwell/yee.hpp"
#include "src/device/device.hpp"

namespace undula::maxwell {

/// The launch of the streaming CUDA kernel.
template <class Real>
struct QuietKernel {
  /// Whether the present GPU has room for it, with this many cells of a row in CPML layers.
  static bool can_run(int layer_slots);
  /// The cells that a block completes, when it is to cover `box`.
  static Index tile(const Box& box);
  static void launch(Stream& stream, QuietPass<Real> pass, std::span<const Group> tiles, bool with_layers);
};

}  // namespace undula::maxwell
