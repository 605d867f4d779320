// 128 bits that tell arrays apart: sums of a mix of each word with its place, in any order.
#pragma once

#include "kernels/core/box.hpp"

namespace undula {

struct WordHash {
  std::uint64_t sums[2]{};

  HOST_DEVICE void merge(const WordHash& other) {
    sums[0] += other.sums[0];
    sums[1] += other.sums[1];
  }
};

struct HashWords {
  using Total = WordHash;
  static constexpr std::size_t kRow = 4096;
  const std::uint32_t* words;
  std::size_t count;

  Box box() const { return Box::plane(0, 0, kRow, static_cast<int>(ceil_div(count, kRow))); }

  HOST_DEVICE void operator()(Total& total, const Index& at) const {
    const std::size_t n = at[1] * kRow + at[0];
    if (n >= count) return;
    const std::uint64_t first = mixed(mixed(n) ^ words[n]);
    total.merge({{first, mixed(first)}});
  }

 private:
  /// The output function of SplitMix64 (Steele, Lea and Flood 2014).
  HOST_DEVICE static std::uint64_t mixed(std::uint64_t word) {
    word = (word ^ word >> 30U) * 0xbf58476d1ce4e5b9ULL;
    word = (word ^ word >> 27U) * 0x94d049bb133111ebULL;
    return word ^ word >> 31U;
  }
};

}  // namespace undula
