#pragma once

#include "kernels/core/box.hpp"

namespace undula {

/// A strided copy between two arrays. A negative stride mirrors an axis.
struct CopyBlock {
  struct End {
    int array = 0;
    std::int64_t offset = 0;
    Strides stride{};
  };
  End from;
  End to;
  Index extent{};
  /// It writes `factor` times a value, and `partner_factor` times that which lies `partner` further on.
  double factor = 1;
  double partner_factor = 0;
  std::int64_t partner = 0;
};

/// Carries out a list of blocks in one launch, a group of threads to a block.
template <class Real>
struct CopyBlocks {
  static constexpr int kMaxArrays = 32;

  const CopyBlock* blocks;
  std::array<Real*, kMaxArrays> arrays;

  HOST_DEVICE void operator()(int group, int lane, int lanes) const {
    const CopyBlock block = blocks[group];
    const auto [columns, rows, planes, volumes] = block.extent;
    if (lanes == 1) {  // A face across x has one cell a row, which is not worth a division.
      for (Index start{}; start[3] < volumes; ++start[3]) {
        for (start[2] = 0; start[2] < planes; ++start[2]) {
          for (start[1] = 0; start[1] < rows; ++start[1]) copy_row(block, start, 0, 1);
        }
      }
      return;
    }
    const int width = std::min(columns, lanes);
    const int rows_at_once = lanes / width;
    if (lane >= width * rows_at_once) return;
    for (int row = lane / width; row < rows * planes * volumes; row += rows_at_once)
      copy_row(block, {0, row % rows, row / rows % planes, row / rows / planes}, lane % width, width);
  }

  HOST_DEVICE void copy_row(const CopyBlock& block, const Index& start, int first, int step) const {
    const Real* from = row_of(block.from, start);
    Real* to = row_of(block.to, start);
    for (int i = first; i < block.extent[0]; i += step) {
      const Real* source = from + i * block.from.stride[0];
      const Real value = block.factor == 1 ? *source : static_cast<Real>(block.factor) * *source;
      to[i] = block.partner == 0 ? value : value + static_cast<Real>(block.partner_factor) * source[block.partner];
    }
  }

  HOST_DEVICE Real* row_of(const CopyBlock::End& end, const Index& at) const {
    return arrays[end.array] + end.offset + at[1] * end.stride[1] + at[2] * end.stride[2] + at[3] * end.stride[3];
  }
};

}  // namespace undula
