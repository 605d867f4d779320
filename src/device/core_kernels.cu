// The GPU builds of the functors that the shared layers launch.
#include "kernels/core/copy.hpp"
#include "kernels/core/field_ops.hpp"
#include "kernels/core/hash.hpp"
#include "kernels/core/interpolate.hpp"
#include "kernels/core/running_sums.hpp"
#include "kernels/core/taps.hpp"
#include "kernels/formula/bytecode.hpp"
#include "src/device/launch.cuh"

#define FIELD_KERNELS(Real)                                       \
  UNDULA_FOR_EACH(undula::AddToEnvelope<Real>);                   \
  UNDULA_FOR_EACH(undula::AddWeighted<undula::View<Real>, Real>); \
  UNDULA_FOR_EACH(undula::Interpolate<Real>);                     \
  UNDULA_FOR_EACH(undula::Convert<Real>);                         \
  UNDULA_FOR_EACH(undula::Extract<Real>);                         \
  UNDULA_FOR_EACH(undula::RecordTaps<Real>);                      \
  UNDULA_FOR_EACH_GROUP(undula::CopyBlocks<Real>);                \
  UNDULA_REDUCE(undula::FindNonFinite<Real>);                     \
  UNDULA_REDUCE(undula::SumErrors<Real>)

FIELD_KERNELS(float);
FIELD_KERNELS(double);
UNDULA_FOR_EACH(undula::SampleFormula);
UNDULA_FOR_EACH(undula::SumChannels);
UNDULA_REDUCE(undula::FindRange);
UNDULA_REDUCE(undula::HashWords);
