// The rims of a strip that slants across the mesh are staircases, which slow its waves at first order in the cell over
// its width.
#pragma once

#include "src/solvers/maxwell/input/structure.hpp"

namespace undula::maxwell {

struct SlantingStrip {
  int normal = 0;
  /// The share by which it delays a wave, for each length of a cell's side. Under a quarter of a wavelength of slanting
  /// rim counts for less.
  double delay = 0;
  std::vector<Extent> rims = {};

  /// The cell that goes with so many for a wavelength.
  double cell(double cells) const;
};

/// None unless the solid is a plate that lies across an axis of a 3D mesh.
std::optional<SlantingStrip> slanting_strip(const Solid& solid, const Grid& box, double wavelength);

/// If the solid is such a conductor, and the structure's mesh is too coarse for it, the error to expect and what would
/// do.
std::optional<std::string> strip_doubt(const Structure& structure, const Solid& solid);

}  // namespace undula::maxwell
