// The `number_states` monitor.
#include <fmt/format.h>

#include <Eigen/Eigenvalues>

#include "src/solvers/wigner/monitors.hpp"
#include "src/solvers/wigner/number/conversion.hpp"
#include "src/solvers/wigner/root_arrays.hpp"

namespace undula::wigner {
namespace {

/// log₂ of the trace norm of the matrix with one mode transposed.
double log_negativity(const NumberMatrix& whole) {
  NumberMatrix matrix = whole.resized(whole.filled(1e-9 * whole.largest()));
  const int block = matrix.sizes[1];
  for (int column = 0; column < count_of(matrix.sizes); column += block) {
    for (int row = 0; row < count_of(matrix.sizes); row += block)
      matrix.values.block(row, column, block, block).transposeInPlace();
  }
  const Eigen::VectorXd values =
      Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd>(matrix.values, Eigen::EigenvaluesOnly).eigenvalues();
  return std::log2(values.cwiseAbs().sum() / values.sum());
}

SeriesLayout populations_layout(const Sizes& sizes, int freedoms) {
  SeriesLayout layout;
  std::vector<std::string> dimensions;
  for (const std::string ending : {"", "_prime"}) {
    for (int n = 0; n < freedoms; ++n) {
      dimensions.push_back((freedoms == 1 ? "n" : fmt::format("n{}", n + 1)) + ending);
      layout.coordinates.push_back(SeriesLayout::Coordinate::numbering(dimensions.back(), sizes[n]));
    }
  }
  for (const char* name : {"rho_re", "rho_im"})
    layout.arrays.push_back({name, "density matrix in number states", ValueType::float64, dimensions});
  dimensions.resize(freedoms);
  layout.arrays.push_back({"distribution", "probability of each photon number", ValueType::float64, dimensions});
  if (freedoms > 1) layout.arrays.push_back({"log_negativity", "logarithmic negativity, in bits"});
  return layout;
}

class Populations final : public Monitor {
 public:
  Populations(const std::string& name, const Sizes& sizes, const Schedule& schedule, Wigner& solver,
              const MonitorContext& context)
      : name_(name),
        sizes_(sizes),
        appointments_(schedule),
        clock_(context.clock),
        solver_(solver),
        has_two_modes_(solver.hamiltonian().freedoms > 1),
        file_(context, name, populations_layout(sizes, solver.hamiltonian().freedoms)) {}

  std::int64_t next_pause() const override { return appointments_.next(); }

  void observe(std::int64_t step) override {
    if (!appointments_.pass(step)) return;
    const NumberMatrix matrix = measure(step);
    std::vector<std::vector<double>> arrays(3);
    for (int row = 0; row < count_of(sizes_); ++row) {
      for (const std::complex<double>& element : matrix.values.row(row)) {
        arrays[0].push_back(element.real());
        arrays[1].push_back(element.imag());
      }
      arrays[2].push_back(matrix.values(row, row).real());
    }
    if (has_two_modes_) arrays.push_back({entanglement_});
    file_.append(clock_.time(step), std::move(arrays));
  }

  void checkpoint(Archive& archive) override {
    archive.value("missed", missed_);
    appointments_.pass(clock_.step());
  }

  void conclude(std::int64_t step, Findings& findings) override {
    if (has_two_modes_ && step != measured_) measure(step);
    if (has_two_modes_) findings.results[name_ + ".log_negativity"] = entanglement_;
    if (missed_ > 100 * solver_.toolkit().tail_warning()) {
      findings.warnings.push_back(fmt::format(
          "monitor.{}: up to {:.2g} of the state lies past its number states; raise count", name_, missed_));
    }
  }

 private:
  NumberMatrix measure(std::int64_t step) {
    NumberMatrix matrix = solver_.number_matrix(sizes_);
    missed_ = std::max(missed_, solver_.reading().norm() - matrix.values.trace().real());
    if (has_two_modes_) entanglement_ = log_negativity(matrix);
    measured_ = step;
    return matrix;
  }

  std::string name_;
  Sizes sizes_;
  Appointments appointments_;
  const Clock& clock_;
  Wigner& solver_;
  bool has_two_modes_;
  RootArrays file_;
  std::int64_t measured_ = -1;
  double missed_ = 0;
  double entanglement_ = 0;
};

class PopulationsSpec final : public SampledSpec {
 public:
  using SampledSpec::SampledSpec;

  void describe(Section& section, const std::vector<std::string>& /*known*/) override {
    section.about(
        "⟨n|ρ|n′⟩ as `rho_re` and `rho_im`, and its diagonal, the photon-number `distribution`. With two modes, also "
        "their entanglement, the `log_negativity` in bits.");
    describe_every(section);
    section
        .optional("count", counts_,
                  "The number states to keep, for all modes or for each. By default those that reach the edge of the "
                  "box, up to 1024 in all.")
        .at_least(1)
        .at_most(kMostNumberStates);
  }

  void resolve(const MonitorSetting& setting, Document& document) override {
    const Input& input = observed().input;
    has_two_modes_ = freedoms_of(setting.grid) > 1;
    if (const std::string lack = input.lack_of_number_states(); !lack.empty())
      return document.complain("monitor." + name, lack);
    if (std::ssize(counts_) > freedoms_of(setting.grid))
      return document.complain(path("count"), "it has more entries than there are modes");
    sizes_ = counts_.empty() ? states_in_box(setting.grid, input.vacua(), kMostNumberStates / 2)
                             : Sizes{counts_.front(), has_two_modes_ ? counts_.back() : 1};
    if (count_of(sizes_) > kMostNumberStates) document.complain(path("count"), too_many_states(kMostNumberStates));
  }

  std::vector<std::string> result_names() const override {
    return has_two_modes_ ? std::vector{name + ".log_negativity"} : std::vector<std::string>();
  }
  std::unique_ptr<Monitor> open(const MonitorContext& context) const override {
    return std::make_unique<Populations>(name, sizes_, schedule(context.timeline), *observed().stepper, context);
  }

 private:
  double sample_bytes() const override { return 16 * std::pow(count_of(sizes_), 2); }

  std::vector<int> counts_;
  Sizes sizes_{1, 1};
  bool has_two_modes_ = false;
};

}  // namespace

std::unique_ptr<MonitorSpec> make_number_states_spec(const Observed& observed) {
  return std::make_unique<PopulationsSpec>(observed);
}

}  // namespace undula::wigner
