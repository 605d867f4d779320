#pragma once

#include <map>
#include <optional>
#include <span>

#include "src/mesh/grid.hpp"

namespace undula {

/// East, then north; or longitude, then latitude.
using Vertex = std::array<double, 2>;
using Ring = std::vector<Vertex>;
/// What lies within an odd number of the rings.
using Polygon = std::vector<Ring>;

/// Polygons or a circle on a grid of one or two axes. It has the cells whose centres lie in it.
struct Footprint {
  std::vector<Polygon> polygons;
  std::vector<double> centre;
  std::optional<double> radius;

  /// Its cells in `box`, as pieces of rows that do not overlap.
  std::vector<Box> runs(const Grid& grid, const Box& box) const;
  /// The further cells of `box` that make it a barrier where it is thinner than a cell: wherever it passes between two
  /// neighbours' centres, the nearer of them.
  std::vector<Box> seams(const Grid& grid, const Box& box) const;
  /// Its runs and its seams by `values`, which has one for each polygon. Of polygons that overlap, the last counts.
  struct Cells {
    std::vector<Box> runs;
    std::vector<Box> seams;
  };
  std::map<double, Cells> cells_by(std::span<const double> values, const Grid& grid, const Box& box) const;
};

}  // namespace undula
