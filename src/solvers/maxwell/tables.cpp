#include "src/solvers/maxwell/tables.hpp"

#include <fmt/format.h>

#include "src/solvers/maxwell/monitors/monitors.hpp"
#include "src/solvers/maxwell/planner.hpp"
#include "src/solvers/maxwell/sketcher.hpp"

namespace undula::maxwell {
namespace {

class MaxwellTables final : public Tables {
 public:
  void describe(Section& section) override {
    dimension_ = section.length_of("mesh", "lower");
    input_.describe(section);
    section.then([this, document = section.document()] { take_requests(*document); });
  }

  void describe_time(Section& section) override {
    section
        .optional("decay", input_.decay,
                  "Stop once the sources have ended, the field energy has fallen to this share of its peak, and the "
                  "monitored spectra have settled to its square root.")
        .above(0)
        .at_most(1);
  }

  MonitorKinds monitor_kinds() override {
    const auto spectral = [this](auto make) {
      return [this, make]() -> std::unique_ptr<MonitorSpec> {
        std::unique_ptr<SpectralSpec> spec = make(observed_);
        spectral_.push_back(spec.get());
        return spec;
      };
    };
    return {{"flux", spectral(make_flux_spec)},
            {"diffraction", spectral(make_diffraction_spec)},
            {"frequency_field", spectral(make_frequency_field_spec)},
            {"resonances", [this] { return make_resonances_spec(input_); }},
            {"energy", [this] { return make_energy_spec(observed_); }},
            {"modes", spectral(make_modes_spec)},
            {"s_parameters", spectral(make_s_parameters_spec)},
            {"far_field", spectral(make_far_field_spec)},
            {"projection", spectral(make_projection_spec)},
            {"purcell", spectral(make_purcell_spec)},
            {"absorption", spectral(make_absorption_spec)}};
  }

  std::optional<Repetition> repetition() const override {
    for (const SpectralSpec* spec : spectral_) {
      if (std::optional<Repetition> runs = spec->repetition()) return runs;
    }
    return {};
  }

  std::string unit_of(const std::string& name) const override {
    const Units& units = input_.structure.units();
    if (name == "time") return units.time_name;
    if (name == "frequency") return units.frequency_name;
    if (name == "wavelength" || std::ranges::count(kAxes, name) > 0) return units.length_name;
    if (name.ends_with("cross_section")) {
      const int power = dimension_ - 1;
      return power < 1 ? "1" : units.length_name + (power == 2 ? "2" : "");
    }
    if (name == "loss") return fmt::format("{}-{}", units.length_name, dimension_);
    if (name == "sar" || name == "peak_sar") return "W kg-1";
    if (name == "theta" || name == "phi") return "degree";
    if (name == "resistance" || name == "reactance") return "ohm";
    return name == "phase" ? "rad" : "1";
  }

  std::unique_ptr<Planner> make_planner() override { return maxwell::make_planner(input_, observed_); }
  std::unique_ptr<Sketcher> make_sketcher() const override { return maxwell::make_sketcher(input_); }

 private:
  /// A spectrum widens the band that the mesh and the materials must serve, and S-parameters drive a port.
  void take_requests(Document& document) {
    for (const SpectralSpec* spec : spectral_) {
      const std::string path = "monitor." + spec->name;
      input_.spectra[path] = {spec->extreme_frequencies().front(), spec->extreme_frequencies().back()};
      document.attempt(path, [&] {
        if (std::unique_ptr<Source> source = spec->make_source()) input_.sources.push_back(std::move(source));
      });
    }
  }

  Input input_;
  Observed observed_{input_};
  std::vector<const SpectralSpec*> spectral_;
  int dimension_ = 0;
};

BenchCase bench_case(const std::string& precision) {
  const std::string set = "run.precision=" + precision;
  return {
      {set, "parameters.n=768", "parameters.steps=240"}, {set, "parameters.n=200", "parameters.steps=96"}, precision};
}

}  // namespace

SolverInfo solver_info() {
  return {.name = "maxwell",
          .equation = "Maxwell's equations in one, two or three dimensions",
          .mesh = {kAxes, 1, true},
          .fields = kFieldNames,
          .results = {"energy"},
          .is_double_by_default = false,
          .bench_cases = {bench_case("single"), bench_case("double")},
          .make_tables = [] { return std::make_unique<MaxwellTables>(); }};
}

}  // namespace undula::maxwell
