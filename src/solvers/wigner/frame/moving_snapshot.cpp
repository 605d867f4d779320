// Snapshots of a mesh that follows the state, each with its own coordinates in the laboratory.
#include <complex>

#include "src/device/fft.hpp"
#include "src/solvers/wigner/monitors.hpp"
#include "src/solvers/wigner/root_arrays.hpp"

namespace undula::wigner {
namespace {

int momenta_of(const Grid& grid) { return grid.axes[0].cells() + grid.axes[1].cells(); }

/// The density of p, and its evenly spaced momenta. Its Fourier transform is a cut through that of the state.
std::array<std::vector<double>, 2> momentum_density(const Grid& grid, const Frame& frame,
                                                    const std::vector<double>& state) {
  const Axis& u = grid.axes[0];
  const Axis& v = grid.axes[1];
  const std::array steps{frame.dp_du * u.spacing(), frame.dp_dv * v.spacing()};
  const int count = momenta_of(grid);
  const double span = std::abs(steps[0]) * u.cells() + steps[1] * v.cells();
  const double below = std::min(0.0, steps[0] * u.cells());
  std::vector<std::complex<double>> series(count);
  std::vector<std::complex<double>> turns(u.cells());
  for (int mode = 0; 2 * mode < count; ++mode) {
    const double k = 2 * std::numbers::pi * mode / span;
    if (k * std::max(std::abs(steps[0]), steps[1]) >= std::numbers::pi) break;
    for (int column = 0; column < u.cells(); ++column)
      turns[column] = std::polar(1.0, -k * (steps[0] * column - below));
    for (int row = 0; row < v.cells(); ++row) {
      series[mode] +=
          std::polar(mode == 0 ? 1.0 : 2.0, -k * steps[1] * row) *
          std::inner_product(turns.begin(), turns.end(), &state[row * turns.size()], std::complex<double>());
    }
  }
  make_host_fft({{count}, 1, true})->transform(series.data(), Direction::inverse);
  std::array<std::vector<double>, 2> found;
  for (int n = 0; n < count; ++n) {
    found[0].push_back(series[n].real() * u.spacing() * v.spacing() / span);
    found[1].push_back(frame.p(u.lower(), v.lower()) + below + span * n / count);
  }
  return found;
}

class MovingSnapshots final : public Monitor {
 public:
  MovingSnapshots(const std::string& name, const std::vector<std::string>& fields, const Schedule& schedule,
                  Wigner& solver, const MonitorContext& context)
      : appointments_(schedule),
        clock_(context.clock),
        solver_(solver),
        domain_(context.domain),
        layout_(layout_of(domain_.grid, fields)),
        file_(context, name, layout_) {}

  std::int64_t next_pause() const override { return appointments_.next(); }
  void checkpoint(Archive& /*archive*/) override { appointments_.pass(clock_.step()); }

  void observe(std::int64_t step) override {
    if (!appointments_.pass(step)) return;
    const Grid& grid = domain_.grid;
    const Frame& frame = solver_.reading().frame();
    const std::vector<double> own = solver_.toolkit().space.read(solver_.reading().state());
    std::map<std::string, std::vector<double>> all;
    all["density_x"] = solver_.reading().marginal(location_of(grid, Side::x));
    std::vector<double>& w = all["W"] =
        domain_.communicator.gather(own, domain_.communicator.all_gather(static_cast<int>(own.size())));
    if (!domain_.communicator.is_root()) return;
    if (layout_.coordinates.back().name == "bin") {
      auto [density, momenta] = momentum_density(grid, frame, w);
      all["density_p"] = std::move(density);
      all["momentum"] = std::move(momenta);
    }
    for (double& value : w) value /= frame.area();
    for (double& value : all["density_x"]) value /= frame.dx_du;
    for (int row = 0; row < grid.axes[1].cells(); ++row) {
      for (int column = 0; column < grid.axes[0].cells(); ++column) {
        const double u = grid.axes[0].coordinate(Place::node, column);
        if (row == 0) all["x"].push_back(frame.x(u));
        all["p"].push_back(frame.p(u, grid.axes[1].coordinate(Place::node, row)));
      }
    }
    std::vector<std::vector<double>> arrays;
    arrays.reserve(layout_.arrays.size());
    for (const SeriesLayout::Array& array : layout_.arrays) arrays.push_back(std::move(all.at(array.name)));
    file_.append(clock_.time(step), std::move(arrays));
  }

 private:
  static SeriesLayout layout_of(const Grid& grid, const std::vector<std::string>& fields) {
    const auto has = [&](const char* field) { return std::ranges::count(fields, field) > 0; };
    SeriesLayout layout;
    const auto add = [&](const char* dimension, int count, const char* field, const char* meaning,
                         const std::vector<std::string>& dimensions, const char* label, const char* quantity) {
      layout.coordinates.push_back(SeriesLayout::Coordinate::numbering(dimension, count));
      layout.arrays.push_back({label, quantity, ValueType::float64, dimensions, {}, true});
      if (has(field)) layout.arrays.push_back({field, meaning, ValueType::float64, dimensions});
    };
    if (has("W") || has("density_x"))
      add("column", grid.axes[0].cells(), "density_x", "density of position", {"column"}, "x", "position");
    if (has("W")) add("row", grid.axes[1].cells(), "W", "Wigner function", {"row", "column"}, "p", "momentum");
    if (has("density_p"))
      add("bin", momenta_of(grid), "density_p", "density of momentum", {"bin"}, "momentum", "momentum");
    return layout;
  }

  Appointments appointments_;
  const Clock& clock_;
  Wigner& solver_;
  const Domain& domain_;
  SeriesLayout layout_;
  RootArrays file_;
};

class MovingSnapshotSpec final : public SampledSpec {
 public:
  using SampledSpec::SampledSpec;

  void describe(Section& section, const std::vector<std::string>& /*known*/) override {
    describe_every(section);
    section.optional("fields", wanted_, "What to record.").one_of({"W", "density_x", "density_p"});
  }
  void resolve(const MonitorSetting& setting, Document& /*document*/) override { cells_ = setting.grid.cell_count(); }

  std::unique_ptr<Monitor> open(const MonitorContext& context) const override {
    return std::make_unique<MovingSnapshots>(name, wanted_, schedule(context.timeline), *observed().stepper, context);
  }

 private:
  double sample_bytes() const override { return 16 * cells_; }

  std::vector<std::string> wanted_{"W"};
  double cells_ = 0;
};

}  // namespace

std::unique_ptr<MonitorSpec> make_moving_snapshot_spec(const Observed& observed) {
  return std::make_unique<MovingSnapshotSpec>(observed);
}

}  // namespace undula::wigner
