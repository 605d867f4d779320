// Poles are added one at a time. The few of a grid of candidates that best match what is left of the data each start a
// Levenberg-Marquardt fit of all the poles, and the best of those goes on.
#include "src/solvers/maxwell/materials/pole_fit.hpp"

#include <algorithm>
#include <span>
#include <unsupported/Eigen/NonLinearOptimization>

namespace undula::maxwell {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// In units of the highest frequency that is fitted. Faster poles would shorten the time step.
constexpr double kFastest = 4;
constexpr double kLargestDamping = 20;
constexpr int kStarts = 6;

/// Any values x give a passive model: ε∞ = 1 + x₀², and a pole has the strength x₁², the resonance kFastest sin x₂
/// and the damping kLargestDamping sin² x₃, above a least value of its own.
class Problem {
 public:
  VectorXd unknowns = VectorXd::Ones(1);

  explicit Problem(const std::vector<IndexSample>& samples)
      : samples_(samples), top_(samples.back().angular_frequency) {}

  int inputs() const { return static_cast<int>(unknowns.size()); }
  /// The library wants no fewer residuals than unknowns.
  int values() const { return std::max(2 * static_cast<int>(samples_.size()), inputs()); }

  Dispersion model(const VectorXd& x) const {
    Dispersion found{1 + x[0] * x[0], {}, {samples_[0].angular_frequency, top_}};
    for (int n = 1; n < x.size(); n += 3) {
      found.poles.push_back(
          {std::pow(x[n] * top_, 2), std::pow(kFastest * std::sin(x[n + 1]) * top_, 2), damping_of(x, n) * top_, true});
    }
    return found;
  }

  int operator()(const VectorXd& x, VectorXd& residuals) const {
    const Dispersion found = model(x);
    residuals = weighted([&](const IndexSample& at) { return found(at.angular_frequency) - at.index * at.index; });
    return 0;
  }

  int df(const VectorXd& x, MatrixXd& slopes) const {
    slopes.col(0) = weighted([&](const IndexSample& /*at*/) { return Phasor(2 * x[0]); });
    for (int n = 1; n < x.size(); n += 3) {
      const auto shape = [&](const IndexSample& at) {
        return response(at, kFastest * std::sin(x[n + 1]), damping_of(x, n));
      };
      const auto by_denominator = [&](const IndexSample& at) { return -x[n] * x[n] * shape(at) * shape(at); };
      slopes.col(n) = 2 * x[n] * weighted(shape);
      slopes.col(n + 1) = kFastest * kFastest * std::sin(2 * x[n + 1]) * weighted(by_denominator);
      slopes.col(n + 2) = kLargestDamping * std::sin(2 * x[n + 2]) * weighted([&](const IndexSample& at) {
                            return by_denominator(at) * Phasor(0, -at.angular_frequency / top_);
                          });
    }
    return 0;
  }

  /// Returns the norm of the residuals; infinite if a resonance has come to hide between the rows.
  double refine() {
    Eigen::LevenbergMarquardt<Problem> solver(*this);
    solver.parameters.maxfev = 200;
    solver.parameters.ftol = 1e-6;
    // The library's own scaling would make wild steps in unknowns that have lost their slope, as a Drude pole's has.
    solver.useExternalScaling = true;
    solver.diag.setOnes(inputs());
    solver.minimize(unknowns);
    for (int n = 1; n < inputs(); n += 3) {
      if (damping_of(unknowns, n) < 0.5 * row_gap(std::abs(kFastest * std::sin(unknowns[n + 1])))) return INFINITY;
    }
    return solver.fnorm;
  }

