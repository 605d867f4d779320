// Poles are added one at a time. The few of a grid of candidates that best match what is left of the data each start a
// Levenberg-Marquardt fit of all the poles, and the best few of those go on.
#include "src/solvers/maxwell/materials/pole_fit.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <map>
#include <span>

namespace undula::maxwell {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// In units of the highest frequency that is fitted. Faster poles would shorten the time step.
constexpr double kFastest = 4;
constexpr double kLargestDamping = 20;
constexpr int kStarts = 6;
constexpr int kMostTrials = 300;
constexpr std::size_t kKept = 4;

/// Light that goes far gathers the error of n as a phase. So where k is small, the index is held to this share of k,
/// though to no less than the next share of itself.
constexpr double kShareOfK = 0.1;
constexpr double kClosestIndex = 5e-4;

bool is_metal(const IndexSample& sample) { return sample.index.imag() > sample.index.real(); }
double loss_part(const IndexSample& sample, Phasor index) { return is_metal(sample) ? index.real() : index.imag(); }

/// What an error of the loss is a share of: the loss itself, but for rows that have next to none. No poles follow k all
/// the way down an absorption edge, and a metal's n is measured only to a share of its k.
class LossScale {
 public:
  explicit LossScale(const std::vector<IndexSample>& samples) {
    for (const IndexSample& sample : samples) {
      if (!is_metal(sample)) least_k_ = std::max(least_k_, std::min(sample.index.imag() / 50, 2e-3));
    }
  }

  double operator()(const IndexSample& sample) const {
    return std::max(loss_part(sample, sample.index), is_metal(sample) ? sample.index.imag() / 10 : least_k_);
  }

 private:
  /// Less takes under a rounding error from a field in a step, in single precision.
  double least_k_ = 1e-7;
};

/// A sample, and how far the fit's n and k may be from it.
struct Target : IndexSample {
  double n_slack = 0;
  double k_slack = 0;
};

std::vector<Target> targets_for(const std::vector<IndexSample>& samples, const FitError& tolerance) {
  const LossScale scale(samples);
  std::vector<Target> all;
  for (const IndexSample& sample : samples) {
    const double size = std::abs(sample.index);
    const double index =
        std::min(tolerance.index * size, std::max(kShareOfK * sample.index.imag(), kClosestIndex * size));
    const double loss = std::min(index, tolerance.loss * scale(sample));
    all.push_back(is_metal(sample) ? Target{sample, loss, index} : Target{sample, index, loss});
  }
  return all;
}

/// The unknowns are ε∞ and then, for each pole, its strength, its resonance squared and its damping. Any values within
/// their bounds give a passive model.
class Problem {
 public:
  Problem(const std::vector<Target>& samples, bool fits_loss)
      : samples_(samples), fits_loss_(fits_loss), top_(samples.back().angular_frequency) {}

  Dispersion model() const { return model(unknowns_); }

  /// Returns the norm of the residuals; infinite if a resonance has come to hide between the rows. Eigen's own
  /// Levenberg-Marquardt has no bounds, and stalls on a change of variables that imposes them.
  double refine() {
    VectorXd left = residuals(unknowns_);
    double caution = 1e-3;
    for (int trial = 0; trial < kMostTrials && caution < 1e10; ++trial) {
      const VectorXd moved = step(left, caution);
      const VectorXd now = residuals(moved);
      const double gain = 1 - now.norm() / left.norm();
      caution *= gain > 0 ? 0.3 : 4;
      if (gain > 0) std::tie(unknowns_, left) = std::tie(moved, now);
      if (gain > 0 && gain < 1e-6) break;
    }
    for (int n = 1; n < unknowns_.size(); n += 3) {
      if (unknowns_[n + 2] < 0.5 * row_gap(std::sqrt(unknowns_[n + 1]))) return INFINITY;
    }
    return left.norm();
  }

