// The fall of the ground toward a boundary, beneath the noise of a survey, and the way that the boundary faces.
#pragma once

#include <map>

#include "src/solvers/shallow_water/input.hpp"

namespace undula::shallow_water {

/// It reads the bed itself, without regions, so any rank finds the same slope for a face.
class Ground {
 public:
  Ground(const Quantity& bed, const Grid& grid) : bed_(bed), grid_(grid), is_flat_(bed.constant().has_value()) {}

  /// Positive if the ground falls toward the cell's face, and 0 if no fall stands out from the noise. It is that of the
  /// valley's floor, over the shortest reach that clearly falls; failing that, of the straight line behind the face.
  double slope_toward(const Index& at, int face);
  /// The outward normal of the smoothed NODATA edge at a cell's face, across the face and along it.
  std::array<double, 2> facing(const Index& at, int face);
  /// Whether a cell of the mesh lies on NODATA.
  bool is_masked(const Index& at) { return bed_.file() && std::isnan(height(at)); }

 private:
  struct Fit {
    double fall = 0;
    double slope = 0;
    bool is_plain = false;  ///< It is far beyond the noise.
  };

  double slope_of_floor(const Index& at, int face, bool is_wide);
  Fit fit_floor(const Index& at, int face, int reach, int half_width);
  /// NaN on NODATA and outside the mesh.
  double height(const Index& at);

  const Quantity& bed_;
  const Grid& grid_;
  bool is_flat_;
  std::map<std::array<int, 2>, std::vector<double>> tiles_;
  View<const double> last_;
  Box last_box_;
};

}  // namespace undula::shallow_water
