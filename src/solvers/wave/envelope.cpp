#include "src/solvers/wave/volume_monitor.hpp"

namespace undula::wave {
namespace {

template <class Real>
class Envelope final : public VolumeMonitor<Real> {
 public:
  Envelope(const VolumeSpec& spec, const MonitorContext& context)
      : VolumeMonitor<Real>(spec, context), name_(spec.name) {}

  void conclude(std::int64_t /*step*/, Findings& findings) override {
    const std::unique_ptr<Series> file =
        this->open_series("", {{"peak", "highest magnitude of u"}, {"rms", "root mean square of u"}});
    Buffer<Real> held;
    for (const int n : {0, 1}) {
      const std::span<Real> values = this->on_host(n, held);
      double most = 0;
#pragma omp parallel for schedule(static) reduction(max : most) if (std::ssize(values) > kCellsWorthThreads)
      for (std::size_t cell = 0; cell < values.size(); ++cell) {
        const double value = n == 0 ? values[cell] : std::sqrt(values[cell] / this->count());
        most = std::max(most, value);
        values[cell] = static_cast<Real>(value);
      }
      findings.results[name_ + (n == 0 ? ".peak" : ".rms")] = this->context().domain.communicator.max(most);
      this->write(*file, n, values);
    }
    file->flush();
  }

 private:
  std::string name_;
};

class EnvelopeSpec final : public VolumeSpec {
 public:
  using VolumeSpec::VolumeSpec;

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

std::unique_ptr<MonitorSpec> make_envelope_spec(const Input& input) { return std::make_unique<EnvelopeSpec>(input); }

}  // namespace undula::wave
