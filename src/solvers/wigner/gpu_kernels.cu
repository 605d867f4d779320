#include "kernels/wigner/master_equation.hpp"
#include "kernels/wigner/multiplier.hpp"
#include "kernels/wigner/pairs.hpp"
#include "kernels/wigner/sums.hpp"
#include "src/device/launch.cuh"

namespace wigner = undula::wigner;

#define PRECISION_KERNELS(Real)                    \
  UNDULA_FOR_EACH(wigner::ShiftTable<Real>);       \
  UNDULA_FOR_EACH(wigner::MovePairs<Real, false>); \
  UNDULA_FOR_EACH(wigner::MovePairs<Real, true>);  \
  UNDULA_FOR_EACH(wigner::MultiplyPairs<Real>);    \
  UNDULA_FOR_EACH(wigner::MultiplyHalved<Real>);   \
  UNDULA_FOR_EACH(wigner::WeighPairs<Real>);       \
  UNDULA_FOR_EACH(wigner::Tabulate<Real, 1>);      \
  UNDULA_FOR_EACH(wigner::Tabulate<Real, 4>);      \
  UNDULA_FOR_EACH(wigner::Fold<Real>);             \
  UNDULA_FOR_EACH(wigner::Combine<Real>);          \
  UNDULA_FOR_EACH(wigner::SumCoherences<Real>);    \
  UNDULA_REDUCE(wigner::FindSpectrumPeaks<Real>);  \
  UNDULA_REDUCE(wigner::TakeCensus<Real>);         \
  UNDULA_REDUCE(wigner::SumMagnitudes<Real>);      \
  UNDULA_REDUCE(wigner::SumProducts<Real>);        \
  UNDULA_REDUCE(wigner::SumFormula<Real>)

PRECISION_KERNELS(float);
PRECISION_KERNELS(double);
UNDULA_REDUCE(wigner::FormulaRange);
UNDULA_FOR_EACH(wigner::InRuns<wigner::Differentiate>);
UNDULA_FOR_EACH(wigner::InRuns<wigner::AddTerms>);
UNDULA_REDUCE(wigner::JudgeStep);
