#pragma once

#include <map>

#include "src/solvers/wigner/line_pairs.hpp"

namespace undula::wigner {

/// Multiplies the spectra of true lines of even length, each taken through the library as a complex line of half that.
/// Contiguous lines are that already, and need no copy.
template <class Real>
class HalvedLines {
 public:
  static bool serves(const Modes& modes) { return modes.fast == 1 && modes.slow % 2 == 0; }

  /// It borrows the slab of `pairs`, which has the same lines.
  HalvedLines(Stream& stream, const Lines& lines, const LinePairs<Real>& pairs)
      : stream_(stream), lines_(lines), half_(lines.length / 2), most_(2 * pairs.count()), slab_(pairs.slab().data()) {
    std::vector<Complex<Real>> twiddles(half_ / 2 + 1);
    for (int k = 0; k <= half_ / 2; ++k) twiddles[k] = polar<Real>(1, -std::numbers::pi * k / half_);
    twiddles_ = {stream, twiddles};
    plan(std::min(most_, lines.count));
    if (lines.count % most_ > 0) plan(lines.count % most_);
  }

  /// For the lines from `first` up to `end`, which have a row of `table` each.
  void multiply(Real* data, int first, int end, const Complex<Real>* table) {
    const bool is_strided = lines_.stride > 1;
    for (; first < end; first += most_, table += std::int64_t{most_} * half_) {
      const int count = std::min(most_, end - first);
      Complex<Real>* slab = is_strided ? slab_ : reinterpret_cast<Complex<Real>*>(data + lines_.offset(first, 0));
      const MovePairs<Real, false> gather{data, lines_, first, end, true, slab, count};
      if (is_strided) for_each(stream_, gather.box(), gather);
      plan(count).transform(slab, Direction::forward);
      for_each(stream_, Box::plane(0, 0, half_ / 2 + 1, count),
               MultiplyHalved<Real>{slab, half_, table, twiddles_.data()});
      plan(count).transform(slab, Direction::inverse);
      if (is_strided)
        for_each(stream_, gather.box(), MovePairs<Real, true>{data, lines_, first, end, true, slab, count});
    }
  }

 private:
  const Fft& plan(int count) {
    std::unique_ptr<Fft>& fft = plans_[count];
    if (!fft) fft = make_fft(stream_, {{half_}, count, std::is_same_v<Real, double>});
    return *fft;
  }

  Stream& stream_;
  Lines lines_;
  int half_;
  int most_;
  Complex<Real>* slab_;
  Buffer<Complex<Real>> twiddles_;
  std::map<int, std::unique_ptr<Fft>> plans_;
};

}  // namespace undula::wigner
