// The transform that takes the dispersion of leapfrog out of a time series.
//
// Leapfrog treats a wave that turns by θ a step exactly as continuous time treats the frequency Ω = (2 / Δt) sin(θ /
// 2). So its error goes if each Ω of a source's signal is moved to θ, and each θ of a trace back to Ω. By the
// Jacobi–Anger expansion, cos Ωt = J₀(2p) + 2 Σ J₂ₙ(2p) cos nθ with p = t / Δt, both moves are sums with Bessel
// functions as weights:
//
//     u(t) = J₀(2p) u₀ + 2 Σₙ J₂ₙ(2p) uₙ,        sₙ = 2 Σₚ (n / p) J₂ₙ(2p) s(p Δt).
//
// The weights die out a few p^⅓ past n = p. Below that they oscillate, and pick up θ only near n = p cos(θ / 2). For a
// limited band they are therefore tapered to a window, and the transform can follow a run without knowing its length.
#pragma once

#include <cstdint>
#include <vector>

namespace undula {

class DispersionKernel {
 public:
  /// Of the steps from `first` on.
  struct Weights {
    std::int64_t first = 0;
    std::vector<double> values;
  };

  /// Frequencies up to `highest`, in cycles per time, keep about five digits.
  DispersionKernel(double highest, double step);

  /// The highest θ.
  double angle() const { return angle_; }

  /// The ends of the window for a time of `position` steps. Neither falls as that rises.
  std::int64_t first(double position) const;
  static std::int64_t last(double position);

  /// What each step's reading gives to a trace at that time.
  Weights for_trace(double position) const;
  /// What a signal's value at the time of a step, from 1 on, gives to each step's source.
  Weights for_signal(std::int64_t step) const;

 private:
  double taper_length(double position) const;
  double taper_start(double position) const;
  void taper(double position, Weights& weights) const;
  /// 2 J₂ₙ(2p), tapered unless the window reaches step 0.
  Weights bessel(double position) const;

  double angle_;
};

/// The θ of a frequency in cycles per time; NaN if leapfrog has none for it.
double leapfrog_angle(double frequency, double step);

}  // namespace undula
