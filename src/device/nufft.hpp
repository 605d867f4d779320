// A non-uniform FFT on the host, by Gaussian gridding.
#pragma once

#include <complex>
#include <span>

#include "src/device/fft.hpp"

namespace undula {

/// The sums Σₙ aₙ exp(i n x) at any angles x, to about 10⁻⁶ of the terms' 2-norm.
class Nufft {
 public:
  using Complex = std::complex<double>;

  Nufft(std::int64_t terms, const std::vector<double>& angles);

  /// It may run on many threads at once.
  std::vector<Complex> operator()(std::span<const Complex> terms) const;

 private:
  /// The Gaussian about an angle is `factor` · `ratio`ˡ · exp(−l² / variance) at the grid's point `first` + l.
  struct Target {
    int first = 0;
    double ratio = 1;
    Complex factor;
  };

  int size_;
  std::unique_ptr<Fft> fft_;
  std::vector<double> gains_;  ///< Of each term: they undo the Gaussian's smoothing.
  std::vector<Target> targets_;
};

}  // namespace undula
