#include "kernels/maxwell/quiet.cuh"
#include "kernels/maxwell/readout.hpp"
#include "src/device/launch.cuh"
#include "src/solvers/maxwell/quiet_pass.hpp"

namespace undula::maxwell {

template <class Real, int V, int kRows>
void launch_as(Stream& stream, const Medium<Real>& medium, const View<Real>& from, const View<Real>& to, const Box& box,
               int depth) {
  const Index most{round_down(32 * V - 2 * round_up(kPassDepth, V), kLanes), kRows - 2 * kPassDepth, depth};
  const dim3 grid(ceil_div(box.extent(0), most[0]), ceil_div(box.extent(1), most[1]), ceil_div(box.extent(2), most[2]));
  const Index tile{getenv("FULL") ? most[0] : round_up(ceil_div<int>(box.extent(0), grid.x), kLanes), most[1],
                   ceil_div<int>(box.extent(2), grid.z)};
  const auto first = [&](const View<Real>& fields) { return fields.data + (fields.origin - medium.material.origin); };
  constexpr int kBytes = sizeof(QuietMemory<Real, V, kRows>);
  cuda::check(cudaFuncSetAttribute(advance_quiet<Real, V, kRows>, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes));
  advance_quiet<Real, V, kRows><<<grid, dim3(32, kRows), kBytes, cuda::native(stream)>>>(
      {medium, first(from), first(to), from.component_stride, box, tile});
  cuda::check(cudaGetLastError());
}

template <class Real>
void launch_quiet_pass(Stream& stream, const Medium<Real>& medium, const View<Real>& from, const View<Real>& to,
                       const Box& box) {
  static const int variant = getenv("VARIANT") ? atoi(getenv("VARIANT")) : 0;
  static const int depth = getenv("DEPTH") ? atoi(getenv("DEPTH")) : 64;
  constexpr int V = 16 / sizeof(Real);
  if (variant == 0) launch_as<Real, V, 16>(stream, medium, from, to, box, depth);
  if (variant == 1) launch_as<Real, V, 12>(stream, medium, from, to, box, depth);
  if (variant == 2) launch_as<Real, V / 2, 24>(stream, medium, from, to, box, depth);
  if (variant == 3) launch_as<Real, V / 2, 32>(stream, medium, from, to, box, depth);
  if (variant == 4) launch_as<Real, V / 2, 28>(stream, medium, from, to, box, depth);
}

}  // namespace undula::maxwell

using namespace undula::maxwell;

#define PRECISION_KERNELS(Real)                                                                                     \
  template void undula::maxwell::launch_quiet_pass(undula::Stream&, const Medium<Real>&, const undula::View<Real>&, \
                                                   const undula::View<Real>&, const undula::Box&);                  \
  UNDULA_FOR_EACH(HalfStepOnBox<Real, kE>);                                                                         \
  UNDULA_FOR_EACH(HalfStepOnBox<Real, kH>);                                                                         \
  UNDULA_FOR_EACH(HalfStepOnList<Real, kE>);                                                                        \
  UNDULA_FOR_EACH(HalfStepOnList<Real, kH>);                                                                        \
  UNDULA_FOR_EACH(Drive<Real>);                                                                                     \
  UNDULA_FOR_EACH(Couple<Real>);                                                                                    \
  UNDULA_FOR_EACH(Polarise<Real>);                                                                                  \
  UNDULA_FOR_EACH(TurnPhase<Real>);                                                                                 \
  UNDULA_FOR_EACH(Synchronise<Real>);                                                                               \
  UNDULA_FOR_EACH(Stagger<Real>);                                                                                   \
  UNDULA_FOR_EACH(RecordPhasedTaps<Real>);                                                                          \
  UNDULA_FOR_EACH(Transform<Real>);                                                                                 \
  UNDULA_REDUCE(SumEnergy<Real>);                                                                                   \
  UNDULA_REDUCE(SumCouplingEnergy<Real>)

PRECISION_KERNELS(float);
PRECISION_KERNELS(double);
UNDULA_FOR_EACH(CopyMaterials);
UNDULA_FOR_EACH(MarkBusy);
