#pragma once

#include "kernels/core/running_sums.hpp"
#include "src/device/launch.hpp"
#include "src/stencil/step_table.hpp"

namespace undula {

/// Some sums or maxima over time for each cell of a box, starting as zeros. Adding to them waits for nothing.
template <class Sum>
class RunningSums {
 public:
  RunningSums(Stream& stream, const Box& cells, int count)
      : stream_(&stream), cells_(cells), count_(count), sums_(stream.device(), cells.size() * count) {}

  const Box& cells() const { return cells_; }
  /// Dense, with a component for each sum.
  View<Sum> view() const { return View<Sum>::dense(sums_.data(), cells_); }

  /// `factors` is in device memory, and has one for each sum.
  template <class Field>
  void add_weighted(const Field& field, const Sum* factors) const {
    for_each(*stream_, cells_, AddWeighted<Field, Sum>{field, factors, count_, view()});
  }

 private:
  Stream* stream_;
  Box cells_;
  int count_;
  Buffer<Sum> sums_;
};

/// The factors of RunningSums, one sample after another.
template <class Sum>
class SumFactors {
 public:
  SumFactors(Stream& stream, std::size_t count) : table_(stream, count, kSamplesAhead) {}

  const Sum* send(const std::vector<Sum>& factors) {
    std::ranges::copy(factors, table_.stage(1));
    return table_.send(1);
  }

 private:
  static constexpr std::size_t kSamplesAhead = 64;

  StepTable<Sum> table_;
};

}  // namespace undula
