#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/core/box.hpp"
#include "src/mesh/axis.hpp"

namespace undula {

/// A field's place along each axis; on nodes by default.
using Location = std::array<Place, kMaxAxes>;
inline constexpr Location kCellCentres{Place::half, Place::half, Place::half, Place::half};

/// Whether a field changes sign in the mirror at each end of one axis, and of all axes.
using AxisParity = std::array<bool, 2>;
using Parity = std::array<AxisParity, kMaxAxes>;

inline bool changes_sign(const Image& image, const AxisParity& odd) {
  return ((odd[0] ? image.reflections[0] : 0) + (odd[1] ? image.reflections[1] : 0)) % 2 == 1;
}

struct Georeference;

/// The whole grid, of one to four axes. It holds no data.
struct Grid {
  std::vector<Axis> axes;
  std::string length_unit = "1";
  std::shared_ptr<const Georeference> georeference = {};  ///< If it has a place on the Earth.
  double sphere_radius = 0;                               ///< If x and y are longitude and latitude, in degrees.

  /// The length of a unit of coordinate `a` at that y.
  double scale(int a, double y) const;
  /// The length of a cell of uniform axes along one of them. A row's edges are half a row away.
  double cell_length(int a, double row) const;

  int dimension() const { return static_cast<int>(axes.size()); }

  bool is_uniform() const { return std::ranges::all_of(axes, &Axis::is_uniform); }

  /// Every index that exists, and those in the user's box, which leaves out absorbing layers.
  Box whole(const Location& location = {}) const;
  Box interior(const Location& location = {}) const;

  /// The count of intervals, absorbing layers included.
  double cell_count() const;

  /// `box` and its ghost cells: `depth` of them, but no more than `closed_depth` past a closed end.
  Box with_ghosts(const Box& box, int depth, int closed_depth) const;

  /// Whether `point` lies in the user's box, give or take rounding.
  bool contains(const std::vector<double>& point) const;
  /// The cell that holds such a point; the higher one if it lies between two.
  Index cell_at(const std::vector<double>& point) const;

  /// As in "x = 1, y = 2" and "x from 0 to 1, y from 0 to 2".
  std::string describe(const Index& at, const Location& location = {}) const;
  std::string describe_box() const;
};

}  // namespace undula
