#pragma once

#include "src/solvers/solver.hpp"
#include "src/solvers/wave/input.hpp"

namespace undula::wave {

struct Setup {
  const Input& input;
  const Domain& domain;
  Timeline timeline;
  Numerics numerics;
  double fastest_speed = 0;
};

std::unique_ptr<Solver> make_solver(const Setup& setup);

}  // namespace undula::wave
