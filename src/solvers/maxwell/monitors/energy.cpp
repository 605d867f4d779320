// The energy monitor, and the watch on the fields' decay.
#include <fmt/format.h>

#include "src/io/monitors/region.hpp"
#include "src/io/output/table_file.hpp"
#include "src/solvers/maxwell/maxwell.hpp"
#include "src/solvers/maxwell/monitors/monitors.hpp"

namespace undula::maxwell {
namespace {

/// Spectra are off by about the square root of the share of the energy that is left.
constexpr double kDecayedShare = 1e-6;

class Energy final : public Monitor {
 public:
  Energy(const std::string& name, const Region& region, const Schedule& schedule, const MonitorContext& context)
      : lower_(padded(region.lower, -kEndless)),
        upper_(padded(region.upper, kEndless)),
        schedule_(schedule),
        context_(context) {
    if (context.domain.communicator.is_root()) {
      file_.emplace(context.folder / name, SeriesLayout{{}, {{"energy", "integral of (E.D + H.B) / 2"}}},
                    context.provenance);
    }
  }

  std::int64_t next_pause() const override { return schedule_.nearest_step(next_); }

  void observe(std::int64_t step) override {
    if (step != next_pause()) return;
    while (next_pause() == step) ++next_;
    const double energy = dynamic_cast<Fields&>(context_.source).energy(lower_, upper_);
    if (file_) file_->append(context_.timeline.time(step), {&energy, 1});
  }

  void keep(Archive& /*archive*/) override { next_ = schedule_.first_after(context_.clock.step()); }

  void close() override {
    if (file_) file_->close();
  }

 private:
  Vector lower_;
  Vector upper_;
  Schedule schedule_;
  MonitorContext context_;
  std::optional<TableFile> file_;
  std::int64_t next_ = 0;
};

class EnergySpec final : public MonitorSpec {
 public:
  void describe(Section& section, const std::vector<std::string>& /*fields*/) override {
    section.about("The energy of the fields against time, at the nearest steps. What poles hold is left out.");
    section.optional("every", every, "The time between samples. By default a two-hundredth of the run.").above(0);
    region_.describe(section);
  }

  void resolve(const MonitorSetting& setting, Document& document) override {
    document.attempt("monitor." + name, [&] { region_.require_inside(setting.grid); });
  }

  bool takes_whole_steps() const override { return true; }
  std::vector<std::string> file_names() const override { return {name + ".h5", name + ".csv"}; }
  double disk_bytes(const Timeline& timeline) const override {
    return 50 * static_cast<double>(schedule(timeline).count());
  }

  std::unique_ptr<Monitor> open(const MonitorContext& context) const override {
    return std::make_unique<Energy>(name, region_, schedule(context.timeline), context);
  }

 private:
  Schedule schedule(const Timeline& timeline) const {
    return {timeline, std::max(every.value_or((timeline.end - timeline.start) / 200), timeline.step)};
  }

  Region region_;
};

class DecayWatch final : public Monitor {
 public:
  DecayWatch(const Input& input, const MonitorContext& context)
      : input_(input),
        fields_(dynamic_cast<Fields&>(context.source)),
        timeline_(context.timeline),
        sources_end_(input.sources_end(timeline_)) {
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
    is_done_ = input_.decay && timeline_.time(step) >= sources_end_ && share <= *input_.decay;
  }

  void keep(Archive& archive) override {
    archive.value("stride", stride_);
    archive.value("next", next_);
    archive.value("peak", peak_);
    archive.value("is_done", is_done_);
  }

  bool ends_run() const override { return is_done_; }

  void conclude(std::int64_t /*step*/, Findings& findings) override {
    const double share = is_done_ ? 0 : share_left();
    if (share <= input_.decay.value_or(kDecayedShare)) return;
    findings.warnings.push_back(
        fmt::format("the fields have not decayed: {:.2g} of their peak energy is left at the end{}; raise time.end",
                    share, !input_.spectra.empty() ? ", so spectra are cut short" : ""));
  }

 private:
  double share_left() {
    const double energy = std::abs(fields_.total_energy());
    peak_ = std::max(peak_, energy);
    return peak_ > 0 ? energy / peak_ : 0;
  }

  const Input& input_;
  Fields& fields_;
  Timeline timeline_;
  double sources_end_;
  std::int64_t stride_ = 0;
  std::int64_t next_ = 0;
  double peak_ = 0;
  bool is_done_ = false;
};

}  // namespace

std::unique_ptr<MonitorSpec> make_energy_spec(Input& /*input*/) { return std::make_unique<EnergySpec>(); }

std::unique_ptr<Monitor> open_decay_watch(const Input& input, const MonitorContext& context) {
  return input.decay || !input.spectra.empty() ? std::make_unique<DecayWatch>(input, context) : nullptr;
}

}  // namespace undula::maxwell
