#include "src/solvers/wave/adjoint/adjoint.hpp"

#include <utility>

#include "src/solvers/tape.hpp"
#include "src/solvers/wave/adjoint/forcing.hpp"
#include "src/solvers/wave/adjoint/imaging.hpp"
#include "src/solvers/wave/adjoint/targets.hpp"

namespace undula::wave {
namespace {

template <class Real, int R>
class WaveAdjoint final : public Adjoint {
 public:
  WaveAdjoint(const Setup& setup, const AdjointSetup& asked)
      : setup_(setup),
        domain_(setup.domain),
        specs_(asked.monitors),
        targets_(setup_, asked),
        is_exact_(asked.keeps_every_step),
        has_start_(setup.input.u.constant() != 0 || setup.input.u_t.constant() != 0) {
    // An initial field has all frequencies.
    if (targets_.need_medium() && !is_exact_ && !has_start_) sampling_ = Sampling::of_band(setup_);
    last_ = DispersionKernel::last(static_cast<double>(setup.timeline.steps)) + sampling_.reach();
    const std::int64_t samples = last_ / sampling_.stride + 1;
    last_ = samples * sampling_.stride - 1;
    const auto field = static_cast<double>(
        sizeof(Real) * Field<Real>::padded(domain_.owned().grown(R, domain_.grid.dimension())).size());
    layout_ = {sampling_.stride, targets_.need_medium() ? samples : 0, (targets_.need(kDensity) ? 2 : 1) * field,
               (setup.input.medium.has_loss() ? 3 + kMechanisms : 3) * field};
    layout_.fit(asked.room, domain_.communicator);
  }

  double kept_bytes() const override { return layout_.bytes(); }
  std::string storage() const override { return layout_.describe(); }

  bool needs_monitors(const Cotangents& cotangents) const override {
    return std::ranges::any_of(specs_, [&](const auto& spec) {
      return cotangents.has(spec->name) && dynamic_cast<const TraceSpec*>(spec.get()) == nullptr;
    });
  }

  std::unique_ptr<Monitor> open(const MonitorContext& context) override {
    fields_.emplace(setup_);
    changes_ = fields_->make(static_cast<int>(layout_.slots));
    if (targets_.need(kDensity)) values_ = fields_->make(static_cast<int>(layout_.slots));
    if (has_start_ && targets_.need_medium()) first_u_ = fields_->make();
    const auto keep = [this, &forward = dynamic_cast<WaveStepper&>(context.source)](std::int64_t sample, int slot) {
      const auto pass = std::get<Pass<Real>>(forward.state());
      for_each(domain_.stream, domain_.owned(), KeepChange<Real>{pass.now, pass.previous, slot_in(changes_, slot)});
      for (const View<Real>& copy : {slot_in(values_, slot), sample == 0 ? first_u_.view() : View<Real>()}) {
        if (copy.data == nullptr) continue;
        for_each(domain_.stream, domain_.owned(), Extract<Real>{pass.now, copy, {}, {1, 1, 1, 1}});
        fields_->exchange(copy);
      }
    };
    auto tape = std::make_unique<Tape>(layout_, context, keep);
    tape_ = tape.get();
    return tape;
  }

  Pulled pull(const Monitors& monitors, Cotangents cotangents, const Heed& heed) override {
    std::vector<double> by_reference(last_ + 1);
    std::vector<Reception> receptions;
    for (std::size_t n = 0; n < specs_.size(); ++n) {
      if (!cotangents.has(specs_[n]->name)) continue;
      if (const auto* traces = dynamic_cast<const TraceSpec*>(specs_[n].get())) {
        receptions.push_back(receive_traces(setup_, *traces, cotangents.take(traces->name, "u")));
      } else if (const auto* spectrum = dynamic_cast<const SpectrumMonitor*>(monitors[n].get())) {
        receptions.push_back(spectrum->pull(cotangents, by_reference));
      }
    }
    cotangents.require_all_taken("the u of a probe, a gather or a frequency_field");

    Listeners listeners(setup_, last_, !is_exact_);
    SourceTerms terms(setup_, listeners, by_reference);
    const auto derivatives = targets_.listen(terms);
    Pulled pulled;
    NodeDerivatives nodes;
    const bool runs_twice = sampling_.stride > 1 && targets_.need_all_frequencies();
    if (runs_twice) {
      Listeners none(setup_, last_, true);
      run({receptions, sampling_, none, true, false}, nodes, pulled.kernels, [&](double share) { heed(share / 2); });
    }
    run({receptions, runs_twice ? Sampling() : sampling_, listeners, !runs_twice && targets_.need_medium(),
         targets_.need_start()},
        nodes, pulled.kernels, [&](double share) { heed(runs_twice ? (1 + share) / 2 : share); });
    pulled.derivatives = derivatives(nodes);
    return pulled;
  }

 private:
  static constexpr double kUnit = Differences<Real, R>::weights().unit;

  struct Task {
    const std::vector<Reception>& receptions;
    Sampling sampling;
    Listeners& listeners;
    bool images;
    bool reaches_start;
  };

  static View<Real> slot_in(const Field<Real>& slots, int slot) {
    const View<Real>& all = slots.view();
    return {all.data != nullptr ? all.data + slot * all.component_stride : nullptr, all.origin, all.stride};
  }

