#pragma once

#include "kernels/shallow_water/forced.hpp"
#include "src/device/device.hpp"

namespace undula::shallow_water {

/// A warp less the lanes at its ends.
inline constexpr int kGpuTileWidth = 32 - 2 * kReach;
/// Over sub-grid terrain, four warps lie side by side.
inline constexpr int kGpuSubgridWidth = 128;

/// Advances the edges of `work`, and the tiles whose kind has `rim` as its kRim bit, in one launch. A first stage
/// reads the `taps` too.
template <class Real, bool kSecond>
void advance_on_gpu(Stream& stream, const AdvanceEdges<Real, kSecond>& work, const ReadTaps<Real>& taps, int rim);
template <class Real, bool kSecond>
void advance_member_on_gpu(Stream& stream, const AdvanceEdges<Real, kSecond>& work, const WeirList& weirs);
template <class Real, bool kSecond>
void advance_on_gpu(Stream& stream, const AdvanceForcedInner<Real, kSecond>& work, int rim);
/// Where no forces act.
template <class Real, bool kSecond>
void advance_on_gpu(Stream& stream, const AdvanceForcedEdges<Real, kSecond>& work);
void operate_on_gpu(Stream& stream, const OperateLinks& links, int count);
/// Calls `work.column(i, first_row, end_row)` in all the active tiles over sub-grid terrain.
template <class Work>
void advance_columns_on_gpu(Stream& stream, const Work& work);

}  // namespace undula::shallow_water
