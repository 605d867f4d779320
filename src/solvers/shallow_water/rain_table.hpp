// The unit of a rain's `rate`, and its table if that holds the depths that fell.
#pragma once

#include "src/solvers/shallow_water/input.hpp"

namespace undula::shallow_water {

/// The m/s in a unit of rain or infiltration. Throws InputError.
double rate_in(const std::string& unit);

/// Sets `rain.unit`, and turns a table of depths into rates that give their total. Throws InputError.
void settle_rate(Rain& rain, bool states_interpolation, Document& document);

}  // namespace undula::shallow_water
