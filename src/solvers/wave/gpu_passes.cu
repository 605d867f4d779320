#include "kernels/wave/leapfrog_columns.cuh"
#include "kernels/wave/leapfrog_tiles.cuh"
#include "kernels/wave/plain.hpp"
#include "kernels/wave/reached.hpp"
#include "kernels/wave/rich_strips.cuh"
#include "src/device/launch.cuh"
#include "src/mesh/boxes.hpp"
#include "src/solvers/wave/gpu_passes.hpp"

namespace undula::wave {
namespace {

template <class Real, int R, bool kDense>
using FullQueue = PlaneQueue<Real, R, 64 / sizeof(Real), kDense>;

/// Fewer rows, where the full tile takes more than the 64 KiB of shared memory that a Turing card has.
template <class Real, int R, bool kDense>
using SmallQueue =
    std::conditional_t<(FullQueue<Real, R, kDense>::bytes(true) > 65536),
                       PlaneQueue<Real, R, (kDense && sizeof(Real) == 4 ? 6 : 32 / sizeof(Real)), kDense>,
                       FullQueue<Real, R, kDense>>;

template <class Real, int R, class Queue>
void launch_columns(Stream& stream, const Pass<Real>& pass, const Box& box) {
  constexpr int kTallest = 48;  // Blocks that climb further drift apart, and the L2 cache then loses their halos.
  // Tiles start on a line of memory, or else on part of one, where that takes no more of them.
  const auto first = static_cast<int>(-pass.now.offset({0, pass.stored.lower[1], pass.stored.lower[2], 0}));
  const auto across_from = [&](int start) { return ceil_div(box.upper[0] - start, Queue::kColumns * kLanes); };
  int left = round_down(box.lower[0], kLanes);
  for (const int bytes : {32, 64, 128}) {
    const int aligned = first + round_down(box.lower[0] - first, bytes / sizeof(Real));
    if (across_from(aligned) == across_from(left)) left = aligned;
  }

  for (const Box& part : pieces(box, {box.extent(0), cuda::kGridLimit, cuda::kGridLimit, 1})) {
    dim3 grid(across_from(left), ceil_div(part.extent(1), Queue::kRows));
    // On a small mesh, columns are cut shorter to give the card enough blocks.
    const int wanted = ceil_div<int>(8 * stream.device().info().processors, grid.x * grid.y);
    const int planes = ceil_div(
        part.extent(2), std::max(ceil_div(part.extent(2), kTallest), std::min(wanted, ceil_div(part.extent(2), 8))));
    grid.z = ceil_div(part.extent(2), planes);
    cuda::launch(stream, AdvanceColumns<Real, R, Queue>{pass, part, left, planes}, grid, Queue::kThreads,
                 Queue::bytes(pass.relaxation.is_on()));
  }
}

template <class Real, int R, bool kDense>
void launch_fitting_columns(Stream& stream, const Pass<Real>& pass, const Box& box) {
  FullQueue<Real, R, kDense>::bytes(pass.relaxation.is_on()) <= stream.device().info().shared_bytes
      ? launch_columns<Real, R, FullQueue<Real, R, kDense>>(stream, pass, box)
      : launch_columns<Real, R, SmallQueue<Real, R, kDense>>(stream, pass, box);
}

}  // namespace

template <class Real, int R>
int GpuPasses<Real, R>::resident_strips(const Device& device, int depth, bool is_rich) {
  constexpr int kReservedBytes = 1024;  // For each block.
  if (is_rich)
    return (device.info().shared_bytes + kReservedBytes) /
           static_cast<int>(sizeof(RichQueue<Real, R>) + kReservedBytes) * device.info().processors;
  constexpr int kFull = full_depth<Real>(R);
  int blocks = 0;
  cuda::check(depth == kFull ? cudaOccupancyMaxActiveBlocksPerMultiprocessor(
                                   &blocks, cuda::alone<AdvanceStrips<Real, R, kFull>>, 32, 0)
                             : cudaOccupancyMaxActiveBlocksPerMultiprocessor(
                                   &blocks, cuda::alone<AdvanceStrips<Real, R, short_depth<Real>(R)>>, 32, 0));
  return blocks * device.info().processors;
}

template <class Real, int R>
void GpuPasses<Real, R>::launch_strips(Stream& stream, const Pass<Real>& pass, const Tile* strips, int count) {
  if (count == 0) return;
  if (pass.is_rich())
    return cuda::launch(stream, AdvanceRichStrips<Real, R>{pass, strips}, count, 32, sizeof(RichQueue<Real, R>));
  pass.steps == full_depth<Real>(R)
      ? cuda::launch(stream, AdvanceStrips<Real, R, full_depth<Real>(R)>{pass, strips}, count)
      : cuda::launch(stream, AdvanceStrips<Real, R, short_depth<Real>(R)>{pass, strips}, count);
}

template <class Real, int R>
void GpuPasses<Real, R>::launch_tiles(Stream& stream, const Pass<Real>& pass, const TileSpan& span) {
  if (span.count == 0) return;
  pass.is_rich() ? cuda::launch(stream, AdvanceTiles<Real, R, true>{pass, span}, span.count)
                 : cuda::launch(stream, AdvanceTiles<Real, R, false>{pass, span}, span.count);
}

template <class Real, int R>
bool GpuPasses<Real, R>::fits_columns(const DeviceInfo& gpu, const Pass<Real>& pass) {
  const auto bytes =
      pass.density.data != nullptr ? SmallQueue<Real, R, true>::bytes : SmallQueue<Real, R, false>::bytes;
  return bytes(pass.relaxation.is_on()) <= gpu.shared_bytes;
}

template <class Real, int R>
void GpuPasses<Real, R>::advance_once(Stream& stream, const Pass<Real>& pass, const Box& box) {
  pass.density.data != nullptr ? launch_fitting_columns<Real, R, true>(stream, pass, box)
                               : launch_fitting_columns<Real, R, false>(stream, pass, box);
}

}  // namespace undula::wave

#define ORDER_KERNELS(Real, R)                           \
  template struct undula::wave::GpuPasses<Real, R>;      \
  UNDULA_FOR_EACH(undula::wave::PlainStep<Real, R>);     \
  UNDULA_FOR_EACH(undula::wave::SimpleStep<Real, R, 2>); \
  UNDULA_FOR_EACH(undula::wave::SimpleStep<Real, R, 3>); \
  UNDULA_FOR_EACH(undula::wave::StepBack<Real, R>);      \
  UNDULA_REDUCE(undula::wave::SumEnergy<Real, R>)

#define PRECISION_KERNELS(Real)                    \
  UNDULA_FOR_EACH(undula::wave::PlainDrive<Real>); \
  UNDULA_REDUCE(undula::wave::FindStirred<Real>);  \
  UNDULA_FOR_EACH(undula::wave::SetCourant<Real>); \
  UNDULA_FOR_EACH(undula::wave::SetLoss<Real>);    \
  ORDER_KERNELS(Real, 1);                          \
  ORDER_KERNELS(Real, 2);                          \
  ORDER_KERNELS(Real, 3);                          \
  ORDER_KERNELS(Real, 4)

PRECISION_KERNELS(float);
PRECISION_KERNELS(double);
