// How the surfaces of objects move with a number.
#pragma once

#include "src/solvers/adjoint.hpp"
#include "src/solvers/maxwell/input/input.hpp"

namespace undula::maxwell {

inline const Structure& structure_at(const Bracket& bracket, int end) {
  return dynamic_cast<const PlannerOf<Input>&>(*bracket.ends[end]).input().structure;
}

struct Motion {
  double cells = 0;          ///< How far any surface moves.
  bool meets_metal = false;  ///< Whether one has a metal or a lossy medium on either side.
};

/// Between the ends of a bracket, at a frequency in radians per length. Refuses to move a surface that has steps.
Motion motion_of(const Unknown& unknown, const Structure& structure, const Bracket& bracket, double omega);

}  // namespace undula::maxwell
