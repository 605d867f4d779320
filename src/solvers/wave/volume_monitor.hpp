// The base of the monitors that add the field up over time, cell by cell.
#pragma once

#include <fmt/format.h>

#include "kernels/core/field_ops.hpp"
#include "src/device/launch.hpp"
#include "src/io/monitors/region.hpp"
#include "src/solvers/wave/monitors.hpp"
#include "src/solvers/wave/wave.hpp"
#include "src/stencil/running_sums.hpp"

namespace undula::wave {

class VolumeSpec : public MonitorSpec {
 public:
  explicit VolumeSpec(const Input& of) : input(of) {}

  const Input& input;
  std::optional<double> start;
  Selection selection;
  bool is_double = false;

  virtual int components() const = 0;
  /// The longest time between samples.
  virtual double interval(const Timeline& timeline) const = 0;

  void resolve(const MonitorSetting& setting, Document& document) override {
    is_double = setting.is_double;
    document.attempt("monitor." + name, [&] { selection = region_.select(setting.grid, {}); });
  }

  void review(const Timeline& timeline, Document& document) const override {
    if (start && *start + interval(timeline) > timeline.end)
      document.complain(path("start"), fmt::format("it is {}, and the run ends at {}", *start, timeline.end));
  }

  std::vector<std::string> file_names() const override { return {name + ".h5"}; }
  double memory_bytes() const override {
    return static_cast<double>(selection.samples.size()) * components() * (is_double ? 8 : 4);
  }
  double disk_bytes(const Timeline& /*timeline*/) const override { return memory_bytes(); }

 protected:
  void describe_extent(Section& section, const std::string& of_start) {
    region_.describe(section);
    section.optional("start", start, of_start);
  }

  /// The most of `measure` over the sources' bands; zero if there are none.
  double of_sources(const Timeline& timeline, double Band::*measure) const {
    double most = 0;
    for (const Source& source : input.sources) most = std::max(most, source.signal.band(timeline).*measure);
    return most;
  }

 private:
  Region region_;
};

template <class Real>
class VolumeMonitor : public Monitor {
 public:
  VolumeMonitor(const VolumeSpec& spec, const MonitorContext& context)
      : spec_(spec),
        context_(context),
        stepper_(dynamic_cast<WaveStepper&>(context.source)),
        cells_(spec.selection.cells() & context.domain.owned()),
        padded_(cells_.empty()
                    ? Box{}
                    : cells_.with(0, round_down(cells_.lower[0], kLanes), round_up(cells_.upper[0], kLanes))),
        held_(std::make_shared<Held>(context.domain.stream, padded_, spec.components())) {
    const Timeline& timeline = context.timeline;
    // A stride that the deepest passes divide leaves no steps over.
    stride_ = static_cast<std::int64_t>(std::clamp(spec.interval(timeline) / timeline.step, 1.0, 1e9));
    const std::int64_t multiple = stride_ >= 12 ? 12 : stride_ >= 4 ? 4 : 1;
    stride_ = stride_ / multiple * multiple;
    next_ = static_cast<std::int64_t>(
        std::max(0.0, parts_needed((spec.start.value_or(timeline.start) - timeline.start) / timeline.step)));
  }

  std::int64_t next_pause() const override { return next_; }
  bool only_accumulates() const override { return true; }

  void observe(std::int64_t step) override {
    if (step != next_) return;
    next_ += stride_;
    ++count_;
    const std::vector<Real> factors = factors_at(step);
    stepper_.add_to(VolumeSum<Real>{padded_, held_->sums.view(),
                                    factors.empty() ? nullptr : held_->factors.send(factors), spec_.components()},
                    held_);
  }

  void checkpoint(Archive& archive) override {
    stepper_.settle_sums();
    archive.value("stride", stride_);
    archive.value("next", next_);
    archive.value("count", count_);
    for (int n = 0; n < spec_.components(); ++n)
      archive.field("sums" + std::to_string(n), held_->sums.view().component(n), cells_);
  }

 protected:
  /// Those of a spectrum's sums; an envelope has none.
  virtual std::vector<Real> factors_at(std::int64_t /*step*/) { return {}; }

  const MonitorContext& context() const { return context_; }
  const Box& cells() const { return cells_; }
  std::int64_t step_of(std::int64_t sample) const { return next_ - (count_ - sample) * stride_; }
  double count() const { return static_cast<double>(count_); }
  double interval() const { return static_cast<double>(stride_) * context_.timeline.step; }

  /// Copies a sum into `values`, which keeps its memory from one call to the next.
  std::span<Real> on_host(int component, Buffer<Real>& values) const {
    stepper_.settle_sums();
    return on_host(held_->sums.view().component(component), values);
  }
  std::span<Real> on_host(const View<Real>& field, Buffer<Real>& values) const {
    const Domain& domain = context_.domain;
    // HDF5 wants memory even of a rank that has no cells.
    const std::span own(values.reserve(domain.device(), cells_.size() + 1, Space::pinned), cells_.size());
    for_each(domain.stream, cells_, Extract<Real>{field, View<Real>::dense(own.data(), cells_), {}, {1, 1, 1, 1}});
    domain.stream.synchronize();
    return own;
  }

  std::unique_ptr<Series> open_series(const std::string& leading, const std::vector<FieldInfo>& arrays) const {
    SeriesLayout layout{.leading = leading};
    for (const FieldInfo& array : arrays)
      add_array(layout, context_.domain.grid, array, spec_.selection, real_type(sizeof(Real) == 8));
    return context_.sink.open(spec_.name, layout, context_.domain.communicator);
  }

  void write(Series& file, std::size_t array, std::span<const Real> values) const {
    write_samples(file, array, context_.domain.grid, {}, spec_.selection.samples_in(cells_),
                  real_type(sizeof(Real) == 8), values.data());
  }

 private:
  struct Held {
    RunningSums<Real> sums;
    SumFactors<Real> factors;

    Held(Stream& stream, const Box& cells, int count) : sums(stream, cells, count), factors(stream, count) {}
  };

  const VolumeSpec& spec_;
  MonitorContext context_;
  WaveStepper& stepper_;
  Box cells_;
  Box padded_;
  std::shared_ptr<Held> held_;
  std::int64_t stride_ = 1;
  std::int64_t next_ = 0;
  std::int64_t count_ = 0;
};

}  // namespace undula::wave