  /// One adjoint run, from the forward run's last step to a step before its first.
  void run(const Task& task, NodeDerivatives& nodes, KernelUpdates& kernels, const Heed& heed) {
    const ForcingTable table(setup_, task.receptions, task.sampling, last_, is_exact_);
    Setup setup = setup_;
    setup.forcing = &table.forcing();
    if (is_exact_) setup.numerics.pass_depth = 1;
    const std::unique_ptr<Stepper> stepper = make_stepper(setup);
    const auto state = [&] { return std::get<Pass<Real>>(dynamic_cast<WaveStepper&>(*stepper).state()); };
    TapRecorder& taps = task.listeners.seal();
    stepper->start(taps.taps());
    std::optional<TransposedLayers<Real, R>> layers;
    if (is_exact_) layers.emplace(setup_, *fields_);
    std::optional<Imaging<Real, R>> imaging;
    if (task.images) imaging.emplace(setup_, *fields_, sampling_.stride, targets_.need(kDensity), !is_exact_);

    const std::int64_t stride = task.images || is_exact_ ? sampling_.stride : kLongestBatch;
    int waiting = 0;
    domain_.stream.set_stepping(true);
    for (std::int64_t left = last_ + 1; left > 0;) {
      const auto steps = static_cast<int>(std::min<std::int64_t>((left - 1) % stride + 1, taps.capacity()));
      if (waiting + steps > taps.capacity()) {
        task.listeners.collect(std::exchange(waiting, 0));
        heed(1 - static_cast<double>(left) / static_cast<double>(last_ + 1));
      }
      const View<double> samples = taps.samples(waiting);
      stepper->enqueue(steps, samples);
      waiting += steps;
      left -= steps;
      if (layers) layers->complete(state());
      if (layers) stepper->record_taps(&samples(0, 0));
      if (!imaging || left % stride != 0) continue;
      const int slot = tape_->slot_of(left / stride);
      imaging->add(state(), slot_in(changes_, slot), slot_in(values_, slot),
                   layers ? layers->added() : std::array<View<Real>, 3>());
    }
    domain_.stream.synchronize();
    domain_.stream.set_stepping(false);
    task.listeners.collect(waiting);
    task.listeners.finish(table.scale() * std::pow(domain_.grid.axes[0].spacing(), 2) / kUnit);
    if (task.reaches_start || (imaging && has_start_))
      reach_start(state(), imaging ? &*imaging : nullptr, table.scale(), nodes);
    if (imaging) {
      auto [speed, density, loss] = imaging->finish(state(), table.scale());
      nodes[kSpeed] = std::move(speed);
      nodes[kDensity] = std::move(density);
      nodes[kLoss] = std::move(loss);
    }
    for (const auto& [kernel, updates] : stepper->kernel_updates()) kernels[kernel] += updates;
  }

  /// The transpose of the Taylor step from which a run starts.
  void reach_start(const Pass<Real>& adjoint, Imaging<Real, R>* imaging, double scale, NodeDerivatives& nodes) {
    const Field<Real> fields = fields_->make(3);
    const View<Real> weight = slot_in(fields, 2);
    for_each(domain_.stream, domain_.owned(),
             ReachStart<Real>{adjoint, slot_in(fields, 0), slot_in(fields, 1), weight});
    fields_->exchange(weight);
    CompleteStart<Real, R> complete{operator_of<R>(adjoint),       adjoint.now, weight, slot_in(fields, 0), {}, {},
                                    adjoint.relaxation.total_gain, {}};
    if (imaging != nullptr && has_start_) {
      complete.u = first_u_.view();
      complete.change = slot_in(changes_, tape_->slot_of(0));
      complete.sums = imaging->sums();
      imaging->add_density(adjoint, weight, first_u_.view(), {});
    }
    for_each(domain_.stream, domain_.owned(), complete);
    const Medium& medium = setup_.input.medium;
    for (const NodeField field : {kInitial, kInitialRate}) {
      if (!targets_.need(field)) continue;
      nodes[field] = gather_nodes(domain_, slot_in(fields, field - kInitial),
                                  scale * (field == kInitial ? 1 : setup_.timeline.step), false);
      if (medium.has_density())
        std::ranges::transform(nodes[field], sample_nodes(medium.density, domain_.grid, setup_.timeline.start),
                               nodes[field].begin(), std::divides());
    }
  }

  Setup setup_;
  const Domain& domain_;
  const MonitorSpecs& specs_;
  Targets targets_;
  bool is_exact_;
  bool has_start_;
  Sampling sampling_;
  std::int64_t last_ = 0;  ///< The last step of the forward run that counts.
  TapeLayout layout_;

  std::optional<GhostedFields<Real, R>> fields_;
  Field<Real> changes_;  ///< A component for each slot of the tape.
  Field<Real> values_;
  Field<Real> first_u_;
  Tape* tape_ = nullptr;
};

template <class Real, int R = kMaxRadius>
std::unique_ptr<Adjoint> make_of_order(const Setup& setup, const AdjointSetup& asked) {
  if constexpr (R > 1) {
    if (setup.input.radius() < R) return make_of_order<Real, R - 1>(setup, asked);
  }
  return std::make_unique<WaveAdjoint<Real, R>>(setup, asked);
}

}  // namespace

std::unique_ptr<Adjoint> make_adjoint(const Setup& setup, const AdjointSetup& asked) {
  return setup.numerics.is_double ? make_of_order<double>(setup, asked) : make_of_order<float>(setup, asked);
}

}  // namespace undula::wave
