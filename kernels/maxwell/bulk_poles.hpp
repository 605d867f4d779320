// Conductivity and one pole, in cells that lie wholly within such a material. They are part of the update of E, with
// their state in arrays beside the fields. Other cells with poles are on lists: see sparse.hpp.
//
// A step changes a polarisation P by ΔP = known + after Eⁿ⁺¹, as in `Pole`. The last term is added only at the start of
// the next step. So the state follows from a cell's own final E, and whatever sources add to that needs no second pass.
#pragma once

#include "kernels/core/pack.hpp"
#include "kernels/core/view.hpp"

namespace undula::maxwell {

/// Marks the material index of a cell that the streaming kernel must leave alone.
inline constexpr std::uint32_t kBusyBit = 1U << 31U;

/// Eⁿ⁺¹ = Eⁿ + scale (Δt ∇×H / ε − loss Eⁿ − weight known), for one cell or for a Pack of them.
template <class T>
struct alignas(4 * sizeof(T)) BulkResponse {
  T scale;
  T loss;
  T weight;
  T inertia;    ///< With one state: the factor on it in `known`.
  T restoring;  ///< With one state: the share of it that is kept beside `known`.
  T before;
  T after;
};

/// Advances the state of one component, and returns what it and the conductivity take from that. A Lorentz pole has two
/// states, P and `known`; a Debye or a Drude pole needs one. `damped` is what an absorber has left of the `field`.
template <int kStates, class T>
HOST_DEVICE T taken_by_pole(const BulkResponse<T>& of, const T& field, const T& damped, T& first, T& second) {
  T known{};
  if constexpr (kStates == 1) {
    const T whole = first + field * of.after;
    known = whole * of.inertia + field * of.before;
    first = whole * of.restoring + known;
  } else if constexpr (kStates == 2) {
    const T change = second + field * of.after;
    first = first + change;
    known = second = change * of.inertia - first * of.restoring + field * of.before;
  }
  return kStates == 0 ? damped * of.loss : damped * of.loss + known * of.weight;
}

/// `advanced` for E in such a cell. Where nothing is taken and the scale is 1, it has the same bits.
template <class T>
HOST_DEVICE T polarised(const T& field, const T& coefficient, const T& first, const T& second, const T& taken,
                        const T& scale) {
  return field + ((first - second) * coefficient - taken) * scale;
}

template <class Real>
struct BulkPoles {
  const BulkResponse<Real>* table =
      nullptr;  ///< By material index. Its `last` entry, which does nothing, serves beyond.
  std::uint32_t last = 0;
  int states = 0;  ///< For each component.
  Box rows{};      ///< The rows that may have any, and for which the state is stored.

  HOST_DEVICE bool has_row(int j, int k) const {
    return j >= rows.lower[1] && j < rows.upper[1] && k >= rows.lower[2] && k < rows.upper[2];
  }
  HOST_DEVICE const BulkResponse<Real>& of(std::uint32_t material) const {
    return table[(material & ~kBusyBit) < last ? material & ~kBusyBit : last];
  }
};

/// The state of V cells, of any materials.
template <class Real, int V>
struct BulkCells {
  using Values = Pack<Real, V>;
  Values state[2][3] = {};

  /// `from` is the first cell's place in the first array of the state.
  HOST_DEVICE BulkCells(const BulkPoles<Real>& poles, const Real* from, std::int64_t stride) {
    UNROLL
    for (int n = 0; n < 6; ++n) {
      if (n / 3 < poles.states) state[n / 3][n % 3] = load<V>(from + n * stride);
    }
  }

  HOST_DEVICE void take(const BulkPoles<Real>& poles, const std::uint32_t* material, const Values (&field)[3],
                        const Values (&damped)[3], Values (&taken)[3]) {
    if (poles.states == 2) return take<2>(poles, material, field, damped, taken);
    if (poles.states == 1) return take<1>(poles, material, field, damped, taken);
    take<0>(poles, material, field, damped, taken);
  }

  HOST_DEVICE static Values scales(const BulkPoles<Real>& poles, const std::uint32_t* material) {
    Values all{};
    UNROLL
    for (int v = 0; v < V; ++v) all[v] = poles.of(material[v]).scale;
    return all;
  }

 private:
  template <int kStates>
  HOST_DEVICE void take(const BulkPoles<Real>& poles, const std::uint32_t* material, const Values (&field)[3],
                        const Values (&damped)[3], Values (&taken)[3]) {
    UNROLL
    for (int v = 0; v < V; ++v) {
      const BulkResponse<Real> response = poles.of(material[v]);
      UNROLL
      for (int c = 0; c < 3; ++c) {
        Real first = state[0][c][v];
        Real second = state[1][c][v];
        taken[c][v] = taken_by_pole<kStates, Real>(response, field[c][v], damped[c][v], first, second);
        state[0][c][v] = first;
        state[1][c][v] = second;
      }
    }
  }
};

/// The ΔP of the step before the start, with which a pole starts from rest. Central differences have no `after`.
template <class Real>
HOST_DEVICE Real change_before_start(Real before, Real after, Real field) {
  return after == 0 ? -before * field / 2 : 0;
}

/// What settles an initial E within a step: conductivity, and Debye poles. Where half a step times their rate is over
/// 1, the trapezoidal rule would flip the sign of E from step to step instead, so the run starts with E settled.
template <class Real>
struct FastRelaxation {
  Real conduction = 0;  ///< σ Δt / 2ε.
  Real relaxation = 0;  ///< The same for the poles that settle.
  Real screening = 1;

  /// Returns the P / E that the pole starts with.
  HOST_DEVICE Real add_pole(Real weight, Real restoring, Real after) {
    if (after == 0 || restoring == 0 || restoring + weight * after <= 1) return 0;
    relaxation += (restoring / 2 + weight * after) / (1 - restoring / 2);
    screening += weight * 2 * after / restoring;
    return 2 * after / restoring;
  }
  HOST_DEVICE Real settled(Real field) const { return conduction > 1 ? 0 : field / screening; }
  /// The E whose curl takes H half a step back, and leaves it the impulse of the part that has gone.
  HOST_DEVICE Real before_start(Real field) const {
    const Real rate = conduction > 1 ? conduction + relaxation : relaxation;
    return rate > 0 ? settled(field) - (field - settled(field)) / rate : field;
  }
};

/// Gives an initial E poles that are at rest or have settled, and clears it in good conductors.
template <class Real>
struct StartBulkPoles {
  BulkPoles<Real> poles;
  View<std::uint32_t> material;
  View<Real> fields;
  View<Real> states;
  bool is_before_start;

  HOST_DEVICE void operator()(const Index& at) const {
    const BulkResponse<Real>& of = poles.of(material[at]);
    FastRelaxation<Real> settling{.conduction = of.loss + 1 - 1 / of.scale};
    const Real settled = settling.add_pole(of.weight, poles.states == 1 ? -of.inertia : of.restoring, of.after);
    for (int c = 0; c < 3; ++c) {
      Real& field = fields.component(c)[at];
      field = is_before_start ? settling.before_start(field) : settling.settled(field);
      const Real change = change_before_start(of.before, of.after, field);
      if (poles.states == 1) states.component(c)[at] = settled * field + change - field * of.after;
      if (poles.states < 2) continue;
      states.component(c)[at] = settled * field - change;
      states.component(3 + c)[at] = change - field * of.after;
    }
  }
};

}  // namespace undula::maxwell
