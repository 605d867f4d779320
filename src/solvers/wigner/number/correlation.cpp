// The `correlation` monitor. By the quantum regression theorem, ⟨A(t) B(start)⟩ is the mean of A over the matrix into
// which the master equation takes Bρ.
#include <fmt/format.h>

#include "src/device/fft.hpp"
#include "src/io/monitors/root_table.hpp"
#include "src/solvers/wigner/monitors.hpp"
#include "src/solvers/wigner/number/evolution.hpp"

namespace undula::wigner {
namespace {

class Correlation final : public Monitor {
 public:
  Correlation(const std::string& name, const std::array<Polynomial, 2>& operators, Wigner& solver,
              const MonitorContext& context)
      : name_(name),
        later_(operators[0]),
        earlier_(operators[1]),
        timeline_(context.timeline),
        solver_(solver),
        evolution_(solver.toolkit().input, context.domain, timeline_),
        file_(context, name,
              {{}, {{"correlation_re", "<later(t) earlier(start)>"}, {"correlation_im", "<later(t) earlier(start)>"}}}),
        spectrum_(context, name + "-spectrum",
                  {{}, {{"spectrum", "Fourier transform of the correlation, less its coherent part"}}, "omega"}) {}

  /// It needs the solver only at the start, and later catches up with it.
  std::int64_t next_pause() const override { return values_.empty() ? 0 : std::ssize(values_) - 1 + 8 * kStepMultiple; }

  void observe(std::int64_t step) override {
    if (values_.empty()) begin();
    while (std::ssize(values_) <= step) {
      const std::int64_t next = std::ssize(values_);
      if (next > 0) evolution_.advance(next - 1, 1);
      const double time = timeline_.time(next);
      const std::complex<double> value = mean(later_, evolution_.matrix(), time);
      values_.push_back(value);
      file_.append(time, std::array{value.real(), value.imag()});
    }
  }

  void checkpoint(Archive& archive) override {
    archive.doubles("values", values_);
    archive.doubles("coherent", coherent_);
    evolution_.checkpoint(archive, "matrix");
  }

  void conclude(std::int64_t step, Findings& findings) override {
    observe(step);
    const auto count = static_cast<int>(values_.size());
    if (count < 2) return;
    Eigen::VectorXcd series = Eigen::VectorXcd::Zero(2 * count);
    series.head(count) = Eigen::VectorXcd::Map(values_.data(), count).array() - coherent_.at(0);
    judge(series.head(count), findings.warnings);
    series(0) /= 2;
    series(count - 1) /= 2;
    make_host_fft({{2 * count}, 1, true})->transform(series.data(), Direction::forward);
    for (int k = 1 - count; k < count; ++k) {
      spectrum_.append(std::numbers::pi * k / (count * timeline_.step),
                       std::array{2 * timeline_.step * series(k < 0 ? k + 2 * count : k).real()});
    }
  }

  void close() override {
    file_.close();
    spectrum_.close();
  }

 private:
  static std::complex<double> mean(const Polynomial& polynomial, const NumberMatrix& matrix, double time) {
    return mean_of(SparseOperator(polynomial, matrix.sizes, nullptr).at(time), matrix);
  }

  void begin() {
    const auto [own, faintest] = initial_matrix(solver_.toolkit(), solver_.reading(), solver_.prepared());
    Sizes sizes = own.sizes;
    for (int n = 0; n < solver_.hamiltonian().freedoms; ++n) sizes[n] += earlier_.reach();
    const NumberMatrix rho = own.resized(sizes);
    coherent_ = {mean(later_, rho, timeline_.start) * mean(earlier_, rho, timeline_.start)};
    evolution_.start({{sizes, SparseOperator(earlier_, sizes, nullptr).at(timeline_.start) * rho.values}, faintest});
  }

  void judge(const Eigen::VectorXcd& series, std::vector<std::string>& warnings) const {
    const Eigen::Index count = series.size();
    const double peak = std::max(series.cwiseAbs().maxCoeff(), 1e-6 * std::abs(coherent_[0]));
    if (const double left = series.tail(count / 16 + 1).cwiseAbs().maxCoeff(); left > 1e-3 * peak) {
      warnings.push_back(fmt::format(
          "monitor.{}: the correlation ends at {:.2g} of its peak, so its spectrum is cut short; that needs "
          "a steady initial state, and a time.end by which it has decayed",
          name_, left / peak));
    }
    if ((series.tail(count - 1) - series.head(count - 1)).cwiseAbs().maxCoeff() > peak) {
      warnings.push_back(fmt::format(
          "monitor.{}: the correlation turns too far in a step for its spectrum; shorten time.step", name_));
    }
  }

  std::string name_;
  Polynomial later_;
  Polynomial earlier_;
  const Timeline& timeline_;
  Wigner& solver_;
  Evolution evolution_;
  RootTable file_;
  RootTable spectrum_;
  std::vector<std::complex<double>> values_;
  std::vector<std::complex<double>> coherent_;  ///< ⟨A⟩⟨B⟩, once it has begun.
};

class CorrelationSpec final : public MonitorSpec {
 public:
  explicit CorrelationSpec(const Observed& observed) : observed_(observed) {}

  void describe(Section& section, const std::vector<std::string>& /*known*/) override {
    section.about(
        "C(t) = ⟨later(t) earlier(start)⟩ at every step, as `correlation_re` and `correlation_im`. NAME-spectrum.h5 "
        "has "
        "the `spectrum` 2 Re ∫ (C − ⟨later⟩⟨earlier⟩) exp(−iωt) dt against `omega`, which is for a steady state.");
    section.required("later", expressions_[0], "An operator, such as `adag` for the light that a mode emits.");
    section.required("earlier", expressions_[1], "Another, such as `a`.");
  }

  void resolve(const MonitorSetting& /*setting*/, Document& document) override {
    const Input& input = observed_.input;
    if (const std::string lack = input.lack_of_number_states(); !lack.empty())
      return document.complain("monitor." + name, lack);
    for (int n = 0; n < 2; ++n)
      document.attempt(path(n == 0 ? "later" : "earlier"),
                       [&] { operators_[n] = Polynomial::of(expressions_[n], input.vacua()); });
  }

  std::vector<std::string> file_names() const override {
    return {name + ".h5", name + ".csv", name + "-spectrum.h5", name + "-spectrum.csv"};
  }
  double memory_bytes() const override { return 0; }
  double disk_bytes(const Timeline& timeline) const override { return 200.0 * static_cast<double>(timeline.steps); }

  std::unique_ptr<Monitor> open(const MonitorContext& context) const override {
    return std::make_unique<Correlation>(name, operators_, *observed_.stepper, context);
  }

 private:
  const Observed& observed_;
  std::array<Expression, 2> expressions_;
  std::array<Polynomial, 2> operators_;
};

}  // namespace

std::unique_ptr<MonitorSpec> make_correlation_spec(const Observed& observed) {
  return std::make_unique<CorrelationSpec>(observed);
}

}  // namespace undula::wigner
