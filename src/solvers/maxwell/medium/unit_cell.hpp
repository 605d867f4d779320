// The parts of a mesh that have the same medium, because objects repeat after a whole number of cells, as in a photonic
// crystal. Only one need be smoothed. Which parts those are depends on no rank, so nor do the medium's bits.
#pragma once

#include "src/solvers/maxwell/input/structure.hpp"

namespace undula::maxwell {

class UnitCell {
 public:
  struct Piece {
    Box cells;
    std::optional<Index> shift;  ///< From the unit cell, if it is a copy of that.
  };

  /// None unless the mesh of the `run` has several copies.
  static std::optional<UnitCell> find(const Structure& structure, const Grid& run);

  /// The part of it that the copies in `box` are made from.
  Box cells_for(const Box& box) const;
  std::vector<Piece> cut(const Box& box) const;

 private:
  /// By their numbers along each axis, the periods that overlap these cells; and the cells of one.
  Box periods_over(const Box& cells) const;
  Box cells_of(const Index& period) const;
  std::vector<std::uint64_t> signatures(const Structure& structure) const;

  Box whole_;
  Index period_{};  ///< Zero along an axis on which nothing repeats.
  Box periods_;     ///< Those that keep clear of the ends of the mesh.
  Index first_{};
  std::vector<bool> is_copy_;
};

}  // namespace undula::maxwell
