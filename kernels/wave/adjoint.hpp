// The gradient of the wave solver, cell by cell. docs/methods/gradients.md derives it.
//
// With d the change of u over a step, a step solves Δ(m d + q Σd) = L u + f, where Σ is the loss's sum of filters. The
// adjoint field is λ = ν W / ρ, with W a node's share of its cell, and ν obeys the same scheme backward in time, but
// for the layers: they take the transpose of their filters, or else ν is the ordinary solution times their stretches.
#pragma once

#include "kernels/wave/plain.hpp"

namespace undula::wave {

/// A field half way between two steps, and its change over them.
template <class Real>
struct Level {
  Real value;
  Real slope;
};

/// The trapezoidal rule for y = w / (rate + d/dt), in steps, from samples of w that are `stride` steps apart. It is
/// exact for a stride of 1, and else of fourth order, by Euler and Maclaurin's term in the second derivative.
template <class Real>
struct CoarseFilter {
  Real rate = 0;
  Real half = 0;
  Real curve = 0;
  Real gain = 0;

  static CoarseFilter of(double rate, double stride) {
    const double curve = (stride * stride - 1) / 12;
    return {static_cast<Real>(rate), static_cast<Real>(stride / 2), static_cast<Real>(curve),
            static_cast<Real>(1 / (1 + rate * (stride / 2 + rate * curve)))};
  }

  HOST_DEVICE Level<Real> operator()(const Level<Real>& w, Real& memory) const {
    const Real y = gain * (memory + (half + curve * rate) * w.value - curve * w.slope);
    const Real slope = w.value - rate * y;
    memory = y + half * slope + curve * (w.slope - rate * slope);
    return {y, slope};
  }
};

/// The stretch of one layer, 1 + σ / (α + d/dt).
template <class Real>
struct CoarseStretch {
  int begin = 0;
  int end = 0;
  const Real* sigma = nullptr;  ///< For each node, times the step.
  CoarseFilter<Real> filter = {};
  View<Real> memory = {};
};

/// The derivatives by m, q and ρ, each over W and the first two times ρ; and later those by the user's fields.
template <class Real>
struct MediumSums {
  View<Real> mass;
  View<Real> lossy_mass;
  View<Real> density;
};

template <class Real>
struct KeepChange {
  View<Real> now;
  View<Real> previous;
  View<Real> change;

  HOST_DEVICE void operator()(const Index& at) const { change[at] = now[at] - previous[at]; }
};

/// Adds one sample of the forward field to the sums for m and q, where there is no layer and no loss.
template <class Real>
struct CorrelateSimply {
  View<Real> now;  ///< Of the adjoint run, so ν a step before the sample.
  View<Real> previous;
  View<Real> change;
  View<Real> mass;

  HOST_DEVICE void operator()(const Index& at) const {
    mass[at] = std::fma(previous[at] - now[at], change[at], mass[at]);
  }
};

/// The same anywhere.
template <class Real>
struct Correlate {
  View<Real> now;
  View<Real> previous;
  View<Real> change;
  MediumSums<Real> sums;
  std::array<CoarseStretch<Real>, 6> layers;
  std::array<CoarseFilter<Real>, kMechanisms> mechanisms;
  std::array<Real, kMechanisms> weights;  ///< Times their rates.
  View<Real> relaxed;
  View<Real> adjoint;  ///< If it has data, it gets ν.

  HOST_DEVICE void operator()(const Index& at) const {
    Level<Real> nu{(now[at] + previous[at]) / 2, now[at] - previous[at]};
    UNROLL
    for (int side = 0; side < 6; ++side) {
      const CoarseStretch<Real>& layer = layers[side];
      if (at[side / 2] < layer.begin || at[side / 2] >= layer.end) continue;
      const Level<Real> y = layer.filter(nu, layer.memory[at]);
      const Real sigma = layer.sigma[at[side / 2] - layer.begin];
      nu = {std::fma(sigma, y.value, nu.value), std::fma(sigma, y.slope, nu.slope)};
    }
    sums.mass[at] = std::fma(-nu.slope, change[at], sums.mass[at]);
    if (adjoint.data != nullptr) adjoint[at] = nu.value - nu.slope / 2;
    if (relaxed.data == nullptr) return;
    Real lagged = 0;
    UNROLL
    for (int n = 0; n < kMechanisms; ++n) lagged += weights[n] * mechanisms[n](nu, relaxed.component(n)[at]).slope;
    sums.lossy_mass[at] -= lagged * change[at];
  }
};

/// Reads a field along an axis, or a constant if it has no data.
template <class Real>
struct AlongOr {
  const Real* centre;
  std::int64_t stride;
  Real otherwise;