  /// With one more pole: the best of each stretch of the candidates, since neighbours would end in the same fit.
  std::vector<Problem> extensions() const {
    const VectorXd left = residuals(unknowns_);
    const VectorXd constant = weighted([](const IndexSample& /*at*/) { return Phasor(1); }).normalized();
    const std::vector<double> resonances = candidate_resonances();
    std::vector<Problem> chosen(kStarts, *this);
    std::vector<double> matches(kStarts, -INFINITY);
    for (std::size_t n = 0; n < resonances.size(); ++n) {
      const std::size_t part = n * kStarts / resonances.size();
      for (const double share : {0.0, 1e-3, 0.01, 0.03, 0.1, 0.3, 1.0}) {
        // Where k is tiny, only a pole with no damping can start strong enough to give n its slope.
        if (share == 0 && !fits_loss_) continue;
        const double damping =
            row_gap(resonances[n]) + share * std::max(resonances[n], samples_[0].angular_frequency / top_);
        VectorXd shape =
            weighted([&](const IndexSample& at) { return response(at, std::pow(resonances[n], 2), damping); });
        shape -= shape.dot(constant) * constant;
        const double match = -shape.dot(left) / shape.norm();
        if (!(match > matches[part])) continue;
        matches[part] = match;
        chosen[part] = with_pole(std::abs(match) / shape.norm(), resonances[n], damping);
      }
    }
    return chosen;
  }

 private:
  Dispersion model(const VectorXd& x) const {
    Dispersion found{x[0], {}, {samples_[0].angular_frequency, top_}};
    for (int n = 1; n < x.size(); n += 3) {
      if (x[n] > 0) found.poles.push_back({x[n] * top_ * top_, x[n + 1] * top_ * top_, x[n + 2] * top_, true});
    }
    return found;
  }

  VectorXd residuals(const VectorXd& x) const {
    const Dispersion found = model(x);
    return weighted([&](const IndexSample& at) { return found(at.angular_frequency) - at.index * at.index; });
  }

  MatrixXd slopes() const {
    const VectorXd& x = unknowns_;
    MatrixXd all(2 * samples_.size(), x.size());
    all.col(0) = weighted([](const IndexSample& /*at*/) { return Phasor(1); });
    for (int n = 1; n < x.size(); n += 3) {
      const auto shape = [&](const IndexSample& at) { return response(at, x[n + 1], x[n + 2]); };
      const auto by_denominator = [&](const IndexSample& at) { return -x[n] * shape(at) * shape(at); };
      all.col(n) = weighted(shape);
      all.col(n + 1) = weighted(by_denominator);
      all.col(n + 2) =
          weighted([&](const IndexSample& at) { return by_denominator(at) * Phasor(0, -at.angular_frequency / top_); });
    }
    return all;
  }

  /// The unknowns after a damped Gauss-Newton step, in which those that press against a bound take no part.
  VectorXd step(const VectorXd& left, double caution) const {
    MatrixXd active = slopes();
    for (int n = 0; n < unknowns_.size(); ++n) {
      if (unknowns_[n] == (active.col(n).dot(left) > 0 ? least_[n] : most_[n])) active.col(n).setZero();
    }
    MatrixXd normal = active.transpose() * active;
    normal.diagonal() *= 1 + caution;
    VectorXd moved = (unknowns_ - normal.ldlt().solve(active.transpose() * left)).cwiseMax(least_).cwiseMin(most_);
    for (int n = 1; fits_loss_ && n < moved.size(); n += 3)
      moved[n + 2] = std::max(moved[n + 2], edge_gap(std::sqrt(moved[n + 1])));
    return moved;
  }

  /// A change of ε by δ is one of δ / 2(n + ik) in the index, or δ / 2|ε| of its size.
  template <class Function>
  VectorXd weighted(const Function& change) const {
    VectorXd all = VectorXd::Zero(2 * std::ssize(samples_));
    for (int n = 0; n < std::ssize(samples_); ++n) {
      const Target& at = samples_[n];
      const Phasor value =
          (fits_loss_ ? change(at) * std::conj(at.index) : change(at)) * (at.weight / (2 * std::norm(at.index)));
      all[2 * n] = value.real() / (fits_loss_ ? at.n_slack : 1);
      all[2 * n + 1] = value.imag() / (fits_loss_ ? at.k_slack : 1);
    }
    return all;
  }