  /// With one more pole: the best of each stretch of the candidates, since neighbours would end in the same fit.
  std::vector<Problem> extensions() const {
    VectorXd residuals;
    (*this)(unknowns, residuals);
    const VectorXd constant = weighted([](const IndexSample& /*at*/) { return Phasor(1); }).normalized();
    const std::vector<double> resonances = candidate_resonances();
    std::vector<Problem> chosen(kStarts, *this);
    std::vector<double> matches(kStarts, -INFINITY);
    for (std::size_t n = 0; n < resonances.size(); ++n) {
      const std::size_t part = n * kStarts / resonances.size();
      for (const double share : {1e-3, 0.01, 0.03, 0.1, 0.3, 1.0}) {
        const double damping = share * std::max(resonances[n], samples_[0].angular_frequency / top_);
        const double whole = damping + row_gap(resonances[n]);
        VectorXd shape = weighted([&](const IndexSample& at) { return response(at, resonances[n], whole); });
        shape -= shape.dot(constant) * constant;
        const double match = -shape.dot(residuals) / shape.norm();
        if (!(match > matches[part])) continue;
        matches[part] = match;
        chosen[part] = with_pole(std::abs(match) / shape.norm(), resonances[n], damping);
      }
    }
    return chosen;
  }

 private:
  /// A change of ε by δ is one of δ / 2|ε| in the index, relative to its size.
  template <class Function>
  VectorXd weighted(const Function& change) const {
    VectorXd all = VectorXd::Zero(values());
    for (int n = 0; n < std::ssize(samples_); ++n) {
      const Phasor value = change(samples_[n]) * (samples_[n].weight / (2 * std::norm(samples_[n].index)));
      all[2 * n] = value.real();
      all[2 * n + 1] = value.imag();
    }
    return all;
  }

  Phasor response(const IndexSample& at, double resonance, double damping) const {
    const double w = at.angular_frequency / top_;
    return 1.0 / Phasor(resonance * resonance - w * w, -w * damping);
  }

  double damping_of(const VectorXd& x, int n) const {
    return least_dampings_[n / 3] + kLargestDamping * std::pow(std::sin(x[n + 2]), 2);
  }

  /// Between the rows on either side of a frequency, which show no narrower line; zero outside them.
  double row_gap(double frequency) const {
    double below = 0;
    for (const IndexSample& sample : samples_) {
      const double row = sample.angular_frequency / top_;
      if (sample.weight == 1 && row > frequency) return below > 0 ? row - below : 0;
      if (sample.weight == 1) below = row;
    }
    return 0;
  }

  Problem with_pole(double strength, double resonance, double damping) const {
    Problem more = *this;
    more.least_dampings_.push_back(row_gap(resonance));
    more.unknowns.resize(inputs() + 3);
    more.unknowns << unknowns, std::sqrt(strength), std::asin(resonance / kFastest),
        std::asin(std::sqrt(damping / kLargestDamping));
    more.unknowns[0] = std::max(std::abs(unknowns[0]), 0.1);  // At zero it has no slope, and could never move.
    return more;
  }

  std::vector<double> candidate_resonances() const {
    constexpr int kInBand = 40;
    const double lowest = samples_[0].angular_frequency / top_;
    std::vector<double> all{0.01 * lowest, 0.5 * lowest, 0.8 * lowest};
    for (int n = 0; n < kInBand; ++n) all.push_back(std::pow(lowest, 1 - (n + 0.37) / kInBand));
    all.insert(all.end(), {1.05, 1.2, 1.5, 2, 3});
    return all;
  }

  std::span<const IndexSample> samples_;
  double top_;
  std::vector<double> least_dampings_;
};

}  // namespace

double fit_error(const Dispersion& fit, const std::vector<IndexSample>& samples) {
  double worst = 0;
  for (const IndexSample& sample : samples) {
    if (sample.weight == 1) worst = std::max(worst, std::abs(fit.index(sample.angular_frequency) / sample.index - 1.0));
  }
  return worst;
}

Dispersion fit_poles(const std::vector<IndexSample>& samples, int most_poles, double tolerance) {
  Problem problem(samples);
  problem.refine();
  Dispersion best = problem.model(problem.unknowns);
  for (int poles = 1; poles <= most_poles && fit_error(best, samples) > tolerance; ++poles) {
    double least = INFINITY;
    for (Problem& start : problem.extensions()) {
      const double left = start.refine();
      if (left < least) std::tie(least, problem) = std::tie(left, start);
    }
    // A pole costs time and memory in every cell, so it must earn its place.
    const Dispersion found = problem.model(problem.unknowns);
    if (fit_error(found, samples) < 0.95 * fit_error(best, samples)) best = found;
  }
  return best;
}

}  // namespace undula::maxwell
