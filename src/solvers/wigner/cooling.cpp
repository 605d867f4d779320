// Thermal states and eigenstates, by Bloch propagation.
#include <fmt/format.h>

#include "src/formula/algebra.hpp"
#include "src/mesh/timeline.hpp"
#include "src/solvers/wigner/initial.hpp"

namespace undula::wigner {
namespace {

constexpr std::int64_t kStepsPerNorm = 16;

class Cooling {
 public:
  Cooling(const Workshop& shop, Reading& reading)
      : shop_(shop),
        initial_(shop.input.initial),
        space_(shop.space),
        reading_(reading),
        potential_(shop.input.potential(true).table(space_.domain().stream)),
        hamiltonian_(shop.input.hamiltonian(true, potential_.splines())),
        tolerance_(space_.is_double() ? 1e-13 : 2e-6) {}

  Prepared gibbs() {
    Prepared prepared{{"beta", columns({"log_partition", "entropy"})}};
    heat();
    for (const double beta : initial_.betas) {
      cool_to(beta);
      record(prepared.ladder, beta, {log_partition_, log_partition_ + beta * energy()});
    }
    prepared.results["log_partition"] = log_partition_;
    return prepared;
  }

  Prepared eigenstates() {
    Prepared prepared{{"level", columns({})}};
    const auto note = [&](int level) { record(prepared.ladder, level, {}); };
    if (initial_.kind == Kind::excited) {
      for_each_level(shop_, lowered(), reading_, note);
      return prepared;
    }
    settle();
    note(0);
    if (std::abs(reading_.purity() - 1) > 1e-3) {
      shop_.warnings.push_back(
          fmt::format("the ground state has a purity of {:.4g}: it is a mixture of states of one energy, or nearly",
                      reading_.purity()));
    }
    return prepared;
  }

  /// Σ (∓1)^(k+1) exp(kβμ) Z(kβ) W(kβ). The ratio of its terms rises to exp(β (μ − E₀)); once it is there, the rest is
  /// a geometric series.
  Prepared statistics() {
    const double beta = initial_.betas[0];
    const double mu = initial_.chemical_potential;
    const State sum = space_.make_state();
    heat();
    cool_to(beta);
    const double log_first = beta * mu + log_partition_;
    double weight = 1;
    double ratio = 0;
    for (int k = 2;; ++k) {
      space_.combine(sum, 1, weight, reading_.state());
      const double log_before = log_partition_;
      cool_to(k * beta);
      const double before = std::exchange(
          ratio, (initial_.kind == Kind::fermi ? -1 : 1) * std::exp(beta * mu + log_partition_ - log_before));
      if (std::abs(ratio) >= 1) {
        settle();
        shop_.refuse(
            fmt::format("chemical_potential is {}, but must lie below the ground level, {:.6g}", mu, energy()));
      }
      weight *= ratio;
      if (std::abs(weight * (ratio - before)) < tolerance_ || std::abs(weight) < tolerance_) break;
    }
    space_.combine(reading_.state(), weight / (1 - ratio), 1, sum);
    const double particles = std::exp(log_first) * normalize(shop_, reading_);
    require_fit(shop_, reading_);
    return {{}, {{"particles", particles}}};
  }

 private:
  double energy() { return reading_.energy(hamiltonian_, shop_.start); }

  /// With V and K measured from their least values, no multiplier overflows.
  Hamiltonian lowered() const {
    Hamiltonian lower = hamiltonian_;
    lower.potential = at_time(lower.potential, shop_.start) - shop_.surveyed.least[0];
    lower.kinetic = at_time(lower.kinetic, shop_.start) - shop_.surveyed.least[1];
    return lower;
  }

  /// The state at β = 0, whose W is (2πħ)^−d.
  void heat() {
    space_.combine(reading_.state(), 0, 1);
    beta_ = 0;
    log_partition_ = std::log(normalize(shop_, reading_) / reading_.planck_cell(space_.freedoms()));
  }

  void cool_to(double beta) {
    const double steps = std::max(1.0, parts_needed((beta - beta_) / initial_.step));
    cool(static_cast<std::int64_t>(steps), (beta - beta_) / steps);
    beta_ = beta;
  }

  void cool(std::int64_t steps, double dbeta) {
    if (std::abs(dbeta - dbeta_) > 1e-12 * dbeta) {
      splitting_ = {};
      splitting_ = split_in_beta(shop_.transforms, lowered(), shop_.scheme, dbeta_ = dbeta);
    }
    for (std::int64_t done = 0; done < steps; done += kStepsPerNorm) {
      const auto count = static_cast<int>(std::min(kStepsPerNorm, steps - done));
      splitting_.advance(reading_.state(), count, [](int /*step*/) { return 0; });
      log_partition_ +=
          std::log(normalize(shop_, reading_)) - count * dbeta_ * (shop_.surveyed.least[0] + shop_.surveyed.least[1]);
    }
  }

  /// Cools from β = 0 until the purity, and so the weight of each level, stops changing. Looks are a 32nd of β apart.
  void settle() {
    heat();
    const double hottest = reading_.purity();  // Where it starts, it is stationary too.
    for (std::int64_t done = 0; done < kMostStepsToSettle;) {
      const double purity = reading_.purity();
      const std::int64_t steps = std::max<std::int64_t>(1, done / 32);
      cool(steps, initial_.step);
      done += steps;
      if (purity > 1.1 * hottest && std::abs(reading_.purity() / purity - 1) <= tolerance_) return;
    }
    shop_.refuse(fmt::format("the state has not settled after {} steps; raise initial.step", kMostStepsToSettle));
  }

  std::vector<std::string> columns(std::vector<std::string> own) const {
    own.insert(own.begin(), {"energy", "purity"});
    for (const auto& [name, formula] : initial_.observables) own.push_back(name);
    return own;
  }

  void record(Ladder& ladder, double label, std::vector<double> row) {
    const std::string which = fmt::format("at {} = {:g}, ", ladder.label, label);
    require_fit(shop_, reading_, which);
    // The last state is looked at as the run starts.
    const bool is_last = std::ssize(ladder.labels) + 1 == initial_.ladder_size();
    if (const Tail tail = shop_.largest_tail(reading_);
        tail.size > shop_.tail_warning() && !is_last && !std::exchange(has_warned_, true))
      shop_.warnings.push_back(which + tail.explain(space_.grid()));
    row.insert(row.begin(), {energy(), reading_.purity()});
    for (const auto& [name, formula] : initial_.observables) row.push_back(reading_.mean({formula}, shop_.start));
    ladder.labels.push_back(label);
    ladder.rows.push_back(row);
    if (!initial_.keeps_states) return;
    space_.view(reading_.state());
    ladder.states.push_back(reading_.state()->to_host(space_.domain().stream));
  }

  const Workshop& shop_;
  const Initial& initial_;
  PhaseSpace& space_;
  Reading& reading_;
  SplineTable potential_;
  Hamiltonian hamiltonian_;
  double tolerance_;
  Splitting splitting_;
  double dbeta_ = 0;
  double beta_ = 0;
  double log_partition_ = 0;
  bool has_warned_ = false;
};

}  // namespace

Prepared cool_state(const Workshop& shop, Reading& reading) {
  Cooling cooling(shop, reading);
  if (shop.surveyed.falls_outside) shop.warnings.emplace_back(kFallsOutside);
  const Kind kind = shop.input.initial.kind;
  return kind == Kind::gibbs ? cooling.gibbs() : kind >= Kind::ground ? cooling.eigenstates() : cooling.statistics();
}

}  // namespace undula::wigner
