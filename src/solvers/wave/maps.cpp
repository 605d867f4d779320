// Monitors that add the field up over time, cell by cell: at chosen frequencies, and for its peak and mean square.
#include <fmt/format.h>

#include <complex>
#include <numbers>

#include "kernels/core/field_ops.hpp"
#include "kernels/wave/readout.hpp"
#include "src/device/launch.hpp"
#include "src/io/input/number_list.hpp"
#include "src/io/monitors/region.hpp"
#include "src/solvers/wave/monitors.hpp"

namespace undula::wave {
namespace {

using Phasor = std::complex<double>;

class MapSpec : public MonitorSpec {
 public:
  explicit MapSpec(const Input& of) : input(of) {}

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
class Map : public Monitor {
 public:
  Map(const MapSpec& spec, const MonitorContext& context)
      : spec_(spec),
        context_(context),
        cells_(spec.selection.cells() & context.domain.owned()),
        sums_(context.domain.device(), cells_, spec.components()) {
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
    add(context_.timeline.time(step), std::get<View<Real>>(context_.source.view(0)));
  }

  void keep(Archive& archive) override {
    archive.value("stride", stride_);
    archive.value("next", next_);
    archive.value("count", count_);
    for (int n = 0; n < spec_.components(); ++n) archive.field("sums" + std::to_string(n), sums().component(n), cells_);
  }

 protected:
  virtual void add(double time, const View<Real>& u) = 0;

  const MonitorContext& context() const { return context_; }
  const Box& cells() const { return cells_; }
  const View<Real>& sums() const { return sums_.view(); }
  double count() const { return static_cast<double>(count_); }
  double interval() const { return static_cast<double>(stride_) * context_.timeline.step; }

  std::vector<double> on_host(int component) const {
    const Buffer<Real> dense(context_.domain.device(), cells_.size());
    for_each(context_.domain.stream, cells_,
             Extract<Real>{sums().component(component), View<Real>::dense(dense.data(), cells_), {}, {1, 1, 1, 1}});
    const std::vector<Real> values = dense.to_host(context_.domain.stream);
    return {values.begin(), values.end()};
  }

  SeriesFile open_file(const std::string& leading, const std::vector<FieldInfo>& arrays) const {
    SeriesLayout layout{.leading = leading};
    for (const FieldInfo& array : arrays)
      add_array(layout, context_.domain.grid, array, spec_.selection,
                sizeof(Real) == 8 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE);
    return {context_.folder / (spec_.name + ".h5"), layout, context_.provenance, context_.domain.communicator};
  }

  void write(SeriesFile& file, std::size_t array, std::vector<double> values) const {
    values.emplace_back();  // HDF5 wants memory even of a rank that has no cells.
    write_samples(file, array, context_.domain.grid, {}, spec_.selection.samples_in(cells_), H5T_NATIVE_DOUBLE,
                  values.data());
  }

 private:
  const MapSpec& spec_;
  MonitorContext context_;
  Box cells_;
  Field<Real> sums_;
  std::int64_t stride_ = 1;
  std::int64_t next_ = 0;
  std::int64_t count_ = 0;
};

template <class Real>
class FrequencyField final : public Map<Real> {
 public:
  FrequencyField(const MapSpec& spec, const std::vector<double>& frequencies, const MonitorContext& context)
      : Map<Real>(spec, context),
        spec_(spec),
        frequencies_(frequencies),
        references_(frequencies.size()),
        factors_(context.domain.device(), 2 * frequencies.size()) {}

  void keep(Archive& archive) override {
    Map<Real>::keep(archive);
    archive.doubles("references", references_);
  }

  void conclude(std::int64_t /*step*/, Findings& /*findings*/) override {
    SeriesFile file = this->open_file(
        "frequency",
        {{"u_re", spec_.start ? "steady amplitude" : "spectrum over the source's"}, {"u_im", "its imaginary part"}});
    for (int n = 0; n < std::ssize(frequencies_); ++n) {
      std::vector<double> real = this->on_host(2 * n);
      std::vector<double> imaginary = this->on_host(2 * n + 1);
      for (std::size_t cell = 0; cell < real.size(); ++cell) {
        const Phasor value = amplitude({real[cell], imaginary[cell]}, references_[n]);
        real[cell] = value.real();
        imaginary[cell] = value.imag();
      }
      file.add_rows(1);
      this->write(file, 0, std::move(real));
      this->write(file, 1, std::move(imaginary));
      file.commit(std::span(frequencies_).subspan(n, 1));
    }
  }

 private:
  void add(double time, const View<Real>& u) override {
    const std::deque<Source>& sources = spec_.input.sources;
    std::vector<double> factors;
    for (std::size_t n = 0; n < frequencies_.size(); ++n) {
      const Phasor phase = std::polar(1.0, 2 * std::numbers::pi * frequencies_[n] * time);
      factors.insert(factors.end(), {phase.real(), phase.imag()});
      references_[n] += spec_.start ? phase * phase : sources.empty() ? 0 : sources[0].signal(time) * phase;
    }
    Stream& stream = this->context().domain.stream;
    factors_.copy_from(stream, factors.data(), factors.size());
    for_each(stream, this->cells(),
             AddWeighted<Real>{u, factors_.data(), static_cast<int>(factors.size()), this->sums()});
    stream.synchronize();
  }

