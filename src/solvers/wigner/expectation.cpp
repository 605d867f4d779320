#include <deque>

#include "src/formula/algebra.hpp"
#include "src/io/monitors/root_table.hpp"
#include "src/solvers/wigner/monitors.hpp"
#include "src/solvers/wigner/rough_observable.hpp"
#include "src/solvers/wigner/target.hpp"

namespace undula::wigner {
namespace {

struct Request {
  std::string name;
  Observables observables;
  std::optional<Target> target;
  bool wants_negativity = false;
  bool wants_ehrenfest = false;
  SeriesLayout layout;
};

/// ∫|W| − ∫W. The kinks of |W| spoil a sum over the grid, so it is averaged over 17 shifts of the grid, which form a
/// lattice about four times as fine in each plane of x and p.
double negativity(Wigner& solver) {
  constexpr int kShifts = 17;
  PhaseSpace& space = solver.toolkit().space;
  const State& moved = solver.copy();
  double sum = space.absolute_integral(moved);
  for (int shift = 1; shift < kShifts; ++shift) {
    for (const Side side : {Side::p, Side::x}) {
      Formula phase;
      for (int n = 0; n < space.freedoms(); ++n) {
        const double cells = (n + 1.0) * (side == Side::x ? 1 : 4) / kShifts;
        phase +=
            cells * space.grid().axes[space.axis(side, n)].spacing() * variable(wave_variable(space.freedoms(), n));
      }
      solver.toolkit().transforms.apply({side, 1, phase}, moved);
    }
    sum += space.absolute_integral(moved);
  }
  return (sum / kShifts - solver.reading().norm()) * solver.reading().survivor_scale();
}

class Expectation final : public Monitor, public MeansMonitor {
 public:
  Expectation(Request request, const Schedule& schedule, Wigner& solver, const MonitorContext& context)
      : request_(std::move(request)),
        appointments_(schedule),
        timeline_(context.timeline),
        solver_(solver),
        file_(context, request_.name, request_.layout) {
    if (request_.target) fidelity_.emplace(*request_.target, solver_);
    const Toolkit& toolkit = solver_.toolkit();
    for (const auto& [name, formula] : request_.observables) {
      if (RoughObservable::is_needed(formula, toolkit.input, toolkit.space.grid()))
        rough_.try_emplace(name, formula, toolkit);
    }
    if (request_.wants_ehrenfest)
      rates_ = ehrenfest_rates(solver_.hamiltonian(), solver_.toolkit().input.environment());
  }

  std::int64_t next_pause() const override {
    return request_.wants_ehrenfest && step_ < timeline_.steps ? std::max(step_ + 1, next_row() - 2)
                                                               : appointments_.next();
  }

  void observe(std::int64_t step) override {
    step_ = step;
    if (request_.wants_ehrenfest && step >= next_row() - 2) note_motion();
    if (!appointments_.pass(step)) return;
    measure();
    file_.append(timeline_.time(step), row_);
    row_steps_.push_back(step);
  }

  void checkpoint(Archive& archive) override {
    archive.value("step", step_);
    archive.value("measured", measured_);
    archive.list("row", row_);
    std::size_t count = motions_.size();
    archive.value("motions", count);
    motions_.resize(count);
    for (std::size_t n = 0; n < count; ++n) archive.doubles("motion" + std::to_string(n), motions_[n]);
    appointments_.pass(step_);
  }

  void conclude(std::int64_t step, Findings& findings) override {
    if (step != measured_) measure();
    for (std::size_t n = 0; n < row_.size(); ++n)
      findings.results[request_.name + "." + request_.layout.arrays[n].name] = row_[n];
  }

  void close() override { file_.close(); }

