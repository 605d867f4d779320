#pragma once

#include "kernels/maxwell/yee.hpp"
#include "src/device/device.hpp"

namespace undula::maxwell {

/// The launch of the streaming CUDA kernel.
template <class Real>
struct QuietKernel {
  /// Whether the present GPU has room for it, with this many cells of a row in CPML layers.
  static bool can_run(int layer_slots);
  static void launch(Stream& stream, QuietPass<Real> pass, bool with_layers);
};

}  // namespace undula::maxwell
