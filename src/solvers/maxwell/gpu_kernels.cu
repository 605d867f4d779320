#include "kernels/maxwell/quiet.cuh"
#include "kernels/maxwell/readout.hpp"
#include "src/device/launch.cuh"
#include "src/solvers/maxwell/quiet_pass.hpp"

namespace undula::maxwell {
namespace {

/// A thread holds 16 bytes of a row. With more rows than these, its registers would spill.
template <class Real>
constexpr int kCells = 16 / sizeof(Real);
constexpr int kRows = 12;

template <class Real>
int shared_bytes(bool with_layers) {
  return sizeof(QuietMemory<Real, kCells<Real>, kRows>) +
         (with_layers ? sizeof(LayerMemory<Real, kCells<Real>, kRows>) : 0);
}

}  // namespace

template <class Real>
bool QuietKernel<Real>::can_run(int layer_slots) {
  int device = 0;
  int room = 0;
  cuda::check(cudaGetDevice(&device));
  cuda::check(cudaDeviceGetAttribute(&room, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  return layer_slots <= kMostLayerSlots && shared_bytes<Real>(layer_slots > 0) <= room;
}

template <class Real>
Index QuietKernel<Real>::tile(const Box& box) {
  constexpr int V = kCells<Real>;
  return {round_down(32 * V - 2 * round_up(kPassDepth, V), kLanes), kRows - 2 * kPassDepth,
          ceil_div(box.extent(2), ceil_div(box.extent(2), kLongestColumn)), 1};
}

template <class Real>
void QuietKernel<Real>::launch(Stream& stream, QuietPass<Real> pass, std::span<const Group> tiles, bool with_layers) {
  if (tiles.empty()) return;
  pass.tile = tile(pass.box);
  pass.tiles = tiles.data();
  pass.takes_layers = with_layers;
  const auto kernel = advance_quiet<Real, kCells<Real>, kRows>;
  const int bytes = shared_bytes<Real>(with_layers);
  cuda::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  kernel<<<tiles.size(), dim3(32, kRows), bytes, cuda::native(stream)>>>(pass);
  cuda::check(cudaGetLastError());
}

}  // namespace undula::maxwell

using namespace undula::maxwell;

#define PRECISION_KERNELS(Real)                       \
  template struct undula::maxwell::QuietKernel<Real>; \
  UNDULA_FOR_EACH(HalfStepOnBox<Real, kE>);           \
  UNDULA_FOR_EACH(HalfStepOnBox<Real, kH>);           \
  UNDULA_FOR_EACH(HalfStepOnList<Real, kE>);          \
  UNDULA_FOR_EACH(HalfStepOnList<Real, kH>);          \
  UNDULA_FOR_EACH(Drive<Real>);                       \
  UNDULA_FOR_EACH(Couple<Real>);                      \
  UNDULA_FOR_EACH(Polarise<Real>);                    \
  UNDULA_FOR_EACH(TurnPhase<Real>);                   \
  UNDULA_FOR_EACH(Synchronise<Real>);                 \
  UNDULA_FOR_EACH(Stagger<Real>);                     \
  UNDULA_FOR_EACH(RecordPhasedTaps<Real>);            \
  UNDULA_FOR_EACH(Transform<Real>);                   \
  UNDULA_REDUCE(SumEnergy<Real>);                     \
  UNDULA_REDUCE(SumCouplingEnergy<Real>)

PRECISION_KERNELS(float);
PRECISION_KERNELS(double);
UNDULA_FOR_EACH(CopyMaterials);
UNDULA_FOR_EACH(MarkBusy);
