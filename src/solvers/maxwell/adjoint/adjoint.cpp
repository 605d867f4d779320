// The forward run keeps the spectra of E where the medium may change. By reciprocity the adjoint run is an ordinary
// one, driven where the objective reads the fields.
#include "src/solvers/maxwell/adjoint/adjoint.hpp"

#include <fmt/format.h>

#include <numeric>

#include "src/solvers/maxwell/adjoint/source.hpp"
#include "src/solvers/maxwell/adjoint/targets.hpp"
#include "src/solvers/maxwell/monitors/monitors.hpp"

namespace undula::maxwell {
namespace {

/// A gradient is off by about this times the square root of the share of the energy that is left.
constexpr double kErrorPerAmplitude = 3;
/// The steps between looks at the energy, as a share of the run.
constexpr std::int64_t kLooks = 12;

/// Of all monitors, rising.
std::vector<double> monitored_omegas(const AdjointSetup& asked) {
  std::vector<double> omegas;
  for (const auto& monitor : asked.monitors) {
    const auto* spectral = dynamic_cast<const SpectralSpec*>(monitor.get());
    for (std::size_t n = 0; spectral != nullptr && n < spectral->frequencies().size(); ++n)
      omegas.push_back(spectral->angular(n));
  }
  if (omegas.empty()) asked.unknowns[0].refuse("only spectra have gradients, and no monitor takes any");
  std::ranges::sort(omegas);
  const auto is_same = [](double a, double b) { return b - a < 1e-10 * b; };
  omegas.erase(std::unique(omegas.begin(), omegas.end(), is_same), omegas.end());
  return omegas;
}

class MaxwellAdjoint final : public Adjoint {
 public:
  MaxwellAdjoint(const Setup& setup, const Observed& observed, const AdjointSetup& asked)
      : setup_(setup),
        structure_(setup.input.structure),
        observed_(observed),
        specs_(asked.monitors),
        omegas_(monitored_omegas(asked)),
        targets_(structure_, asked.unknowns, omegas_, setup.timeline.step * structure_.units().light_speed),
        spec_(observed, omegas_) {
    if (setup.input.has_initial_fields())
      asked.unknowns[0].refuse("the spectra of initial fields have none; use a source");
    if (structure_.is_nonlinear()) asked.unknowns[0].refuse("a run with chi2 or chi3 has none");
  }

  double kept_bytes() const override {
    return 3.0 * sizeof(Phasor) * static_cast<double>(omegas_.size()) * static_cast<double>(targets_.region().size());
  }
  std::string storage() const override {
    return fmt::format("the forward field is kept at {} frequenc{} in {} cells, in up to {}", omegas_.size(),
                       omegas_.size() == 1 ? "y" : "ies", targets_.region().size(), format_bytes(kept_bytes()));
  }

  std::map<std::string, std::vector<double>> left_to_runs() const override { return targets_.left_to_runs(); }

  std::unique_ptr<Monitor> open(const MonitorContext& context) override {
    context_.emplace(context);
    Fields& fields = *observed_.stepper;
    targets_.require_clear_of([&](const Box& cells) { return fields.launches_waves_in(cells); }, "a wave's source");
    components_ = fields.excited_components();
    auto transform = std::make_unique<RegionTransform>(spec_, context, targets_.region(), components_);
    forward_ = transform.get();
    return transform;
  }