  void pull(Cotangents& cotangents, std::map<std::int64_t, Means>& means) const override {
    const auto take = [&](const std::string& array, const auto& add) {
      const std::vector<double> weights = cotangents.take(request_.name, array);
      for (std::size_t row = 0; row < weights.size(); ++row) {
        if (weights[row] != 0) add(means[row_steps_[row]], weights[row]);
      }
    };
    take("norm", [](Means& own, double weight) { own.norm += weight; });
    take("purity", [](Means& own, double weight) { own.purity += weight; });
    if (fidelity_ && fidelity_->pure())
      take("fidelity", [this](Means& own, double weight) { own.overlaps.emplace_back(fidelity_->pure(), weight); });
    Observables formulas = request_.observables;
    formulas.emplace_back("energy", solver_.hamiltonian().kinetic + solver_.hamiltonian().potential);
    for (const Axis& axis : solver_.toolkit().space.grid().axes)
      formulas.emplace_back(axis.name(), variable(static_cast<int>(formulas.size() - request_.observables.size()) - 1));
    for (const auto& named : formulas) {
      const auto rough = rough_.find(named.first);
      if (rough == rough_.end()) {
        take(named.first, [&](Means& own, double weight) { own.formula += weight * named.second; });
      } else if (!rough->second.varies()) {
        take(named.first,
             [&](Means& own, double weight) { own.overlaps.emplace_back(rough->second.weights(), weight); });
      }
    }
  }

 private:
  /// For each axis, the integrals over W of its coordinate and of its rate.
  using Motion = std::vector<std::array<double, 2>>;

  std::int64_t next_row() const { return std::min(appointments_.next(), timeline_.steps); }
  double mean(const Formula& f) {
    return solver_.reading().mean({f, solver_.hamiltonian().table}, timeline_.time(step_));
  }

  void note_motion() {
    const auto integral = [this](const Formula& f) {
      return solver_.reading().integral({f, solver_.hamiltonian().table}, timeline_.time(step_));
    };
    Motion& motion = motions_.emplace_back();
    for (int a = 0; a < std::ssize(rates_); ++a) motion.push_back({integral(variable(a)), integral(rates_[a])});
    if (motions_.size() > 3) motions_.pop_front();
  }

  /// The mean's slope over the last two steps, less that which Simpson's rule gives of its rate.
  double residual(int a) const {
    const auto [first, first_rate] = motions_.front()[a];
    const auto [last, last_rate] = motions_.back()[a];
    if (motions_.size() == 1) return 0;
    if (motions_.size() == 2) return (last - first) / timeline_.step - (first_rate + last_rate) / 2;
    return (last - first) / (2 * timeline_.step) - (first_rate + 4 * motions_[1][a][1] + last_rate) / 6;
  }

  void measure() {
    Reading& reading = solver_.reading();
    const int freedoms = solver_.hamiltonian().freedoms;
    measured_ = step_;
    row_ = {reading.norm(), solver_.energy(), reading.purity()};
    for (int n = 0; n < freedoms && freedoms > 1; ++n) row_.push_back(reading.purity(n));
    for (int a = 0; a < 2 * freedoms; ++a) row_.push_back(mean(variable(a)));
    for (const auto& [name, formula] : request_.observables)
      row_.push_back(rough_.contains(name) ? rough_.at(name).mean(reading, timeline_.time(step_)) : mean(formula));
    if (fidelity_) row_.push_back(fidelity_->measure());
    if (request_.wants_negativity) row_.push_back(negativity(solver_));
    for (int a = 0; a < std::ssize(rates_); ++a) row_.push_back(residual(a) * reading.survivor_scale());
  }

  Request request_;
  Appointments appointments_;
  const Timeline& timeline_;
  Wigner& solver_;
  std::vector<Formula> rates_;
  std::map<std::string, RoughObservable> rough_;
  std::optional<Fidelity> fidelity_;
  RootTable file_;
  std::int64_t step_ = 0;
  std::int64_t measured_ = 0;
  std::deque<Motion> motions_;
  std::vector<double> row_;
  std::vector<std::int64_t> row_steps_;
};

class ExpectationSpec final : public MonitorSpec {
 public:
  explicit ExpectationSpec(const Observed& observed) : observed_(observed) {}

