#include "kernels/core/running_sums.hpp"
#include "kernels/maxwell/ghost_column.hpp"
#include "kernels/maxwell/readout.hpp"
#include "kernels/maxwell/streamed_edges.hpp"
#include "kernels/maxwell/window_steps.hpp"
#include "kernels/maxwell/yee_streaming.cuh"
#include "src/device/launch.cuh"
#include "src/solvers/maxwell/stepping/streaming_pass.hpp"

namespace undula::maxwell {

template <class Real>
std::optional<StreamingShape> StreamingKernel<Real>::shape(const DeviceInfo& gpu, StreamingShape wanted,
                                                           int end_layer_slots) {
  constexpr int kFewestRows = 8;

  wanted.takes_end_layers = end_layer_slots > 0 && end_layer_slots <= kMostLayerSlots;
  for (const bool cross : {wanted.takes_cross_layers, false}) {
    wanted.takes_cross_layers = cross;
    for (wanted.rows = most_rows<Real>(wanted.takes_poles, wanted.takes_edges); wanted.rows >= kFewestRows;
         --wanted.rows) {
      if (StreamingMemory<Real>::bytes(wanted) <= gpu.shared_bytes) return wanted;
    }
  }
  return {};
}

template <class Real>
Index StreamingKernel<Real>::tile(const Box& box, const StreamingShape& shape, int processors) {
  constexpr int kIdlePlanes = 2 * kPassDepth + 1;  // A block's start costs about two more than its halo.
  const int halo_x = shape.takes_edges ? StreamingColumn<Real, false, true>::kHaloX : StreamingColumn<Real>::kHaloX;
  Index tile{round_down(32 * StreamingMemory<Real>::V - 2 * halo_x, kLanes), shape.rows - shape.halo_rows(), 1, 1};
  const std::int64_t columns = std::int64_t{ceil_div(box.extent(0), tile[0])} * ceil_div(box.extent(1), tile[1]);
  const auto time_with = [&](int planes) {
    return ceil_div<std::int64_t>(columns * ceil_div(box.extent(2), planes), processors) * (planes + kIdlePlanes);
  };
  for (int planes = 2; planes <= kLongestColumn; ++planes) {
    if (time_with(planes) < time_with(tile[2])) tile[2] = planes;
  }
  return tile;
}

template <class Real>
void StreamingKernel<Real>::launch(Stream& stream, StreamingPass<Real> pass, std::span<const StreamedTile> tiles) {
  pass.tiles = tiles.data();
  const auto start = [&](const auto& kernel) {
    cuda::launch(stream, kernel, tiles.size(), dim3(32, pass.shape.rows), StreamingMemory<Real>::bytes(pass.shape));
  };
  pass.shape.takes_edges   ? start(AdvanceStreaming<Real, false, true>{pass})
  : pass.shape.takes_poles ? start(AdvanceStreaming<Real, true, false>{pass})
                           : start(AdvanceStreaming<Real, false, false>{pass});
}

template <class Real, unsigned kElectric>
struct AdvanceWindows {
  static constexpr int kThreads = kWindowThreads;
  WindowPass<Real> pass;
  int blocks;

  __device__ __forceinline__ void operator()(unsigned /*z*/) const {
    extern __shared__ __align__(16) char memory[];
    for (int n = static_cast<int>(blockIdx.x); n < pass.count; n += blocks)
      WindowSteps<Real, kGpuWindow<Real>.lanes, kGpuWindow<Real>.width, kElectric>(pass, n, blockIdx.x, memory)
          .advance(threadIdx.x, kWindowThreads);
  }
};

template <class Real>
void advance_on_gpu(Stream& stream, const WindowPass<Real>& pass, int blocks) {
  const auto start = [&](const auto& kernel) {
    cuda::launch(stream, kernel, blocks, kWindowThreads, pass.fast_bytes());
  };
  pass.electric == kInPlane ? start(AdvanceWindows<Real, kInPlane>{pass, blocks})
                            : start(AdvanceWindows<Real, kAlongZ>{pass, blocks});
}

}  // namespace undula::maxwell

using namespace undula::maxwell;

#define PRECISION_KERNELS(Real)                                                                 \
  template struct undula::maxwell::StreamingKernel<Real>;                                       \
  UNDULA_FOR_EACH(HalfStepOnBox<Real, kE>);                                                     \
  UNDULA_FOR_EACH(HalfStepOnBox<Real, kH>);                                                     \
  UNDULA_FOR_EACH(HalfStepOnList<Real, kE>);                                                    \
  UNDULA_FOR_EACH(HalfStepOnList<Real, kH>);                                                    \
  UNDULA_FOR_EACH(HalfStepOnBox<Real, kE, true>);                                               \
  UNDULA_FOR_EACH(HalfStepOnList<Real, kE, true>);                                              \
  UNDULA_FOR_EACH(HalfStepOnBox<Real, kH, false, kInPlane>);                                    \
  UNDULA_FOR_EACH(HalfStepOnBox<Real, kE, false, kInPlane>);                                    \
  UNDULA_FOR_EACH(HalfStepOnBox<Real, kE, true, kInPlane>);                                     \
  UNDULA_FOR_EACH(HalfStepOnBox<Real, kH, false, kAlongZ>);                                     \
  UNDULA_FOR_EACH(HalfStepOnBox<Real, kE, false, kAlongZ>);                                     \
  UNDULA_FOR_EACH(HalfStepOnBox<Real, kE, true, kAlongZ>);                                      \
  UNDULA_FOR_EACH(StartPoles<Real>);                                                            \
  UNDULA_FOR_EACH(StartBulkPoles<Real>);                                                        \
  UNDULA_FOR_EACH(MarkUnmixed<Real>);                                                           \
  UNDULA_FOR_EACH(Drive<Real>);                                                                 \
  UNDULA_FOR_EACH(Couple<Real>);                                                                \
  UNDULA_FOR_EACH(CouplePicked<Real>);                                                          \
  UNDULA_FOR_EACH(Polarise<Real>);                                                              \
  UNDULA_FOR_EACH(ClearGhostColumn<Real>);                                                      \
  UNDULA_FOR_EACH(CopyPoleStates<Real>);                                                        \
  template void undula::maxwell::advance_on_gpu(undula::Stream&, const WindowPass<Real>&, int); \
  UNDULA_FOR_EACH(Synchronise<Real>);                                                           \
  UNDULA_FOR_EACH(Stagger<Real>);                                                               \
  UNDULA_FOR_EACH(RecordPhasedTaps<Real>);                                                      \
  UNDULA_FOR_EACH(undula::AddWeighted<MeanOfTwo<Real>, undula::Complex<double>>);               \
  UNDULA_REDUCE(SumEnergy<Real>);                                                               \
  UNDULA_REDUCE(SumCouplingEnergy<Real>)

PRECISION_KERNELS(float);
PRECISION_KERNELS(double);
UNDULA_FOR_EACH(CopyMaterials);
UNDULA_FOR_EACH(MarkBusy);
UNDULA_FOR_EACH(SortEdges);
UNDULA_FOR_EACH(PickEdges);
