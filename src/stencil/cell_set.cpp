#include "src/stencil/cell_set.hpp"

#include <atomic>
#include <bit>
#include <utility>

namespace undula {

/// The bits of word `word` that lie from bit `from` up to `to` of a row.
std::uint64_t CellSet::bits_between(int word, int from, int to) {
  const auto below = [&](int bit) {
    return bit >= (word + 1) * kBits ? ~0ULL : (1ULL << std::max(0, bit - word * kBits)) - 1;
  };
  return below(to) & ~below(from);
}

CellSet::CellSet(const Box& box)
    : box_(box), word_box_(box.with(0, 0, ceil_div(box.extent(0), kBits))), words_(word_box_.size()) {}

void CellSet::insert(const Box& cells) {
  const Box part = cells & box_;
  if (part.empty()) return;
  const int from = part.lower[0] - box_.lower[0];
  const int to = part.upper[0] - box_.lower[0];
  const auto words = View<std::uint64_t>::dense(words_.data(), word_box_);
  for (std::int64_t row = 0; row < part.rows(); ++row) {
    Index at = part.row_start(row);
    for (at[0] = from / kBits; at[0] * kBits < to; ++at[0])
      std::atomic_ref(words[at]).fetch_or(bits_between(at[0], from, to), std::memory_order_relaxed);
  }
}

void CellSet::insert(const Index& cell) {
  const int bit = cell[0] - box_.lower[0];
  const std::atomic_ref word(View<std::uint64_t>::dense(words_.data(), word_box_)[{bit / kBits, cell[1], cell[2], 0}]);
  const std::uint64_t mask = 1ULL << static_cast<unsigned>(bit % kBits);
  if ((word.load(std::memory_order_relaxed) & mask) == 0) word.fetch_or(mask, std::memory_order_relaxed);
}

void CellSet::insert(const CellSet& other, const Box& rows) {
  const Box part = rows.with(0, 0, word_box_.upper[0]) & word_box_;
  const auto words = View<std::uint64_t>::dense(words_.data(), word_box_);
  for (std::int64_t row = 0; row < part.rows(); ++row) {
    const std::int64_t first = words.offset(part.row_start(row));
    for (std::int64_t n = first; n < first + part.extent(0); ++n) words_[n] |= other.words_[n];
  }
}

std::int64_t CellSet::count(const Box& cells) const {
  const int from = cells.lower[0] - box_.lower[0];
  const int to = cells.upper[0] - box_.lower[0];
  std::int64_t sum = 0;
  const auto words = View<const std::uint64_t>::dense(words_.data(), word_box_);
  for (std::int64_t row = 0; row < cells.rows(); ++row) {
    Index at = cells.row_start(row);
    for (at[0] = from / kBits; at[0] * kBits < to; ++at[0])
      sum += std::popcount(words[at] & bits_between(at[0], from, to));
  }
  return sum;
}

/// In place: a row is changed before the one that it takes from.
void CellSet::widen_by_one(int axis, int direction) {
  const Strides stride = word_box_.dense_strides();
  const int width = word_box_.extent(0);
  const int outer = axis == 2 ? 1 : 2;
  const int inner = 3 - outer;
  const int rows = word_box_.extent(inner);
#pragma omp parallel for schedule(static)
  for (int sheet = 0; sheet < word_box_.extent(outer); ++sheet) {
    for (int n = 0; n < rows - (axis == 0 ? 0 : 1); ++n) {
      std::uint64_t* row = &words_[sheet * stride[outer] + (direction > 0 ? rows - 1 - n : n) * stride[inner]];
      if (axis > 0) {
        for (int word = 0; word < width; ++word) row[word] |= row[word - direction * stride[axis]];
        continue;
      }
      std::uint64_t carry = 0;
      for (int turn = 0; turn < width; ++turn) {
        std::uint64_t& word = row[direction > 0 ? turn : width - 1 - turn];
        word |= direction > 0 ? word << 1U | std::exchange(carry, word >> 63U)
                              : word >> 1U | std::exchange(carry, word << 63U);
      }
      row[width - 1] &= bits_between(width - 1, 0, box_.extent(0));
    }
  }
}

void CellSet::widen(int below, int above) {
  for (int axis = 0; axis < 3; ++axis) {
    for (int n = -below; n < above; ++n) widen_by_one(axis, n < 0 ? -1 : 1);
  }
}

std::vector<Box> CellSet::rows() const {
  std::vector<Box> found;
  for (std::int64_t row = 0; row < box_.rows(); ++row) {
    const Box cells = Box::cell(box_.row_start(row)).with(0, box_.lower[0], box_.upper[0]);
    if (count(cells) > 0) found.push_back(cells);
  }
  return found;
}

Box CellSet::around_the_rest() const {
  Box rest{box_.upper, box_.lower};
  const int width = word_box_.extent(0);
  for (std::int64_t row = 0; row < word_box_.rows(); ++row) {
    const Index at = word_box_.row_start(row);
    for (int word = 0; word < width; ++word) {
      const std::uint64_t missing = ~words_[row * width + word] & bits_between(word, 0, box_.extent(0));
      if (missing == 0) continue;
      const int x = box_.lower[0] + word * kBits;
      const Box found = Box::cell(at).with(0, x + std::countr_zero(missing), x + kBits - std::countl_zero(missing));
      for (int a = 0; a < kMaxAxes; ++a)
        rest = rest.with(a, std::min(rest.lower[a], found.lower[a]), std::max(rest.upper[a], found.upper[a]));
    }
  }
  return rest.empty() ? Box{} : rest.with(0, round_down(rest.lower[0], kLanes), round_up(rest.upper[0], kLanes));
}

}  // namespace undula
