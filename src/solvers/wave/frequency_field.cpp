#include <complex>
#include <numbers>

#include "src/io/input/number_list.hpp"
#include "src/solvers/wave/drive.hpp"
#include "src/solvers/wave/volume_monitor.hpp"

namespace undula::wave {
namespace {

using Phasor = std::complex<double>;

/// A sum that is cut off while the field is u lacks about u / ω. This much of the spectrum, in the 2-norm, is too much.
constexpr double kMostCutOff = 0.01;

/// Whether its last quarter of a period reaches a twentieth of its peak, which a recording's noise does not.
bool is_on_at_end(const Source& source, const Timeline& timeline) {
  if (source.signal.end_time(timeline) <= timeline.end) return false;
  const auto peak_from = [&](double start) {
    constexpr int kSamples = 9973;
    double peak = 0;
    for (int n = 0; n <= kSamples; ++n)
      peak = std::max(peak, std::abs(source.signal(std::lerp(start, timeline.end, 1.0 * n / kSamples))));
    return peak;
  };
  const double last = std::max(timeline.start, timeline.end - 0.25 / source.signal.band(timeline).centre);
  return peak_from(last) > peak_from(timeline.start) / 20;
}

template <class Real>
class FrequencyField final : public VolumeMonitor<Real>, public SpectrumMonitor {
 public:
  FrequencyField(const VolumeSpec& spec, const std::vector<double>& frequencies, const MonitorContext& context)
      : VolumeMonitor<Real>(spec, context), spec_(spec), frequencies_(frequencies), references_(frequencies.size()) {}

  void checkpoint(Archive& archive) override {
    VolumeMonitor<Real>::checkpoint(archive);
    archive.doubles("references", references_);
  }

  void conclude(std::int64_t /*step*/, Findings& findings) override {
    const std::unique_ptr<Series> file = this->open_series(
        "frequency",
        {{"u_re", spec_.start ? "steady amplitude" : "spectrum over the source's"}, {"u_im", "its imaginary part"}});
    double strongest = 0;
    std::array<Buffer<Real>, 2> held;
    for (int n = 0; n < std::ssize(frequencies_); ++n) {
      double power = 0;
      const std::span<Real> real = this->on_host(2 * n, held[0]);
      const std::span<Real> imaginary = this->on_host(2 * n + 1, held[1]);
      const Phasor of_real = amplitude(1, n);
      const Phasor of_imaginary = amplitude({0, 1}, n);
#pragma omp parallel for schedule(static) reduction(+ : power) if (std::ssize(real) > kCellsWorthThreads)
      for (std::size_t cell = 0; cell < real.size(); ++cell) {
        const Phasor sum(real[cell], imaginary[cell]);
        power += std::norm(sum);
        const Phasor value = sum.real() * of_real + sum.imag() * of_imaginary;
        real[cell] = static_cast<Real>(value.real()) + 0;  // Zeros lose their sign.
        imaginary[cell] = static_cast<Real>(value.imag()) + 0;
      }
      file->add_rows(1);
      this->write(*file, 0, real);
      this->write(*file, 1, imaginary);
      file->commit(std::span(frequencies_).subspan(n, 1));
      strongest = std::max(strongest, 2 * std::numbers::pi * frequencies_[n] * this->interval() * norm_of(power));
    }
    if (is_of_a_pulse() && norm_of_field(held[0]) > kMostCutOff * strongest)
      findings.warnings.push_back(fmt::format(
          "monitor.{}: waves are still passing through it at the end of the run, so its spectrum is cut short; a later "
          "time.end takes them in",
          spec_.name));
  }

  Reception pull(Cotangents& cotangents, std::vector<double>& by_reference) const override {
    const Box cells = spec_.selection.cells();
    const auto samples = static_cast<std::int64_t>(this->count());
    const std::vector<Phasor> all = cotangents.take_complex(spec_.name, "u", frequencies_.size() * cells.size());
    Reception reception;
    for (int n = 0; n < std::ssize(frequencies_); ++n) {
      const auto own = View<const Phasor>::dense(&all[n * cells.size()], cells);
      for (const Phasor unit : {amplitude(1, n), amplitude({0, 1}, n)}) {
        std::vector<CellWeight>& reading = reception.readings.emplace_back();
        for (std::int64_t cell = 0; cell < cells.size(); ++cell) {
          const double weight = (std::conj(own.data[cell]) * unit).real();
          if (weight != 0) reading.push_back({cells.index(cell), weight});
        }
      }
      const Phasor slope = spec_.start || spec_.input.sources.empty() ? 0 : -projection(own, n) / references_[n];
      for (std::int64_t sample = 0; sample < samples; ++sample)
        by_reference[this->step_of(sample)] += (slope * phase(n, this->step_of(sample))).real();
    }
    for (std::int64_t sample = 0; sample < samples; ++sample) {
      reception.samples.push_back({this->step_of(sample), {1}});
      for (std::size_t n = 0; n < frequencies_.size(); ++n) {
        const Phasor factor = phase(n, this->step_of(sample));
        reception.values.insert(reception.values.end(), {factor.real(), factor.imag()});
      }
    }
    return reception;
  }