  Phasor response(const IndexSample& at, double resonance_squared, double damping) const {
    const double w = at.angular_frequency / top_;
    return 1.0 / Phasor(resonance_squared - w * w, -w * damping);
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

  /// The same just outside the rows, where a narrow line would fit the last row and nothing near it.
  double edge_gap(double frequency) const {
    const double lowest = samples_[0].angular_frequency / top_;
    if (frequency >= lowest && frequency <= 1) return 0;
    const double edge = frequency > 1 ? 1 : lowest;
    const double gap = std::min(row_gap(edge * (frequency > 1 ? 1 - 1e-9 : 1 + 1e-9)), edge / 10);
    return std::max(0.0, gap - std::abs(frequency - edge));
  }

  Problem with_pole(double strength, double resonance, double damping) const {
    const auto extended = [](const VectorXd& old, const Eigen::Vector3d& pole) {
      return (VectorXd(old.size() + 3) << old, pole).finished();
    };
    Problem more = *this;
    more.unknowns_ = extended(unknowns_, {strength, resonance * resonance, damping});
    more.least_ = extended(least_, {0, 0, row_gap(resonance)});
    more.most_ = extended(most_, {INFINITY, kFastest * kFastest, kLargestDamping});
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

  std::span<const Target> samples_;
  bool fits_loss_;
  double top_;
  VectorXd unknowns_ = VectorXd::Ones(1);
  VectorXd least_ = VectorXd::Ones(1);
  VectorXd most_ = VectorXd::Constant(1, INFINITY);
};

/// The best fits with one more pole than these. Two whose residuals are within a hundredth count as one.
std::vector<Problem> best_extensions(const std::vector<Problem>& problems) {
  std::multimap<double, Problem> ranked;
  for (const Problem& problem : problems) {
    for (Problem& start : problem.extensions()) {
      if (const double left = start.refine(); std::isfinite(left)) ranked.emplace(left, std::move(start));
    }
  }
  std::vector<Problem> kept;
  double last = -1;
  for (const auto& [left, problem] : ranked) {
    if (kept.size() == kKept || left <= 1.01 * last) continue;
    kept.push_back(problem);
    last = left;
  }
  return kept;
}

/// The worst error, over what is allowed.
double shortfall(const Dispersion& fit, const std::vector<Target>& targets) {
  double worst = 0;
  for (const Target& target : targets) {
    const Phasor error = fit.index(target.angular_frequency) - target.index;
    if (target.weight < 1) continue;
    worst = std::max({worst, std::abs(error.real()) / target.n_slack, std::abs(error.imag()) / target.k_slack,
                      std::abs(error) / std::max(target.n_slack, target.k_slack)});
  }
  return worst;
}

}  // namespace

FitError fit_error(const Dispersion& fit, const std::vector<IndexSample>& samples) {
  const LossScale scale(samples);
  FitError worst;
  for (const IndexSample& sample : samples) {
    const Phasor error = fit.index(sample.angular_frequency) - sample.index;
    if (sample.weight < 1) continue;
    worst = {std::max(worst.index, std::abs(error / sample.index)),
             std::max(worst.loss, std::abs(loss_part(sample, error)) / scale(sample))};
  }
  return worst;
}

Dispersion fit_poles(const std::vector<IndexSample>& samples, int most_poles, const FitError& tolerance,
                     bool fits_loss) {
  const std::vector<Target> targets = targets_for(samples, tolerance);
  const auto excess = [&](const Dispersion& fit) {
    return fits_loss ? shortfall(fit, targets) : fit_error(fit, samples).index / tolerance.index;
  };
  std::vector<Problem> kept{Problem(targets, fits_loss)};
  kept[0].refine();
  Dispersion best = kept[0].model();
  for (int poles = 1; poles <= most_poles && excess(best) > 1; ++poles) {
    kept = best_extensions(kept);
    // A pole costs time and memory in every cell, so it must earn its place.
    double limit = std::max(fits_loss ? 1.0 : 0.0, 0.95 * excess(best));
    for (const Problem& problem : kept) {
      const Dispersion found = problem.model();
      if (const double error = excess(found); error < limit) std::tie(limit, best) = std::tie(error, found);
    }
  }
  return best;
}

}  // namespace undula::maxwell
