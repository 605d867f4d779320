#include "src/solvers/wave/medium.hpp"

#include <fmt/format.h>

#include <numbers>

namespace undula::wave {
namespace {

constexpr double kTwoPi = 2 * std::numbers::pi;
constexpr double kLargest = std::numeric_limits<double>::max();
constexpr double kLeastQuality = 5;
constexpr int kSamples = 25;

/// Least squares with no negative weight, by descent along one weight at a time.
void fit_weights(Mechanisms& fit, const std::array<double, kSamples>& omega,
                 const std::array<double, kSamples>& wanted) {
  std::array<std::array<double, kSamples>, kMechanisms> shares{};
  std::array<std::array<double, kMechanisms>, kMechanisms> products{};
  std::array<double, kMechanisms> sums{};
  for (int n = 0; n < kSamples; ++n) {
    for (int l = 0; l < kMechanisms; ++l)
      sums[l] += shares[l][n] = 1 / ((omega[n] / fit.rates[l] + fit.rates[l] / omega[n]) * wanted[n]);
    for (int pair = 0; pair < kMechanisms * kMechanisms; ++pair)
      products[pair / kMechanisms][pair % kMechanisms] += shares[pair / kMechanisms][n] * shares[pair % kMechanisms][n];
  }
  for (int turn = 0; turn < 100 * kMechanisms; ++turn) {
    const int l = turn % kMechanisms;
    double rest = sums[l];
    for (int m = 0; m < kMechanisms; ++m) rest -= products[l][m] * fit.weights[m];
    fit.weights[l] = std::max(0.0, fit.weights[l] + rest / products[l][l]);
  }
  fit.error = 0;
  for (int n = 0; n < kSamples; ++n) {
    double found = 0;
    for (int l = 0; l < kMechanisms; ++l) found += fit.weights[l] * shares[l][n];
    fit.error = std::max(fit.error, std::abs(found - 1));
  }
}

}  // namespace

Mechanisms Mechanisms::fit(double lowest, double highest, double reference, double exponent) {
  std::array<double, kSamples> omega{};
  std::array<double, kSamples> wanted{};
  for (int n = 0; n < kSamples; ++n) {
    const double frequency = lowest * std::pow(highest / lowest, n / (kSamples - 1.0));
    omega[n] = kTwoPi * frequency;
    wanted[n] = std::pow(frequency / reference, exponent - 1);
  }
  // The outer rates are tried up to 8 times past the band. Faster ones would raise c∞, and so shorten the step.
  constexpr int kTries = 16;
  const auto tried = [&](int n) { return omega[0] / 8 * std::pow(64 * highest / lowest, n / (kTries - 1.0)); };
  Mechanisms best;
  double least_cost = INFINITY;
  for (int slow = 0; slow < kTries; ++slow) {
    for (int fast = slow + 2; fast < kTries; ++fast) {
      for (const double middle : {0.35, 0.5, 0.65}) {
        Mechanisms trial{{}, {tried(slow), tried(slow) * std::pow(tried(fast) / tried(slow), middle), tried(fast)}};
        fit_weights(trial, omega, wanted);
        for (int l = 0; l < kMechanisms; ++l)
          trial.real_at_reference += trial.weights[l] / (1 + std::pow(kTwoPi * reference / trial.rates[l], 2));
        const double cost = trial.error + 1e-3 * trial.real_at_reference;
        if (cost < least_cost) best = trial;
        least_cost = std::min(cost, least_cost);
      }
    }
  }
  return best;
}

void Medium::describe(Section& section) {
  section.required("speed", speed, "The wave speed c; with a loss, the phase speed at `frequency`.");
  section.optional("density", density, "ρ, in any unit.").defaults_to(Node::of(1));
  section.optional("quality", quality_, "The quality factor Q at `frequency`, at least 5. Left out, there is no loss.");
  section.optional("attenuation", loss, "The loss of amplitude at `frequency` instead, in decibels a length.")
      .instead_of("quality");
  section.optional("exponent", exponent_, "The attenuation goes as the frequency to this power; with 1, Q is constant.")
      .at_least(0)
      .at_most(2);
  section
      .optional("frequency", frequency_,
                "Where the loss and the speed are given. For a constant Q, by default the middle of the band.")
      .above(0);
  band_.describe(section, "Where the loss is to hold. By default that of the sources.", 1, 0);
  section.then([this] {
    if ((loss || (quality_ && exponent_ != 1)) && !frequency_)
      throw InputError("needs the frequency at which the loss is given");
  });
}

void Medium::place(const Grid& grid, std::optional<std::array<double, 2>> emitted, Document& document) {
  if (quality_) loss = quality_;
  speed.place(grid, {}, document);
  density.place(grid, {}, document);
  if (!loss) return;
  loss->place(grid, {}, document);
  where_ = document.where(loss->path());
  if (band_.is_given()) emitted = {band_.lowest(), band_.highest()};
  if (!emitted)
    return document.complain("medium", "a loss needs band = [lowest, highest], since no source has a known one");
  const double middle = std::sqrt(std::max((*emitted)[0], (*emitted)[1] / 50) * (*emitted)[1]);
  const double spread = std::max((*emitted)[1] / middle, 1.3);
  const double reference = frequency_.value_or(middle);
  mechanisms = Mechanisms::fit(middle / spread, middle * spread, reference, exponent_);
  rule = {mechanisms.real_at_reference, quality_ ? 0 : std::numbers::ln10 / 20 / (kTwoPi * reference)};
  if (mechanisms.error > 0.04)
    document.warn("medium.band",
                  fmt::format("from {:.4g} to {:.4g} the loss is off by up to {:.0f}%; a narrower band does better",
                              middle / spread, middle * spread, 100 * mechanisms.error));
}

Medium::Survey Medium::survey(const Domain& domain, double time) const {
  const ValueRange speeds = speed.survey(domain, time, {0, kLargest, "a positive, finite speed"});
  const ValueRange densities = density.survey(domain, time, {1e-30, 1e30, "a positive, finite density"});
  Survey found{speeds, speeds.most, densities.most / densities.least};
  if (!loss) return found;
  const ValueRange losses =
      quality_ ? loss->survey(domain, time, {kLeastQuality * (1 - 1e-12), kLargest, "a finite Q of at least 5"})
               : loss->survey(domain, time, {-1e-300, kLargest, "a finite attenuation that is not negative"});
  const double tangent = rule.tangent(quality_ ? losses.least : losses.most, speeds.most);
  if (tangent < 0 || tangent > 1.001 / kLeastQuality || tangent * rule.real > 0.8)
    throw InputError(fmt::format("{}: the loss is too strong: it leaves a Q of under {:.3g} at its frequency", where_,
                                 std::max(kLeastQuality, rule.real / 0.8)));
  found.fastest *= std::sqrt(rule.stiffening(rule.strength(tangent)));
  return found;
}

}  // namespace undula::wave
