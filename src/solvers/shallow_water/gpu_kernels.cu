#include "kernels/shallow_water/member_stage.cuh"
#include "kernels/shallow_water/readout.hpp"
#include "kernels/shallow_water/setup.hpp"
#include "src/device/launch.cuh"
#include "src/solvers/shallow_water/gpu_stage.hpp"

namespace undula::shallow_water {

template <class Real, bool kSecond>
void advance_on_gpu(Stream& stream, const AdvanceEdges<Real, kSecond>& work, const ReadTaps<Real>& taps, int rim) {
  const Tiles& tiles = work.stage.tiles;
  const int blocks =
      blocks_for_edges(work.edges.count) + ceil_div(taps.count, 32) + (tiles.columns * tiles.rows << tiles.halvings);
  work.stage.fields.has_extras ? cuda::launch(stream, AdvanceTiles<Real, kSecond, true>{work, taps, rim}, blocks)
                               : cuda::launch(stream, AdvanceTiles<Real, kSecond, false>{work, taps, rim}, blocks);
}

template <class Real, bool kSecond>
void advance_member_on_gpu(Stream& stream, const AdvanceEdges<Real, kSecond>& work, const WeirList& weirs) {
  const Stage<Real, kSecond>& stage = work.stage;
  const dim3 tiles(stage.tiles.columns, stage.tiles.rows);
  stage.fields.has_extras ? cuda::launch(stream, StreamTiles<Real, kSecond, true>{stage, weirs}, tiles)
                          : cuda::launch(stream, StreamTiles<Real, kSecond, false>{stage, weirs}, tiles);
  using Listed = AdvanceListedCells<Real, kSecond>;
  const int blocks = ceil_div<int>(work.edges.count + stage.fields.owned.size() / 128 + 1, Listed::kThreads);
  cuda::launch(stream, Listed{work, weirs, blocks}, blocks);
}

}  // namespace undula::shallow_water

namespace water = undula::shallow_water;

#define STAGE_KERNELS(Real, kSecond)                                                                     \
  template void water::advance_on_gpu(undula::Stream&, const water::AdvanceEdges<Real, kSecond>&,        \
                                      const water::ReadTaps<Real>&, int);                                \
  template void water::advance_member_on_gpu(undula::Stream&, const water::AdvanceEdges<Real, kSecond>&, \
                                             const water::WeirList&);                                    \
  UNDULA_FOR_EACH(water::AdvanceEdges<Real, kSecond>);                                                   \
  UNDULA_FOR_EACH(water::AdvanceInner<Real, kSecond>)

#define PRECISION_KERNELS(Real)                  \
  STAGE_KERNELS(Real, false);                    \
  STAGE_KERNELS(Real, true);                     \
  UNDULA_FOR_EACH_GROUP(water::Tick<Real>);      \
  UNDULA_FOR_EACH(water::Derive<Real>);          \
  UNDULA_FOR_EACH(water::ReadTaps<Real>);        \
  UNDULA_FOR_EACH(water::OpenEnvelope<Real>);    \
  UNDULA_FOR_EACH(water::ReadEnvelope<Real>);    \
  UNDULA_FOR_EACH(water::PaintValues<Real>);     \
  UNDULA_FOR_EACH_GROUP(water::PaintRuns<Real>); \
  UNDULA_FOR_EACH(water::MarkEdges<Real>);       \
  UNDULA_FOR_EACH(water::TakeSoundings<Real>);   \
  UNDULA_FOR_EACH(water::MarkTiles<Real>);       \
  UNDULA_REDUCE(water::Measure<Real>);           \
  UNDULA_REDUCE(water::TakeCensus<Real>)

PRECISION_KERNELS(float);
PRECISION_KERNELS(double);
