#pragma once

#include <vector>

#include "src/mesh/grid.hpp"

namespace undula::maxwell {

/// The highest mean SAR among cubes that hold `mass`, after IEC/IEEE 62704-1. A cube is centred on a
/// cell of tissue, and is at most a tenth empty. Where none is, the cell lies on the middle of a face instead, of
/// those cubes that are within 5% of the smallest. `sar` and `densities` are those of the `cells` of three axes,
/// x fastest. NaN if no such cube fits among them.
double peak_mass_average(const Grid& grid, const Box& cells, const std::vector<double>& sar,
                         const std::vector<double>& densities, double mass);

}  // namespace undula::maxwell
