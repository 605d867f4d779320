// Cuts a mesh of two axes into overlapping windows, and shares lists of cells among them.
#pragma once

#include <vector>

#include "kernels/maxwell/window.hpp"
#include "src/mesh/grid.hpp"

namespace undula::maxwell {

class WindowGrid {
 public:
  /// The cores cover the updated `cells`, and start on multiples of the shape's lanes. Windows have at most
  /// `most_rows`, and fewer where that gives each of the `processors` one.
  WindowGrid(const Grid& grid, const Box& cells, const WindowShape& shape, int most_rows, int processors);

  const std::vector<Box>& cores() const { return cores_; }
  int rows() const { return rows_; }

  /// Calls `use(window, cell in its plane, whether in its core)` wherever a window holds the cell.
  template <class Use>
  void for_each_holding(const Index& at, const Use& use) const {
    for (const Holder& y : holders_[1][at[1] - cells_.lower[1]]) {
      for (const Holder& x : holders_[0][at[0] - cells_.lower[0]])
        use(y.window * columns_ + x.window, y.line * width_ + x.line, x.is_core && y.is_core);
    }
  }

 private:
  struct Holder {
    int window = 0;
    int line = 0;
    bool is_core = false;
  };

  Box cells_;
  int width_;
  int rows_ = 0;
  int columns_ = 0;
  std::vector<Box> cores_;
  std::array<std::vector<std::vector<Holder>>, 2> holders_;  ///< Of each index along each axis.
};

}  // namespace undula::maxwell
