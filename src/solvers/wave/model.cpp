#include "src/solvers/wave/model.hpp"

#include <fmt/format.h>

#include "src/io/input/geometry.hpp"
#include "src/mesh/interpolation.hpp"
#include "src/solvers/wave/layers.hpp"
#include "src/solvers/wave/wave.hpp"

namespace undula::wave {
namespace {

/// By stencil radius: the points a wavelength at which the phase speed is off by one or two percent, and never fewer
/// than the 4 that the sources' interpolation needs.
constexpr std::array<double, kMaxRadius> kPointsPerWavelength{10, 5.5, 4.5, 4};

/// The largest eigenvalue of −h² times the second difference, which the mode (−1)ⁱ has.
double stiffness(int radius) {
  double sum = 0;
  for (int r = 1; r <= radius; r += 2) sum += 4 * second_weight(radius, r);
  return sum;
}

AxisEnd end_of(const Side& side) {
  if (side.kind == "pml") return {Edge::closed, side.cells};
  return {side.kind == "periodic" ? Edge::periodic : Edge::mirror, 0};
}

class WaveModel final : public Model {
 public:
  void describe(Section& section) override { input_.describe(section); }

  std::string unit_of(const std::string& name) const override {
    if (input_.units == "natural") return "1";
    const std::string length = input_.units == "si" ? "m" : "mm";
    const std::string time = input_.units == "si" ? "s" : "us";
    if (std::ranges::count(kAxes, name) > 0) return length;
    if (name == "frequency") return input_.units == "si" ? "Hz" : "MHz";
    return name == "time" ? time : name == "speed" ? length + "/" + time : "1";
  }

  BenchCase likeness() const override {
    const std::string order = fmt::format("scheme.order={}", input_.order);
    return {{order, "parameters.n=4096", "parameters.steps=4800"},
            {order, "parameters.n=1024", "parameters.steps=4800"}};
  }

  Needs lay_out(Grid& grid, bool is_double, Document& document) override {
    const int radius = input_.radius();
    int depth = is_double ? full_depth<double>(radius) : full_depth<float>(radius);
    for (int a = 0; a < grid.dimension(); ++a) {
      Axis& axis = grid.axes[a];
      axis.ends = {end_of(input_.boundaries.at(a, 0)), end_of(input_.boundaries.at(a, 1))};
      if (axis.ends[0].edge == axis.ends[1].edge) continue;
      require_both_periodic(axis, document);
      // A wall's ghost cells must not reach the image of the layer that faces it.
      depth = std::clamp((axis.cells() - 1) / radius, 1, depth);
    }
    for (Quantity* quantity : {&input_.speed, &input_.u, &input_.u_t}) quantity->place(grid, {}, document);
    for (const PointSource& source : input_.sources) {
      document.attempt(source.path + ".position", [&] { require_inside(grid, source.position); });
    }
    return {std::max(2, radius), depth, depth};
  }

  std::vector<FieldInfo> fields() const override { return {input_.field()}; }

  double memory_bytes(const Grid& grid, const Box& owned, const Numerics& numerics) const override {
    const Box stored = Field<float>::padded(owned.grown(numerics.pass_depth * input_.radius(), 2));
    double state = 2 * static_cast<double>(stored.size());
    for (int a = 0; a < 2; ++a) {
      const int layer_nodes = layer_box(grid, a, 0).extent(a) + layer_box(grid, a, 1).extent(a);
      state += static_cast<double>(kFilters) * std::min(layer_nodes, stored.extent(a)) * stored.extent(1 - a);
    }
    const double values = static_cast<double>(stored.size()) + (numerics.pass_depth > 1 ? 2 : 1) * state;
    return values * (numerics.is_double ? sizeof(double) : sizeof(float));
  }

  StepLimit survey(const Domain& domain, Span span, const Numerics& numerics) override {
    speeds_ =
        input_.speed.survey(domain, span.start, {0, std::numeric_limits<double>::max(), "a positive, finite speed"});
    for (const Quantity* initial : {&input_.u, &input_.u_t}) {
      initial->survey(domain, span.start, numerics.is_double ? kFinite<double> : kFinite<float>);
    }
    const double hx = domain.grid.axes[0].spacing();
    const double hy = domain.grid.axes[1].spacing();
    return {2 / (speeds_.most * std::sqrt(stiffness(input_.radius())) * std::hypot(1 / hx, 1 / hy)),
            std::min(hx, hy) / speeds_.most};
  }

  void review(const Grid& grid, const Timeline& timeline, Document& document) const override {
    for (const PointSource& source : input_.sources) {
      document.attempt(source.path + ".signal", [&] { source.signal.require_cover(timeline); });
      warn_if_coarse(grid, source.signal.band(timeline).highest, source.path + ".signal", document);
      if (delta_function(grid, input_.field(), source.position).empty()) {
        document.warn(source.path + ".position", "it lies on a Dirichlet side, where a source emits nothing");
      }
    }
  }

  std::vector<Sketch> sketch(const Grid& coarse, Stream& /*stream*/) const override {
    return {{{"speed", "wave speed", kCellCentres}, input_.speed.sketch(coarse)}};
  }

  std::unique_ptr<Solver> build(const Domain& domain, const Timeline& timeline,
                                const Numerics& numerics) const override {
    return make_solver({input_, domain, timeline, numerics, speeds_.most});
  }

 private:
  void warn_if_coarse(const Grid& grid, double frequency, const std::string& path, Document& document) const {
    const double spacing = std::max(grid.axes[0].spacing(), grid.axes[1].spacing());
    const double points = speeds_.least / (frequency * spacing);
    const double wanted = kPointsPerWavelength[input_.radius() - 1];
    if (points >= wanted) return;
    document.warn(
        path, fmt::format("the grid has {:.3g} points a wavelength at frequency {:.4g} and speed {:.4g}, and order {} "
                          "needs {}; use a spacing of {:.3g} or less{}",
                          points, frequency, speeds_.least, input_.order, wanted, spacing * points / wanted,
                          input_.radius() < kMaxRadius ? ", or a higher order" : ""));
  }

  Input input_;
  ValueRange speeds_;
};

BenchCase bench_case(int order, bool is_large) {
  const auto overrides = [&](int cells, int steps) {
    return std::vector{fmt::format("scheme.order={}", order), fmt::format("parameters.n={}", cells),
                       fmt::format("parameters.steps={}", steps)};
  };
  return {is_large ? overrides(16384, 1920) : overrides(512, 24000),
          is_large ? overrides(4096, 192) : overrides(512, 2400), fmt::format("order {}", order)};
}

}  // namespace

SolverInfo solver_info() {
  return {.name = "wave",
          .equation = "u_tt / c² − ∇²u = s(t) δ(x − x₀), in two dimensions",
          .mesh = {kAxes, 2, false},
          .fields = {"u"},
          .results = {"energy"},
          .is_double_by_default = false,
          .bench_cases = {bench_case(2, true), bench_case(8, true), bench_case(8, false)},
          .make_model = [] { return std::make_unique<WaveModel>(); }};
}

}  // namespace undula::wave
