// Sorts a rank's cells for a pass of two steps.
//
// A feature is a cell with anything that the streaming kernel does not know. Cells that a feature can affect within a
// pass are busy. The plain kernels take them, and the cells that they depend on, through both steps; the streaming
// kernel then writes all the others.
#pragma once

#include <vector>

#include "kernels/maxwell/yee.hpp"

namespace undula::maxwell {

/// A bit for each cell of a box.
class CellSet {
 public:
  explicit CellSet(const Box& box);

  const Box& box() const { return box_; }
  /// The box of (word, y, z) that `words` fills.
  const Box& word_box() const { return word_box_; }
  const std::vector<std::uint64_t>& words() const { return words_; }

  void insert(const Box& cells);
  /// Adds the cells up to `below` lower and `above` higher along every axis.
  void widen(int below, int above);

  /// The groups of kLanes cells that hold any, from the box's corner and in the order of memory.
  std::vector<Group> groups() const;
  /// The smallest box around the cells that are not in the set, widened to whole groups.
  Box around_the_rest() const;

 private:
  void widen_by_one(int axis, int direction);

  Box box_;
  Box word_box_;
  std::vector<std::uint64_t> words_;
};

/// A feature's H reaches E one cell up, and that E reaches H one cell down, in each step of a pass.
inline void widen_to_busy(CellSet& features) { features.widen(kPassDepth - 1, kPassDepth); }

/// The cells of each half step of a pass, H first, that the `busy` ones depend on: E needs H one cell down, and H
/// needs E one cell up.
inline std::array<std::vector<Group>, 2 * kPassDepth> needed_groups(CellSet busy) {
  std::array<std::vector<Group>, 2 * kPassDepth> lists;
  for (int half = 2 * kPassDepth - 1; half >= 0; --half) {
    lists[half] = busy.groups();
    if (half > 0) busy.widen(half % 2, 1 - half % 2);
  }
  return lists;
}

/// The tiles that cover `quiet`: first those without any of the `scratch` groups, counted from `corner`, and then those
/// with one. The former may be taken at any time in a pass.
std::array<std::vector<Group>, 2> sort_tiles(const Box& quiet, const Index& tile, const std::vector<Group>& scratch,
                                             const Index& corner);

}  // namespace undula::maxwell
