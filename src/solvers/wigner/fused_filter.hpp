#pragma once

#include <bit>

#include "kernels/wigner/fused_pass.hpp"
#include "src/device/buffer.hpp"

namespace undula::wigner {

template <class Real>
void run_on_gpu(Stream& stream, const FusedPass<Real>& pass);

/// Multiplies the spectra of lines with the fused kernels: a true line in one launch, and a plane in three.
template <class Real>
class FusedFilter {
 public:
  static bool serves(const Lines& lines, const Modes& modes) {
    const auto fits = [](int n) {
      return std::has_single_bit(unsigned(n)) && n >= kShortestFused && n <= kLongestFused;
    };
    return fits(modes.slow) && (modes.fast == 1 || fits(modes.fast)) && (lines.stride == 1 || lines.stride % 2 == 0);
  }

  FusedFilter(Stream& stream, const Lines& lines, const Modes& modes)
      : lines_(lines),
        modes_(modes),
        slow_twiddles_(stream, twiddles(modes.slow)),
        fast_twiddles_(stream, twiddles(modes.fast)) {}

  /// For the lines from the even `first` up to `end`, which have a row of `table` each.
  std::vector<FusedPass<Real>> passes(Real* data, int first, int end, const Complex<Real>* table) const {
    const int count = end - first;
    const std::int64_t stride = lines_.stride;
    const int fast = modes_.fast;
    const bool is_strided = stride > 1;
    FusedPass<Real> slow{.length = modes_.slow,
                         .stride = stride * fast,
                         .apart = 1,
                         .data = data + lines_.offset(first, 0),
                         .twiddles = slow_twiddles_.data()};
    if (fast == 1) {
      slow.work = Work::whole;
      slow.apart = lines_.offset(1, 0);
      slow.units = slow.across = ceil_div(count, 2);
      slow.in_data = {2 * slow.apart};
      slow.table = table;
      slow.in_table = {modes_.slow};
      slow.last_is_single = count % 2 == 1;
      return {slow};
    }
    // Neighbours in memory pair up along the slow axis. That leaves real and imaginary parts in alternate rows.
    slow.work = Work::forward;
    slow.units = count * fast / 2;
    slow.across = (is_strided ? count : fast) / 2;
    slow.in_data = {2, is_strided ? stride : modes_.count()};
    FusedPass<Real> middle{Work::complex,
                           fast,
                           stride,
                           slow.stride,
                           count * (modes_.slow / 2),
                           is_strided ? count : 1,
                           slow.data,
                           {1, 2 * slow.stride},
                           table,
                           {modes_.kept(), fast},
                           false,
                           fast_twiddles_.data()};
    FusedPass<Real> back = slow;
    back.work = Work::inverse;
    return {slow, middle, back};
  }

 private:
  static std::vector<Complex<Real>> twiddles(int length) {
    std::vector<Complex<Real>> all;
    for (int span = 16; span < length; span *= 16) {
      for (int n = 0; n < 4 * span; ++n) {
        const long double angle =
            -2 * std::numbers::pi_v<long double> * (n % span << (n / span)) / (span * radix_of(length, span));
        all.push_back({static_cast<Real>(std::cos(angle)), static_cast<Real>(std::sin(angle))});
      }
    }
    return all;
  }

  Lines lines_;
  Modes modes_;
  Buffer<Complex<Real>> slow_twiddles_;
  Buffer<Complex<Real>> fast_twiddles_;
};

}  // namespace undula::wigner
