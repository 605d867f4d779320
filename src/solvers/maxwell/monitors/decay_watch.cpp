#include <fmt/format.h>

#include "src/solvers/maxwell/monitors/monitors.hpp"
#include "src/solvers/maxwell/monitors/settling.hpp"
#include "src/solvers/maxwell/stepping/maxwell.hpp"

namespace undula::maxwell {
namespace {

/// Monitors are watched from this many times the share that is to be left, so that a verdict is ready in time.
constexpr double kWatchAhead = 1000;
/// Of a power. No run waits for a spectrum to settle further than the first, or warns of less than the second.
constexpr double kFinestSettling = 1e-3;
constexpr double kWorthWarning = 1e-2;
/// Of the peak energy: what rounding may leave behind.
constexpr double kNoise = 1e-10;

class DecayWatch final : public Monitor, public Decay {
 public:
  DecayWatch(const Input& input, Fields& fields, const MonitorContext& context, const Monitors& others)
      : input_(input),
        fields_(fields),
        timeline_(context.timeline),
        sources_end_(input.sources_end(timeline_)),
        tolerance_(std::max(std::sqrt(input.decay.value_or(0)), kFinestSettling)) {
    for (const auto& monitor : others) {
      if (auto* settling = dynamic_cast<Settling*>(monitor.get()); settling != nullptr && tolerance_ < 1)
        watched_.push_back(settling);
    }
    // Often enough to see the peak of the sources' pulse, but seldom enough to cost little.
    const double run = timeline_.end - timeline_.start;
    const double apart = sources_end_ > timeline_.start ? std::min(sources_end_ - timeline_.start, run) / 6 : run / 100;
    stride_ = kStepMultiple * std::max<std::int64_t>(4, std::llround(apart / timeline_.step / kStepMultiple));
  }

  std::int64_t next_pause() const override { return next_; }

  void observe(std::int64_t step) override {
    if (step != next_) return;
    next_ += stride_;
    const double share = share_left();
    // With no `decay`, the verdict is needed only at the end.
    const bool is_near = input_.decay || 2 * next_ > timeline_.steps;
    if (is_near && peak_ > 0 && share <= kWatchAhead * input_.decay.value_or(kDecayedShare))
      std::ranges::for_each(watched_, &Settling::start_watching);
    is_done_ = input_.decay && timeline_.time(step) >= sources_end_ && share <= *input_.decay &&
               (peak_ == 0 || (std::ranges::all_of(watched_, &Settling::is_ready) && worst().share <= tolerance_));
  }

  void checkpoint(Archive& archive) override {
    archive.value("stride", stride_);
    archive.value("next", next_);
    archive.value("peak", peak_);
    archive.value("is_done", is_done_);
  }

  double share_at_end() const override { return last_share_; }
  bool ends_run() const override { return is_done_; }

  void conclude(std::int64_t step, Findings& findings) override {
    const double share = is_done_ ? 0 : share_left();
    if (peak_ == 0 && (step > 0 || is_done_)) {
      findings.warnings.emplace_back(timeline_.end < sources_end_
                                         ? "the fields are zero, since the run ends before its sources; raise time.end"
                                         : "the fields are zero: there is no source, or it lies in a conductor");
    }
    if (share > input_.decay.value_or(kDecayedShare)) {
      findings.warnings.push_back(
          fmt::format("the fields have not decayed: {:.2g} of their peak energy is left at the end{}; raise time.end",
                      share, !input_.spectra.empty() ? ", so spectra are cut short" : ""));
    } else if (const Unsettled left = worst(); left.share > std::max(tolerance_, kWorthWarning)) {
      findings.warnings.push_back(fmt::format("a resonance is cut short: {} may yet change by {:.0f}%; raise time.end",
                                              left.where, 100 * left.share));
    }
  }

 private:
  Unsettled worst() const {
    double volume = 1;
    const Grid& grid = input_.structure.grid();
    for (const Axis& axis : grid.axes) volume *= axis.upper() - axis.lower();
    // Fields weaker than `decay` allows matter only where they add up over many periods.
    const double noise = std::sqrt(std::max(input_.decay.value_or(kDecayedShare), kNoise) * peak_ / volume) / 4;
    Unsettled found;
    for (const Settling* monitor : watched_) {
      Unsettled left = monitor->unsettled(noise);
      if (left.share > found.share) found = std::move(left);
    }
    return found;
  }

  double share_left() {
    const double energy = std::abs(fields_.total_energy());
    peak_ = std::max(peak_, energy);
    return last_share_ = peak_ > 0 ? energy / peak_ : 0;
  }

  const Input& input_;
  Fields& fields_;
  Timeline timeline_;
  double sources_end_;
  double tolerance_;
  std::vector<Settling*> watched_;
  std::int64_t stride_ = 0;
  std::int64_t next_ = 0;
  double peak_ = 0;
  double last_share_ = 0;
  bool is_done_ = false;
};

}  // namespace

std::unique_ptr<Monitor> open_decay_watch(const Observed& observed, const MonitorContext& context,
                                          const Monitors& others) {
  return std::make_unique<DecayWatch>(observed.input, *observed.stepper, context, others);
}

}  // namespace undula::maxwell
