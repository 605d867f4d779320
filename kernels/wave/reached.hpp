// Where a wave has got to. Elsewhere the state is still exactly zero, and a step would leave it so.
#pragma once

#include "kernels/wave/pass.hpp"

namespace undula::wave {

/// The box round some cells. Its lower ends are stored negated, so that all are maxima.
struct CellBounds {
  static constexpr int kNone = -(1 << 29);
  std::array<int, 6> ends{kNone, kNone, kNone, kNone, kNone, kNone};

  HOST_DEVICE static CellBounds of(const Index& at) { return {{-at[0], -at[1], -at[2], at[0], at[1], at[2]}}; }
  HOST_DEVICE void merge(const CellBounds& other) {
    UNROLL
    for (int n = 0; n < 6; ++n) ends[n] = std::max(ends[n], other.ends[n]);
  }
  Box box() const { return {{-ends[0], -ends[1], -ends[2], 0}, {ends[3] + 1, ends[4] + 1, ends[5] + 1, 1}}; }
};

/// Of the cells outside `known` that have any state.
template <class Real>
struct FindStirred {
  using Total = CellBounds;
  Pass<Real> pass;
  Box known;

  HOST_DEVICE void operator()(Total& total, const Index& at) const {
    if (known.contains(at)) return;
    bool is_stirred = pass.now[at] != 0 || pass.previous[at] != 0;
    const auto look = [&](const View<Real>& memory, int count) {
      for (int n = 0; n < count && !is_stirred; ++n) is_stirred = memory.component(n)[at] != 0;
    };
    if (pass.relaxation.is_on()) look(pass.relaxation.memory, kMechanisms);
    UNROLL
    for (int a = 0; a < 3; ++a) {
      if (const Layer<Real>* layer = pass.layers[a].at(at[a])) look(layer->memory, kFilters);
    }
    if (is_stirred) total.merge(CellBounds::of(at));
  }
};

}  // namespace undula::wave
