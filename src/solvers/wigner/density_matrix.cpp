#include <fmt/format.h>

#include "src/device/launch.hpp"
#include "src/formula/algebra.hpp"
#include "src/solvers/wigner/monitors.hpp"
#include "src/solvers/wigner/root_arrays.hpp"

namespace undula::wigner {
namespace {

constexpr int kMostPositions = 4096;

SeriesLayout layout_along(const Axis& x) {
  SeriesLayout layout{{{x.name(), {}}}};
  for (int i = 0; i < x.cells(); ++i) layout.coordinates[0].values.push_back(x.coordinate(Place::node, i));
  layout.coordinates.push_back({x.name() + "_prime", layout.coordinates[0].values});
  for (const char* name : {"rho_re", "rho_im"})
    layout.arrays.push_back({name, "<x|rho|x'>", ValueType::float64, {x.name(), x.name() + "_prime"}});
  return layout;
}

class DensityMatrix final : public Monitor {
 public:
  DensityMatrix(const std::string& name, int freedom, const Schedule& schedule, Wigner& solver,
                const MonitorContext& context)
      : freedom_(freedom),
        appointments_(schedule),
        clock_(context.clock),
        solver_(solver),
        domain_(context.domain),
        x_(domain_.grid.axes[freedom]),
        entries_(Box::plane(0, 0, x_.cells(), x_.cells())),
        rho_(domain_.device(), entries_.size()),
        file_(context, name, layout_along(x_)) {}

  std::int64_t next_pause() const override { return appointments_.next(); }

  void observe(std::int64_t step) override {
    if (!appointments_.pass(step)) return;
    const State& moved = solver_.copy();
    solver_.toolkit().transforms.apply(
        {Side::x, 1, x_.spacing() / 2 * variable(wave_variable(freedoms_of(domain_.grid), freedom_))}, moved);
    Reading between_nodes = solver_.toolkit().read(moved);
    sum(solver_.reading(), 0);
    sum(between_nodes, 1);
    write(clock_.time(step));
  }

  void checkpoint(Archive& /*archive*/) override { appointments_.pass(clock_.step()); }

 private:
  void sum(Reading& reading, int parity) {
    const Location location = location_of(domain_.grid, freedom_);
    const Box owned = domain_.owned(location);
    const int p_axis = axis_of(freedoms_of(domain_.grid), Side::p, freedom_);
    const Axis& p = domain_.grid.axes[p_axis];
    const auto launch = [&]<class Real>(const View<Real>& w) {
      for_each(domain_.stream, owned.empty() ? Box{} : entries_,
               SumCoherences<Real>{w, freedom_, p_axis, owned, parity, p.coordinate(Place::node, owned.lower[p_axis]),
                                   p.spacing(), x_.spacing() / solver_.hamiltonian().hbar,
                                   View<Complex<double>>::dense(rho_.data(), entries_)});
    };
    std::visit(launch, reading.reduced(location));
  }

  void write(double time) {
    const std::vector<Complex<double>> rho = rho_.to_host(domain_.stream);
    std::vector<std::vector<double>> parts(2);
    for (const int imaginary : {0, 1}) {
      parts[imaginary].resize(rho.size());
      std::ranges::transform(rho, parts[imaginary].begin(),
                             imaginary != 0 ? &Complex<double>::im : &Complex<double>::re);
      domain_.communicator.sum(parts[imaginary]);
    }
    file_.append(time, std::move(parts));
  }

  int freedom_;
  Appointments appointments_;
  const Clock& clock_;
  Wigner& solver_;
  const Domain& domain_;
  const Axis& x_;
  Box entries_;
  Buffer<Complex<double>> rho_;
  RootArrays file_;
};

class DensityMatrixSpec final : public SampledSpec {
 public:
  using SampledSpec::SampledSpec;

  void describe(Section& section, const std::vector<std::string>& /*known*/) override {
    section.about(
        "⟨x|ρ|x′⟩ on the mesh's positions, as `rho_re` and `rho_im`. It is zero where they are πħ / dp or more apart.");
    describe_every(section);
    section.optional("freedom", freedom_, "Of two degrees of freedom, the one to keep; the other is traced out.")
        .one_of({"1", "2"});
  }

  void resolve(const MonitorSetting& setting, Document& document) override {
    if (observed().input.follows) return document.complain("monitor." + name, kNeedsFixedBox);
    if (freedom_ > freedoms_of(setting.grid))
      return document.complain(path("freedom"), "this mesh has one degree of freedom");
    const int positions = setting.grid.axes[freedom_ - 1].cells();
    if (positions > kMostPositions)
      document.complain("monitor." + name, fmt::format("a density matrix has at most {} positions, and the mesh has {}",
                                                       kMostPositions, positions));
    matrix_bytes_ = 16.0 * positions * positions;
    state_bytes_ = state_bytes(setting);
  }

  double memory_bytes() const override { return matrix_bytes_ + state_bytes_; }

  std::unique_ptr<Monitor> open(const MonitorContext& context) const override {
    return std::make_unique<DensityMatrix>(name, freedom_ - 1, schedule(context.timeline), *observed().stepper,
                                           context);
  }

 private:
  double sample_bytes() const override { return matrix_bytes_; }

  int freedom_ = 1;
  double matrix_bytes_ = 0;
  double state_bytes_ = 0;
};

}  // namespace

std::unique_ptr<MonitorSpec> make_density_matrix_spec(const Observed& observed) {
  return std::make_unique<DensityMatrixSpec>(observed);
}

}  // namespace undula::wigner
