// Thermal states and eigenstates, by Bloch propagation, in a bounded number of steps.
#include <fmt/format.h>

#include "src/formula/algebra.hpp"
#include "src/mesh/timeline.hpp"
#include "src/solvers/wigner/diagonalised.hpp"
#include "src/solvers/wigner/eigenstates.hpp"
#include "src/solvers/wigner/initial.hpp"

namespace undula::wigner {
namespace {

constexpr std::int64_t kStepsPerNorm = 16;
/// A state that is further away than this many steps is summed from its levels, if it has few enough.
constexpr double kFewSteps = 2048;
constexpr int kMostLevelsToSum = 32;
constexpr double kMostSteps = 1 << 16;
/// The β (E − E₀) above which a level has no weight.
constexpr double kEmpty = 30;

class Cooling {
 public:
  Cooling(const Toolkit& toolkit, Reading& reading)
      : toolkit_(toolkit),
        initial_(toolkit.input.initial),
        space_(toolkit.space),
        reading_(reading),
        potential_(toolkit.input.potential(true).table(space_.domain().stream)),
        hamiltonian_(toolkit.input.hamiltonian(true, potential_.splines())),
        tolerance_(space_.is_double() ? 1e-13 : 2e-6) {}

  Prepared gibbs() {
    Prepared prepared{{"beta", columns({"log_partition", "entropy"})}};
    heat();
    for (const double beta : initial_.betas) {
      if (steps_to(beta) <= kFewSteps || !sum_gibbs_state(beta)) cool_to(beta);
      record(prepared.ladder, beta, {energy(), log_partition_, log_partition_ + beta * energy()});
    }
    prepared.results["log_partition"] = log_partition_;
    return prepared;
  }

  Prepared eigenstates() {
    Prepared prepared{{"level", columns({})}};
    const int highest = initial_.level;
    levels().settle(highest + 1);
    for (int level = 0; level <= highest; ++level) {
      paint(level);
      record(prepared.ladder, level, {energy()});
    }
    if (levels().are_alike(highest, highest + 1) || (highest > 0 && levels().are_alike(highest, highest - 1)))
      warn_of_twin(highest == 0);
    return prepared;
  }

  /// Σ (∓1)^(k+1) exp(kβμ) Z(kβ) W(kβ). The ratio of its terms rises to exp(β (μ − E₀)); once it is there, the rest is
  /// a geometric series. If that takes long, the rest is one such series for each of the few levels that are left.
  Prepared statistics() {
    const double beta = initial_.betas[0];
    const double mu = initial_.chemical_potential;
    const double sign = initial_.kind == Kind::fermi ? -1 : 1;
    const State sum = space_.make_state();
    heat();
    std::optional<double> log_first;  // The sum is in units of its first term.
    double weight = 1;
    double ratio = 0;
    for (int k = 1;; ++k) {
      if (const int count = steps_ + steps_to(k * beta) > kFewSteps ? levels_filled_at(k * beta) : 0; count > 0) {
        if (mu >= level_energy(0)) refuse_chemical_potential();
        if (!log_first) log_first = beta * (mu - level_energy(0));
        for (int level = 0; level < count; ++level) {
          const double log_term = beta * (mu - level_energy(level));
          paint(level);
          space_.combine(sum, 1,
                         std::pow(sign, k - 1) * std::exp(k * log_term - *log_first) / (1 - sign * std::exp(log_term)),
                         reading_.state());
        }
        space_.combine(reading_.state(), 0, 1, sum);
        break;
      }
      const double log_before = log_partition_;
      cool_to(k * beta);
      if (log_first) {
        const double before = std::exchange(ratio, sign * std::exp(beta * mu + log_partition_ - log_before));
        if (std::abs(ratio) >= 1) refuse_chemical_potential();
        weight *= ratio;
        if (std::abs(weight * (ratio - before)) < tolerance_ || std::abs(weight) < tolerance_) {
          space_.combine(reading_.state(), weight / (1 - ratio), 1, sum);
          break;
        }
      } else {
        log_first = beta * mu + log_partition_;
      }
      space_.combine(sum, 1, weight, reading_.state());
    }
    const double particles = std::exp(*log_first) * normalize(toolkit_, reading_);
    require_fit(toolkit_, reading_);
    return {{}, {{"particles", particles}}};
  }

