// What goes between the library's transforms. Real lines are gathered two by two into complex ones, a slab at a time,
// so that the library only ever sees contiguous complex lines.
#pragma once

#include "kernels/wigner/complex.hpp"
#include "kernels/wigner/lines.hpp"

namespace undula::wigner {

/// A slab has a multiple of this many pairs.
inline constexpr int kPairsAbreast = 4;

/// Copies the lines from `first` up to `end` into `pairs` or, with `kBack`, out of them. Spare pairs become zero.
template <class Real, bool kBack>
struct MovePairs {
  Real* data;
  Lines lines;
  int first;
  int end;
  Complex<Real>* pairs;

  /// Strided lines are taken several abreast, so that both ends of the copy use whole cache lines.
  Box box(int pair_count) const {
    const int abreast = lines.stride == 1 ? 1 : kPairsAbreast;
    return Box::plane(0, 0, lines.length * abreast, pair_count / abreast);
  }

  HOST_DEVICE void operator()(const Index& at) const {
    const int n = lines.stride == 1 ? at[0] : at[0] / kPairsAbreast;
    const int pair = lines.stride == 1 ? at[1] : at[1] * kPairsAbreast + at[0] % kPairsAbreast;
    const int line = first + 2 * pair;
    Complex<Real>& both = pairs[std::int64_t{pair} * lines.length + n];
    if constexpr (kBack) {
      const Complex<Real> values = both;
      if (line < end) data[lines.offset(line, n)] = values.re;
      if (line + 1 < end) data[lines.offset(line + 1, n)] = values.im;
    } else {
      both = {line < end ? data[lines.offset(line, n)] : 0, line + 1 < end ? data[lines.offset(line + 1, n)] : 0};
    }
  }
};

/// Multiplies each real line's spectrum by its own row of `table`. Runs over (mode up to the Nyquist ones, pair).
template <class Real>
struct MultiplyPairs {
  Complex<Real>* pairs;
  Modes modes;
  const Complex<Real>* table;
  int rows;

  HOST_DEVICE void operator()(const Index& at) const {
    const int mode = at[0];
    const int mirror = modes.mirror(mode);
    if (mirror < mode) return;
    Complex<Real>* line = pairs + std::int64_t{at[1]} * modes.count();
    const auto factor = [&](int row) { return table[std::int64_t{std::min(row, rows - 1)} * modes.kept() + mode]; };
    Two<Real> result{};
    if (mode < modes.kept()) {
      const Two<Real> spectra = separate(line[mode], line[mirror]);
      result = join(spectra[0] * factor(2 * at[1]), spectra[1] * factor(2 * at[1] + 1));
    }
    line[mirror] = result[1];
    line[mode] = result[0];
  }
};

/// Multiplies every complex line by one row of weights, into lines of another length or in place. From `split` on,
/// entries come from `shift` further along. Runs over (entry, pair).
template <class Real>
struct WeighPairs {
  const Complex<Real>* from;
  int from_length;
  Complex<Real>* to;
  int to_length;
  const Complex<Real>* weights;
  int split;
  int shift;

  HOST_DEVICE void operator()(const Index& at) const {
    const int n = at[0];
    to[std::int64_t{at[1]} * to_length + n] =
        weights[n] * from[std::int64_t{at[1]} * from_length + n + (n < split ? 0 : shift)];
  }
};

/// The largest squared magnitude of the real lines' spectra: in the tail of the fast axis, of the slow one, and
/// anywhere.
struct SpectrumPeaks {
  std::array<double, 3> squares{};

  HOST_DEVICE void merge(const SpectrumPeaks& other) {
    for (int n = 0; n < 3; ++n) squares[n] = std::fmax(squares[n], other.squares[n]);
  }
};

template <class Real>
struct FindSpectrumPeaks {
  using Total = SpectrumPeaks;
  const Complex<Real>* pairs;
  Modes modes;

  HOST_DEVICE void operator()(Total& total, const Index& at) const {
    const Complex<Real>* line = pairs + std::int64_t{at[1]} * modes.count();
    const auto widened = [&](int mode) { return Complex<double>{line[mode].re, line[mode].im}; };
    const Two<double> spectra = separate(widened(at[0]), widened(modes.mirror(at[0])));
    const double square = std::max(spectra[0].norm(), spectra[1].norm());
    const auto in_tail = [&](int k, int count) {
      return std::min(k, count - k) >= count / 2 - tail_width(count) ? square : 0;
    };
    const auto [a, b] = modes.place(at[0]);
    total.merge({{in_tail(a, modes.fast), in_tail(b, modes.slow), square}});
  }
};

}  // namespace undula::wigner
