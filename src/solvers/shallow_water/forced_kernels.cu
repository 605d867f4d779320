// The collocated scheme's barriers, links and forces.
#include "kernels/shallow_water/forced_streaming.cuh"
#include "kernels/shallow_water/warp_links.cuh"
#include "src/device/launch.cuh"
#include "src/solvers/shallow_water/gpu_stage.hpp"

namespace undula::shallow_water {

template <class Real, bool kSecond>
void advance_on_gpu(Stream& stream, const AdvanceForcedInner<Real, kSecond>& work, int rim) {
  const Tiles& tiles = work.stage.tiles;
  cuda::launch(stream, AdvanceForcedTiles<Real, kSecond>{work, rim}, tiles.columns * tiles.rows << tiles.halvings);
}

template <class Real, bool kSecond>
void advance_on_gpu(Stream& stream, const AdvanceForcedEdges<Real, kSecond>& work) {
  using Kernel = AdvanceBarrierCells<Real, kSecond>;
  cuda::launch(stream, Kernel{work}, ceil_div(4 * work.count, Kernel::kThreads));
}

void operate_on_gpu(Stream& stream, const OperateLinks& links, int count) {
  cuda::launch(stream, OperateLinksByWarps{links}, count);
}

}  // namespace undula::shallow_water

namespace water = undula::shallow_water;

#define STAGE_KERNELS(Real, kSecond)                                                                          \
  template void water::advance_on_gpu(undula::Stream&, const water::AdvanceForcedInner<Real, kSecond>&, int); \
  template void water::advance_on_gpu(undula::Stream&, const water::AdvanceForcedEdges<Real, kSecond>&);      \
  UNDULA_FOR_EACH(water::AdvanceForcedEdges<Real, kSecond>);                                                  \
  UNDULA_FOR_EACH(water::AdvanceForcedInner<Real, kSecond>)

#define PRECISION_KERNELS(Real)                                              \
  STAGE_KERNELS(Real, false);                                                \
  STAGE_KERNELS(Real, true);                                                 \
  UNDULA_FOR_EACH(water::ReadPorts<water::CollocatedCells<Real>>);           \
  UNDULA_FOR_EACH(water::FillPorts<water::CollocatedCells<Real>>);           \
  UNDULA_FOR_EACH(water::ReadOtherTaps<Real, water::CollocatedCells<Real>>); \
  UNDULA_FOR_EACH(water::PressOnSeas<Real>);                                 \
  UNDULA_FOR_EACH(water::NoteFloodTimes<Real>);                              \
  UNDULA_FOR_EACH(water::ReadFloodTimes<Real>);                              \
  UNDULA_REDUCE(water::TakeWeightedCensus<water::CollocatedCells<Real>>);    \
  UNDULA_REDUCE(water::MeasureByArea<Real>)

PRECISION_KERNELS(float);
PRECISION_KERNELS(double);
UNDULA_FOR_EACH(water::OperateLinks);
