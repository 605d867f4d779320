#pragma once

#include "kernels/maxwell/yee.hpp"
#include "src/device/device.hpp"

namespace undula::maxwell {

/// Takes the quiet cells of `box` through kPassDepth steps on a GPU. `from` and `to` have one part's six components.
template <class Real>
void launch_quiet_pass(Stream& stream, const Medium<Real>& medium, const View<Real>& from, const View<Real>& to,
                       const Box& box);

}  // namespace undula::maxwell
