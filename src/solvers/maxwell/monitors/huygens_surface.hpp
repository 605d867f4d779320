#pragma once

#include "src/solvers/maxwell/input/input.hpp"
#include "src/solvers/maxwell/medium/stack.hpp"

namespace undula::maxwell {

/// The box or the plane whose equivalent currents give the field outside it, and the background that they radiate in.
struct HuygensSurface {
  struct Side {
    int axis = 0;
    int node = 0;
    double sign = 1;
  };

  std::vector<double> lower;
  std::vector<double> upper;
  std::optional<Direction> direction;  ///< Of a plane.
  std::vector<Side> faces;
  std::vector<Side> walls;  ///< Of the mesh, on which it stands.
  Stack stack;

  void describe(Section& section);
  /// Moves its corners to the nearest nodes. Throws InputError.
  void resolve(const Input& input);
  double place_of(const Side& side) const { return (side.sign < 0 ? lower : upper)[side.axis]; }

 private:
  /// Returns its nodes.
  Box find_faces(const Grid& grid);
  void find_background(const Input& input, const Box& nodes);
};

}  // namespace undula::maxwell
