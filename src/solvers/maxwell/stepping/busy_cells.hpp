// Sorts a rank's cells for a pass of two steps.
//
// A feature is a cell with anything that the streaming kernel does not know. Cells that a feature can affect within a
// pass are busy. The plain kernels take them, and the cells that they depend on, through both steps; the streaming
// kernel then writes all the others.
#pragma once

#include <span>
#include <vector>

#include "kernels/maxwell/yee.hpp"
#include "src/stencil/cell_set.hpp"
#include "src/stencil/tile_grid.hpp"

namespace undula::maxwell {

/// Lengthens the last run of features along x, if the cell follows it.
inline void add_cell(const Index& at, std::vector<Box>& features) {
  if (!features.empty() && features.back().with(0, at[0], features.back().upper[0] + 1) == Box::cell(at)) {
    ++features.back().upper[0];
  } else {
    features.push_back(Box::cell(at));
  }
}

/// A feature's H reaches E one cell up, and that E reaches H one cell down, in each step of a pass. Coupled edges take
/// it one cell further down.
inline void widen_to_busy(CellSet& features, bool streams_edges) {
  features.widen(kPassDepth - (streams_edges ? 0 : 1), kPassDepth);
}

/// The planes of `allowed` in which streaming the coupled edges saves the most; none if it would not pay. The sets are
/// those of the busy cells if the edges are `listed` and if they are `streamed`.
Box planes_worth_streaming(const CellSet& listed, const CellSet& streamed, const Box& allowed);

/// Leaves to the lists all of a tile's plane that is mostly busy, so that it need not be streamed.
void fill_crowded_planes(const TileGrid& grid, CellSet& busy);

/// The cells of each half step of a pass, H first, that the `busy` ones depend on: E needs H one cell down, and H
/// needs E one cell up. In the planes of `streamed_edges`, E may need H one cell up too.
std::vector<CellSet> needed_cells(const CellSet& busy, const Box& streamed_edges);
std::array<std::vector<Group>, 2 * kPassDepth> groups_of(const std::vector<CellSet>& needed);

/// The tiles, less their planes that are wholly `busy`: first those without any of the `scratch` groups, and then those
/// with one. The former may be taken at any time in a pass.
std::array<std::vector<StreamedTile>, 2> sort_tiles(const TileGrid& grid, const CellSet& busy,
                                                    std::span<const Group> scratch);

}  // namespace undula::maxwell