  HOST_DEVICE AlongOr(const View<Real>& field, const Index& at, int axis, Real constant)
      : centre(field.data != nullptr ? &field[at] : nullptr), stride(field.stride[axis]), otherwise(constant) {}
  HOST_DEVICE Real operator()(int d) const { return centre != nullptr ? centre[d * stride] : otherwise; }
};

/// The second differences of the scheme, for fields of any layout.
template <class Real, int R>
struct Operator {
  int dimension;
  std::array<Real, 3> aspects;
  View<Real> density;
  View<Real> courant;

  HOST_DEVICE Real along(int axis, const View<Real>& u, const Index& at) const {
    return aspects[axis] *
           Differences<Real, R>::second(Along<Real>{&u[at], u.stride[axis]}, AlongOr(density, at, axis, Real{1}));
  }
  HOST_DEVICE Real operator()(const View<Real>& u, const Index& at) const {
    Real sum = 0;
    for (int a = 0; a < dimension; ++a) sum += along(a, u, at);
    return sum;
  }
};

/// Adds the derivative of the sum of a L u / ρ by the density of a node, in which a is ν and, along each axis, what
/// the layers add to that. Pairs of nodes are joined through the mean density between them.
template <class Real, int R>
struct CorrelateDensity {
  static constexpr int kCost = 16;
  Operator<Real, R> scheme;
  View<Real> u;
  View<Real> adjoint;
  std::array<View<Real>, 3> added;
  Box continued;  ///< Past its ends, the density is that of the last node.
  View<Real> sums;

  HOST_DEVICE void operator()(const Index& at) const {
    constexpr auto w = Differences<Real, R>::weights();
    Real sum = 0;
    for (int axis = 0; axis < scheme.dimension; ++axis) {
      const AlongOr density(scheme.density, at, axis, Real{1});
      const AlongOr more(added[axis], at, axis, Real{0});
      Real field[2 * R + 1];
      Real a[2 * R + 1];
      Real mass[2 * R + 1];  // Twice that below each node.
      UNROLL
      for (int d = -R; d <= R; ++d) {
        field[R + d] = (&u[at])[d * u.stride[axis]];
        a[R + d] = (&adjoint[at])[d * adjoint.stride[axis]] + more(d);
        mass[R + d] = d == -R ? 0 : mass[R + d - 1] + density(d - 1) + density(d);
      }
      Real pairs = 0;
      UNROLL
      for (int r = 1; r <= R; ++r) {
        UNROLL
        for (int below = 0; below <= r; ++below) {
          const int above = r - below;
          const int share = (at[axis] == continued.lower[axis] ? 2 * below : std::min(below, 1)) +
                            (at[axis] == continued.upper[axis] - 1 ? 2 * above : std::min(above, 1));
          const Real between = reciprocal(mass[R + above] - mass[R - below]);
          pairs += w.second[r] * static_cast<Real>(2 * r * share) * ((a[R + above] - a[R - below]) * between) *
                   ((field[R + above] - field[R - below]) * between);
        }
      }
      sum += scheme.aspects[axis] * pairs + a[R] * scheme.along(axis, u, at) / density(0) / density(0);
    }
    sums[at] += sum;
  }
};

/// The filters of a layer in the transposed order, which read no neighbour. Of their three `outputs`, the first is what
/// the second difference is to be taken of beside ν, and the others what slopes are.
template <class Real, int R>
struct FilterAdjoint {
  Layer<Real> layer;
  int axis;
  View<Real> adjoint;
  View<Real> density;
  View<Real> outputs;

  HOST_DEVICE void operator()(const Index& at) const {
    const Stretch<Real>& filter = layer.stretch(at[axis]);
    const Real nu = adjoint[at];
    const Real rho = density.data != nullptr ? density[at] : 1;
    Real a = nu - filter[2](nu, layer.memory.component(2)[at]);
    const Real second = filter[1](a, layer.memory.component(1)[at]);
    if constexpr (R > 1) a -= second;
    outputs[at] = a - nu;
    outputs.component(1)[at] = filter[0](a, layer.memory[at]) / rho;
    if constexpr (R == 1) outputs.component(2)[at] = second / rho;
  }
};

/// Turns a step that had no layers into the transposed one, along one axis.
template <class Real, int R>
struct DifferenceAdjoint {
  Operator<Real, R> scheme;
  int axis;
  View<Real> outputs;
  View<Real> next;

