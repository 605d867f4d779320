
#include "src/io/monitors/region.hpp"
#include "src/io/monitors/root_table.hpp"
#include "src/solvers/maxwell/monitors/mode_monitor.hpp"
#include "src/solvers/maxwell/monitors/monitors.hpp"

namespace undula::maxwell {
namespace {

class ModesSpec final : public SpectralSpec {
 public:
  using SpectralSpec::SpectralSpec;

  std::optional<Guide> guide;
  int count = 1;
  bool has_profiles = false;

  void describe(Section& section, const std::vector<std::string>& /*fields*/) override {
    section.about(
        "The modes of a guide, highest index first, and how much of each passes either way. With "
        "`time.end = 0` it is a mode solver alone.");
    search_.describe(section);
    describe_frequencies(section);
    section.optional("count", count, "How many modes. Each must be guided at every frequency.")
        .at_least(1)
        .at_most(kMostModes);
    section.optional("profiles", has_profiles, "Also write their fields, to NAME.profiles.h5.");
  }

  void resolve(const MonitorSetting& /*setting*/, Document& document) override {
    document.attempt("monitor." + name,
                     [&] { guide.emplace(input().structure, search_).foresee(extreme_frequencies(), count); });
  }

  void review(const Timeline& timeline, Document& document) const override {
    SpectralSpec::review(timeline, document);
    document.attempt(path("count"), [&] { guide->require_mode(extreme_frequencies(), count - 1); });
  }

  std::vector<std::string> file_names() const override {
    std::vector<std::string> names = SpectralSpec::file_names();
    if (has_profiles) names.push_back(name + ".profiles.h5");
    return names;
  }

  std::vector<std::string> result_names() const override {
    return {name + ".effective_index", name + ".group_index", name + ".mean_forward", name + ".mean_backward"};
  }

  ArrayWeights weights_of(const std::string& result, const ArrayReader& /*read*/) const override {
    if (!result.starts_with("mean_")) return {};
    return ArrayWeights::of_mean(result.substr(result.find('_') + 1), frequencies().size() * count, 0, count);
  }

  double memory_bytes() const override {
    return guide ? 4.0 * sizeof(Complex<double>) * guide->section().size() * static_cast<double>(frequencies().size())
                 : 0;
  }
  double disk_bytes(const Timeline& timeline) const override {
    return count * (2 * SpectralSpec::disk_bytes(timeline) + (has_profiles ? 1.5 * memory_bytes() : 0));
  }
  std::unique_ptr<Monitor> open(const MonitorContext& context) const override;

 private:
  ModeSearch search_;
};

class Modes final : public ModeMonitor {
 public:
  Modes(const ModesSpec& spec, const MonitorContext& context)
      : ModeMonitor(spec, context),
        spec_(spec),
        section_(spec.guide->section()),
        plane_(add_plane(*spec.guide, spec.count)) {}

  void conclude(std::int64_t /*step*/, Findings& findings) override {
    const std::vector<ModeReading>& readings = modes_ = read_modes(plane_);
    RootTable file(context(), spec_.name, layout());
    const std::size_t count = spec_.count;
    const std::size_t frequencies = spec_.frequencies().size();
    const std::vector<std::string> names = spec_.result_names();
    for (std::size_t n = 0; n < frequencies; ++n) {
      const Incidence incident = incidence(n);
      std::vector<double> row(1 + kArrays * count, spec_.wavelength(n));
      for (std::size_t m = 0; m < count; ++m) {
        const std::array values = describe_mode(readings[n * count + m], incident);
        for (std::size_t array = 0; array < kArrays; ++array) row[1 + array * count + m] = values[array];
      }
      file.append(spec_.frequencies()[n], row);
      for (std::size_t result = 0; result < names.size(); ++result) {
        const double weight = result >= 2 ? 1.0 / static_cast<double>(frequencies) : n == frequencies / 2 ? 1 : 0;
        if (weight > 0) findings.results[names[result]] += weight * row[1 + result * count];
      }
    }
    file.close();
    if (context().domain.communicator.is_root() && spec_.has_profiles) write_profiles();
    if (std::ranges::any_of(readings, [](const ModeReading& each) { return std::isnan(each.group_index); }))
      findings.warnings.push_back("monitor." + spec_.name +
                                  ": a mode is not guided at some frequencies, and is NaN there");
  }

  void pull(Cotangents& cotangents, Readings& readings) const override {
    const Cotangents::Weighing weighed = cotangents.take_all(
        spec_.name, {"", "", "forward", "backward", "", "", "forward_re", "forward_im", "backward_re", "backward_im"});
    std::vector<std::array<Phasor, 2>> weights(modes_.size());
    for (std::size_t n = 0; n < modes_.size(); ++n) {
      if (std::isnan(modes_[n].group_index)) continue;
      weights[n] = slopes_of(std::array{modes_[n].forward, modes_[n].backward}, [&](const std::array<Phasor, 2>& both) {
        return weighed(n, describe_mode({0, both[0], both[1]}, incidence(n / spec_.count)));
      });
    }
    spread_modes(plane_, weights, readings);
  }

 private:
  static constexpr std::size_t kArrays = 10;