  /// Any of these, from the matrix of H.
  Prepared diagonalised() {
    const std::unique_ptr<Diagonalised> all = Diagonalised::make(toolkit_);
    Prepared prepared;
    const auto mix = [&](const Diagonalised::Weights& weigh) {
      Diagonalised::Mixture mixture = all->paint(weigh, reading_.state());
      prepared.matrix = mixture.matrix;
      reading_.forget();
      return mixture;
    };
    if (initial_.kind == Kind::gibbs) {
      prepared.ladder = {"beta", columns({"log_partition", "entropy"})};
      for (const double beta : initial_.betas) {
        const auto [energies, weights, matrix] =
            mix([beta](const Eigen::ArrayXd& e) -> Eigen::ArrayXd { return (beta * (e(0) - e)).exp(); });
        const double mean = (energies * weights).sum() / weights.sum();
        const double log_partition = prepared.results["log_partition"] = std::log(weights.sum()) - beta * energies(0);
        record(prepared.ladder, beta, {mean, log_partition, log_partition + beta * mean});
      }
    } else if (initial_.kind >= Kind::ground) {
      prepared.ladder = {"level", columns({})};
      for (int level = 0; level <= initial_.level; ++level) {
        const Eigen::ArrayXd energies = mix([level](const Eigen::ArrayXd& e) -> Eigen::ArrayXd {
                                          return Eigen::VectorXd::Unit(e.size(), level);
                                        }).energies;
        record(prepared.ladder, level, {energies(level)});
        const double rounding = 1e-13 * energies.abs().maxCoeff();
        if (level == initial_.level && ((energies - energies(level)).abs() <= rounding).count() > 1)
          warn_of_twin(false);
      }
    } else {
      const auto occupations = [this](const Eigen::ArrayXd& e) -> Eigen::ArrayXd {
        if (initial_.chemical_potential >= e(0)) refuse_chemical_potential(e(0));
        return 1 / ((initial_.betas[0] * (e - initial_.chemical_potential)).exp() +
                    (initial_.kind == Kind::fermi ? 1 : -1));
      };
      prepared.results["particles"] = mix(occupations).weights.sum();
      require_fit(toolkit_, reading_);
    }
    return prepared;
  }

 private:
  void warn_of_twin(bool is_even_sum) const {
    toolkit_.warnings.push_back(
        fmt::format("level {} shares its energy with another, so it is {} of their wavefunctions", initial_.level,
                    is_even_sum ? "taken as the even sum" : "any mixture"));
  }

  double energy() { return reading_.energy(hamiltonian_, toolkit_.start); }

  /// With V and K measured from their least values, no multiplier overflows.
  Hamiltonian lowered() const {
    Hamiltonian lower = hamiltonian_;
    lower.potential = at_time(lower.potential, toolkit_.start) - toolkit_.facts.least[0];
    lower.kinetic = at_time(lower.kinetic, toolkit_.start) - toolkit_.facts.least[1];
    return lower;
  }

  /// The state at β = 0, whose W is (2πħ)^−d.
  void heat() {
    space_.combine(reading_.state(), 0, 1);
    beta_ = 0;
    log_partition_ = std::log(normalize(toolkit_, reading_) / reading_.planck_cell(space_.freedoms()));
  }

  /// In the classical limit V and K commute, so one step is exact.
  double steps_to(double beta) const {
    return hamiltonian_.is_classical ? 1 : std::max(1.0, parts_needed((beta - beta_) / initial_.step));
  }

  void cool_to(double beta) {
    const double steps = steps_to(beta);
    if ((steps_ += steps) > kMostSteps) {
      toolkit_.refuse(
          fmt::format("cooling to beta = {:g} takes {:.0f} steps, and the limit is {:.0f}; raise initial.step", beta,
                      steps_, kMostSteps));
    }
    cool(static_cast<std::int64_t>(steps), (beta - beta_) / steps);
    beta_ = beta;
  }

  void cool(std::int64_t steps, double dbeta) {
    if (std::abs(dbeta - dbeta_) > 1e-12 * dbeta) {
      splitting_ = {};
      splitting_ = split_in_beta(toolkit_.transforms, lowered(), toolkit_.scheme, dbeta_ = dbeta);
    }
    for (std::int64_t done = 0; done < steps; done += kStepsPerNorm) {
      toolkit_.space.domain().check_interrupt();
      const auto count = static_cast<int>(std::min(kStepsPerNorm, steps - done));
      splitting_.advance(reading_.state(), count, [](int /*step*/) { return 0; });
      log_partition_ += std::log(normalize(toolkit_, reading_)) -
                        count * dbeta_ * (toolkit_.facts.least[0] + toolkit_.facts.least[1]);
    }
  }

  Levels& levels() { return levels_ ? *levels_ : levels_.emplace(toolkit_, lowered()); }
  double level_energy(int level) {
    return levels().settle(level + 1)(level) + toolkit_.facts.least[0] + toolkit_.facts.least[1];
  }
  void paint(int level) {
    levels().settle(level + 1);
    levels().paint(level, reading_.state());
    normalize(toolkit_, reading_);
  }

