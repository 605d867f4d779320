// From the highest water of each cell to the depth on each of its samples.
#pragma once

#include "kernels/shallow_water/subgrid.hpp"
#include "src/solvers/shallow_water/land.hpp"

namespace undula::shallow_water {

/// Of one cell, over a run.
struct HighWater {
  double level = NAN;              ///< Of the water that stands in it.
  double ceiling = 0;              ///< The level at which water entered it.
  double running = 0;              ///< The depth at its outlet.
  double fall = 0;                 ///< The slope of the surface there.
  std::array<double, 4> inward{};  ///< The strongest discharge through each face, for each metre.
};

/// Water stands level in a cell's hollow, and in any other that a neighbour's water reaches. What ran through the cell
/// lies along its way downhill, as deep as Manning's law makes it. `high` is asked for the `cells` and those next to
/// them, of which only the level counts. `rain` is the heaviest, in m/s. Dry samples are 0.
Samples fine_depths(const Land& land, const Grid& grid, const Box& cells,
                    const std::function<HighWater(const Index&)>& high, double rain);

}  // namespace undula::shallow_water
