// The fields as monitors see them.
#pragma once

#include "kernels/core/complex.hpp"
#include "kernels/core/field_ops.hpp"
#include "kernels/maxwell/sparse.hpp"

namespace undula::maxwell {

/// The solver's field after the six components.
inline constexpr int kPermittivity = kComponents;

/// A field of one part at the time of E: H is taken half a step on.
template <class Real>
HOST_DEVICE Real synchronised(const Medium<Real>& medium, const View<Real>& fields, int field, const Index& at) {
  if (field < 3) return fields.component(field)[at];
  const Real coefficient = medium.coefficient(field == kPermittivity ? kE : kH, field == kPermittivity ? 2 : field - 3,
                                              medium.material.offset(at));
  if (field == kPermittivity) return coefficient == 0 ? 0 : medium.step / coefficient;
  return fields.component(field)[at] - coefficient / 2 * medium.curl(kH, field - 3, fields, at);
}

template <class Real>
struct Synchronise {
  Medium<Real> medium;
  View<Real> fields;
  int field;
  View<Real> out;

  HOST_DEVICE void operator()(const Index& at) const { out[at] = synchronised(medium, fields, field, at); }
};

/// Turns a component as the user gave it into what the scheme holds: no E in conductors, and H half a step back.
template <class Real>
struct Stagger {
  Medium<Real> medium;
  View<Real> fields;
  int component;

  HOST_DEVICE void operator()(const Index& at) const {
    const Real coefficient = medium.coefficient(component / 3, component % 3, medium.material.offset(at));
    Real& value = fields.component(component)[at];
    if (component >= 3) value += coefficient / 2 * medium.curl(kH, component - 3, fields, at);
    if (coefficient == 0) value = 0;
  }
};

/// A tap, which may lie past a Bloch side, as a cell and the factor between the two.
template <class Real>
struct PhasedTap {
  Index at{};
  int field = 0;
  int slot = 0;
  Real cosine = 1;
  Real sine = 0;
};

template <class Real>
struct RecordPhasedTaps {
  Medium<Real> medium;
  View<Real> fields;
  const PhasedTap<Real>* taps;
  double* row;

  HOST_DEVICE void operator()(const Index& n) const {
    const PhasedTap<Real>& tap = taps[n[0]];
    Real value = tap.cosine * synchronised(medium, fields, tap.field, tap.at);
    if (tap.sine != 0) value -= tap.sine * synchronised(medium, fields.component(kComponents), tap.field, tap.at);
    row[tap.slot] = value;
  }
};

/// The length that each index stands for, on nodes and half way, and zero outside the region that is summed.
struct Volumes {
  AxisTables node;
  AxisTables half;

  HOST_DEVICE double of(int kind, int c, const Index& at) const {
    double volume = 1;
    UNROLL
    for (int a = 0; a < 3; ++a) volume *= (a == c) == (kind == kE) ? half(a, at) : node(a, at);
    return volume;
  }
};

/// Twice the energy that the scheme conserves, ε (Eⁿ)² + μ Hⁿ⁻¹ᐟ² Hⁿ⁺¹ᐟ², for a diagonal ε.
template <class Real>
struct SumEnergy {
  using Total = FixedPointSum;
  Medium<Real> medium;
  View<Real> fields;
  Volumes volumes;

  HOST_DEVICE void operator()(Total& total, const Index& at) const {
    const std::int64_t cell = medium.material.offset(at);
    double sum = 0;
    UNROLL
    for (int c = 0; c < 3; ++c) {
      const Real e = fields.component(c)[at];
      const Real h = fields.component(3 + c)[at];
      const Real electric = medium.coefficient(kE, c, cell);
      const double permittivity = electric == 0 ? 0 : medium.step / electric;
      const double permeability = medium.step / medium.coefficient(kH, c, cell);
      sum += volumes.of(kE, c, at) * permittivity * e * e;
      sum += volumes.of(kH, c, at) * h * (permeability * h - double{medium.step} * medium.curl(kH, c, fields, at));
    }
    total.add(sum);
  }
};

/// What E·D differs by from that where ε is not diagonal.
template <class Real>
struct SumCouplingEnergy {
  using Total = FixedPointSum;
  Couple<Real> couple;
  Volumes volumes;

  HOST_DEVICE void operator()(Total& total, const Index& n) const {
    const Index at = couple.edges[n[0]].at();
    const int c = couple.edges[n[0]].component;
    const double permittivity =
        couple.medium.step / couple.medium.coefficient(kE, c, couple.medium.material.offset(at));
    total.add(-volumes.of(kE, c, at) * permittivity * couple.fields.component(n[3] * kComponents + c)[at] *
              couple.totals[n]);
  }
};

/// The mean of two cells of a field, which may be the same one, as spectra take it.
template <class Real>
struct MeanOfTwo {
  View<Real> field;
  std::int64_t second_cell;
  bool is_complex;

  HOST_DEVICE Complex<double> operator[](const Index& at) const {
    const auto mean = [&](const Real* cell) { return (double{cell[0]} + cell[second_cell]) / 2; };
    return {mean(&field[at]), is_complex ? mean(&field.component(kComponents)[at]) : 0};
  }
};

}  // namespace undula::maxwell
