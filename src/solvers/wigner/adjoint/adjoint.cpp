// The adjoint state λ holds the derivatives of an objective by each cell of W, and goes back through the transposes of
// a step's stages. Where a multiplier m has a signal, the derivative by that is the sum of λ times ∂m applied to W.
#include "src/solvers/wigner/adjoint/adjoint.hpp"

#include <numbers>

#include "src/io/monitors/snapshot.hpp"
#include "src/solvers/tape.hpp"
#include "src/solvers/wigner/adjoint/stages.hpp"
#include "src/solvers/wigner/monitors.hpp"

namespace undula::wigner {
namespace {

class WignerAdjoint final : public Adjoint {
 public:
  WignerAdjoint(const Observed& observed, const AdjointSetup& asked)
      : observed_(observed), specs_(asked.monitors), timeline_(asked.timeline) {
    const Input& input = observed.input;
    for (const Unknown& unknown : asked.unknowns) {
      const auto is_it = [&](const ControlSignal& signal) { return unknown.path == "signal." + signal.name; };
      const auto signal = std::ranges::find_if(input.signals, is_it);
      if (signal == input.signals.end()) unknown.refuse("it is no number and no signal");
      if (input.follows || input.evolves_in_number_states())
        unknown.refuse("there is no adjoint with mesh.frame = \"follow\", system.terms or environment.collapse");
      if (const std::string use = input.use_of_first_potential(); !use.empty())
        unknown.refuse("the potential at the start has it, and " + use);
      targets_.push_back({unknown.key, static_cast<int>(signal - input.signals.begin())});
    }
    const double state = static_cast<double>(asked.domain.owned().size()) * (asked.numerics.is_double ? 8 : 4);
    layout_ = {1, targets_.empty() ? 0 : timeline_.steps + 1, state, state};
    layout_.fit(asked.room, asked.domain.communicator);
  }

  double kept_bytes() const override { return layout_.bytes(); }
  std::string storage() const override { return layout_.describe(); }

  std::unique_ptr<Monitor> open(const MonitorContext& context) override {
    solver_ = observed_.stepper;
    for (std::int64_t slot = 0; slot < layout_.slots; ++slot) slots_.push_back(space().make_state());
    auto tape = std::make_unique<Tape>(layout_, context, [this](std::int64_t /*sample*/, int slot) {
      space().combine(slots_[slot], 0, 1, solver_->reading().state());
    });
    tape_ = tape.get();
    return tape;
  }

  Pulled pull(const Monitors& monitors, Cotangents cotangents, const Heed& heed) override {
    std::map<std::int64_t, Means> means;
    std::multimap<std::int64_t, std::pair<const Selection*, std::vector<double>>> fields;
    for (std::size_t n = 0; n < specs_.size(); ++n) {
      if (const auto* monitor = dynamic_cast<const MeansMonitor*>(monitors[n].get())) monitor->pull(cotangents, means);
      const auto* snapshots = dynamic_cast<const Snapshots*>(monitors[n].get());
      const std::vector<double> all =
          snapshots != nullptr ? cotangents.take(specs_[n]->name, "W") : std::vector<double>();
      for (std::size_t row = 0; !all.empty() && row < snapshots->steps().size(); ++row) {
        const Selection& selection = snapshots->selection("W");
        const std::span own = std::span(all).subspan(row * selection.samples.size(), selection.samples.size());
        fields.emplace(snapshots->steps()[row], std::pair(&selection, std::vector(own.begin(), own.end())));
      }
    }
    cotangents.require_all_taken(
        "the W of a snapshot, and the means, the norm, the purity and the fidelity to a pure state of an expectation, "
        "but for a mean that jumps in space and depends on t");

    const Toolkit& toolkit = solver_->toolkit();
    const KernelUpdates earlier = toolkit.transforms.kernel_updates();
    StageList list(toolkit.transforms);
    Propagator propagator(space().domain(), list, solver_->hamiltonian(), toolkit.input.environment(),
                          {toolkit.scheme.order, false}, timeline_);
    adjoint_ = space().make_state();
    scratch_ = space().make_state();
    for (Target& target : targets_) target.found.clear();
    const std::int64_t last =
        std::max(means.empty() ? 0 : means.rbegin()->first, fields.empty() ? 0 : fields.rbegin()->first);
    for (std::int64_t step = last; step >= 0; --step) {
      const State& state = slots_[tape_->slot_of(step)];
      if (step < last) {
        propagator.advance(state, step, 1);
        step_back(list.take(), state);
      }
      if (means.contains(step)) add_means(means[step], state, timeline_.time(step));
      for (auto [field, end] = fields.equal_range(step); field != end; ++field)
        add_field(*field->second.first, field->second.second);
      if (step % kStepMultiple == 0) heed(1 - static_cast<double>(step) / static_cast<double>(last + 1));
    }
    Pulled pulled{.kernels = toolkit.transforms.kernel_updates()};
    for (const auto& [kernel, updates] : earlier) pulled.kernels[kernel] -= updates;
    for (const Target& target : targets_)
      pulled.derivatives[target.key] = observed_.input.signals[target.signal].spread(target.found);
    return pulled;
  }

