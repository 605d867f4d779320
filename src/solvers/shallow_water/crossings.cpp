#include "src/solvers/shallow_water/crossings.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace undula::shallow_water {

std::vector<FaceCrossing> faces_crossed(const Grid& grid, const std::vector<Vertex>& line) {
  std::vector<FaceCrossing> faces;
  const auto add = [&](FaceCrossing face, double position) {
    if (position < -1 || position >= grid.axes[face.axis].cells()) return;
    face.below[face.axis] = static_cast<int>(std::floor(position));
    faces.push_back(face);
  };
  if (grid.dimension() == 1) {
    for (std::size_t n = 0; n < line.size(); ++n)
      add({.place = static_cast<double>(n), .position = line[n]}, grid.axes[0].locate(Place::half, line[n][0]));
    return faces;
  }
  // In cells, and moved a little, so that it runs through no centre.
  const auto in_cells = [&](const Vertex& point) {
    return Vertex{grid.axes[0].locate(Place::half, point[0]) + 1e-6,
                  grid.axes[1].locate(Place::half, point[1]) + 1e-6 / std::numbers::pi};
  };
  for (std::size_t n = 1; n < line.size(); ++n) {
    const Vertex from = in_cells(line[n - 1]);
    const Vertex to = in_cells(line[n]);
    for (int axis = 0; axis < 2; ++axis) {
      const int other = 1 - axis;
      const auto first_above = [&](double position) {
        return static_cast<int>(std::clamp<double>(std::ceil(position), 0, grid.axes[other].cells()));
      };
      for (int cell = first_above(std::min(from[other], to[other]));
           cell < first_above(std::max(from[other], to[other])); ++cell) {
        const double part = (cell - from[other]) / (to[other] - from[other]);
        const double position = std::lerp(from[axis], to[axis], part);
        const double row = axis == 0 ? cell : std::floor(position) + 0.5;
        const Vertex way{(to[0] - from[0]) * grid.cell_length(0, row), (to[1] - from[1]) * grid.cell_length(1, row)};
        add({{cell, cell, 0, 0},
             axis,
             ((way[other] > 0) == (axis == 0) ? 1 : -1) * grid.cell_length(other, row),
             std::abs(way[other]) / std::hypot(way[0], way[1]),
             static_cast<double>(n - 1) + part,
             {std::lerp(line[n - 1][0], line[n][0], part), std::lerp(line[n - 1][1], line[n][1], part)}},
            position);
      }
    }
  }
  std::ranges::stable_sort(faces, {}, &FaceCrossing::place);
  return faces;
}

std::optional<Index> cell_beside(const Grid& grid, const FaceCrossing& face, int side) {
  const Axis& axis = grid.axes[face.axis];
  Index at = face.below;
  at[face.axis] = axis.image(Place::half, at[face.axis] + side).index;
  return at[face.axis] >= 0 && at[face.axis] < axis.cells() ? std::optional(at) : std::nullopt;
}

}  // namespace undula::shallow_water
