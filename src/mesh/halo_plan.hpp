// Which cells fill which ghost cells. Neighbours, periodic wraps and mirrors are all one case: a ghost cell copies its
// image from the rank that owns it. So corners need no second round, and a halo may be deeper than a neighbour is wide.
#pragma once

#include <vector>

#include "src/mesh/grid.hpp"
#include "src/mesh/partition.hpp"

namespace undula {

/// What a halo exchange must know of a field. All ranks give the same.
struct FieldShape {
  Location location{};
  Parity odd{};
  int components = 1;
  /// Where the field is stored at all. The state of an absorbing layer lives only there, ghost cells included.
  Box support = Box{}.grown(1 << 29, kMaxAxes);
  /// By axis and end: the ghost cells past that face of a rank are never read, unless the face is a mirror.
  std::array<std::array<bool, 2>, kMaxAxes> is_unread{};
  /// For a part of a Bloch wave. A period further along an axis it is cos φ times itself, and sin φ times the other
  /// part, which lies `partner` further on in memory.
  Point phase{};
  std::int64_t partner = 0;
};

/// Ghost cells that copy one box of one rank.
struct Transfer {
  int source_rank = 0;
  Box target;
  Index source{};     ///< What `target.lower` copies.
  Index direction{};  ///< -1 along mirrored axes, else 1.
  bool negate = false;
};

/// The transfers that fill the ghost cells of `rank`, which stores the box `stored`.
std::vector<Transfer> transfers_into(int rank, const Box& stored, const FieldShape& shape, const Grid& grid,
                                     const Partition& partition);

}  // namespace undula
