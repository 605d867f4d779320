#include "kernels/maxwell/nonlinear.hpp"
#include "kernels/maxwell/slant.hpp"
#include "src/device/launch.cuh"

using namespace undula::maxwell;

#define SLANT_KERNELS(Real, kNormal)                \
  UNDULA_FOR_EACH(FindGains<Real, kNormal>);        \
  UNDULA_FOR_EACH(BeginChange<Real, kNormal>);      \
  UNDULA_FOR_EACH(FindNormalChange<Real, kNormal>); \
  UNDULA_FOR_EACH(FinishChange<Real, kNormal>)

#define PRECISION_KERNELS(Real)                         \
  SLANT_KERNELS(Real, 0);                               \
  SLANT_KERNELS(Real, 1);                               \
  SLANT_KERNELS(Real, 2);                               \
  UNDULA_FOR_EACH(TakeCrossed<Real, false>);            \
  UNDULA_FOR_EACH(TakeCrossed<Real, true>);             \
  UNDULA_FOR_EACH(RecordMagneticTaps<Real>);            \
  UNDULA_FOR_EACH(FindSquares<Real>);                   \
  UNDULA_FOR_EACH(FindPolarisation<Real, true, false>); \
  UNDULA_FOR_EACH(FindPolarisation<Real, false, true>); \
  UNDULA_FOR_EACH(FindPolarisation<Real, true, true>);  \
  UNDULA_FOR_EACH(FindInverses<Real>);                  \
  UNDULA_FOR_EACH(ScreenInverses<Real>);                \
  UNDULA_FOR_EACH(AddOnDiagonal<Real>);                 \
  UNDULA_FOR_EACH(AddOffDiagonal<Real>);                \
  UNDULA_FOR_EACH(Repolarise<Real>)

PRECISION_KERNELS(float);
PRECISION_KERNELS(double);
