// The lift of the ground by slip on rectangles in an elastic half-space (Okada 1985).
#pragma once

#include "src/solvers/shallow_water/values.hpp"

namespace undula::shallow_water {

struct Fault {
  std::string path;
  std::vector<double> position;
  std::string reference = "top";
  double depth = 0;
  double length = 0;
  double width = 0;
  double strike = 0;
  double dip = 0;
  double rake = 90;
  double slip = 0;

  void describe(Section& section);
  /// Brings its position into the mesh's system. Throws InputError.
  void place(const Grid& grid);
  /// At a point of that mesh.
  double uplift(const Grid& grid, double x, double y) const;
};

/// That of them all, at the centres of cells. It must not outlive the faults or the grid.
Quantity uplift_of(const std::deque<Fault>& faults, const Grid& grid);

}  // namespace undula::shallow_water
