#include "src/solvers/shallow_water/tables.hpp"

#include <fmt/format.h>

#include "src/solvers/shallow_water/ledger.hpp"
#include "src/solvers/shallow_water/monitors.hpp"
#include "src/solvers/shallow_water/planner.hpp"
#include "src/solvers/shallow_water/sketcher.hpp"

namespace undula::shallow_water {
namespace {

class WaterTables final : public Tables {
 public:
  void describe_mesh(Section& section) override {
    const auto coordinates = std::make_shared<std::string>("metres");
    section
        .optional("coordinates", *coordinates,
                  "With `degrees`, x and y are longitude and latitude on the turning Earth.")
        .one_of({"metres", "degrees"});
    section.then([this, coordinates] { input_.earth.is_sphere = *coordinates == "degrees"; });
  }

  void describe(Section& section) override {
    is_precision_given_ = section.length_of("run", "precision") > 0;
    input_.describe(section);
  }

  MonitorKinds monitor_kinds() override {
    return {{"envelope", [this] { return make_envelope_spec(observed_, envelopes_++); }},
            {"discharge", make_discharge_spec}};
  }

  std::string unit_of(const std::string& name) const override {
    const auto is_any = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::count(names, name) > 0;
    };
    if (is_any({"time", "arrival_time", "duration", "peak_time", "stable_step"})) return "s";
    if (input_.earth.is_sphere && is_any({"x", "limiting_x"})) return "degrees_east";
    if (input_.earth.is_sphere && is_any({"y", "limiting_y"})) return "degrees_north";
    if (is_any({"speed", "max_speed"})) return "m/s";
    if (is_any({"discharge_x", "discharge_y", "max_hazard"})) return "m2/s";
    if (name == "discharge") return "m3/s";
    if (name == "wet_area") return "m2";
    if (is_any({"stored", "in", "out", "rain", "infiltrated", "imbalance"})) return "m3";
    return name == "point" ? "1" : "m";
  }

  std::unique_ptr<Planner> make_planner() override {
    return shallow_water::make_planner(input_, observed_, is_precision_given_);
  }
  std::unique_ptr<Sketcher> make_sketcher() const override { return shallow_water::make_sketcher(input_); }

 private:
  Input input_;
  Observed observed_{input_};
  bool is_precision_given_ = false;
  int envelopes_ = 0;
};

BenchCase bench_case(const std::string& title, const std::string& setting) {
  return {{setting, "parameters.n=8192", "parameters.steps=300"},
          {setting, "parameters.n=1024", "parameters.steps=120"},
          title};
}

}  // namespace

SolverInfo solver_info() {
  SolverInfo info{
      .name = "shallow_water",
      .equation = "the shallow-water equations in one or two dimensions, in SI units",
      .mesh = {.axes = kAxes, .may_follow_data = true},
      .stepping = Stepping::adaptive,
      .bench_cases = {bench_case("single", "run.precision=single"), bench_case("double", "run.precision=double"),
                      bench_case("tenth wet", "parameters.wet=0.1")},
      .make_tables = [] { return std::make_unique<WaterTables>(); }};
  for (const auto& field : kFields) info.fields.emplace_back(field[0]);
  for (const LedgerEntry& entry : kLedgerEntries) info.results.emplace_back(entry.name);
  return info;
}

}  // namespace undula::shallow_water
