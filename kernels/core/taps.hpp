// Probes: solvers record raw cells ("taps") after every step, and weighted sums of taps ("channels") go to the host.
#pragma once

#include "kernels/core/view.hpp"

namespace undula {

struct Tap {
  Index at{};
  int field = 0;  ///< Its place in the solver's list of fields.
  int slot = 0;   ///< Its place in a row of samples.
};

template <class Real>
struct RecordTaps {
  View<Real> field;
  const Tap* taps;
  double* row;

  HOST_DEVICE void operator()(const Index& n) const {
    const Tap& tap = taps[n[0]];
    row[tap.slot] = field[tap.at];
  }
};

struct TapWeight {
  int slot = 0;
  double weight = 0;
};

/// Runs over (channel, step). Products are rounded before they are added, so that adding one-tap channels in the
/// same order on the host gives the same bits.
struct SumChannels {
  View<const double> samples;  ///< (slot, step)
  const int* starts;           ///< Channel c has the terms from starts[c] to starts[c + 1].
  const TapWeight* terms;
  View<double> channels;

  HOST_DEVICE void operator()(const Index& at) const {
    double sum = 0;
    for (int n = starts[at[0]]; n < starts[at[0] + 1]; ++n) sum += terms[n].weight * samples(terms[n].slot, at[1]);
    channels[at] = sum;
  }
};

}  // namespace undula