  HOST_DEVICE void operator()(const Index& at) const {
    const Along<Real> first{&outputs.component(1)[at], outputs.stride[axis]};
    const Along<Real> second{&outputs.component(2)[at], outputs.stride[axis]};
    const Real slope = R == 1 ? first(0) - first(-1) + second(0) - second(1) : Differences<Real, R>::first(first);
    const Real rho = scheme.density.data != nullptr ? scheme.density[at] : 1;
    next[at] += scheme.courant[at] * (scheme.along(axis, outputs, at) + scheme.aspects[axis] * rho * slope);
  }
};

/// Once the adjoint run has taken a step past the start. `by_u` and `by_change` get the derivatives by the first u and
/// d, as if those were independent, times ρ / W. That d holds −C L u / 2, so `weight` gets −C / 2 times the second.
template <class Real>
struct ReachStart {
  Pass<Real> adjoint;
  View<Real> by_u;
  View<Real> by_change;
  View<Real> weight;

  HOST_DEVICE void operator()(const Index& at) const {
    const Relaxation<Real>& loss = adjoint.relaxation;
    const Real scale = loss.is_on() ? 1 + loss.strength[at] * loss.total_gain : 1;
    Real momentum = (adjoint.now[at] - adjoint.previous[at]) * scale;
    for (int n = 0; n < kMechanisms && loss.is_on(); ++n) momentum += loss.memory.component(n)[at];
    by_u[at] = momentum / (adjoint.courant[at] * scale);
    by_change[at] = adjoint.now[at] / adjoint.courant[at] - by_u[at];
    weight[at] = -adjoint.courant[at] * by_change[at] / 2;
  }
};

/// Completes the derivative by the first u, and adds what the first step gives to those by m and q.
template <class Real, int R>
struct CompleteStart {
  Operator<Real, R> scheme;
  View<Real> adjoint;  ///< ν a step before the start.
  View<Real> weight;
  View<Real> by_u;
  View<Real> u;  ///< With no data, the medium has no sums.
  View<Real> change;
  Real total_gain;
  MediumSums<Real> sums;

  HOST_DEVICE void operator()(const Index& at) const {
    by_u[at] += scheme(weight, at);
    if (u.data == nullptr) return;
    const Real by_inverse = adjoint[at] * change[at] - scheme.courant[at] * weight[at] * scheme(u, at);
    sums.mass[at] += by_inverse;
    if (sums.lossy_mass.data != nullptr) sums.lossy_mass[at] += total_gain * by_inverse;
  }
};

/// Turns the sums for m and q into those for the speed and the loss, still over W: the transpose of SetLoss.
template <class Real>
struct ToSpeedAndLoss {
  Pass<Real> pass;
  LossRule rule;
  double factor;
  MediumSums<Real> sums;

  HOST_DEVICE void operator()(const Index& at) const {
    const double rho = pass.density.data != nullptr ? pass.density[at] : 1;
    const double g = pass.relaxation.is_on() ? pass.relaxation.strength[at] : 0;
    const double m = 1 / (pass.courant[at] * (1 + g * pass.relaxation.total_gain));
    const double by_q = pass.relaxation.is_on() ? sums.lossy_mass[at] / rho : 0;
    const double by_scale = m * (sums.mass[at] / rho + g * by_q);
    const double speed = 1 / std::sqrt(m * factor * rule.stiffening(g));
    double by_speed = -2 * by_scale / speed;
    if (pass.relaxation.is_on()) {
      const double real = 1 + g * rule.real;
      const double stiffening = ((real * rule.real + g) / std::hypot(real, g) + rule.real) / (2 * rule.stiffening(g));
      const double by_tangent = (m * by_q - by_scale * stiffening) * real * real;
      const double tangent = g / real;
      const double ratio = tangent / (1 + std::hypot(1.0, tangent));
      const double by_ratio = by_tangent * 2 * (1 + ratio * ratio) / ((1 - ratio * ratio) * (1 - ratio * ratio));
      if (rule.length_scale > 0) by_speed += by_ratio * ratio / speed;
      sums.lossy_mass[at] = static_cast<Real>(rule.length_scale > 0 ? by_ratio * speed * rule.length_scale
                                                                    : -by_tangent * tangent * tangent);
    }
    sums.mass[at] = static_cast<Real>(by_speed);
  }
};

/// A signal for cells in layers: another, divided by their stretches.
template <class Real>
struct LayerSignal {
  int from = 0;
  int to = 0;
  std::array<Filter<Real>, 3> filters{};
};

template <class Real>
struct UnstretchSignals {
  static constexpr int kCost = 1024;
  const LayerSignal<Real>* each;
  View<Real> signals;  ///< (signal, step)
  int steps;

  HOST_DEVICE void operator()(const Index& n) const {
    const LayerSignal<Real> own = each[n[0]];
    std::array<Real, 3> memory{};
    for (int step = 0; step < steps; ++step) {
      Real value = signals(own.from, step);
      for (int a = 0; a < 3; ++a) value -= own.filters[a](value, memory[a]);
      signals(own.to, step) = value;
    }
  }
};

}  // namespace undula::wave
