// Adds to D after a step of the ordinary scheme, as a slant and a nonlinear medium do. E changes by η times that, where
// η is the inverse permittivity that the step itself meets: it counts what poles take at once.
#pragma once

#include "kernels/maxwell/sparse.hpp"

namespace undula::maxwell {

/// Means between nodes and half way. That onto nodes goes by volume, so it is the transpose of the other.
template <class Real>
struct Means {
  std::array<std::int64_t, 3> stride{};         ///< Zero along an axis that needs none.
  std::array<const Real*, 3> share_below = {};  ///< By node.

  HOST_DEVICE Real half_way(int a, const Real* value) const { return (value[0] + value[stride[a]]) / 2; }
  HOST_DEVICE Real on_node(int a, const Real* value, int node) const {
    return value[0] + share_below[a][node] * (value[-stride[a]] - value[0]);
  }
};

/// 1 / ε and then 1 / μ, for the first `count` components.
template <class Real>
struct FindInverses {
  Medium<Real> medium;
  View<Real> inverses;
  int count;

  HOST_DEVICE void operator()(const Index& at) const {
    const std::int64_t cell = medium.material.offset(at);
    const Real scale = medium.poles.table != nullptr ? medium.poles.of(medium.material.data[cell]).scale : 1;
    for (int c = 0; c < count; ++c)
      inverses.component(c)[at] = medium.coefficient(c / 3, c % 3, cell) / medium.step * (c < 3 ? scale : 1);
  }
};

/// The lists' `fields` are those inverses.
template <class Real>
struct ScreenInverses {
  Polarise<Real> lists;

  HOST_DEVICE void operator()(const Index& n) const {
    const Site site = lists.sites[n[0]];
    Real implicit = 0;
    for (int t = site.first_term; t < site.last_term; ++t)
      implicit += lists.terms[t].weight * lists.poles[lists.terms[t].index].after;
    if (site.component < 3) lists.field_at(site, 0) /= 1 + implicit;
  }
};

template <class Real>
struct AddOnDiagonal {
  View<Real> fields;
  View<Real> inverses;
  View<Real> added;
  Real sign;

  HOST_DEVICE void operator()(const Index& at) const {
    UNROLL
    for (int c = 0; c < 3; ++c) fields.component(c)[at] += sign * inverses.component(c)[at] * added.component(c)[at];
  }
};

template <class Real>
struct AddOffDiagonal {
  static constexpr int kCost = 4;
  Couple<Real> lists;
  View<Real> added;
  Real sign;

  HOST_DEVICE void operator()(const Index& n) const {
    const CoupledEdge edge = lists.edges[n[0]];
    const int c = edge.component;
    const std::array<std::int64_t, 3>& stride = lists.medium.stride;
    Real sum = 0;
    for (int other = 0; other < 2; ++other) {
      const int b = (c + 1 + other) % 3;
      const Real* own = &added.component(b)[edge.at()];
      const Real values[4] = {own[-stride[b]], own[0], own[stride[c] - stride[b]], own[stride[c]]};
      sum = add_coupled(sum, lists.weights[edge.weights].of[other], values);
    }
    sum *= sign / lists.medium.step;
    lists.fields.component(c)[edge.at()] += sum;
    lists.totals[n] += sum;
  }
};

/// Gives the poles on the lists what E has gained since they were advanced.
template <class Real>
struct Repolarise {
  Polarise<Real> lists;

  HOST_DEVICE void operator()(const Index& n) const {
    const Site site = lists.sites[n[0]];
    if (site.component >= 3) return;
    const Real gained = lists.field_at(site, 0) - lists.last_fields[n];
    lists.last_fields[n] = lists.field_at(site, 0);
    for (int t = site.first_term; t < site.last_term; ++t) {
      const Real more = lists.poles[lists.terms[t].index].after * gained;
      PoleState<Real>& state = lists.states_of(0)[t];
      state = {state.polarisation + more, state.change + more};
    }
  }
};

}  // namespace undula::maxwell