  /// A steady one is fitted by least squares, so the samples need not span whole periods.
  Phasor amplitude(Phasor sum, Phasor reference) const {
    const double count = this->count();
    if (spec_.start) return 2.0 * (count * sum - reference * std::conj(sum)) / (count * count - std::norm(reference));
    return spec_.input.sources.empty() ? sum * this->interval() : sum / reference;
  }

  const MapSpec& spec_;
  const std::vector<double>& frequencies_;
  std::vector<Phasor> references_;
  Buffer<double> factors_;
};

template <class Real>
class Envelope final : public Map<Real> {
 public:
  Envelope(const MapSpec& spec, const MonitorContext& context) : Map<Real>(spec, context), name_(spec.name) {}

  void conclude(std::int64_t /*step*/, Findings& findings) override {
    SeriesFile file = this->open_file("", {{"peak", "highest magnitude of u"}, {"rms", "root mean square of u"}});
    for (const int n : {0, 1}) {
      std::vector<double> values = this->on_host(n);
      double most = 0;
      for (double& value : values) most = std::max(most, value = n == 0 ? value : std::sqrt(value / this->count()));
      findings.results[name_ + (n == 0 ? ".peak" : ".rms")] = this->context().domain.communicator.max(most);
      this->write(file, n, std::move(values));
    }
    file.flush();
  }

 private:
  void add(double /*time*/, const View<Real>& u) override {
    for_each(this->context().domain.stream, this->cells(), AddToEnvelope<Real>{u, this->sums()});
  }

  std::string name_;
};

class FrequencyFieldSpec final : public MapSpec {
 public:
  using MapSpec::MapSpec;

  void describe(Section& section, const std::vector<std::string>& /*fields*/) override {
    section.about("The complex field at chosen frequencies, over the spectrum of the first source's signal.");
    section.required("frequencies", frequencies_, "In cycles.").above(0);
    describe_extent(
        section, "For a continuous source: from this time on the field is steady, and its own amplitude is written.");
  }

  int components() const override { return 2 * static_cast<int>(frequencies_.values.size()); }

  double interval(const Timeline& timeline) const override {
    const double emitted = of_sources(timeline, &Band::silent_above);
    return emitted > 0 ? 1 / (emitted + 3 * std::ranges::max(frequencies_.values)) : 0;
  }

  void review(const Timeline& timeline, Document& document) const override {
    MapSpec::review(timeline, document);
    const auto [lowest, highest] = std::ranges::minmax(frequencies_.values);
    if (highest * timeline.step >= 0.5)
      document.complain(path("frequencies"), fmt::format("{} has under two steps a period", highest));
    if (start && (timeline.end - *start) * lowest < 0.99)
      document.complain(path("start"), fmt::format("it leaves less than a period of {}", lowest));
    if (start || input.sources.empty()) return;
    const Band band = input.sources[0].signal.band(timeline);
    if (band.is_known && (lowest < band.lowest * (1 - 1e-6) || highest > band.highest * (1 + 1e-6)))
      document.warn(path("frequencies"),
                    fmt::format("some lie outside the band of {}, {:.6g} to {:.6g}, and may be noise",
                                input.sources[0].path, band.lowest, band.highest));
  }

  std::unique_ptr<Monitor> open(const MonitorContext& context) const override {
    if (is_double) return std::make_unique<FrequencyField<double>>(*this, frequencies_.values, context);
    return std::make_unique<FrequencyField<float>>(*this, frequencies_.values, context);
  }

 private:
  NumberList frequencies_;
};

class EnvelopeSpec final : public MapSpec {
 public:
  using MapSpec::MapSpec;

  void describe(Section& section, const std::vector<std::string>& /*fields*/) override {
    section.about(
        "Each node's `peak` magnitude and `rms`, from 20 or more samples in the sources' shortest period, or every "
        "step.");
    describe_extent(section, "Earlier times do not count.");
  }

  int components() const override { return 2; }
  std::vector<std::string> result_names() const override { return {name + ".peak", name + ".rms"}; }

  double interval(const Timeline& timeline) const override {
    const double highest = of_sources(timeline, &Band::highest);
    return highest > 0 ? 1 / (20 * highest) : 0;
  }

  std::unique_ptr<Monitor> open(const MonitorContext& context) const override {
    if (is_double) return std::make_unique<Envelope<double>>(*this, context);
    return std::make_unique<Envelope<float>>(*this, context);
  }
};

}  // namespace

std::unique_ptr<MonitorSpec> make_frequency_field_spec(const Input& input) {
  return std::make_unique<FrequencyFieldSpec>(input);
}
std::unique_ptr<MonitorSpec> make_envelope_spec(const Input& input) { return std::make_unique<EnvelopeSpec>(input); }

}  // namespace undula::wave
