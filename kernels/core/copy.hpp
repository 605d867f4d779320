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
  bool negate = false;
};

/// Carries out a list of blocks in one launch, a group of threads to a block.
template <class Real>
struct CopyBlocks {
  static constexpr int kMaxArrays = 32;

  const CopyBlock* blocks;
  std::array<Real*, kMaxArrays> arrays;

  HOST_DEVICE void operator()(int group, int lane, int lanes) const {
    const CopyBlock block = blocks[group];
    const Box box{{}, block.extent};
    const int width = std::min(block.extent[0], lanes);
    const int rows_at_once = lanes / width;
    if (lane >= width * rows_at_once) return;
    for (std::int64_t row = lane / width; row < box.rows(); row += rows_at_once) {
      const Index start = box.row_start(row);
      const Real* from = row_of(block.from, start);
      Real* to = row_of(block.to, start);
      for (int i = lane % width; i < block.extent[0]; i += width) {
        const Real value = from[i * block.from.stride[0]];
        to[i] = block.negate ? -value : value;
      }
    }
  }

  HOST_DEVICE Real* row_of(const CopyBlock::End& end, const Index& at) const {
    return arrays[end.array] + end.offset + at[1] * end.stride[1] + at[2] * end.stride[2] + at[3] * end.stride[3];
  }
};

}  // namespace undula
