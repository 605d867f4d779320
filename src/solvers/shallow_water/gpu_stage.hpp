#pragma once

#include "kernels/shallow_water/readout.hpp"
#include "src/device/device.hpp"

namespace undula::shallow_water {

/// A warp less the lanes at its ends.
inline constexpr int kGpuTileWidth = 32 - 2 * kReach;

/// Advances the edges of `work`, and the tiles whose kind has `rim` as its kRim bit, in one launch. A first stage
/// reads the `taps` too.
template <class Real, bool kSecond>
void advance_on_gpu(Stream& stream, const AdvanceEdges<Real, kSecond>& work, const ReadTaps<Real>& taps, int rim);
template <class Real, bool kSecond>
void advance_member_on_gpu(Stream& stream, const AdvanceEdges<Real, kSecond>& work, const WeirList& weirs);

}  // namespace undula::shallow_water
