#include <fmt/format.h>

#include <numbers>
#include <numeric>

#include "src/formula/spelling.hpp"
#include "src/io/monitors/root_table.hpp"
#include "src/solvers/maxwell/monitors/mode_monitor.hpp"
#include "src/solvers/maxwell/monitors/monitors.hpp"
#include "src/solvers/maxwell/ports/scattering.hpp"

namespace undula::maxwell {
namespace {

/// The half width of the default pulse's band is at least this share of its centre, so that the pulse is short.
constexpr double kNarrowestPulse = 0.15;

class SParametersSpec final : public SpectralSpec {
 public:
  explicit SParametersSpec(const Observed& observed) : SpectralSpec(observed), input_(observed.input) {}

  PortSet set;
  std::size_t driven = 0;

  void describe(Section& section, const std::vector<std::string>& /*fields*/) override {
    section.about(
        "The waves at the ports while one of them is driven. Without `drive` each is driven in turn, as a sweep, and "
        "the whole matrix is written as Touchstone. It takes the place of all sources.");
    describe_frequencies(section);
    section.optional("ports", names_, "The ports, in the order of their numbers. By default all, by name.");
    section.optional("drive", drive_, "The one port to drive.");
    signal_ = input_.blank_signal();
    section.optional("signal", signal_, "A mode's amplitude, or a voltage. By default a pulse over the frequencies.");
    has_signal_ = section.has("signal");
    section.then([this] { find_ports(); });
  }

  std::unique_ptr<Source> make_source() const override {
    if (!input_.sources.empty() || input_.has_initial_fields()) {
      throw InputError(fmt::format("S-parameters need their port to be all that drives the fields, but there is {} too",
                                   input_.sources.empty() ? "[initial]" : input_.sources[0]->path));
    }
    const std::vector<double> ends = extreme_frequencies();
    const Port& port = *set.ports[driven];
    std::unique_ptr<Source> source =
        port.is_lumped() ? make_lumped_source(port) : make_port_mode_source(port, {ends[0], ends.back()});
    source->path = port.path;
    source->has_own_signal = has_signal_;
    const double scale = input_.structure.units().light_speed / (2 * std::numbers::pi);
    const double centre = scale * (ends[0] + ends.back()) / 2;
    const double half = std::max(scale * ends.back() - centre, kNarrowestPulse * centre);
    source->signal = has_signal_ ? signal_ : Signal::pulse(centre - half, centre + half);
    return source;
  }

  std::optional<Repetition> repetition() const override {
    if (drive_ || set.ports.size() == 1) return {};
    return Repetition{path("drive"),
                      "from_port",
                      Node::of(names_).children,
                      [this](const FinishedRuns& runs, Sink& sink) { set.combine(runs, sink); },
                      set.file_names(),
                      [this](const FinishedRuns& runs, Cotangents& matrix, std::span<Cotangents> each) {
                        set.pull(runs, matrix, each);
                      }};
  }

  void resolve(const MonitorSetting& /*setting*/, Document& /*document*/) override {}

  void review(const Timeline& timeline, Document& document) const override {
    SpectralSpec::review(timeline, document);
    for (const Port* port : set.ports) {
      if (!port->is_lumped())
        document.attempt(port->path, [&] { port->guide().require_mode(extreme_frequencies(), port->mode); });
    }
  }

  std::vector<std::string> file_names() const override {
    std::vector<std::string> names = SpectralSpec::file_names();
    if (set.ports.size() == 1) names.push_back(set.file_names()[1]);
    return names;
  }

  std::vector<std::string> result_names() const override {
    std::vector<std::string> names;
    for (const Port* port : set.ports) names.push_back(name + ".mean_power_" + port->name);
    return names;
  }

  ArrayWeights weights_of(const std::string& result, const ArrayReader& /*read*/) const override {
    const std::vector<std::string> names = result_names();
    return ArrayWeights::of_mean("power", frequencies().size() * names.size(),
                                 std::ranges::find(names, name + "." + result) - names.begin(), names.size());
  }

  double memory_bytes() const override {
    double values = 0;
    for (const Port* port : set.ports)
      values +=
          port->is_lumped() ? static_cast<double>(port->gap.edges().size()) : 4.0 * port->guide().section().size();
    return values * static_cast<double>(frequencies().size() * sizeof(Complex<double>));
  }

  std::unique_ptr<Monitor> open(const MonitorContext& context) const override;

