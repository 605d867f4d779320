// Where the search for a mesh and a step in β starts.
#pragma once

#include "src/solvers/wigner/input.hpp"

namespace undula::wigner {

struct Range {
  double lower = INFINITY;
  double upper = -INFINITY;

  double length() const { return upper - lower; }
  void hold(double point) { lower = std::min(lower, point), upper = std::max(upper, point); }
  void hold(const Range& other) { lower = std::min(lower, other.lower), upper = std::max(upper, other.upper); }
};

struct AxisGuess {
  Range box;  ///< No part of the initial state lies apart from it.
  double cells = 0;
  Range well = {};  ///< What any box must hold for H to give the same oscillator.
};

struct FirstGuess {
  std::vector<AxisGuess> axes;
  double quantum = 1;  ///< About the energy between the lowest levels that cooling sees.
};

/// Places the input, which has been read. `given` has no axes if the box was left out. Throws InputError.
FirstGuess guess_first(Input& input, const Grid& given, double start, Document& document);

/// Of the positions, with any coefficients in t.
bool is_quadratic(const Formula& potential, int freedoms);

}  // namespace undula::wigner
