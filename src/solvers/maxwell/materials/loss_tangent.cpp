#include "src/solvers/maxwell/materials/loss_tangent.hpp"

#include <Eigen/Cholesky>
#include <numbers>

#include "src/mesh/failure.hpp"

namespace undula::maxwell {
namespace {

constexpr double kTangentTolerance = 0.01;
constexpr double kWidestBand = 1e4;
constexpr int kMostRelaxations = 8;
constexpr int kTangentSamples = 64;

/// Relaxations at rates that are spread evenly in their logarithm. Frequencies are over the band's geometric middle.
struct Relaxations {
  int count = 1;
  double spacing = 0;
  double half_band = 0;

  Susceptibility pole(int n) const { return {1, 1, std::exp(spacing * ((count - 1) / 2.0 - n)), false}; }

  /// The strengths that make Im ε = tangent × Re ε, over that Im ε in the middle; and the worst relative error.
  std::pair<Eigen::VectorXd, double> fit(double tangent) const {
    Eigen::MatrixXd rows(kTangentSamples + 1, count);
    for (int sample = 0; sample <= kTangentSamples; ++sample) {
      const double omega = std::exp(half_band * (2.0 * sample / kTangentSamples - 1));
      for (int n = 0; n < count; ++n)
        rows(sample, n) = pole(n)(omega).imag() - tangent * (pole(n)(omega) - pole(n)(1)).real();
    }
    const Eigen::MatrixXd normal = rows.transpose() * rows;
    const Eigen::VectorXd strengths = normal.ldlt().solve(Eigen::VectorXd(rows.colwise().sum()));
    return {strengths, strengths.minCoeff() > 0 ? ((rows * strengths).array() - 1).abs().maxCoeff() : INFINITY};
  }
};

/// Their spacing is that for a small loss, so that it does not jump as the tangent changes.
Relaxations fewest_for(double half_band, double tangent) {
  Relaxations best{1, 0, half_band};
  double least = INFINITY;
  for (int count = 2; count <= kMostRelaxations && best.fit(tangent).second > kTangentTolerance; ++count) {
    for (int step = 10; step <= 60; ++step) {
      const Relaxations tried{count, 0.05 * step, half_band};
      const double error = tried.fit(0).second;
      if (error < least) best = tried;
      least = std::min(least, error);
    }
  }
  return best;
}

}  // namespace

Dispersion with_loss_tangent(double permittivity, double tangent, double omega, const FrequencyRange& band) {
  if (!std::isfinite(band[1])) throw InputError("loss_tangent needs a band: a spectrum, or a signal that has one");
  const double middle = std::sqrt(std::max(band[0], band[1] / kWidestBand) * band[1]);
  const Relaxations relaxations = fewest_for(std::log(band[1] / middle), tangent);
  const auto [strengths, error] = relaxations.fit(tangent);
  const double in_middle = permittivity * std::pow(omega / middle, 2 / std::numbers::pi * std::atan(tangent));
  Dispersion found{in_middle};
  for (int n = 0; n < relaxations.count; ++n) {
    found.poles.push_back({strengths[n] * tangent * in_middle, 1, relaxations.pole(n).damping / middle, false});
    found.at_infinity -= found.poles.back()(middle).real();
  }
  if (!std::isfinite(error) || found.at_infinity < 0.1 * in_middle)
    throw InputError("no causal material has so high a loss_tangent over this band; give a conductivity or poles");
  if (omega < band[0] || omega > band[1]) return found;
  const double scale = permittivity / found(omega).real();
  found.at_infinity *= scale;
  for (Susceptibility& pole : found.poles) pole.strength *= scale;
  return found;
}

}  // namespace undula::maxwell