  /// How many levels have any weight at β; or 0 if they are too many, or a lattice's bands.
  int levels_filled_at(double beta) {
    if (toolkit_.input.is_periodic) return 0;
    for (int count = 2; count <= std::min(kMostLevelsToSum, levels().most()); count *= 2) {
      const Eigen::ArrayXd energies = levels().settle(count).head(count);
      const auto filled = static_cast<int>((beta * (energies - energies(0)) < kEmpty).count());
      if (filled < count) return filled;
    }
    return 0;
  }

  /// False if there are too many levels for that.
  bool sum_gibbs_state(double beta) {
    const int count = levels_filled_at(beta);
    if (count == 0) return false;
    const State sum = space_.make_state();
    for (int level = 0; level < count; ++level) {
      paint(level);
      space_.combine(sum, 1, std::exp(-beta * (level_energy(level) - level_energy(0))), reading_.state());
    }
    space_.combine(reading_.state(), 0, 1, sum);
    log_partition_ = std::log(normalize(toolkit_, reading_)) - beta * level_energy(0);
    beta_ = beta;
    return true;
  }

  [[noreturn]] void refuse_chemical_potential() {
    paint(0);
    refuse_chemical_potential(energy());
  }
  [[noreturn]] void refuse_chemical_potential(double ground) const {
    toolkit_.refuse(fmt::format("chemical_potential is {}, but must lie below the ground level, {:.6g}",
                                initial_.chemical_potential, ground));
  }

  std::vector<std::string> columns(std::vector<std::string> own) const {
    own.insert(own.begin(), {"energy", "purity"});
    for (const auto& [name, formula] : initial_.observables) own.push_back(name);
    return own;
  }

  /// `row` has the energy, and then its own columns.
  void record(Ladder& ladder, double label, std::vector<double> row) {
    const std::string which = fmt::format("at {} = {:g}, ", ladder.label, label);
    require_fit(toolkit_, reading_, which);
    // The last state is looked at as the run starts.
    const bool is_last = std::ssize(ladder.labels) + 1 == initial_.ladder_size();
    if (const Tail tail = toolkit_.largest_tail(reading_);
        tail.size > toolkit_.tail_warning() && !is_last && !std::exchange(has_warned_, true))
      toolkit_.warnings.push_back(which + tail.explain(space_.grid()));
    row.insert(row.begin() + 1, reading_.purity());
    for (const auto& [name, formula] : initial_.observables) row.push_back(reading_.mean({formula}, toolkit_.start));
    ladder.labels.push_back(label);
    ladder.rows.push_back(row);
    if (!initial_.keeps_states) return;
    space_.view(reading_.state());
    ladder.states.push_back(reading_.state()->to_host(space_.domain().stream));
  }

  const Toolkit& toolkit_;
  const Initial& initial_;
  PhaseSpace& space_;
  Reading& reading_;
  SplineTable potential_;
  Hamiltonian hamiltonian_;
  double tolerance_;
  Splitting splitting_;
  std::optional<Levels> levels_;
  double steps_ = 0;
  double dbeta_ = 0;
  double beta_ = 0;
  double log_partition_ = 0;
  bool has_warned_ = false;
};

}  // namespace

bool sums_states(const Initial& initial) {
  if (initial.kind == Kind::gibbs) return initial.step > 0 && initial.betas.back() / initial.step > kFewSteps;
  return initial.kind == Kind::fermi || initial.kind == Kind::bose;
}

double cooling_steps(const Input& input) {
  constexpr double kStepsPerLevel = 16;
  constexpr double kUsualTerms = 10;
  const Initial& initial = input.initial;
  if (!initial.is_cooled() || input.is_classical || input.diagonalises()) return 0;
  if (initial.betas.empty()) return kStepsPerLevel * initial.ladder_size();
  const double steps = initial.betas.back() / initial.step * (initial.kind == Kind::gibbs ? 1 : kUsualTerms);
  return std::min(steps, kMostSteps) * input.order / 2;
}

Prepared cool_state(const Toolkit& toolkit, Reading& reading) {
  Cooling cooling(toolkit, reading);
  if (toolkit.input.diagonalises()) return cooling.diagonalised();
  if (toolkit.facts.falls_outside) toolkit.warnings.emplace_back(kFallsOutside);
  const Kind kind = toolkit.input.initial.kind;
  return kind == Kind::gibbs ? cooling.gibbs() : kind >= Kind::ground ? cooling.eigenstates() : cooling.statistics();
}

}  // namespace undula::wigner
