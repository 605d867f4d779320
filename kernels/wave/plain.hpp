// The textbook path: a thread a cell and a trip through memory a step. The multi-step kernels must equal it.
#pragma once

#include "kernels/core/field_ops.hpp"
#include "kernels/wave/pass.hpp"

namespace undula::wave {

/// Reads a field along one axis, relative to a cell.
template <class Real>
struct Along {
  const Real* centre;
  std::int64_t stride;

  HOST_DEVICE Real operator()(int d) const { return centre[d * stride]; }
};

/// One step, written over `previous` and over the layers' memory. Without `kLayers` it serves cells outside them.
template <class Real, int R, bool kLayers>
struct PlainStep {
  Pass<Real> pass;

  HOST_DEVICE void operator()(const Index& at) const {
    const std::int64_t cell = pass.now.origin + at[0] + at[1] * pass.now.stride[1];
    const Real* u = pass.now.data + cell;
    Real& previous = pass.previous.data[cell];
    previous = leapfrog(*u, previous, pass.courant.data[cell], pass.aspect, difference(0, {u, 1}, at),
                        difference(1, {u, pass.now.stride[1]}, at));
  }

  HOST_DEVICE Real difference(int axis, const Along<Real>& u, const Index& at) const {
    if constexpr (kLayers) {
      if (const Layer<Real>* layer = pass.layers[axis].at(at[axis])) {
        Memory<Real> memory = layer->load(at[0], at[1]);
        const Real sum = stretched<Real, R>(u, layer->stretch(at[axis]), memory);
        layer->store(layer->memory, at[0], at[1], memory);
        return sum;
      }
    }
    return Differences<Real, R>::second(u);
  }
};

/// Adds the sources to what PlainStep wrote.
template <class Real>
struct PlainDrive {
  Pass<Real> pass;
  const DrivenCell* cells;

  HOST_DEVICE void operator()(const Index& n) const {
    const DrivenCell& cell = cells[n[0]];
    pass.previous[cell.at] = pass.driven(pass.previous[cell.at], cell, 0);
  }
};

template <class Real>
struct SetCourant {
  View<const double> speed;
  View<Real> courant;
  double factor;

  HOST_DEVICE void operator()(const Index& at) const {
    courant[at] = static_cast<Real>(factor * speed[at] * speed[at]);
  }
};

/// unit⁻¹ hx² ∇²u with no stretching, in double.
template <class Real, int R>
HOST_DEVICE double laplacian(const Pass<Real>& pass, const Index& at) {
  const Real* u = &pass.now[at];
  return double{Differences<Real, R>::second(Along<Real>{u, 1})} +
         double{pass.aspect} * Differences<Real, R>::second(Along<Real>{u, pass.now.stride[1]});
}

/// Turns `previous` from u_t into the level before the start, u − dt u_t + dt² u_tt / 2.
template <class Real, int R>
struct StepBack {
  Pass<Real> pass;
  double step;

  HOST_DEVICE void operator()(const Index& at) const {
    const double change = 0.5 * pass.courant[at] * laplacian<Real, R>(pass, at) - step * pass.previous[at];
    pass.previous[at] = static_cast<Real>(pass.now[at] + change);
  }
};

/// What leapfrog conserves: ((uⁿ − uⁿ⁻¹)² / (c dt)² − uⁿ⁻¹ ∇²uⁿ) / 2, here times 2 hx² / unit.
template <class Real, int R>
struct SumEnergy {
  using Total = FixedPointSum;
  Pass<Real> pass;
  AxisTables weights;

  HOST_DEVICE void operator()(Total& total, const Index& at) const {
    const double previous = pass.previous[at];
    const double change = pass.now[at] - previous;
    const double density = change * change / pass.courant[at] - previous * laplacian<Real, R>(pass, at);
    total.add(weights(0, at) * weights(1, at) * density);
  }
};

}  // namespace undula::wave
