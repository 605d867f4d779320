// From the files that a MapStack names to one field for each time. Every fault is an InputError.
#pragma once

#include "src/solvers/shallow_water/values.hpp"

namespace undula::shallow_water {

/// The axis along which a file has several maps, or one with a time; else null.
const ArrayAxis* stack_axis(Quantity& map, const Grid& grid);
/// A list of files that have times is no list of tiles.
void part_files(MapStack& stack, const Grid& grid);
/// Takes the slices of its files in the order of their own times, and gives their bounds if all have them.
std::vector<double> follow_files(MapStack& stack, const Grid& grid, const Document& document);
/// Takes a slice for each of the times that the input gives.
void split_stack(MapStack& stack, const Grid& grid);

}  // namespace undula::shallow_water
