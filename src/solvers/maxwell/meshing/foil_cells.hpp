// The cells that a foil of a few skin depths needs. Its two skins overlap, so on two to four layers of edges neither a
// surface impedance nor those edges give its loss. One layer is a network of its own, and a thick conductor needs none.
// Four cells give the loss, but the decay through a shield needs nearly four for each skin depth.
#pragma once

#include "src/solvers/maxwell/input/structure.hpp"

namespace undula::maxwell {

/// Whether all that passes along the axis must go through it.
bool is_shield(const Extent& extent, const Grid& box, int axis);

/// For the solid's span along an axis; infinite if any will do.
double cell_through_foil(const Structure& structure, const Grid& box, const Solid& solid, int axis);

/// A curved or slanting wall of a few skin depths.
struct SlantingFoil {
  double thickness = INFINITY;
  double cell = INFINITY;  ///< That resolves it.

  /// On much larger cells it is a film, which needs none through it.
  bool is_poorly_served_by(double spacing) const { return spacing > 1.5 * cell && spacing < 2.5 * thickness; }
};

/// The wall that the solid bounds in the `scene`, whatever shapes make it, on cells no smaller than `finest`.
SlantingFoil slanting_foil(const Structure& structure, const Scene& scene, const Grid& box, const Solid& solid,
                           double finest);

/// If the structure's mesh is too coarse for the solid, the error to expect and what would do.
std::optional<std::string> foil_doubt(const Structure& structure, const Solid& solid);

}  // namespace undula::maxwell
