#include "kernels/core/banded.hpp"
#include "kernels/wave/adjoint.hpp"
#include "src/device/launch.cuh"

#define ORDER_KERNELS(Real, R)                               \
  UNDULA_FOR_EACH(undula::wave::CorrelateDensity<Real, R>);  \
  UNDULA_FOR_EACH(undula::wave::FilterAdjoint<Real, R>);     \
  UNDULA_FOR_EACH(undula::wave::DifferenceAdjoint<Real, R>); \
  UNDULA_FOR_EACH(undula::wave::CompleteStart<Real, R>)

#define PRECISION_KERNELS(Real)                          \
  UNDULA_FOR_EACH(undula::ApplyBanded<Real>);            \
  UNDULA_FOR_EACH(undula::wave::KeepChange<Real>);       \
  UNDULA_FOR_EACH(undula::wave::CorrelateSimply<Real>);  \
  UNDULA_FOR_EACH(undula::wave::Correlate<Real>);        \
  UNDULA_FOR_EACH(undula::wave::ReachStart<Real>);       \
  UNDULA_FOR_EACH(undula::wave::ToSpeedAndLoss<Real>);   \
  UNDULA_FOR_EACH(undula::wave::UnstretchSignals<Real>); \
  ORDER_KERNELS(Real, 1);                                \
  ORDER_KERNELS(Real, 2);                                \
  ORDER_KERNELS(Real, 3);                                \
  ORDER_KERNELS(Real, 4)

PRECISION_KERNELS(float);
PRECISION_KERNELS(double);
