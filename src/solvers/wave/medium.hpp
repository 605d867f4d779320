// The [medium] table, and the relaxation mechanisms that give its loss.
#pragma once

#include "kernels/wave/relaxation.hpp"
#include "src/io/data/band.hpp"
#include "src/io/data/quantity.hpp"

namespace undula::wave {

/// Σ aₗ / (1 − iω / rateₗ), whose imaginary part follows (ω / reference)^(exponent − 1) over a band.
struct Mechanisms {
  std::array<double, kMechanisms> weights{};
  std::array<double, kMechanisms> rates{};
  double error = INFINITY;       ///< The largest relative one in the band.
  double real_at_reference = 0;  ///< Of the law, if the reference lies outside the band.

  /// Frequencies are in cycles. No weight is negative, so the medium is passive. `tangent` is the highest 1 / Q that
  /// they must be able to give at the reference; the error is infinite if none can.
  static Mechanisms fit(double lowest, double highest, double reference, double exponent, double tangent);

  template <class Real>
  Relaxation<Real> discretised(double step) const {
    Relaxation<Real> relaxation;
    for (int n = 0; n < kMechanisms; ++n) {
      const double half = rates[n] * step / 2;
      relaxation.filters[n] = {static_cast<Real>((1 - half) / (1 + half)),
                               static_cast<Real>(weights[n] * half / (1 + half))};
      relaxation.total_gain += relaxation.filters[n].gain;
    }
    return relaxation;
  }
};

struct GivenMedium;

class Medium {
 public:
  Quantity speed;
  Quantity density{1};
  std::optional<Quantity> loss;  ///< Q, or decibels a length.

  // Once its extremes are known.
  Mechanisms mechanisms;
  LossRule rule;

  void describe(Section& section);
  /// `radius` is the stencil's.
  void place(const Grid& grid, int radius, Document& document);
  bool has_density() const { return !density.constant(); }
  bool has_loss() const { return loss || quality_; }

  /// As the user gave it, at the node below a point.
  double speed_at(const Grid& grid, const std::vector<double>& point) const;
  /// At a point, as the user gave it; from a file no finer than the mesh, that of the nearest node.
  double density_at(const Grid& grid, const std::vector<double>& point) const;
  /// Whether the band of its loss is that of the sources.
  bool follows_band() const { return has_loss() && !band_.is_given(); }
  bool is_fitted() const { return smoothed_ != nullptr; }
  /// The same with the given values at its nodes.
  Medium sampled() const;

  struct Extremes {
    ValueRange speeds;   ///< A node at a step may be slower than both media, which does not count.
    double fastest = 0;  ///< At infinite frequency.
    double density_ratio = 1;
  };
  /// The lowest and highest frequency of the sources, and whether that was measured over the run and not given.
  struct Emission {
    std::array<double, 2> band{INFINITY, 0};
    bool is_measured = false;
  };
  /// Collective; throws InputError. A loss without a band asks `emission`, which is told the highest speed.
  Extremes extremes(const Domain& domain, double time, const std::function<Emission(double)>& emission);
  /// Also writes what was taken from the sources to the resolved input.
  void review(Document& document) const;

 private:
  void smooth(const Grid& grid, int radius, Document& document);
  void choose_band(std::array<double, 2> wanted);

  Quantity given_density_{1};
  Quantity given_speed_;
  std::optional<Quantity> given_loss_;
  std::shared_ptr<const GivenMedium> smoothed_;  ///< Null if the nodes have the given values.
  bool is_smoothed_ = true;
  bool follows_sources_ = false;
  Emission emission_;
  std::array<double, 2> fitted_band_{};
  double reference_ = 0;
  std::optional<Quantity> quality_;
  std::optional<double> frequency_;
  double exponent_ = 1;
  BandInput band_;
  std::optional<double> max_speed_;
  std::string speed_where_;
  std::string where_;  ///< Of the loss.
};

}  // namespace undula::wave
