#pragma once

#include "kernels/shallow_water/subgrid_step.hpp"
#include "src/solvers/shallow_water/structures/works.hpp"
#include "src/solvers/shallow_water/subgrid/relief.hpp"

namespace undula::shallow_water {

/// What the scheme needs of one cell.
struct CellSurvey {
  double bed;  ///< NaN if it is masked.
  Hypsometry<double> hypsometry;
  std::array<Profile<double>, 2> upper_faces;
  double stored;  ///< The first water.
  bool is_level;  ///< That was given by its level.
  const Relief& relief;
};

/// Calls `use` for each of the `cells`, on many threads at once. Throws InputError.
void survey_cells(const Input& input, const Works& works, const Grid& grid, const Box& cells, double start,
                  const std::function<void(const Index&, const CellSurvey&)>& use);

/// The width of the face between two cells that lies below `height`, as a share; and the height of its sill.
struct Opening {
  double share, sill;
};
Opening opening_between(const Land& land, const Index& below, const Index& above, int axis, double height);

/// Pieces of a box of cells, each with a convenient number of samples.
std::vector<Box> survey_blocks(const Input& input, const Box& cells);
/// Larger ones, each with enough of those for all threads.
std::vector<Box> survey_batches(const Input& input, const Box& cells);

}  // namespace undula::shallow_water
