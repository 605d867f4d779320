#pragma once

#include "src/solvers/shallow_water/values.hpp"

namespace undula::shallow_water {

struct Atmosphere {
  /// The wind along x and along y, and the pressure. One that was left out has no map.
  std::array<MapStack, 3> fields;
  std::vector<double> times;
  std::optional<double> drag;
  double air_density = 1.2;
  double water_density = 1025;
  std::optional<double> ambient_pressure;  ///< The median of the first map, under which the sea has its given level.

  void describe(Section& section);
  /// Opens its files and finds their times, or complains.
  void place(const Grid& grid, Document& document);
  /// Checks its values over the run, and gives a formula the times between which it is as good as linear. Collective;
  /// throws InputError.
  void settle(const Domain& domain, double start, double end);
};

}  // namespace undula::shallow_water
