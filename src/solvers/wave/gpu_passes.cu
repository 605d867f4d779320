#include "kernels/wave/busy.cuh"
#include "kernels/wave/plain.hpp"
#include "kernels/wave/quiet.cuh"
#include "src/device/launch.cuh"
#include "src/solvers/wave/gpu_passes.hpp"

namespace undula::wave {

template <class Real, int R>
int GpuPasses<Real, R>::resident_strips(const Device& device) {
  int blocks = 0;
  cuda::check(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, advance_strips<Real, R, full_depth<Real>(R)>, 32, 0));
  return blocks * device.info().processors;
}

template <class Real, int R>
void GpuPasses<Real, R>::advance_quiet(Stream& stream, const Pass<Real>& pass, const Tile* strips, int count) {
  if (count == 0) return;
  advance_strips<Real, R, full_depth<Real>(R)><<<count, 32, 0, cuda::native(stream)>>>(pass, strips);
  cuda::check(cudaGetLastError());
}

template <class Real, int R>
void GpuPasses<Real, R>::advance_busy(Stream& stream, const Pass<Real>& pass, const TileSpan& span) {
  if (span.count == 0) return;
  advance_tiles<Real, R><<<span.count, kTileThreads, 0, cuda::native(stream)>>>(pass, span);
  cuda::check(cudaGetLastError());
}

}  // namespace undula::wave

#define ORDER_KERNELS(Real, R)                              \
  template struct undula::wave::GpuPasses<Real, R>;         \
  UNDULA_FOR_EACH(undula::wave::PlainStep<Real, R, false>); \
  UNDULA_FOR_EACH(undula::wave::PlainStep<Real, R, true>);  \
  UNDULA_FOR_EACH(undula::wave::StepBack<Real, R>);         \
  UNDULA_REDUCE(undula::wave::SumEnergy<Real, R>)

#define PRECISION_KERNELS(Real)                    \
  UNDULA_FOR_EACH(undula::wave::PlainDrive<Real>); \
  UNDULA_FOR_EACH(undula::wave::SetCourant<Real>); \
  ORDER_KERNELS(Real, 1);                          \
  ORDER_KERNELS(Real, 2);                          \
  ORDER_KERNELS(Real, 3);                          \
  ORDER_KERNELS(Real, 4)

PRECISION_KERNELS(float);
PRECISION_KERNELS(double);
