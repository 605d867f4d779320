// The exact flow of a Damping over a time h. With r = exp(−drag h), it takes the transform B(θ) to
// B(rθ) exp(−diffusion θ² (1 − r²) / (2 drag)).
//
// B(rθ_k) is a sum over W_j exp(−2πi r k j / N). Since 2kj = k² + j² − (k − j)², that is a convolution between two
// multiplications by the chirp c(n) = exp(−πi r n² / N) (Bluestein), which transforms of length 2N carry out.
#pragma once

#include "src/solvers/wigner/fused_filter.hpp"
#include "src/solvers/wigner/line_pairs.hpp"
#include "src/solvers/wigner/transforms.hpp"

namespace undula::wigner {

template <class Real>
class Damper final : public Operator {
 public:
  /// It counts its cells in `updates`.
  Damper(PhaseSpace& space, const Damping& damping, double h, bool may_fuse, KernelUpdates& updates)
      : space_(space),
        stream_(space.domain().stream),
        side_(damping.axis < space.freedoms() ? Side::x : Side::p),
        lines_(space.lines(side_, damping.axis, damping.axis)),
        is_transposed_(damping.is_transposed),
        updates_(updates) {
    Weights weights = find_weights(space.grid().axes[damping.axis], damping, h);
    if (is_transposed_) transpose(weights);
    const std::optional<LinePlan> plan = plan_line(
        {lines_.length, lines_.stride > 1, lines_.stride == 1 || lines_.stride % 2 == 0, sizeof(Complex<Real>)},
        stream_.device().info().shared_bytes);
    if (may_fuse && !is_transposed_ && stream_.on_gpu() && lines_.count > 1 && plan && plan->stages.count == 0) {
      fused_.emplace(stream_, *plan);
      weights_ = {stream_, fused_weights(weights)};
      return;
    }
    pairs_.emplace(stream_, lines_, Modes{1, lines_.length});
    wide_.emplace(stream_, Modes{1, 2 * lines_.length}, pairs_->count());
    Row all = weights.before;
    for (const Row* row : {&weights.spectrum, &weights.after}) all.insert(all.end(), row->begin(), row->end());
    weights_ = {stream_, all};
  }

  void apply(const State& state, double /*time*/) override {
    Real* data = std::get<View<Real>>(space_.view(state, side_)).data;
    updates_[fused_ ? "fused_damper" : "library_damper"] += static_cast<double>(lines_.count) * lines_.length;
    if constexpr (kHasCuda) {
      if (fused_) return run_on_gpu(stream_, fused_pass(data));
    }
    const int n = lines_.length;
    const auto weigh = [&](const WeighPairs<Real>& work) {
      for_each(stream_, Box::plane(0, 0, work.to_length, pairs_->count()), work);
    };
    Complex<Real>* narrow = pairs_->slab().data();
    Complex<Real>* wide = wide_->data();
    pairs_->for_each_slab(data, 0, lines_.count, true, [&](int /*line*/) {
      if (is_transposed_) pairs_->slab().transform(Direction::inverse);
      weigh({narrow, n, wide, 2 * n, weights_.data(), n, -n});
      wide_->transform(is_transposed_ ? Direction::inverse : Direction::forward);
      weigh({wide, 2 * n, wide, 2 * n, weights_.data() + 2 * n, 0, 0});
      wide_->transform(is_transposed_ ? Direction::forward : Direction::inverse);
      weigh({wide, 2 * n, narrow, n, weights_.data() + 4 * n, is_transposed_ ? n : (n + 1) / 2, n});
      if (!is_transposed_) pairs_->slab().transform(Direction::inverse);
    });
  }

 private:
  using Row = std::vector<Complex<Real>>;
  struct Weights {
    Row before;
    Row spectrum;  ///< Of the convolution's kernel.
    Row after;
  };

  Weights find_weights(const Axis& axis, const Damping& damping, double h) const {
    const int n = lines_.length;
    const long double shrink = std::expm1(-static_cast<long double>(damping.drag) * h);  // r − 1
    const double spread = damping.spread(h);
    const auto chirp = [&](std::int64_t m) {
      return -std::numbers::pi * static_cast<double>(std::remainder((m * m % (2 * n) + shrink * m * m) / n, 2.0L));
    };
    Weights found{Row(2 * n), Row(2 * n), Row(n)};
    for (int j = 0; j < n; ++j) {
      const double theta = wave_number(axis, j);
      const double size = 2 * j == n ? 0 : std::exp(-spread * theta * theta) / (2.0 * n * n);
      found.before[j] = polar<Real>(1, chirp(j));
      found.after[j] = polar<Real>(size, chirp(signed_mode(j, n)) - static_cast<double>(shrink) * theta * axis.lower());
    }
    // k − j runs from about −3N/2 to N/2.
    for (int m = 0; m < 2 * n; ++m) found.spectrum[m] = polar<Real>(1, -chirp(2 * m < n ? m : m - 2 * n));
    make_host_fft({{2 * n}, 1, std::is_same_v<Real, double>})->transform(found.spectrum.data(), Direction::forward);
    return found;
  }

  /// The transpose takes the same transforms and weights in the opposite order.
  void transpose(Weights& weights) const {
    const int n = lines_.length;
    Row before(2 * n);
    for (int j = 0; j < n; ++j) before[j < (n + 1) / 2 ? j : j + n] = weights.after[j];
    weights.after.assign(weights.before.begin(), weights.before.begin() + n);
    weights.before = std::move(before);
  }

  /// The rows of `fused_damper`: before and within the even convolution, then the odd one, and after the odd and the
  /// even. Its inverse transforms leave conjugates.
  Row fused_weights(const Weights& weights) const {
    const int n = lines_.length;
    Row rows(6 * n);
    for (int j = 0; j < n; ++j) {
      const Complex<Real> turn = polar<Real>(1, -std::numbers::pi * j / n);
      const Complex<Real> after = weights.after[j].conjugate();
      const std::array own{weights.before[j],
                           weights.spectrum[2 * j],
                           weights.before[j] * turn,
                           weights.spectrum[2 * j + 1],
                           Real(2 * j < n ? 1 : -1) * (after * turn),
                           after};
      for (int row = 0; row < 6; ++row) rows[row * n + j] = own[row];
    }
    return rows;
  }

  FusedPass<Real> fused_pass(Real* data) const {
    const bool is_strided = lines_.stride > 1;
    const int units = ceil_div(lines_.count, 2);
    return {.work = Work::damped,
            .length = lines_.length,
            .stride = lines_.stride,
            .apart = lines_.offset(1, 0),
            .units = units,
            .across = is_strided ? static_cast<int>(lines_.stride / 2) : units,
            .data = data,
            .in_data = {2 * lines_.offset(1, 0), lines_.stride * lines_.length},
            .table = weights_.data(),
            .last_is_single = lines_.count % 2 == 1,
            .twiddles = fused_->twiddles.data()};
  }

  PhaseSpace& space_;
  Stream& stream_;
  Side side_;
  Lines lines_;
  bool is_transposed_;
  KernelUpdates& updates_;
  Buffer<Complex<Real>> weights_;
  std::optional<LineTables<Real>> fused_;
  std::optional<LinePairs<Real>> pairs_;
  std::optional<Transformed<Real>> wide_;
};

}  // namespace undula::wigner
