// From the highest water of each cell to the depth on each of its samples.
#pragma once

#include "kernels/shallow_water/subgrid_survey.hpp"
#include "src/solvers/shallow_water/land.hpp"

namespace undula::shallow_water {

/// Water stands level in a cell's hollow, and in any other that a neighbour's water reaches. What ran through the cell
/// lies along its way downhill, as deep as Manning's law makes it. `high` has the `cells` and those next to
/// them, of which only the level counts. `rain` is the heaviest, in m/s. Dry samples are 0.
Samples fine_depths(const Land& land, const Grid& grid, const Box& cells, const View<const HighWater>& high,
                    double rain);

}  // namespace undula::shallow_water
