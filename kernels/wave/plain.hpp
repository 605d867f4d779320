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

/// The second difference along an axis, with no stretching.
template <class Real, int R>
HOST_DEVICE Real unstretched(const Pass<Real>& pass, int axis, std::int64_t cell) {
  const Along<Real> u{pass.now.data + cell, pass.now.stride[axis]};
  if (pass.density.data == nullptr) return Differences<Real, R>::second(u);
  return Differences<Real, R>::second(u, Along<Real>{pass.density.data + cell, u.stride});
}

/// One step, written over `previous` and over the memory of the layers and the loss.
template <class Real, int R>
struct PlainStep {
  Pass<Real> pass;

  HOST_DEVICE void operator()(const Index& at) const {
    const std::int64_t cell = pass.now.offset(at);
    Real sum = difference(0, at[0], at);
    if (pass.dimension > 1) sum = std::fma(pass.aspect, difference(1, at[1], at), sum);
    if (pass.dimension > 2) sum = std::fma(pass.aspect_z, difference(2, at[2], at), sum);
    const Real now = pass.now.data[cell];
    Real& previous = pass.previous.data[cell];
    previous = leapfrog(now, pass.relaxation.is_on() ? pass.relaxation.at(cell, now, previous) : previous,
                        pass.courant.data[cell], sum);
  }

  HOST_DEVICE Real difference(int axis, int node, const Index& at) const {
    Real sum = unstretched<Real, R>(pass, axis, pass.now.offset(at));
    if (const Layer<Real>* layer = pass.layers[axis].at(node)) {
      Memory<Real> memory{layer->memory[at], layer->memory.component(1)[at], layer->memory.component(2)[at]};
      sum = stretched<Real, R>(sum, Along<Real>{&pass.now[at], pass.now.stride[axis]}, layer->stretch(node), memory);
      UNROLL
      for (int n = 0; n < kFilters; ++n) layer->memory.component(n)[at] = memory[n];
    }
    return sum;
  }
};

/// The same where there is no layer, density or loss.
template <class Real, int R, int kAxes>
struct SimpleStep {
  Pass<Real> pass;

  HOST_DEVICE void operator()(const Index& at) const {
    const std::int64_t cell =
        pass.now.origin + at[0] + at[1] * pass.now.stride[1] + (kAxes > 2 ? at[2] * pass.now.stride[2] : 0);
    const Real* u = pass.now.data + cell;
    const auto second = [&](std::int64_t stride) { return Differences<Real, R>::second(Along<Real>{u, stride}); };
    Real sum = std::fma(pass.aspect, second(pass.now.stride[1]), second(1));
    if constexpr (kAxes > 2) sum = std::fma(pass.aspect_z, second(pass.now.stride[2]), sum);
    pass.previous.data[cell] = leapfrog(*u, pass.previous.data[cell], pass.courant.data[cell], sum);
  }
};

/// Adds the sources to what a single step wrote.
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

/// unit⁻¹ hx² ρ ∇·(∇u / ρ) with no stretching, in double.
template <class Real, int R>
HOST_DEVICE double laplacian(const Pass<Real>& pass, const Index& at) {
  const std::int64_t cell = pass.now.offset(at);
  auto sum = static_cast<double>(unstretched<Real, R>(pass, 0, cell));
  if (pass.dimension > 1) sum += double{pass.aspect} * unstretched<Real, R>(pass, 1, cell);
  if (pass.dimension > 2) sum += double{pass.aspect_z} * unstretched<Real, R>(pass, 2, cell);
  return sum;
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

/// What leapfrog conserves: ((uⁿ − uⁿ⁻¹)² / (c dt)² − uⁿ⁻¹ ∇²uⁿ) / 2ρ, here times 2 hx² / unit.
template <class Real, int R>
struct SumEnergy {
  using Total = FixedPointSum;
  Pass<Real> pass;
  AxisTables weights;

  HOST_DEVICE void operator()(Total& total, const Index& at) const {
    const double previous = pass.previous[at];
    const double change = pass.now[at] - previous;
    const double density = change * change / pass.courant[at] - previous * laplacian<Real, R>(pass, at);
    const double mass = pass.density.data != nullptr ? pass.density[at] : 1;
    total.add(weights(0, at) * weights(1, at) * weights(2, at) * density / mass);
  }
};

}  // namespace undula::wave
