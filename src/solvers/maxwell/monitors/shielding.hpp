// What passes a foil that lies across the whole mesh on one layer of edges.
//
// Those edges conduct as σt (1 − iωτ), where the foil's transfer admittance is σ sinh(kt) / k. No passive edge can grow
// so fast with frequency. But next to nothing comes back through a foil, so all that is behind it goes as one over that
// admittance, and spectra there are scaled by the ratio of the two.
#pragma once

#include "src/solvers/maxwell/input/input.hpp"

namespace undula::maxwell {

/// A foil with no holes that has all the sources on one side.
struct Shield {
  const Skin* skin = nullptr;
  double thickness = 0;
  int axis = 0;
  int node = 0;
  bool shades_above = true;

  /// Those of the cells that are behind it.
  Box shaded(const Box& cells, const Location& location) const;
};

std::vector<Shield> find_shields(const Input& input);

}  // namespace undula::maxwell
