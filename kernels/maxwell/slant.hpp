// Fields that are held at the time t + s·r, for a slowness s along the sides of a periodic cell:
//
//   ∂(D + s×H)/∂t = ∇×H,   ∂(B − s×E)/∂t = −∇×E.
//
// Two copies of the Yee scheme run half a step apart, so that one's E and the other's H change together, by e and h.
// If the ordinary scheme gives e⁰ and h⁰, then e = e⁰ − η s×h and h = h⁰ + ν s×e, for the inverses η of ε and ν of μ.
// That is solved for h as if it were uniform over a cell, which is of second order and keeps a positive energy.
#pragma once

#include "kernels/maxwell/added_polarisation.hpp"
#include "kernels/maxwell/readout.hpp"

namespace undula::maxwell {

template <class Real>
struct Slowness {
  Means<Real> means;
  std::array<Real, 3> of{};

  /// Component c of s × E, on that of H.
  HOST_DEVICE Real cross_electric(int c, const View<Real>& electric, const Index& at) const {
    const int a = (c + 1) % 3;
    const int b = (c + 2) % 3;
    return of[a] * means.half_way(a, &electric.component(b)[at]) -
           of[b] * means.half_way(b, &electric.component(a)[at]);
  }
  /// And of s × H, on that of E.
  HOST_DEVICE Real cross_magnetic(int c, const View<Real>& magnetic, const Index& at) const {
    const int a = (c + 1) % 3;
    const int b = (c + 2) % 3;
    return of[a] * means.on_node(a, &magnetic.component(b)[at], at[a]) -
           of[b] * means.on_node(b, &magnetic.component(a)[at], at[b]);
  }
};

/// What all the passes of a half step work on.
template <class Real>
struct SlantArrays {
  Slowness<Real> slowness;
  View<Real> inverses;
  View<Real> gains;  ///< Of the normal e, and of the normal h.
  View<Real> electric;
  View<Real> magnetic;
  View<Real> last_electric;
  View<Real> last_magnetic;
  View<Real> normal_change;  ///< What the normal e gains.
  View<Real> change;         ///< h
  View<Real> crossed;        ///< s×h, if η has terms off its diagonal.
};

template <class Real, int kNormal>
struct FindGains : SlantArrays<Real> {
  HOST_DEVICE void operator()(const Index& at) const {
    const auto& [means, of] = this->slowness;
    Real around[2] = {};
    for (int n = 0; n < 2; ++n) {
      const int a = (kNormal + 1 + n) % 3;
      const int b = (kNormal + 2 - n) % 3;
      around[kE] += of[a] * of[a] * means.on_node(a, &this->inverses.component(3 + b)[at], at[a]);
      around[kH] += of[a] * of[a] * means.half_way(a, &this->inverses.component(b)[at]);
    }
    const Real inverse = this->inverses.component(kNormal)[at];
    this->gains[at] = inverse / (1 - inverse * around[kE]);
    this->gains.component(1)[at] = 1 / (1 - this->inverses.component(3 + kNormal)[at] * around[kH]);
  }
};

/// h⁰ + ν s×e⁰, and along the normal all of h.
template <class Real, int kNormal>
struct BeginChange : SlantArrays<Real> {
  HOST_DEVICE void operator()(const Index& at) const {
    UNROLL
    for (int c = 0; c < 3; ++c) {
      const Real term = this->slowness.cross_electric(c, this->electric, at) -
                        this->slowness.cross_electric(c, this->last_electric, at);
      const Real sum = this->magnetic.component(c)[at] - this->last_magnetic.component(c)[at] +
                       this->inverses.component(3 + c)[at] * term;
      this->change.component(c)[at] = c == kNormal ? sum * this->gains.component(1)[at] : sum;
    }
  }
};

template <class Real, int kNormal>
struct FindNormalChange : SlantArrays<Real> {
  HOST_DEVICE void operator()(const Index& at) const {
    this->normal_change[at] = -this->gains[at] * this->slowness.cross_magnetic(kNormal, this->change, at);
  }
};

template <class Real, int kNormal>
struct FinishChange : SlantArrays<Real> {
  HOST_DEVICE void operator()(const Index& at) const {
    UNROLL
    for (int c = 0; c < 3; ++c) {
      Real& sum = this->change.component(c)[at];
      if (c != kNormal) {
        const int a = 3 - kNormal - c;
        const Real factor = a == (c + 1) % 3 ? this->slowness.of[a] : -this->slowness.of[a];
        sum +=
            this->inverses.component(3 + c)[at] * factor * this->slowness.means.half_way(a, &this->normal_change[at]);
      }
      this->magnetic.component(c)[at] = this->last_magnetic.component(c)[at] += sum;
    }
  }
};

/// Takes η s×h from E on the diagonal. With `kKeeps`, s×h is kept.
template <class Real, bool kKeeps>
struct TakeCrossed : SlantArrays<Real> {
  HOST_DEVICE void operator()(const Index& at) const {
    UNROLL
    for (int c = 0; c < 3; ++c) {
      const Real term = this->slowness.cross_magnetic(c, this->change, at);
      this->electric.component(c)[at] -= this->inverses.component(c)[at] * term;
      if constexpr (kKeeps) this->crossed.component(c)[at] = term;
    }
  }
};

/// Replaces the samples of H by those of the copy that has it at the time of E.
template <class Real>
struct RecordMagneticTaps {
  View<Real> fields;
  const PhasedTap<Real>* taps;
  double* row;

  HOST_DEVICE void operator()(const Index& n) const {
    const PhasedTap<Real>& tap = taps[n[0]];
    if (tap.field / 3 == kH) row[tap.slot] = fields.component(tap.field)[tap.at];
  }
};

}  // namespace undula::maxwell