  void describe(Section& section, const std::vector<std::string>& /*known*/) override {
    section.about(
        "`norm`, `energy`, `purity` and the mean of each coordinate, at the step nearest to each sample time. With two "
        "degrees of freedom, also `purity1` and `purity2`. Under an absorber, all but `norm` describe what survives.");
    section.optional("every", every, "The time between samples. By default a hundredth of the run.").above(0);
    section.optional(
        "observables", request_.observables,
        "Further means, by name. One with `a` or `i` in it is in the order written, and any other in Weyl's.");
    section.optional("target", request_.target,
                     "Also the `fidelity` to this state: ⟨ψ|ρ|ψ⟩, or (tr √(√σ ρ √σ))² for a mixed one.");
    section.optional("negativity", request_.wants_negativity, "Also ∫|W| − ∫W. A sample then costs about 17 steps.");
    section.optional("ehrenfest", request_.wants_ehrenfest,
                     "Also `ehrenfest_x` and so on: how fast each mean moves, less how fast it should.");
  }

  void resolve(const MonitorSetting& setting, Document& document) override {
    const Input& input = observed_.input;
    request_.name = name;
    input.to_symbols(request_.observables, path("observables"), document);
    if (request_.target) request_.target->place(input, setting.grid, path("target"), document);
    if (request_.target && std::ranges::count(request_.observables, "fidelity", &Observables::value_type::first) > 0)
      document.complain(path("observables.fidelity"), "that is the name of the target's column; choose another");
    if (request_.wants_ehrenfest && input.evolves_in_number_states())
      document.complain(path("ehrenfest"), "it checks split-operator steps, which this run does not take");
    if (request_.wants_negativity && input.offset_charge)
      document.complain(path("negativity"), "on a ring, W is negative even where the state is classical");
    const auto add = [this](const std::string& column, const std::string& meaning) {
      request_.layout.arrays.push_back({column, meaning});
    };
    add("norm", "integral of W");
    add("energy", "mean of H");
    add("purity", "trace of the square of the density matrix");
    if (freedoms_of(setting.grid) > 1) {
      add("purity1", "purity of the first degree of freedom");
      add("purity2", "purity of the second degree of freedom");
    }
    for (const Axis& axis : setting.grid.axes) add(axis.name(), "mean of " + axis.name());
    for (const auto& [column, formula] : request_.observables) add(column, "mean of the observable");
    if (request_.target) add("fidelity", "fidelity to the target");
    if (request_.wants_negativity) add("negativity", "integral of |W| - W");
    for (const Axis& axis : request_.wants_ehrenfest ? setting.grid.axes : std::vector<Axis>())
      add("ehrenfest_" + axis.name(), "rate of change of the mean, less that of Ehrenfest's theorem");
    double states = (request_.wants_negativity ? 1 : 0) + (request_.target ? 1 : 0);
    for (const auto& [column, formula] : request_.observables)
      states += RoughObservable::is_needed(formula, input, setting.grid) ? 1 : 0;
    memory_bytes_ = states * state_bytes(setting);
  }

  bool takes_whole_steps() const override { return true; }
  std::vector<std::string> file_names() const override { return {name + ".h5", name + ".csv"}; }
  double memory_bytes() const override { return memory_bytes_; }
  double disk_bytes(const Timeline& timeline) const override {
    return 30.0 * static_cast<double>(schedule(timeline).count() * request_.layout.arrays.size());
  }

  std::vector<std::string> result_names() const override {
    std::vector<std::string> names;
    for (const SeriesLayout::Array& array : request_.layout.arrays) names.push_back(name + "." + array.name);
    return names;
  }

  ArrayWeights weights_of(const std::string& result, const ArrayReader& read) const override {
    const std::size_t rows = read(result).size();
    return {result, rows, {{rows - 1, 1}}};
  }

  std::unique_ptr<Monitor> open(const MonitorContext& context) const override {
    return std::make_unique<Expectation>(request_, schedule(context.timeline), *observed_.stepper, context);
  }

 private:
  Schedule schedule(const Timeline& timeline) const {
    return {timeline, std::max(every.value_or((timeline.end - timeline.start) / 100), timeline.step)};
  }

  Request request_;
  double memory_bytes_ = 0;
  const Observed& observed_;
};

}  // namespace

std::unique_ptr<MonitorSpec> make_expectation_spec(const Observed& observed) {
  return std::make_unique<ExpectationSpec>(observed);
}

}  // namespace undula::wigner
