// Points between the nodes.
#pragma once

#include <vector>

#include "src/mesh/field.hpp"

namespace undula {

struct CellWeight {
  Index at{};
  double weight = 0;
};

/// The weights that read `field` at `point`: a Kaiser-windowed sinc of radius 4 along each axis (Hicks 2002), folded
/// at walls and wraps. Along an axis on which the point lies on the grid, that is one cell.
std::vector<CellWeight> interpolation_weights(const Grid& grid, const FieldInfo& field,
                                              const std::vector<double>& point);

/// The adjoint: the values of a delta function at `point`, whose integral against a field reads it there.
std::vector<CellWeight> delta_function(const Grid& grid, const FieldInfo& field, const std::vector<double>& point);

/// `cell` and its images in walls and wraps, as far as they lie in `box`.
std::vector<CellWeight> images_within(const Box& box, const Grid& grid, const FieldInfo& field, const CellWeight& cell);

}  // namespace undula
