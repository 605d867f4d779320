#include "src/solvers/wigner/tables.hpp"

#include <fmt/format.h>

#include <regex>

#include "src/io/monitors/snapshot.hpp"
#include "src/solvers/wigner/monitors.hpp"
#include "src/solvers/wigner/planner.hpp"
#include "src/solvers/wigner/sketcher.hpp"

namespace undula::wigner {
namespace {

class WignerTables final : public Tables {
 public:
  void describe(Section& section) override { input_.describe(section); }
  void describe_mesh(Section& section) override { input_.describe_mesh(section); }

  MonitorKinds monitor_kinds() override {
    return {
        {"expectation", [this] { return make_expectation_spec(observed_); }},
        {"density_matrix", [this] { return make_density_matrix_spec(observed_); }},
        {"number_states", [this] { return make_number_states_spec(observed_); }},
        {"correlation", [this] { return make_correlation_spec(observed_); }},
        {"snapshot", [this] { return input_.follows ? make_moving_snapshot_spec(observed_) : make_snapshot_spec(); }}};
  }

  std::unique_ptr<Planner> make_planner() override { return wigner::make_planner(input_, observed_); }
  std::unique_ptr<Sketcher> make_sketcher() const override { return wigner::make_sketcher(input_); }

 private:
  Input input_;
  Observed observed_{input_};
};

/// Two degrees of freedom show in a list for all axes, or in a name that is no parameter's.
std::size_t count_axes(const Node& input) {
  static const std::regex kName(R"(\b([xpa]1|a2|a[12]dag)\b)");
  const Node* parameters = input.find("parameters");
  const std::function<bool(const Node&)> has_two = [&](const Node& node) {
    if (node.name == "file" || node.name == "dataset") return false;
    if ((node.name == "center" || node.name == "cells") && node.children.size() == 4) return true;
    for (std::sregex_iterator found(node.text.begin(), node.text.end(), kName); found != std::sregex_iterator();
         ++found) {
      if (parameters == nullptr || parameters->find(found->str()) == nullptr) return true;
    }
    return std::ranges::any_of(node.children, has_two);
  };
  for (const char* table : {"mesh", "system", "environment", "initial"}) {
    if (input.find(table) != nullptr && has_two(*input.find(table))) return 4;
  }
  return 2;
}

BenchCase bench_case(const std::string& title, std::array<int, 2> cells, std::array<int, 2> steps,
                     const std::vector<std::string>& more = {}) {
  const auto overrides = [&](int device) {
    std::vector<std::string> all = more;
    all.insert(all.end(),
               {fmt::format("parameters.n={}", cells[device]), fmt::format("parameters.steps={}", steps[device])});
    return all;
  };
  return {overrides(0), overrides(1), title};
}

}  // namespace

SolverInfo solver_info() {
  SolverInfo info{
      .name = "wigner",
      .equation = "Moyal's and Bloch's equations for the Wigner function of one or two degrees of freedom",
      .mesh = {.axes = {"x1", "x2", "p1", "p2"}, .fewest_axes = 4, .short_axes = {"x", "p"}, .count_axes = count_axes},
      .usual_fields = {"W"},
      .results = {"norm", "energy", "energy_drift", "purity", "tail_x", "tail_p", "tail_lambda", "tail_theta"},
      .is_double_by_default = true,
      .stepping = Stepping::given,
      .preparing_step = "step",
      .tried_keys = {"mesh.lower", "mesh.upper", "mesh.cells", "time.step", "initial.step", "scheme.order"},
      .bench_cases = {bench_case("fixed", {4096, 1024}, {960, 96}),
                      bench_case("driven", {4096, 1024}, {960, 96},
                                 {"system.potential=0.1 * x^4 - 0.5 * x^2 + 0.3 * x * cos(t)"}),
                      bench_case("any size", {3000, 1000}, {960, 96}),
                      bench_case("two freedoms", {128, 32}, {96, 96},
                                 {"mesh.lower=['-half', '-half', '-half', '-half']",
                                  "mesh.upper=['half', 'half', 'half', 'half']", "initial.center=[1, 0, 0, 0.5]",
                                  "system.potential=x1^2 / 2 + 0.72 * x2^2 + 0.2 * x1 * x2 + 0.05 * x1^2 * x2^2"})},
      .make_tables = [] { return std::make_unique<WignerTables>(); }};
  for (const auto& field : kFields) info.fields.emplace_back(field[0]);
  return info;
}

}  // namespace undula::wigner