 private:
  void find_ports() {
    std::vector<std::string> known;
    for (const Port& port : input_.ports) known.push_back(port.name);
    if (known.empty()) throw InputError("S-parameters need ports, as in [port.left]");
    std::ranges::sort(known);
    if (names_.empty()) names_ = known;
    set = {name, {}, frequencies(), &input_.structure.units()};
    for (const std::string& each : names_) {
      const auto port = std::ranges::find(input_.ports, each, &Port::name);
      if (port == input_.ports.end())
        throw InputError(fmt::format("unknown port {}{}", quote(each), suggest(each, known)));
      if (std::ranges::count(names_, each) > 1) throw InputError(fmt::format("ports names {} twice", quote(each)));
      set.ports.push_back(&*port);
    }
    driven = std::ranges::find(names_, drive_.value_or(names_[0])) - names_.begin();
    if (driven == names_.size())
      throw InputError(
          fmt::format("drive is {}, which is none of its ports{}", quote(*drive_), suggest(*drive_, names_)));
  }

  const Input& input_;
  bool has_signal_ = false;
  std::vector<std::string> names_;
  std::optional<std::string> drive_;
  Signal signal_;
};

class SParameters final : public ModeMonitor {
 public:
  SParameters(const SParametersSpec& spec, const MonitorContext& context) : ModeMonitor(spec, context), spec_(spec) {
    for (const Port* port : spec.set.ports) {
      planes_.push_back(port->is_lumped() ? Plane{nullptr, {&add_patch(port->gap.component(), port->gap.edges())}}
                                          : add_plane(port->guide(), port->mode + 1));
    }
  }

  void conclude(std::int64_t /*step*/, Findings& findings) override {
    const std::size_t count = planes_.size();
    std::vector<Waves>& waves = waves_ = std::vector<Waves>(count);
    for (std::size_t p = 0; p < count; ++p)
      waves[p] = spec_.set.ports[p]->is_lumped() ? lumped_waves(p) : mode_waves(p);
    RootTable file(context(), spec_.name, layout());
    const Port& driven = *spec_.set.ports[spec_.driven];
    const std::vector<std::string> names = spec_.result_names();
    std::vector<Phasor> reflections;
    for (std::size_t n = 0; n < spec_.frequencies().size(); ++n) {
      const Phasor incident = waves[spec_.driven][n].incoming;
      std::vector<double> row(1 + 5 * count, spec_.wavelength(n));
      for (std::size_t p = 0; p < count; ++p) {
        const std::array values = describe_port(waves[p][n], incident);
        for (std::size_t array = 0; array < values.size(); ++array) row[1 + array * count + p] = values[array];
        findings.results[names[p]] += values[0] / static_cast<double>(spec_.frequencies().size());
      }
      const Phasor reflection = reflections.emplace_back(waves[spec_.driven][n].outgoing / incident);
      if (driven.is_lumped()) std::ranges::copy(impedance_of(reflection), std::back_inserter(row));
      file.append(spec_.frequencies()[n], row);
    }
    file.close();
    const std::optional<std::filesystem::path> folder = context().sink.folder();
    if (context().domain.communicator.is_root() && count == 1 && folder)
      spec_.set.write_touchstone(*folder, reflections);
  }

  bool follows_medium_in(const Box& cells) const override {
    return std::ranges::any_of(planes_, [&](const Plane& plane) {
      return plane.guide != nullptr && !(plane.patches[0]->cells & cells).empty();
    });
  }

  void pull(Cotangents& cotangents, Readings& readings) const override {
    const auto of_ports = cotangents.take_all(spec_.name, {"power", "s_re", "s_im", "incoming_re", "incoming_im"});
    const auto of_load = cotangents.take_all(spec_.name, {"resistance", "reactance"});
    const std::size_t count = planes_.size();
    std::vector<Waves> weights(count, Waves(spec_.frequencies().size()));
    for (std::size_t place = 0; place < count * spec_.frequencies().size(); ++place) {
      const std::size_t n = place / count;
      const std::size_t p = place % count;
      const std::array values{waves_[p][n].incoming, waves_[p][n].outgoing, waves_[spec_.driven][n].incoming};
      const std::array slopes = slopes_of(values, [&](const std::array<Phasor, 3>& moved) {
        return of_ports(place, describe_port({moved[0], moved[1]}, moved[2])) +
               (p == spec_.driven ? of_load(n, impedance_of(moved[1] / moved[2])) : 0);
      });
      weights[p][n].incoming += slopes[0];
      weights[p][n].outgoing += slopes[1];
      weights[spec_.driven][n].incoming += slopes[2];
    }
    for (std::size_t p = 0; p < count; ++p) spread_waves(p, weights[p], readings);
  }

