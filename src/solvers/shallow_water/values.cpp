#include "src/solvers/shallow_water/values.hpp"

#include <numbers>

namespace undula::shallow_water {

double area_share(const Grid& grid, int row) {
  if (grid.sphere_radius == 0) return 1;
  constexpr double kUnits = 1 << 24;
  const double half = grid.axes[1].spacing() * std::numbers::pi / 360;
  const double share = grid.cell_length(0, row) * grid.cell_length(1, row) / cell_area(grid) * std::sin(half) / half;
  return std::max(std::round(share * kUnits), 1.0) / kUnits;
}

void FeatureValue::describe(Section& section) {
  section.about("A number, or for a region or a breakline with a `file`, a table with these keys.");
  section.required("attribute", attribute, "The attribute that gives each feature its value.");
  section.optional("scale", scale, "Multiplies it: 0.3048 for feet, or the height of a storey.");
}

}  // namespace undula::shallow_water
