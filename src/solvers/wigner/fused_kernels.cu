#include "kernels/wigner/fused_damper.cuh"
#include "kernels/wigner/mixed.cuh"
#include "src/device/kernel.cuh"
#include "src/solvers/wigner/fused_filter.hpp"

namespace undula::wigner {
namespace {

template <int kLength, bool kStrided, Work kWork, class Real>
void launch(Stream& stream, const FusedPass<Real>& pass) {
  using Block = FusedBlock<Real, kLength, kStrided>;
  using Kernel = std::conditional_t<kWork == Work::damped, FusedDamper<Real, kLength, kStrided>,
                                    Fused<Real, kLength, kStrided, kWork>>;
  cuda::launch(stream, Kernel{pass}, ceil_div(pass.units, Block::kUnits), Block::kThreads, Block::kSharedBytes);
}

template <int kLength, class Real>
void dispatch(Stream& stream, const FusedPass<Real>& pass) {
  if constexpr (kLength < kLongestFused) {
    if (pass.length > kLength) return dispatch<2 * kLength>(stream, pass);
  }
  if (pass.work == Work::forward) return launch<kLength, true, Work::forward>(stream, pass);
  if (pass.work == Work::inverse) return launch<kLength, true, Work::inverse>(stream, pass);
  if (pass.work == Work::damped)
    return pass.stride > 1 ? launch<kLength, true, Work::damped>(stream, pass)
                           : launch<kLength, false, Work::damped>(stream, pass);
  if (pass.work == Work::whole)
    return pass.stride > 1 ? launch<kLength, true, Work::whole>(stream, pass)
                           : launch<kLength, false, Work::whole>(stream, pass);
  pass.stride > 1 ? launch<kLength, true, Work::complex>(stream, pass)
                  : launch<kLength, false, Work::complex>(stream, pass);
}

}  // namespace

template <class Real>
void run_on_gpu(Stream& stream, const FusedPass<Real>& pass) {
  const Stages& stages = pass.stages;
  if (stages.count == 0) return dispatch<kShortestFused>(stream, pass);
  cuda::launch(stream, FusedMixed<Real>{pass}, ceil_div(pass.units, stages.units), stages.threads,
               stages.elements(pass.length) * sizeof(Complex<Real>));
}

template void run_on_gpu(Stream&, const FusedPass<float>&);
template void run_on_gpu(Stream&, const FusedPass<double>&);

}  // namespace undula::wigner