 private:
  struct Pair {
    Phasor incoming;
    Phasor outgoing;
  };
  using Waves = std::vector<Pair>;

  static std::array<double, 5> describe_port(const Pair& waves, Phasor incident) {
    const Phasor s = waves.outgoing / incident;
    const Phasor incoming = waves.incoming / incident;
    return {std::norm(s), s.real(), s.imag(), incoming.real(), incoming.imag()};
  }

  std::array<double, 2> impedance_of(Phasor reflection) const {
    const Phasor impedance = spec_.set.ports[spec_.driven]->resistance * (1.0 + reflection) / (1.0 - reflection);
    return {impedance.real(), -impedance.imag()};
  }

  /// Of the mean of E over a step, on which a resistor acts.
  double mean_factor(std::size_t n) const {
    return std::cos(spec_.angular(n) * structure().units().light_speed * context().timeline.step / 2);
  }

  void spread_waves(std::size_t p, const Waves& weights, Readings& readings) const {
    const Port& port = *spec_.set.ports[p];
    std::vector<std::array<Phasor, 2>> of_modes;
    for (std::size_t n = 0; n < weights.size(); ++n) {
      const auto [incoming, outgoing] = weights[n];
      if (port.is_lumped()) {
        std::vector<Phasor> of_edges(port.gap.voltage_weights().begin(), port.gap.voltage_weights().end());
        for (Phasor& weight : of_edges) weight *= outgoing * port.wave_scale() * mean_factor(n);
        spread(*planes_[p].patches[0], n, of_edges, readings);
      } else {
        of_modes.resize(of_modes.size() + port.mode);
        of_modes.push_back(port.sign() > 0 ? std::array{incoming, outgoing} : std::array{outgoing, incoming});
      }
    }
    if (!port.is_lumped()) spread_modes(planes_[p], of_modes, readings);
  }

  Waves mode_waves(std::size_t p) const {
    const Port& port = *spec_.set.ports[p];
    const std::vector<ModeReading> readings = read_modes(planes_[p]);
    Waves waves;
    for (std::size_t n = port.mode; n < readings.size(); n += port.mode + 1) {
      waves.push_back(port.sign() > 0 ? Pair{readings[n].forward, readings[n].backward}
                                      : Pair{readings[n].backward, readings[n].forward});
    }
    return waves;
  }

  /// With V across the port and I = (Vs − V) / R into the device, the waves are (V ± R I) / 2.
  Waves lumped_waves(std::size_t p) const {
    const Port& port = *spec_.set.ports[p];
    Waves waves;
    for (std::size_t n = 0; n < spec_.frequencies().size(); ++n) {
      const std::vector<Phasor> field = gathered(*planes_[p].patches[0], n);
      const Phasor voltage =
          std::inner_product(field.begin(), field.end(), port.gap.voltage_weights().begin(), Phasor()) * mean_factor(n);
      const Phasor incoming = p == spec_.driven ? incidence(n).amplitude / 2.0 : 0;
      waves.push_back({incoming * port.wave_scale(), (voltage - incoming) * port.wave_scale()});
    }
    return waves;
  }

  SeriesLayout layout() const {
    SeriesLayout layout{
        {SeriesLayout::Coordinate::numbering("port", planes_.size(), 1)}, {{"wavelength", "in vacuum"}}, "frequency"};
    for (const auto& [name, meaning] : {std::pair("power", "outgoing power over that which enters the driven port"),
                                        {"s_re", "outgoing amplitude over that which enters the driven port"},
                                        {"s_im", "its imaginary part"},
                                        {"incoming_re", "incoming amplitude over that which enters the driven port"},
                                        {"incoming_im", "its imaginary part"}}) {
      layout.arrays.push_back({name, meaning, {}, {"port"}});
    }
    if (spec_.set.ports[spec_.driven]->is_lumped()) {
      layout.arrays.insert(layout.arrays.end(), {{"resistance", "of the device, as the driven port sees it"},
                                                 {"reactance", "of the device; positive if it is inductive"}});
    }
    return layout;
  }

  const SParametersSpec& spec_;
  std::vector<Plane> planes_;
  std::vector<Waves> waves_;  ///< Once it has concluded.
};

std::unique_ptr<Monitor> SParametersSpec::open(const MonitorContext& context) const {
  return std::make_unique<SParameters>(*this, context);
}

}  // namespace

std::unique_ptr<SpectralSpec> make_s_parameters_spec(const Observed& observed) {
  return std::make_unique<SParametersSpec>(observed);
}

}  // namespace undula::maxwell
