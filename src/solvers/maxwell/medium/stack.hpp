#pragma once

#include "src/solvers/maxwell/input/structure.hpp"

namespace undula::maxwell {

/// A layered background: the boxes that span the mesh across an axis, over the background material.
struct Stack {
  int axis = 0;
  std::vector<double> faces;            ///< From the lowest. A conducting sheet lies between two that are equal.
  std::vector<const Material*> layers;  ///< One more than the faces. The first and the last have no end.

  static Stack of(const Structure& structure, int axis);

  bool is_uniform() const { return faces.empty(); }
  /// Only the layers above (`sign` is 1) or below a place; the one that holds it goes on.
  Stack beyond(double place, double sign) const;
  /// With its image in a wall at its upper (`sign` is 1) or lower end.
  Stack mirrored(double wall, double sign) const;
};

/// The background with only the layers across an axis.
Scene layers_across(const Structure& structure, int axis);

/// Whether any object that is no layer across `axis` shows round these nodes.
bool is_crossed(const Structure& structure, int axis, const Box& nodes);

}  // namespace undula::maxwell
