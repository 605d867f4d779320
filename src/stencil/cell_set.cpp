#include "src/stencil/cell_set.hpp"

#include <atomic>
#include <bit>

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

void CellSet::widen_by_one(int axis, int direction) {
  const std::vector<std::uint64_t> before = words_;
  const std::int64_t stride = word_box_.dense_strides()[axis];
  const int width = word_box_.extent(0);
#pragma omp parallel for schedule(static)
  for (std::int64_t row = 0; row < word_box_.rows(); ++row) {
    Index at = word_box_.row_start(row);
    for (std::int64_t n = row * width; at[0] < width; ++at[0], ++n) {
      const int source = at[axis] - direction;
      const std::uint64_t next =
          source >= word_box_.lower[axis] && source < word_box_.upper[axis] ? before[n - direction * stride] : 0;
      const std::uint64_t along_row = direction > 0 ? before[n] << 1U | next >> 63U : before[n] >> 1U | next << 63U;
      words_[n] |= (axis == 0 ? along_row : next) & bits_between(at[0], 0, box_.extent(0));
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
