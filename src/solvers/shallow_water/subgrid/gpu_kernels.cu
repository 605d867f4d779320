#include "kernels/shallow_water/flux_streaming.cuh"
#include "kernels/shallow_water/subgrid_columns.hpp"
#include "kernels/shallow_water/subgrid_shores.hpp"
#include "kernels/shallow_water/subgrid_survey.hpp"
#include "src/device/launch.cuh"
#include "src/solvers/shallow_water/gpu_stage.hpp"

namespace undula::shallow_water {

template <class Work>
struct AdvanceColumns {
  static constexpr int kThreads = kGpuSubgridWidth;
  static constexpr int kResidentBlocks = 5;
  Work work;

  __device__ __forceinline__ void operator()(unsigned /*z*/) const {
    const auto& stage = work.cells.stage;
    const int column = static_cast<int>(blockIdx.x) % stage.tiles.columns;
    const int row = static_cast<int>(blockIdx.x) / stage.tiles.columns;
    const int tile = stage.tiles.number(column, row);
    if (!stage.time_step->is_running || !__any_sync(~0U, stage.tiles.is_active(tile, *stage.time_step))) return;
    const Box cells = stage.tiles.cells(column, row, stage.fields.owned);
    const int i = cells.lower[0] + static_cast<int>(32 * threadIdx.y + threadIdx.x);
    const auto advance = [&] {
      return work.column(i, cells.lower[1], i < cells.upper[0] ? cells.upper[1] : cells.lower[1]);
    };
    if constexpr (std::is_void_v<decltype(advance())>) {
      advance();
    } else {
      report_tile(stage, tile, advance(), threadIdx.y == 0);
    }
  }
};

template <class Work>
void advance_columns_on_gpu(Stream& stream, const Work& work) {
  const Tiles& tiles = work.cells.stage.tiles;
  cuda::launch(stream, AdvanceColumns<Work>{work}, tiles.columns * tiles.rows, dim3(32, kGpuSubgridWidth / 32));
}

}  // namespace undula::shallow_water

using namespace undula::shallow_water;

#define COLUMNS(...) template void undula::shallow_water::advance_columns_on_gpu(undula::Stream&, const __VA_ARGS__&)

#define FACE_KERNELS(Real, kPushes)                \
  COLUMNS(FaceColumns<Real, 0, kPushes>);          \
  COLUMNS(FaceColumns<Real, 1, kPushes>);          \
  UNDULA_FOR_EACH(AdvanceFaces<Real, 0, kPushes>); \
  UNDULA_FOR_EACH(AdvanceFaces<Real, 1, kPushes>)

#define PRECISION_KERNELS(Real)                             \
  FACE_KERNELS(Real, Pushes::none);                         \
  FACE_KERNELS(Real, Pushes::turning);                      \
  FACE_KERNELS(Real, Pushes::turning_and_air);              \
  COLUMNS(AllFaceColumns<Real>);                            \
  COLUMNS(VolumeColumns<Real>);                             \
  UNDULA_FOR_EACH(AdvanceVolumes<Real>);                    \
  UNDULA_FOR_EACH(FeedShores<Real>);                        \
  UNDULA_FOR_EACH(ThrottleFaces<Real>);                     \
  UNDULA_FOR_EACH(StartCurrents<Real>);                     \
  UNDULA_FOR_EACH(LayCells<Real>);                          \
  UNDULA_FOR_EACH(FindHighWater<Real>);                     \
  UNDULA_FOR_EACH(ReadPorts<SubgridCells<Real>>);           \
  UNDULA_FOR_EACH(FillPorts<SubgridCells<Real>>);           \
  UNDULA_FOR_EACH(ReadOtherTaps<Real, SubgridCells<Real>>); \
  UNDULA_REDUCE(TakeWeightedCensus<SubgridCells<Real>>)

PRECISION_KERNELS(float);
PRECISION_KERNELS(double);