 private:
  /// The sum of the spectrum times the conjugate of those weights. Collective.
  Phasor projection(const View<const Phasor>& weights, int n) const {
    std::array<Buffer<Real>, 2> held;
    const std::span<Real> real = this->on_host(2 * n, held[0]);
    const std::span<Real> imaginary = this->on_host(2 * n + 1, held[1]);
    std::array<FixedPointSum, 2> sums{};
    for (std::int64_t cell = 0; cell < std::ssize(real); ++cell) {
      const Phasor term = std::conj(weights[this->cells().index(cell)]) * amplitude({real[cell], imaginary[cell]}, n);
      sums[0].add(term.real());
      sums[1].add(term.imag());
    }
    const Communicator& communicator = this->context().domain.communicator;
    return {communicator.merged(sums[0]).value(), communicator.merged(sums[1]).value()};
  }

  Phasor phase(std::size_t n, std::int64_t step) const {
    return std::polar(1.0, 2 * std::numbers::pi * frequencies_[n] * this->context().timeline.start +
                               angle(n) * static_cast<double>(step));
  }

  bool is_of_a_pulse() const {
    return !spec_.start && !spec_.input.sources.empty() &&
           !is_on_at_end(spec_.input.sources[0], this->context().timeline);
  }

  /// Both are collective.
  double norm_of(double own_squares) const {
    this->context().domain.communicator.sum(std::span(&own_squares, 1));
    return std::sqrt(own_squares);
  }
  double norm_of_field(Buffer<Real>& scratch) const {
    const std::span<Real> u = this->on_host(std::get<View<Real>>(this->context().source.view(0)), scratch);
    double squares = 0;
#pragma omp parallel for schedule(static) reduction(+ : squares) if (std::ssize(u) > kCellsWorthThreads)
    for (std::size_t n = 0; n < u.size(); ++n) squares += double{u[n]} * u[n];
    return norm_of(squares);
  }

  double band() const { return this->context().source.transformed_band(); }

  /// What a frequency turns by in a step.
  double angle(std::size_t n) const {
    const double step = this->context().timeline.step;
    return band() > 0 ? leapfrog_angle(frequencies_[n], step) : 2 * std::numbers::pi * frequencies_[n] * step;
  }

  /// The first source's signal, as the steps have it.
  double emitted(std::int64_t step) {
    if (spec_.input.sources.empty()) return 0;
    if (!drive_) {
      const auto signal = [this](double time, std::span<double> value) {
        value[0] = spec_.input.sources[0].signal(time);
      };
      drive_.emplace(signal, 1, this->context().timeline, band());
    }
    return drive_->at(step)[0];
  }

  std::vector<Real> factors_at(std::int64_t step) override {
    const double signal = spec_.start ? 0 : emitted(step);
    std::vector<Real> factors;
    for (std::size_t n = 0; n < frequencies_.size(); ++n) {
      const Phasor factor = phase(n, step);
      factors.insert(factors.end(), {static_cast<Real>(factor.real()), static_cast<Real>(factor.imag())});
      references_[n] += spec_.start ? factor * factor : signal * factor;
    }
    return factors;
  }

  /// A steady one is fitted by least squares, so the samples need not span whole periods.
  Phasor amplitude(Phasor sum, int n) const {
    const Phasor reference = references_[n];
    const double count = this->count();
    if (spec_.start) return 2.0 * (count * sum - reference * std::conj(sum)) / (count * count - std::norm(reference));
    if (!spec_.input.sources.empty()) return sum / reference;
    return sum * this->interval() / (band() > 0 ? std::cos(angle(n) / 2) : 1);
  }

  const VolumeSpec& spec_;
  const std::vector<double>& frequencies_;
  std::vector<Phasor> references_;
  std::optional<Drive> drive_;
};

class FrequencyFieldSpec final : public VolumeSpec {
 public:
  using VolumeSpec::VolumeSpec;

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
    VolumeSpec::review(timeline, document);
    const auto [lowest, highest] = std::ranges::minmax(frequencies_.values);
    if (highest * timeline.step >= (input.transforms() ? 0.25 : 0.5))
      document.complain(path("frequencies"),
                        fmt::format("{} has under {} steps a period", highest, input.transforms() ? "four" : "two"));
    if (start && (timeline.end - *start) * lowest < 0.99)
      document.complain(path("start"), fmt::format("it leaves less than a period of {}", lowest));
    if (start || input.sources.empty()) return;
    if (input.sources[0].signal.rows() > 0)
      document.complain("monitor." + name,
                        fmt::format("it divides by the spectrum of {}, which has a signal for each element; put a "
                                    "source with one signal first, or give this monitor a start",
                                    input.sources[0].path));
    if (is_on_at_end(input.sources[0], timeline))
      document.warn("monitor." + name,
                    fmt::format("{} is still on at the end of the run, so the spectrum is cut short; give a pulse "
                                "a later time.end, and for a steady tone give this monitor a start",
                                input.sources[0].path));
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
  FrequencyList frequencies_;
};

}  // namespace

std::unique_ptr<MonitorSpec> make_frequency_field_spec(const Input& input) {
  return std::make_unique<FrequencyFieldSpec>(input);
}
}  // namespace undula::wave
