// Cuts a plane's cells for passes of several steps: into strips for a lean streaming kernel, and tiles for a general
// one.
#pragma once

#include <vector>

#include "kernels/core/box.hpp"

namespace undula {

struct TilingRules {
  int halo = 0;
  std::array<int, 2> window{};  ///< What the general kernel holds: a tile and its halo.
  int resident_strips = 0;      ///< How many strips the device runs at once; 0 if it has no streaming kernel.
  int least_tiles = 1;          ///< Tiles shrink until there are this many, unless that makes them tiny.
  int strip_width = 0;
  int members = 1;  ///< Of an ensemble, which share the launches.
};

struct TilePlan {
  std::vector<Box> strips;
  std::vector<Box> tiles;
};

/// Covers `regions` exactly. A strip lies in `uniform`, and meets none of the `spots`.
TilePlan plan_tiles(const std::vector<Box>& regions, const Box& uniform, const std::vector<Box>& spots,
                    const TilingRules& rules);

}  // namespace undula
