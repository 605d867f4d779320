// Cuts a rank's cells into quiet strips for the streaming kernel and busy tiles for the general one.
#pragma once

#include <vector>

#include "kernels/wave/pass.hpp"

namespace undula::wave {

struct TilingRules {
  int halo = 0;
  std::array<int, 2> window{};  ///< What the general kernel holds: a tile and its halo.
  int resident_strips = 0;      ///< How many strips the device runs at once; 0 if it has no streaming kernel.
  int least_tiles = 1;          ///< Tiles shrink until there are this many, unless that makes them tiny.
};

struct Tiling {
  std::vector<Tile> quiet;
  std::vector<Tile> busy;
  std::vector<DrivenCell> driven;
  std::vector<Tap> taps;
};

/// Covers `regions` exactly. A strip lies in `calm`, holds no tap, and has no driven cell in its halo.
Tiling cut_tiles(const std::vector<Box>& regions, const Box& calm, std::vector<DrivenCell> driven,
                 std::vector<Tap> taps, const TilingRules& rules);

}  // namespace undula::wave
