#pragma once

#include "kernels/wigner/pairs.hpp"
#include "src/device/buffer.hpp"
#include "src/device/fft.hpp"
#include "src/device/launch.hpp"

namespace undula::wigner {

/// Complex lines in a buffer of their own, which the library transforms.
template <class Real>
class Transformed {
 public:
  Transformed(Stream& stream, const Modes& modes, int count)
      : lines_(stream.device(), std::int64_t{count} * modes.count()),
        fft_(make_fft(stream, {modes.fast > 1 ? std::vector{modes.slow, modes.fast} : std::vector{modes.slow}, count,
                               std::is_same_v<Real, double>})) {}

  Complex<Real>* data() const { return lines_.data(); }
  void transform(Direction direction) const { fft_->transform(data(), direction); }

 private:
  Buffer<Complex<Real>> lines_;
  std::unique_ptr<Fft> fft_;
};

/// Takes the real lines of an array through the library, in slabs that stay in the cache.
template <class Real>
class LinePairs {
 public:
  LinePairs(Stream& stream, const Lines& lines, const Modes& modes)
      : stream_(stream), lines_(lines), modes_(modes), count_(pairs_per_slab()), slab_(stream, modes, count_) {}

  int count() const { return count_; }
  const Transformed<Real>& slab() const { return slab_; }

  /// For each slab of the lines from `first` up to `end`: gathers it, and calls `work` with its first line. With
  /// `puts_back`, the slab then replaces those lines.
  template <class Work>
  void for_each_slab(Real* data, int first, int end, bool puts_back, const Work& work) const {
    for (; first < end; first += 2 * count_) {
      const MovePairs<Real, false> gather{data, lines_, first, end, false, slab_.data(), count_};
      for_each(stream_, gather.box(), gather);
      work(first);
      if (puts_back)
        for_each(stream_, gather.box(), MovePairs<Real, true>{data, lines_, first, end, false, slab_.data(), count_});
    }
  }

  /// Multiplies the spectra of those lines, which have a row of `table` each.
  void multiply(Real* data, int first, int end, const Complex<Real>* table) const {
    for_each_slab(data, first, end, true, [&](int line) {
      slab_.transform(Direction::forward);
      for_each(
          stream_, half_spectra(),
          MultiplyPairs<Real>{slab_.data(), modes_, table + std::int64_t{line - first} * modes_.kept(), end - line});
      slab_.transform(Direction::inverse);
    });
  }

  SpectrumPeaks peaks(Real* data) const {
    SpectrumPeaks peaks;
    for_each_slab(data, 0, lines_.count, false, [&](int /*line*/) {
      slab_.transform(Direction::forward);
      peaks.merge(reduce(stream_, half_spectra(), FindSpectrumPeaks<Real>{slab_.data(), modes_}));
    });
    return peaks;
  }

 private:
  Box half_spectra() const { return Box::plane(0, 0, modes_.kept_and_nyquist(), count_); }

  int pairs_per_slab() const {
    const std::int64_t bytes = stream_.on_gpu() ? 20 << 20 : std::int64_t{stream_.device().info().processors} << 18;
    const auto fitting = static_cast<int>(std::max<std::int64_t>(1, bytes / (lines_.length * sizeof(Complex<Real>))));
    const int pairs = std::max(1, ceil_div(lines_.count, 2));
    return round_up(ceil_div(pairs, ceil_div(pairs, fitting)), stream_.on_gpu() ? 4 : 1);
  }

  Stream& stream_;
  Lines lines_;
  Modes modes_;
  int count_;
  Transformed<Real> slab_;
};

}  // namespace undula::wigner
