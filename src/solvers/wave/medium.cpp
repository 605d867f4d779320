#include "src/solvers/wave/medium.hpp"

#include <fmt/format.h>

#include <numbers>

#include "src/solvers/wave/cell_means.hpp"
#include "src/solvers/wave/step_nodes.hpp"
#include "src/solvers/wave/unresolved.hpp"

namespace undula::wave {
namespace {

constexpr double kTwoPi = 2 * std::numbers::pi;
constexpr double kLargest = std::numeric_limits<double>::max();
constexpr double kLeastQuality = 5;
constexpr int kSamples = 25;

/// Of the compressibility at the reference frequency, the most that may be relaxation. c∞ is then 2.2 c.
constexpr double kMostRelaxedShare = 0.8;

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

double real_part(const Mechanisms& fit, double frequency) {
  double sum = 0;
  for (int l = 0; l < kMechanisms; ++l) sum += fit.weights[l] / (1 + std::pow(kTwoPi * frequency / fit.rates[l], 2));
  return sum;
}

/// By Kramers and Kronig, what the real part of the power law gains from the reference to `ratio` times that.
double rise_of_law(double ratio, double exponent) {
  if (std::abs(exponent - 1) < 1e-6) return -4 / kTwoPi * std::log(ratio);
  return std::tan(kTwoPi / 4 * exponent) * (std::pow(ratio, exponent - 1) - 1);
}

struct Smoothing {
  std::shared_ptr<const GivenMedium> given;
  std::shared_ptr<const CellMeans> means;
  std::shared_ptr<const StepNodes> steps;
};

}  // namespace

Mechanisms Mechanisms::fit(double lowest, double highest, double reference, double exponent, double tangent) {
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
  // Outside the band the fit says nothing, so the law itself leads from there to the reference.
  const double matched = reference >= lowest && reference <= highest ? reference : std::sqrt(lowest * highest);
  Mechanisms best;
  double least_cost = INFINITY;
  for (int slow = 0; slow < kTries; ++slow) {
    for (int fast = slow + 2; fast < kTries; ++fast) {
      for (const double middle : {0.35, 0.5, 0.65}) {
        Mechanisms trial{{}, {tried(slow), tried(slow) * std::pow(tried(fast) / tried(slow), middle), tried(fast)}};
        fit_weights(trial, omega, wanted);
        trial.real_at_reference = real_part(trial, matched) - rise_of_law(matched / reference, exponent);
        const double relaxed_share = tangent * trial.real_at_reference;
        if (relaxed_share > kMostRelaxedShare) continue;
        const double cost = trial.error + 1e-3 * real_part(trial, matched) / (1 - relaxed_share);
        if (cost < least_cost) best = trial;
        least_cost = std::min(cost, least_cost);
      }
    }
  }
  return best;
}

void Medium::describe(Section& section) {
  section.required("speed", speed, "The wave speed c; with a loss, the phase speed at `frequency`.");
  section
      .optional("max_speed", max_speed_,
                "The time step and the absorbing layers allow for speeds up to this, so that they stay the same when "
                "`speed` changes.")
      .above(0);
  section.optional("density", density, "ρ, in any unit.").defaults_to(Node::of(1));
  section.optional("quality", quality_, "The quality factor Q at `frequency`, at least 5. Left out, there is no loss.");
  section.optional("attenuation", loss, "The loss of amplitude at `frequency` instead, in decibels a length.")
      .instead_of("quality");
  section.optional("exponent", exponent_, "The attenuation goes as the frequency to this power; with 1, Q is constant.")
      .at_least(0)
      .at_most(2);
  section
      .optional(
          "frequency", frequency_,
          "Where the loss and the speed are given. A loss needs it, but a constant Q may take the middle of a given "
          "`band`.")
      .above(0);
  section.optional("frequency_from_sources", follows_sources_,
                   "Lets a constant Q take the middle of the sources' band instead. The speeds then depend on the "
                   "wavelet.");
  band_.describe(section, "Where the loss is to hold. By default that of the sources.", 1, 0);
  section.optional("smoothing", is_smoothed_,
                   "Allow for steps and fine data between the nodes. With false, the fields are sampled at the nodes.");
  section.then([this] {
    if ((loss || (quality_ && exponent_ != 1)) && !frequency_)
      throw InputError("needs the frequency at which the loss is given");
  });
}

void Medium::place(const Grid& grid, int radius, Document& document) {
  if (quality_) loss = quality_;
  speed.place(grid, {}, document);
  density.place(grid, {}, document);
  if (loss) loss->place(grid, {}, document);
  speed_where_ = document.where("medium.speed");
  given_speed_ = speed;
  given_density_ = density;
  given_loss_ = loss;
  if (is_smoothed_) smooth(grid, radius, document);
  if (loss) where_ = document.where(loss->path());
}

void Medium::smooth(const Grid& grid, int radius, Document& document) {
  const std::string sources = speed.version(grid, document) + density.version(grid, document) +
                              (loss ? loss->version(grid, document) + (quality_ ? " Q" : "") : "") +
                              document.text_of("mesh") + document.text_of("boundary") + std::to_string(radius);
  const auto search = [&](const Quantity& quantity) {
    GivenField field(Quantity(1), grid);
    document.attempt(quantity.path(), [&] { field = {quantity, grid}; });
    return field;
  };
  const auto make = [&] {
    const auto given = std::make_shared<const GivenMedium>(
        GivenMedium{grid, search(speed), search(density), search(loss.value_or(Quantity())), quality_.has_value()});
    return Smoothing{given, std::make_shared<const CellMeans>(given), std::make_shared<const StepNodes>(given, radius)};
  };
  // The shots of a survey share the search and the fits.
  const Smoothing made = document.memo().room > 0 ? *document.memo().of<Smoothing>("smoothing", sources, make) : make();
  if (!made.means->is_needed() && !made.steps->is_needed()) return;
  warn_of_unresolved(*made.given, document);
  smoothed_ = made.given;
  const auto replace = [&](Quantity& quantity, Property property) {
    const auto sampler = [=](const Box& box, const View<double>& out) {
      made.means->sample(property, box, out);
      made.steps->overwrite(property, box, out);
    };
    quantity.replace_values(sampler, sources, document);
  };
  replace(speed, Property::speed);
  if (has_density()) replace(density, Property::density);
  if (loss && !(quality_ && loss->constant())) replace(*loss, Property::loss);
}

Medium Medium::sampled() const {
  Medium plain = *this;
  plain.speed = given_speed_;
  plain.density = given_density_;
  plain.loss = given_loss_;
  plain.smoothed_ = nullptr;
  return plain;
}

double Medium::speed_at(const Grid& grid, const std::vector<double>& point) const {
  double value = 0;
  const Box cell = Box::cell(grid.cell_at(point));
  given_speed_.sample_on_host(grid, cell, View<double>::dense(&value, cell));
  return value;
}

double Medium::density_at(const Grid& grid, const std::vector<double>& point) const {
  const auto nearest = [&](int a, int /*index*/) {
    if (!given_density_.file() || (smoothed_ && !smoothed_->density.planes(a).empty())) return point[a];
    const std::optional<Lattice> own =
        smoothed_ ? smoothed_->density.finer_lattice(a) : given_density_.finer_lattice(grid, a);
    const Lattice samples = own.value_or(Lattice{grid.axes[a].lower(), grid.axes[a].spacing()});
    return samples.first + std::round((point[a] - samples.first) / samples.step) * samples.step;
  };
  if (smoothed_) {
    std::array<std::vector<double>, 3> place;
    for (int a = 0; a < 3; ++a) place[a] = {a < grid.dimension() ? nearest(a, 0) : 0};
    return smoothed_->density.sample(place)[0];
  }
  double value = 0;
  given_density_.sample_at(nearest, grid.dimension(), Box::cell({}), View<double>::dense(&value, Box::cell({})));
  return value;
}

void Medium::choose_band(std::array<double, 2> wanted) {
  if (!(wanted[1] > 0))
    throw InputError(fmt::format("{}: a loss needs band = [lowest, highest], since no source has one", where_));
  const double middle = std::sqrt(std::max(wanted[0], wanted[1] / 50) * wanted[1]);
  const double spread = std::max(wanted[1] / middle, 1.3);
  fitted_band_ = {middle / spread, middle * spread};
  reference_ = frequency_.value_or(middle);
  // At a constant Q the speed goes as the frequency to the power 1 / πQ.
  if (!frequency_ && !band_.is_given() && !follows_sources_)
    throw InputError(fmt::format(
        "{}: with a loss the speed rises by 22% / Q an octave, so give the medium.frequency at which `speed` "
        "holds; the middle of the sources' band is {:.4g}",
        where_, middle));
}

void Medium::review(Document& document) const {
  if (!loss) return;
  Node& table = *document.root().find("medium");
  if (emission_.is_measured) table.set("band", Node::of(std::vector{emission_.band[0], emission_.band[1]}));
  if (!frequency_) table.set("frequency", Node::of(reference_));
  if (mechanisms.error > 0.04)
    document.warn("medium.band",
                  fmt::format("from {:.4g} to {:.4g} the loss is off by up to {:.0f}%; a narrower band does better",
                              fitted_band_[0], fitted_band_[1], 100 * mechanisms.error));
}

Medium::Extremes Medium::extremes(const Domain& domain, double time, const std::function<Emission(double)>& emission) {
  // A bad density spoils the mean speed of its cell, so it is looked for first.
  const ValueRange densities = density.checked_range(domain, time, {1e-30, 1e30, "a positive, finite density"});
  const Quantity::Bounds positive{0, kLargest, "a positive, finite speed"};
  ValueRange speeds = speed.checked_range(domain, time, positive);
  const ValueRange given = smoothed_ ? given_speed_.checked_range(domain, time, positive) : speeds;
  speeds.least = std::clamp(given.least, speeds.least, speeds.most);
  // An array in single precision may have rounded it up.
  if (max_speed_ && std::min(given.most, speeds.most) > *max_speed_ * (1 + 1e-6))
    throw InputError(
        fmt::format("{}: it reaches {:.7g}, but the time step and the absorbing layers allow for {:.7g}; "
                    "medium.max_speed reserves room for more",
                    speed_where_, given.most, *max_speed_));
  if (max_speed_ && speeds.most < *max_speed_ * (1 + 1e-6)) speeds.most = *max_speed_;
  Extremes found{speeds, speeds.most, densities.most / densities.least};
  if (!loss) return found;
  const ValueRange losses =
      quality_ ? loss->checked_range(domain, time, {kLeastQuality * (1 - 1e-12), kLargest, "a finite Q of at least 5"})
               : loss->checked_range(domain, time, {-1e-300, kLargest, "a finite attenuation that is not negative"});
  if (!band_.is_given()) emission_ = emission(speeds.most);
  choose_band(band_.is_given() ? std::array{band_.lowest(), band_.highest()} : emission_.band);
  rule.length_scale = quality_ ? 0 : std::numbers::ln10 / 20 / (kTwoPi * reference_);
  const double tangent = rule.tangent(quality_ ? losses.least : losses.most, speeds.most);
  if (tangent < 0 || tangent > 1.001 / kLeastQuality)
    throw InputError(
        fmt::format("{}: the loss is too strong: it leaves a Q of under {} at its frequency", where_, kLeastQuality));
  mechanisms = Mechanisms::fit(fitted_band_[0], fitted_band_[1], reference_, exponent_, tangent);
  if (!std::isfinite(mechanisms.error))
    throw InputError(
        fmt::format("{}: the loss is too strong from {:.4g} to {:.4g}; give it at a frequency in that band", where_,
                    fitted_band_[0], fitted_band_[1]));
  rule.real = mechanisms.real_at_reference;
  found.fastest *= std::sqrt(rule.stiffening(rule.strength(tangent)));
  return found;
}

}  // namespace undula::wave
