// The steps of a curved or slanting conducting wall slow the waves along it, and so lower a cavity's frequencies at
// first order in the cell.
#pragma once

#include "src/solvers/maxwell/input/structure.hpp"

namespace undula::maxwell {

/// If the solid is a hollow in a conductor that can ring in the band, and the structure's mesh is too coarse for its
/// walls, the error to expect and what would do.
std::optional<std::string> cavity_doubt(const Structure& structure, const Solid& solid);

/// The least distance between the slanting faces of a box. Infinite for any other solid.
double slot_width(const Solid& solid, int dimension);

}  // namespace undula::maxwell
