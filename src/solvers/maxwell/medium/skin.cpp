#include "src/solvers/maxwell/medium/skin.hpp"

#include <algorithm>
#include <numbers>

namespace undula::maxwell {
namespace {

/// Of neighbouring rates. The resistance then ripples by under 1%.
constexpr double kRatio = 5;
/// Between those are rates with no weight, for the relaxations that a foil has at rates of its own.
constexpr double kFineRatio = 2.23606797749979;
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
/// In skin depths. At 3 GHz in copper that is the usual foil.
constexpr double kSheetThickness = 30;
/// A foil's shunt conducts as σt (1 − iω μσt² × this). The series has 1/6; this keeps the loss within a tenth at any
/// thickness, whether the field is on one side or on both.
constexpr double kShuntLag = 0.2;
/// Skin depths that shield by 250 dB and more, which is as much as single precision holds.
constexpr double kOpaque = 20;
/// From the first to the second of these skin depths, a foil shields more than any lag gives. There its shunt conducts
/// as σt times a cubic in x = −iω μσt², which is fitted to sinh √x / √x. Two poles, at x beyond the last of these, make
/// that a permittivity. Their weights have either sign, but with its arms the foil takes power.
constexpr std::array kSeepingDepths{1.2, 8.0};
constexpr std::array kShuntCubic{1.0, 1 / 6.8, 1 / 234.0, 1 / 19460.0};
constexpr double kLeastShuntPole = 400;
/// The weight of the arm's first harmonic, over 1 / σt, and its x. They are 4 and π², but for the cubic's error. The
/// foil then shields within 1 dB, and has its loss within 5%.
constexpr std::array kFirstHarmonic{3.77, 10.6};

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
    rates_.push_back(rate * kFineRatio);
    weights_.push_back(0);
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

double Skin::opacity(double thickness, double cell) const {
  return seeps(thickness) ? 0 : 1 / (1 + std::pow(2 * least_depth_ * least_depth_ / (thickness * cell), 2));
}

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

bool Skin::seeps(double thickness) const {
  return is_ohmic_ && thickness > kSeepingDepths[0] * least_depth_ && thickness < kSeepingDepths[1] * most_depth_;
}

int Skin::shunt_poles() const { return empty() ? 0 : static_cast<int>(rates_.size()) + 8; }

Susceptibility Skin::shunt_pole(int n) const { return {1, rates_[0] * std::pow(kFineRatio, n), 1, false}; }

Skin::Shunt Skin::shunt(double share, double thickness) const {
  if (is_resolved(thickness) || !is_ohmic_ || std::isinf(thickness)) return {};
  const double time = diffusion_time(thickness);
  const double conductivity = share / resistivity_;
  if (!seeps(thickness)) {
    // A thick foil shields as much as it should at the bottom of the band, where that is least.
    const double depths = std::min(thickness / most_depth_, kOpaque);
    const double lag =
        std::sqrt(std::max(0.0, std::norm(std::sinh(Phasor(depths, depths))) / (2 * depths * depths) - 1)) /
        (2 * depths * depths);
    return {conductivity * time * std::max(lag, kShuntLag)};
  }
  const int first = static_cast<int>(std::ceil(std::log(kLeastShuntPole / (time * rates_[0])) / std::log(kFineRatio)));
  const std::array poles{time * shunt_pole(first).resonance_squared, time * shunt_pole(first + 2).resonance_squared};
  std::array numerator = kShuntCubic;
  for (const double pole : poles) {
    for (int n = 3; n > 0; --n) numerator[n] += numerator[n - 1] / pole;
  }
  const auto weight = [&](double own, double other) {
    return -conductivity * (1 - own * (numerator[1] - own * (numerator[2] - own * numerator[3]))) / (1 - own / other);
  };
  return {conductivity * time * numerator[3] * poles[0] * poles[1],
          {{first, weight(poles[0], poles[1])}, {first + 2, weight(poles[1], poles[0])}}};
}

std::vector<double> Skin::foil_weights(double factor, double thickness) const {
  if (is_resolved(thickness) || !is_ohmic_ || std::isinf(thickness)) return weights(factor, thickness / factor);
  // An arm has a relaxation for each odd harmonic across the foil, and all but the first merge as in Z. Beside a shunt
  // that only lags, the first has just the resistance that the shunt loses.
  const auto [weight, x] = seeps(thickness) ? kFirstHarmonic : std::array{1.0, std::numbers::pi * std::numbers::pi};
  std::vector<double> all = weights(factor, thickness / factor / weight);
  all.resize(rates_.size());
  const double place = std::log(x / diffusion_time(thickness) / rates_[0]) / std::log(kFineRatio);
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