  static std::array<double, kArrays> describe_mode(const ModeReading& mode, const Incidence& incident) {
    const Phasor scale = std::polar(1 / std::sqrt(incident.power), -std::arg(incident.amplitude));
    const Phasor forward = mode.forward * scale;
    const Phasor backward = mode.backward * scale;
    return {mode.index.real(),  mode.group_index, std::norm(forward), std::norm(backward), mode.index.imag(),
            mode.share_along_a, forward.real(),   forward.imag(),     backward.real(),     backward.imag()};
  }

  SeriesLayout::Coordinate numbers() const { return SeriesLayout::Coordinate::numbering("mode", spec_.count); }

  SeriesLayout layout() const {
    SeriesLayout layout{{numbers()}, {{"wavelength", "in vacuum"}}, "frequency"};
    const std::array<std::pair<std::string, std::string>, kArrays> arrays{
        {{"effective_index", "the real part of the wave number over that of vacuum"},
         {"group_index", "c over the group velocity"},
         {"forward", "power toward higher coordinates, over the source's"},
         {"backward", "power toward lower coordinates, over the source's"},
         {"extinction", "the imaginary part of the effective index"},
         {"polarization", "the share of " + kFieldNames[section_.axis_of(0)] + " in the square of the transverse E"},
         {"forward_re", "amplitude toward higher coordinates"},
         {"forward_im", "its imaginary part"},
         {"backward_re", "amplitude toward lower coordinates"},
         {"backward_im", "its imaginary part"}}};
    for (const auto& [name, meaning] : arrays) layout.arrays.push_back({name, meaning, {}, {"mode"}});
    return layout;
  }

  /// The window's values of a component, less those half a cell past its upper edges.
  Selection selection(int component) const {
    const Grid& grid = structure().grid();
    Selection all{section_.nodes().lower};
    for (int a = 0; a < grid.dimension(); ++a) {
      const int extent = section_.nodes().extent(a);
      const bool is_whole = place_of(component, a) == Place::node || a == section_.normal() ||
                            (grid.axes[a].is_periodic() && extent == grid.axes[a].cells());
      all.samples.upper[a] = extent - (is_whole ? 0 : 1);
    }
    return all;
  }

  Phasor profile(const GuidedMode& mode, int component, const Index& at) const {
    const std::int64_t n = View<char>::dense(nullptr, section_.nodes()).offset(at);
    const int part = (component + 2 - section_.normal()) % 3;
    if (part == 2) return (component < 3 ? mode.normal_e : mode.normal_h)[n];
    if (component < 3) return mode.e[part * section_.size() + n];
    return part == 1 ? mode.h[n] : -mode.h[section_.size() + n];
  }

  void write_profiles() const {
    SeriesLayout layout{{numbers()}, {}, "frequency"};
    for (int array = 0; array < 2 * kComponents; ++array) {
      FieldInfo field = structure().field(array / 2);
      field.name += array % 2 == 0 ? "_re" : "_im";
      field.location[section_.normal()] = Place::absent;
      add_array(layout, structure().grid(), field, selection(array / 2), ValueType::float64);
      layout.arrays.back().dimensions.insert(layout.arrays.back().dimensions.begin(), "mode");
      layout.arrays.back().chunk.insert(layout.arrays.back().chunk.begin(), 1);
    }
    const std::unique_ptr<Series> file = context().sink.open(spec_.name + ".profiles", layout, Communicator::self());
    for (std::size_t n = 0; n < spec_.frequencies().size(); ++n) {
      const std::vector<GuidedMode> modes = spec_.guide->modes(spec_.angular(n), spec_.count);
      file->add_rows(1);
      for (int array = 0; array < 2 * kComponents; ++array) write_profile(*file, array, modes);
      file->commit(std::span(spec_.frequencies()).subspan(n, 1));
    }
  }

  void write_profile(Series& file, int array, const std::vector<GuidedMode>& modes) const {
    const Box cells = selection(array / 2).cells();
    std::vector<double> values;
    for (const GuidedMode& mode : modes) {
      for (std::int64_t cell = 0; cell < cells.size(); ++cell) {
        const Phasor value = profile(mode, array / 2, cells.index(cell));
        values.push_back(array % 2 == 0 ? value.real() : value.imag());
      }
    }
    values.resize(spec_.count * cells.size(), NAN);
    Shape shape{1, static_cast<hsize_t>(spec_.count)};
    for (int a = structure().grid().dimension() - 1; a >= 0; --a) {
      if (a != section_.normal()) shape.push_back(cells.extent(a));
    }
    file.write(array, Shape(shape.size()), shape, ValueType::float64, values.data());
  }

  const ModesSpec& spec_;
  const CrossSection& section_;
  Plane plane_;
  std::vector<ModeReading> modes_;  ///< Once it has concluded.
};

std::unique_ptr<Monitor> ModesSpec::open(const MonitorContext& context) const {
  return std::make_unique<Modes>(*this, context);
}

}  // namespace

std::unique_ptr<SpectralSpec> make_modes_spec(const Observed& observed) {
  return std::make_unique<ModesSpec>(observed);
}

}  // namespace undula::maxwell
