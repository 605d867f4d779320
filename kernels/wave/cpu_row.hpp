// One step of any medium on the CPU, in place: a box of rows, in vectorised loops.
#pragma once

#include "kernels/wave/plain.hpp"

namespace undula::wave {

template <class Real, int R>
class CpuRows {
 public:
  static constexpr int kLongest = 1024;

  CpuRows(const Pass<Real>& pass, const Box& box) : pass_(pass), box_(box), count_(box.extent(0)) {
    for (int i = 0; i < count_; ++i) {
      const Layer<Real>* layer = pass.layers[0].at(box.lower[0] + i);
      for (int n = 0; n < kFilters && layer != nullptr; ++n) {
        decays_[n][i] = layer->stretch(box.lower[0] + i)[n].decay;
        gains_[n][i] = layer->stretch(box.lower[0] + i)[n].gain;
      }
    }
    int begin = 0;
    while (begin < count_ && pass.layers[0].at(box.lower[0] + begin) != nullptr) ++begin;
    int end = begin;
    while (end < count_ && pass.layers[0].at(box.lower[0] + end) == nullptr) ++end;
    begin +=
        static_cast<int>(-reinterpret_cast<std::uintptr_t>(&pass.now[box.lower] + begin) / sizeof(Real) % (kLine / 2));
    begin = std::min(begin, end);
    clear_ = {begin, begin + (end - begin) / kLine * kLine};
  }

  void advance() {
    for (Index first = box_.lower; first[2] < box_.upper[2]; ++first[2]) {
      for (first[1] = box_.lower[1]; first[1] < box_.upper[1]; ++first[1]) {
        add_to_sums(first);
        advance_row(first);
      }
    }
  }

 private:
  static constexpr int kLine = 64 / sizeof(Real);

  void add_to_sums(const Index& first) const {
    for (int n = 0; n < pass_.sums.count; ++n) {
      const Box cells = pass_.sums.each[n].cells & Box::cell(first).with(0, first[0], first[0] + count_);
      if (cells.empty()) continue;
      pass_.sums.each[n].with_functor(pass_.now, [&](const auto& add) { add.along_row(cells.lower, cells.upper[0]); });
    }
  }

  void advance_row(const Index& first) {
    const std::int64_t cell = pass_.now.offset(first);
    const Real* u = pass_.now.data + cell;
    Real* previous = pass_.previous.data + cell;
    const Real* courant = pass_.courant.data + cell;
    if (pass_.dimension == 3 && !pass_.is_rich()) return advance_at_once(first, cell);
    difference(0, first, sum_);
    for (int a = 1; a < pass_.dimension; ++a) {
      difference(a, first, term_);
      const Real aspect = a == 1 ? pass_.aspect : pass_.aspect_z;
      for (int i = 0; i < count_; ++i) sum_[i] = std::fma(aspect, term_[i], sum_[i]);
    }
    if (const Relaxation<Real> relaxation = pass_.relaxation; relaxation.is_on()) {
#pragma GCC ivdep
      for (int i = 0; i < count_; ++i) previous[i] = relaxation.at(cell + i, u[i], previous[i]);
    }
#pragma GCC ivdep
    for (int i = 0; i < count_; ++i) previous[i] = leapfrog(u[i], previous[i], courant[i], sum_[i]);
  }

  void advance_at_once(const Index& first, std::int64_t cell) {
    const Real* u = pass_.now.data + cell;
    for (const auto& [from, to] : {std::pair(0, clear_[0]), std::pair(clear_[1], count_)}) {
      for (int i = from; i < to; ++i) sum_[i] = Differences<Real, R>::second(Along<Real>{u + i, 1});
    }
    for (const Layer<Real>& layer : pass_.layers[0].sides) {
      if (layer.meets(first[0], first[0] + count_)) stretch_along_row(layer, first, sum_);
    }
    const Layer<Real>* y = pass_.layers[1].at(first[1]);
    const Layer<Real>* z = pass_.layers[2].at(first[2]);
    if (y != nullptr)
      return z != nullptr ? finish<true, true>(first, cell, y, z) : finish<true, false>(first, cell, y, z);
    z != nullptr ? finish<false, true>(first, cell, y, z) : finish<false, false>(first, cell, y, z);
  }

  /// A layer's state along a row that lies in it.
  struct Across {
    Stretch<Real> filters{};
    Real* held = nullptr;
    std::int64_t apart = 0;

    Across(const Layer<Real>* layer, int axis, const Index& first) {
      if (layer == nullptr) return;
      filters = layer->stretch(first[axis]);
      held = &layer->memory[first];
      apart = layer->memory.component_stride;
    }
  };

