#pragma once

#include <vector>

#include "kernels/core/view.hpp"

namespace undula {

/// A bit for each cell of a box.
class CellSet {
 public:
  explicit CellSet(const Box& box);

  const Box& box() const { return box_; }
  /// The box of (word, y, z) that `words` fills.
  const Box& word_box() const { return word_box_; }
  const std::vector<std::uint64_t>& words() const { return words_; }

  /// Many threads may do so at once.
  void insert(const Box& cells);
  /// The same for one cell of its box.
  void insert(const Index& cell);
  /// Those of a set on the same box that lie in the rows of `rows`.
  void insert(const CellSet& other, const Box& rows);
  /// How many of these it has. They lie in its box.
  std::int64_t count(const Box& cells) const;
  /// Adds the cells up to `below` lower and `above` higher along every axis.
  void widen(int below, int above);

  /// Calls `use(x, y, z)` for each group of kLanes cells that holds any, in the order of memory. They count from the
  /// box's corner, and x counts groups.
  template <class Use>
  void for_each_group(const Use& use) const {
    const int width = word_box_.extent(0);
    for (std::int64_t row = 0; row < word_box_.rows(); ++row) {
      const Index at = box_.row_start(row);
      for (int word = 0; word < width; ++word) {
        int bit = word * kBits;
        for (std::uint64_t rest = words_[row * width + word]; rest != 0; rest >>= kLanes, bit += kLanes) {
          if (rest % (1U << kLanes) != 0) use(bit / kLanes, at[1] - box_.lower[1], at[2] - box_.lower[2]);
        }
      }
    }
  }
  /// The whole rows that hold any.
  std::vector<Box> rows() const;
  /// The smallest box around the cells that are not in the set, widened to whole groups.
  Box around_the_rest() const;

 private:
  static constexpr int kBits = 64;

  static std::uint64_t bits_between(int word, int from, int to);
  void widen_by_one(int axis, int direction);

  Box box_;
  Box word_box_;
  std::vector<std::uint64_t> words_;
};

}  // namespace undula