  Pulled pull(const Monitors& monitors, Cotangents cotangents, const Heed& heed) override {
    Readings readings(structure_, omegas_, components_);
    double left = 0;
    for (std::size_t n = 0; n < monitors.size(); ++n) {
      if (const auto* watch = dynamic_cast<const Decay*>(monitors[n].get())) left = watch->share_at_end();
      const auto* spectral = dynamic_cast<const SpectralMonitor*>(monitors[n].get());
      if (spectral == nullptr || n >= specs_.size() || !cotangents.has(specs_[n]->name)) continue;
      targets_.require_clear_of([&](const Box& cells) { return spectral->follows_medium_in(cells); },
                                "monitor." + specs_[n]->name);
      spectral->pull(cotangents, readings);
    }
    cotangents.require_all_taken("the fields, amplitudes and powers of monitors that take frequencies");
    if (readings.places().empty() || targets_.region().empty()) return {targets_.derivatives({}, {}, {})};

    const AdjointSource source(setup_.input, setup_.timeline, readings, setup_.numerics.is_double);
    std::vector<double> omegas;
    for (const std::size_t n : source.driven()) omegas.push_back(omegas_[n]);
    Pulled pulled;
    const Spectra adjoint = run(source, omegas, left, pulled.kernels, heed);
    pulled.derivatives = targets_.derivatives(omegas, forward_->spectra(source.driven()), adjoint);
    if (left > Decay::kDecayedShare)
      pulled.warnings.push_back(fmt::format(
          "the gradient may be off by {:g}%, since {:.1g} of the energy is left at the end of a run; raise time.end, "
          "or lower time.decay",
          std::stod(fmt::format("{:.1g}", std::min(100.0, 100 * kErrorPerAmplitude * std::sqrt(left)))), left));
    return pulled;
  }

 private:
  /// It lasts as long as the forward run did after its pulse and, with `time.decay`, until it has decayed too. Raises
  /// `left` to the share of its energy that remains.
  Spectra run(const AdjointSource& source, std::vector<double> omegas, double& left, KernelUpdates& kernels,
              const Heed& heed) const {
    Setup setup = setup_;
    setup.adjoint_source = &source;
    const std::unique_ptr<Fields> fields = make_stepper(setup);
    const Observed observed{setup.input, fields.get()};
    for (double& omega : omegas) omega = -omega;
    const RegionTransform::Spec spec(observed, omegas);
    RegionTransform transform(spec, *context_, targets_.region(), components_);
    fields->start({});
    transform.observe(0);

    const std::int64_t least = std::max(context_->clock.step() + source.added_steps(), source.steps());
    const std::int64_t most = std::max(least, setup.timeline.steps + source.added_steps());
    const std::int64_t stride = kStepMultiple * ceil_div<std::int64_t>(least, kLooks * kStepMultiple);
    Stream& stream = setup.domain.stream;
    double peak = 0;
    double energy = 0;
    for (std::int64_t step = 0; step < least || (step < most && energy > setup.input.decay.value_or(0) * peak);) {
      const std::int64_t look = std::min(
          step + (step < source.steps() ? std::min(stride, kStepMultiple * (source.steps() / 6 / kStepMultiple + 1))
                                        : stride),
          step < least ? least : most);
      stream.set_stepping(true);
      while (step < look) {
        step += fields->enqueue(static_cast<int>(std::min({transform.next_pause(), look, step + kLongestBatch}) - step),
                                {});
        transform.observe(step);
      }
      stream.synchronize();
      stream.set_stepping(false);
      peak = std::max(peak, energy = std::abs(fields->total_energy()));
      heed(std::min(1.0, static_cast<double>(step) / static_cast<double>(least)));
    }
    if (peak > 0) left = std::max(left, energy / peak);
    kernels = fields->kernel_updates();

    std::vector<std::size_t> all(omegas.size());
    std::iota(all.begin(), all.end(), 0);
    Spectra spectra = transform.spectra(all);
    for (const std::size_t n : all) {
      for (std::vector<Phasor>& values : spectra.values[n]) {
        for (Phasor& value : values) value = std::conj(value) * source.scale(n);
      }
    }
    return spectra;
  }

  Setup setup_;
  const Structure& structure_;
  const Observed& observed_;
  const MonitorSpecs& specs_;
  std::vector<double> omegas_;
  Targets targets_;
  RegionTransform::Spec spec_;
  std::optional<MonitorContext> context_;
  unsigned components_ = 0;
  const RegionTransform* forward_ = nullptr;
};

}  // namespace

std::unique_ptr<Adjoint> make_adjoint(const Setup& setup, const Observed& observed, const AdjointSetup& asked) {
  return std::make_unique<MaxwellAdjoint>(setup, observed, asked);
}

}  // namespace undula::maxwell