 private:
  struct Target {
    std::string key;
    int signal;
    std::vector<std::array<double, 2>> found = {};  ///< Times, and the derivatives by its value at each.
  };

  PhaseSpace& space() const { return solver_->toolkit().space; }

  /// `state` is that before the step.
  void step_back(const std::vector<StageList::Stage>& stages, const State& state) {
    while (before_.size() < stages.size()) before_.push_back(space().make_state());
    for (std::size_t n = 0; n < stages.size(); ++n) {
      space().combine(before_[n], 0, 1, n == 0 ? state : before_[n - 1]);
      if (n > 0) stages[n - 1].operation->real(false).apply(before_[n], stages[n - 1].time);
    }
    for (std::size_t n = stages.size(); n-- > 0;) {
      if (const std::optional<Multiplier>& multiplier = stages[n].operation->multiplier())
        add_signals(*multiplier, stages[n].time, before_[n]);
      stages[n].operation->real(true).apply(adjoint_, stages[n].time);
    }
    space().domain().stream.synchronize();  // The operators of a step that was cut go with it.
  }

  /// ∂m = (∂size + i size ∂phase) exp(i phase)
  void add_signals(const Multiplier& multiplier, double time, const State& before) {
    const Formula size = at_time(multiplier.size, time);
    const Formula phase = at_time(multiplier.phase, time);
    for (Target& target : targets_) {
      for (const bool of_phase : {false, true}) {
        const auto slope = by_signal(of_phase ? phase : size, target.signal);
        if (!slope || slope->first.equals(0)) continue;
        space().combine(scratch_, 0, 1, before);
        solver_->toolkit().transforms.apply({multiplier.side, of_phase ? size * slope->first : slope->first,
                                             phase + (of_phase ? std::numbers::pi / 2 : 0), multiplier.table},
                                            scratch_);
        target.found.push_back({slope->second, space().sum_of_products(adjoint_, scratch_)});
      }
    }
  }

  /// Under an absorber, means are over the norm, and the purity over its square.
  void add_means(const Means& means, const State& state, double time) {
    Reading reading = solver_->toolkit().read(state);
    const Spline* table = solver_->hamiltonian().table;
    const double scale = reading.survivor_scale();
    double constant = means.norm;
    if (!observed_.input.absorber.equals(0))
      constant -= scale * (reading.mean({means.formula, table}, time) + 2 * means.purity * reading.purity());
    for (const auto& [target, weight] : means.overlaps) {
      space().combine(adjoint_, 1, weight * scale * reading.planck_cell(space().freedoms()) * space().volume(), target);
      if (!observed_.input.absorber.equals(0)) constant -= weight * scale * scale * reading.overlap(target);
    }
    space().fill(scratch_, {scale * means.formula + constant, table}, time);
    space().combine(adjoint_, 1, space().volume(), scratch_);
    space().combine(adjoint_, 1,
                    2 * means.purity * reading.planck_cell(space().freedoms()) * space().volume() * scale * scale,
                    state);
    for (Target& target : targets_) {
      if (const auto slope = by_signal(at_time(means.formula, time), target.signal))
        target.found.push_back({time, reading.mean({slope->first, table}, time)});
    }
  }

  void add_field(const Selection& selection, const std::vector<double>& values) {
    const Box owned = space().domain().owned();
    std::vector<double> own(owned.size());
    const Box samples = selection.samples_in(owned);
    for (std::int64_t n = 0; n < samples.size(); ++n) {
      Index at = samples.index(n);
      const double value = View<const double>::dense(values.data(), selection.samples)[at];
      for (int a = 0; a < kMaxAxes; ++a) at[a] = selection.first[a] + at[a] * selection.stride[a];
      View<double>::dense(own.data(), owned)[at] = value;
    }
    space().write(scratch_, own);
    space().combine(adjoint_, 1, 1, scratch_);
  }

  const Observed& observed_;
  const MonitorSpecs& specs_;
  Timeline timeline_;
  std::vector<Target> targets_;
  TapeLayout layout_;
  Wigner* solver_ = nullptr;
  Tape* tape_ = nullptr;
  std::vector<State> slots_;
  std::vector<State> before_;  ///< Each stage of a step.
  State adjoint_;
  State scratch_;
};

}  // namespace

std::unique_ptr<Adjoint> make_adjoint(const Observed& observed, const AdjointSetup& asked) {
  return std::make_unique<WignerAdjoint>(observed, asked);
}

}  // namespace undula::wigner
