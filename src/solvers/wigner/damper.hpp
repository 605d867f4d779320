#pragma once

#include "src/solvers/wigner/line_pairs.hpp"
#include "src/solvers/wigner/transforms.hpp"

namespace undula::wigner {

/// The exact flow of a Damping over a time h. With r = exp(−drag h), it takes the transform B(θ) to
/// B(rθ) exp(−diffusion θ² (1 − r²) / (2 drag)).
///
/// B(rθ_k) is a sum over W_j exp(−2πi r k j / N). Since 2kj = k² + j² − (k − j)², that is a convolution between two
/// multiplications by the chirp c(n) = exp(−πi r n² / N) (Bluestein), which transforms of length 2N carry out.
template <class Real>
class Damper final : public Operator {
 public:
  Damper(PhaseSpace& space, const Damping& damping, double h)
      : space_(space),
        stream_(space.domain().stream),
        side_(damping.axis < space.freedoms() ? Side::x : Side::p),
        lines_(space.lines(side_, damping.axis, damping.axis)),
        pairs_(stream_, lines_, {1, lines_.length}),
        wide_(stream_, {1, 2 * lines_.length}, pairs_.count()),
        kernel_(stream_.device(), 2 * lines_.length) {
    const Axis& axis = space.grid().axes[damping.axis];
    const int n = lines_.length;
    const long double shrink = std::expm1(-static_cast<long double>(damping.drag) * h);  // r − 1
    const double spread = -damping.diffusion * std::expm1(-2 * damping.drag * h) / (2 * damping.drag);
    const auto chirp = [&](std::int64_t m) {
      return -std::numbers::pi * static_cast<double>(std::remainder((m * m % (2 * n) + shrink * m * m) / n, 2.0L));
    };
    std::vector<Complex<Real>> before(2 * n);
    std::vector<Complex<Real>> kernel(2 * n);
    std::vector<Complex<Real>> after(n);
    for (int j = 0; j < n; ++j) {
      const double theta = wave_number(axis, j);
      const double size = 2 * j == n ? 0 : std::exp(-spread * theta * theta) / (2.0 * n * n);
      before[j] = polar<Real>(1, chirp(j));
      after[j] = polar<Real>(size, chirp(signed_mode(j, n)) - static_cast<double>(shrink) * theta * axis.lower());
    }
    // k − j runs from about −3N/2 to N/2.
    for (int m = 0; m < 2 * n; ++m) kernel[m] = polar<Real>(1, -chirp(2 * m < n ? m : m - 2 * n));
    before_ = {stream_, before};
    after_ = {stream_, after};
    stream_.copy(wide_.data(), kernel.data(), kernel.size() * sizeof kernel[0]);
    wide_.transform(Direction::forward);
    kernel_.copy_from(stream_, wide_.data(), kernel.size());
    stream_.synchronize();
  }

  void apply(const State& state, double /*time*/) override {
    const int n = lines_.length;
    const auto weigh = [&](const WeighPairs<Real>& work) {
      for_each(stream_, Box::plane(0, 0, work.to_length, pairs_.count()), work);
    };
    Complex<Real>* narrow = pairs_.slab().data();
    Complex<Real>* wide = wide_.data();
    pairs_.for_each_slab(std::get<View<Real>>(space_.view(state, side_)).data, 0, lines_.count, true,
                         [&](int /*line*/) {
                           weigh({narrow, n, wide, 2 * n, before_.data(), n, -n});
                           wide_.transform(Direction::forward);
                           weigh({wide, 2 * n, wide, 2 * n, kernel_.data(), 0, 0});
                           wide_.transform(Direction::inverse);
                           weigh({wide, 2 * n, narrow, n, after_.data(), (n + 1) / 2, n});
                           pairs_.slab().transform(Direction::inverse);
                         });
  }

 private:
  PhaseSpace& space_;
  Stream& stream_;
  Side side_;
  Lines lines_;
  LinePairs<Real> pairs_;
  Transformed<Real> wide_;
  Buffer<Complex<Real>> before_;
  Buffer<Complex<Real>> kernel_;
  Buffer<Complex<Real>> after_;
};

}  // namespace undula::wigner
