// Attenuation. The 1/c² of the equation is κ(ω) / c∞², with κ = 1 + g Σ aₗ / (1 − iωτₗ): the sum is the same
// everywhere, and the strength g varies in space. Each term filters the change of u over a step, so it needs no
// neighbour and leaves a constant field exactly as it is.
#pragma once

#include "kernels/core/arithmetic.hpp"
#include "kernels/core/view.hpp"
#include "kernels/wave/stencil.hpp"

namespace undula::wave {

inline constexpr int kMechanisms = 3;

template <class Real>
struct Relaxation {
  std::array<Filter<Real>, kMechanisms> filters{};
  Real total_gain = 0;
  View<Real> strength;  ///< With no data, there is no loss.
  View<Real> memory;    ///< A component for each mechanism.

  HOST_DEVICE bool is_on() const { return strength.data != nullptr; }

  /// What stands for `previous` in a lossless leapfrog step, whose Courant factor is divided by 1 + g total_gain.
  HOST_DEVICE Real operator()(Real now, Real previous, Real g, std::array<Real, kMechanisms>& held) const {
    const Real change = g * (now - previous);
    Real drag = 2 * total_gain * change;
    UNROLL
    for (int n = 0; n < kMechanisms; ++n) drag = std::fma(filters[n].decay - 1, filters[n](change, held[n]), drag);
    return std::fma(drag, reciprocal(std::fma(g, total_gain, Real{1})), previous);
  }

  HOST_DEVICE Real at(std::int64_t cell, Real now, Real previous) const {
    std::array<Real, kMechanisms> held;
    UNROLL
    for (int n = 0; n < kMechanisms; ++n) held[n] = memory.data[cell + n * memory.component_stride];
    const Real result = (*this)(now, previous, strength.data[cell], held);
    UNROLL
    for (int n = 0; n < kMechanisms; ++n) memory.data[cell + n * memory.component_stride] = held[n];
    return result;
  }
};

/// Finds g and c∞ from a medium's loss and phase speed at the reference frequency, where the sum is `real` + i.
struct LossRule {
  double real = 0;
  double length_scale = 0;  ///< Zero if the loss is Q; else Im k / Re k over the loss times the speed.

  /// Im κ / Re κ
  HOST_DEVICE double tangent(double loss, double speed) const {
    const double ratio = loss * speed * length_scale;
    return length_scale == 0 ? 1 / loss : 2 * ratio / (1 - ratio * ratio);
  }
  HOST_DEVICE double strength(double tangent) const { return tangent / (1 - tangent * real); }
  /// (c∞ / c)² = (Re √κ)²
  HOST_DEVICE double stiffening(double g) const { return (std::hypot(1 + g * real, g) + 1 + g * real) / 2; }
};

/// `courant` holds the speed on entry.
template <class Real>
struct SetLoss {
  View<const double> loss;
  LossRule rule;
  Relaxation<Real> relaxation;
  View<Real> courant;
  double factor;

  HOST_DEVICE void operator()(const Index& at) const {
    const double speed = courant[at];
    const double g = rule.strength(rule.tangent(loss[at], speed));
    relaxation.strength[at] = static_cast<Real>(g);
    courant[at] = static_cast<Real>(factor * speed * speed * rule.stiffening(g) / (1 + g * relaxation.total_gain));
  }
};

}  // namespace undula::wave