  /// Takes all the differences and steps in one loop, which also calls for the many rows that it will soon read. Only
  /// the ends of the row have their differences along x in `sum_`.
  template <bool kY, bool kZ>
  void finish(const Index& first, std::int64_t cell, const Layer<Real>* layer_y, const Layer<Real>* layer_z) const {
    const Real* u = pass_.now.data + cell;
    const Real* courant = pass_.courant.data + cell;
    Real* __restrict previous = pass_.previous.data + cell;
    const Real aspect_y = pass_.aspect;
    const Real aspect_z = pass_.aspect_z;
    const auto stride = pass_.now.stride;
    const Across y(layer_y, 1, first);
    const Across z(layer_z, 2, first);
    const auto step = [&](std::int64_t i, Real dxx) __attribute__((always_inline)) {
      const Along<Real> along_y{u + i, stride[1]};
      const Along<Real> along_z{u + i, stride[2]};
      Real dyy = Differences<Real, R>::second(along_y);
      Real dzz = Differences<Real, R>::second(along_z);
      if constexpr (kY) dyy = stretch(dyy, along_y, y.filters, y.held + i, y.apart);
      if constexpr (kZ) dzz = stretch(dzz, along_z, z.filters, z.held + i, z.apart);
      previous[i] = leapfrog(u[i], previous[i], courant[i], std::fma(aspect_z, dzz, std::fma(aspect_y, dyy, dxx)));
    };
    const auto call_for = [&](std::int64_t start) __attribute__((always_inline)) {
      const std::int64_t next = start + stride[1];
      __builtin_prefetch(u + next + R * stride[1]);
      __builtin_prefetch(u + next + R * stride[2]);
      __builtin_prefetch(courant + next);
      __builtin_prefetch(previous + next);
      if constexpr (kY) prefetch_filters(y.held + next, y.apart);
      if constexpr (kZ) prefetch_filters(z.held + next, z.apart);
    };
    for (int end = 0; end < 2; ++end) {
      const std::int64_t from = end == 0 ? 0 : clear_[1];
      const std::int64_t to = end == 0 ? clear_[0] : count_;
      for (std::int64_t start = from; start < to; start += kLine) call_for(start);
#pragma GCC ivdep
      for (std::int64_t i = from; i < to; ++i) step(i, sum_[i]);
      for (std::int64_t start = to; start < clear_[1] && end == 0; start += kLine) {
        call_for(start);
#pragma GCC ivdep
#pragma GCC unroll 1
        for (std::int64_t i = 0; i < kLine; ++i)
          step(start + i, Differences<Real, R>::second(Along<Real>{u + start + i, 1}));
      }
    }
  }

  void difference(int axis, const Index& first, Real* __restrict sum) const {
    const std::int64_t stride = pass_.now.stride[axis];
    const Real* u = &pass_.now[first];
    if (pass_.density.data != nullptr) {
      const Real* density = &pass_.density[first];
      for (int i = 0; i < count_; ++i)
        sum[i] = Differences<Real, R>::second(Along<Real>{u + i, stride}, Along<Real>{density + i, stride});
    } else {
      for (int i = 0; i < count_; ++i) sum[i] = Differences<Real, R>::second(Along<Real>{u + i, stride});
    }
    for (const Layer<Real>& layer : pass_.layers[axis].sides) {
      if (axis == 0 && layer.meets(first[0], first[0] + count_)) {
        stretch_along_row(layer, first, sum);
      } else if (axis > 0 && layer.holds(first[axis])) {
        const Across across(&layer, axis, first);
#pragma GCC ivdep
        for (int i = 0; i < count_; ++i)
          sum[i] = stretch(sum[i], {u + i, stride}, across.filters, across.held + i, across.apart);
      }
    }
  }

  void stretch_along_row(const Layer<Real>& layer, const Index& first, Real* __restrict sum) const {
    const Real* u = &pass_.now[first];
    Real* held = layer.memory.data + layer.memory.offset(first);
    const std::int64_t apart = layer.memory.component_stride;
    const std::int64_t end = std::min(count_, layer.end - first[0]);
    const std::int64_t begin = std::max(layer.begin - first[0], 0);
    for (std::int64_t i = begin; i < end; i += kLine) prefetch_filters(held + i + 2 * layer.memory.stride[1], apart);
#pragma GCC ivdep
    for (std::int64_t i = begin; i < end; ++i) {
      const Stretch<Real> filters{
          {{decays_[0][i], gains_[0][i]}, {decays_[1][i], gains_[1][i]}, {decays_[2][i], gains_[2][i]}}};
      sum[i] = stretch(sum[i], {u + i, 1}, filters, held + i, apart);
    }
  }

  HOST_DEVICE static void prefetch_filters(const Real* held, std::int64_t apart) {
    for (int n = 0; n < kFilters; ++n) __builtin_prefetch(held + n * apart);
  }

  HOST_DEVICE static Real stretch(Real sum, const Along<Real>& u, const Stretch<Real>& filters, Real* held,
                                  std::int64_t apart) {
    Memory<Real> memory{held[0], held[apart], held[2 * apart]};
    sum = stretched<Real, R>(sum, u, filters, memory);
    UNROLL
    for (int n = 0; n < kFilters; ++n) held[n * apart] = memory[n];
    return sum;
  }

  const Pass<Real>& pass_;
  Box box_;
  int count_;
  std::array<int, 2> clear_{};  ///< Whole lines of each row that lie in no layer along x.
  alignas(64) Real sum_[kLongest];
  alignas(64) Real term_[kLongest];
  Real decays_[kFilters][kLongest];  ///< Of the layers along x, laid out for vectors.
  Real gains_[kFilters][kLongest];
};

}  // namespace undula::wave
