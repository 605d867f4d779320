#pragma once

#include "src/mesh/footprint.hpp"

namespace undula::shallow_water {

/// A face between two cells whose centres a line parts. A chain of them lets nothing past the line.
struct FaceCrossing {
  Index below{};  ///< The cell whose upper face it is. At the mesh's sides, it or the next one lies outside.
  int axis = 0;
  double width = 1;   ///< Negative if flow along the axis goes to the line's left.
  double facing = 1;  ///< The length of line for which it stands, over its own.
  double place = 0;   ///< In segments from the line's start.
  Vertex position{};

  double length() const { return facing * std::abs(width); }
};

/// In order along the line, which is in the mesh's system. On a mesh of one axis, each point crosses a face.
std::vector<FaceCrossing> faces_crossed(const Grid& grid, const std::vector<Vertex>& line);

/// The cell below a face, 0, or above it, 1, if that is in the mesh.
std::optional<Index> cell_beside(const Grid& grid, const FaceCrossing& face, int side);

}  // namespace undula::shallow_water
