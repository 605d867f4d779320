#include "src/solvers/maxwell/medium/skin.hpp"

#include <algorithm>
#include <numbers>

namespace undula::maxwell {
namespace {

/// Of neighbouring rates. The resistance then ripples by under 1%.
constexpr double kRatio = 5;
/// The rates reach this factor past each end of the band, which counts as no wider than the next.
constexpr double kMargin = 12;
constexpr double kWidestBand = 1e4;
constexpr int kSamplesPerRate = 16;
/// How many steps of kRatio below the lowest rate are added to it. They all act as resistors.
constexpr int kTail = 12;
/// Edges that hold under this many skin depths have the loss within 5% by themselves.
constexpr double kResolved = 0.3;
/// Skin depths at the top of the band, of which that makes one down to a sixteenth of it.
constexpr double kAmple = 4;
/// The impedance of vacuum over that of a film whose steps carry current as a perfect conductor's do.
constexpr double kLeastFilm = 100;
/// In skin depths. At 3 GHz in copper that is the usual foil.
constexpr double kSheetThickness = 30;
/// A foil's shunt conducts as σt (1 − iω μσt² × this). The series has 1/6; this keeps the loss within a tenth at any
/// thickness, whether the field is on one side or on both.
constexpr double kShuntLag = 0.2;
/// Skin depths that shield by 250 dB and more, which is as much as single precision holds.
constexpr double kOpaque = 20;

/// The weight for each unit of log(rate): the jump of Z / (−iω) across the imaginary axis, where ε is negative.
double density(const Material& conductor, double rate) {
  double epsilon = std::ranges::max(conductor.constant_permittivity());
  for (const Susceptibility& pole : conductor.poles) {
    if (pole.resonance_squared == 0) epsilon += pole.strength / (rate * ((pole.has_inertia ? rate : 0) - pole.damping));
  }
  return epsilon < 0 ? std::sqrt(std::ranges::max(conductor.permeability) / -epsilon) / std::numbers::pi : 0;
}

}  // namespace

Skin::Skin(const Material& conductor, const FrequencyRange& band) {
  const auto epsilon = [&](double omega) {
    return std::ranges::max(conductor.constant_permittivity()) + susceptibility(conductor.poles, omega);
  };
  permeability_ = std::ranges::max(conductor.permeability);
  const double lowest = std::max(band[0], band[1] / kWidestBand);
  const double centre = std::sqrt(lowest * band[1]);
  const int count = 1 + static_cast<int>(std::ceil(std::log(kMargin * kMargin * band[1] / lowest) / std::log(kRatio)));
  double resistance = 0;
  for (int n = 0; n < count; ++n) {
    const double rate = rates_.emplace_back(lowest / kMargin * std::pow(kRatio, n));
    double& weight = weights_.emplace_back(0);
    for (int m = n == 0 ? -kTail * kSamplesPerRate : 0; m < kSamplesPerRate; ++m)
      weight += density(conductor, rate * std::pow(kRatio, (m + 0.5) / kSamplesPerRate - 0.5));
    weight *= std::log(kRatio) / kSamplesPerRate;
    resistance += weight * centre * centre / (rate * rate + centre * centre);
  }
  if (!(resistance > 0)) rates_.clear();
  for (double& weight : weights_) weight *= std::sqrt(permeability_ / epsilon(centre)).real() / resistance;
  resistivity_ = (1.0 / (Phasor(0, -centre) * epsilon(centre))).real();
  const auto depth = [&](double omega) {
    return 1 / (omega * std::abs(std::sqrt(permeability_ * epsilon(omega)).imag()));
  };
  least_depth_ = depth(band[1]);
  most_depth_ = depth(lowest);
  is_ohmic_ = std::abs(epsilon(band[1]).real()) < 0.1 * epsilon(band[1]).imag();
}

bool Skin::is_resolved(double depth) const { return empty() || depth < kResolved * least_depth_; }

double Skin::ample_depth() const { return kAmple * least_depth_; }

bool Skin::is_opaque_film(double depth) const { return depth > kLeastFilm * resistivity_ && depth < ample_depth(); }

double Skin::sheet_thickness() const { return kSheetThickness * least_depth_; }

std::vector<double> Skin::weights(double factor, double depth) const {
  if (is_resolved(factor * depth)) return {};
  std::vector<double> left = weights_;
  double present = resistivity_ / depth;
  for (double& weight : left) {
    const double taken = std::min(factor * weight, present);
    weight = factor * weight - taken;
    present -= taken;
  }
  return left;
}

double Skin::foil_permittivity(double thickness) const {
  if (is_resolved(thickness) || !is_ohmic_ || std::isinf(thickness)) return 0;
  // A thick foil shields as much as it should at the bottom of the band, where that is least.
  const double depths = std::min(thickness / most_depth_, kOpaque);
  const double lag =
      std::sqrt(std::max(0.0, std::norm(std::sinh(Phasor(depths, depths))) / (2 * depths * depths) - 1)) /
      (2 * depths * depths);
  return std::max(lag, kShuntLag) * permeability_ * std::pow(thickness / resistivity_, 2);
}

std::vector<double> Skin::foil_weights(double factor, double thickness) const {
  std::vector<double> all = weights(factor, thickness / factor);
  if (foil_permittivity(thickness) == 0) return all;
  // The resistance that the shunt loses comes back in the arm's slowest relaxation.
  all.resize(rates_.size());
  const double rate = resistivity_ / permeability_ * std::pow(std::numbers::pi / thickness, 2);
  const double place = std::log(rate / rates_[0]) / std::log(kRatio);
  double taken = 0;
  for (std::size_t n = 0; n < all.size(); ++n) taken += factor * weights_[n] - all[n];
  for (std::size_t n = 0; n < all.size(); ++n)
    all[n] += taken * std::max(0.0, 1 - std::abs(std::max(place, 0.0) - static_cast<double>(n)));
  return all;
}

Pole<double> Skin::discretised(double rate, double step) {
  return {0, -std::expm1(-rate * step), 0, step * std::exp(-rate * step)};
}

}  // namespace undula::maxwell
