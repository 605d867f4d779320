#include "src/solvers/wave/planner.hpp"

#include <fmt/format.h>

#include "src/io/input/geometry.hpp"
#include "src/mesh/interpolation.hpp"
#include "src/solvers/wave/accuracy.hpp"
#include "src/solvers/wave/adjoint/adjoint.hpp"
#include "src/solvers/wave/layers.hpp"
#include "src/solvers/wave/monitors.hpp"
#include "src/solvers/wave/wave.hpp"

namespace undula::wave {
namespace {

/// With a density or a loss only strips gain from passes, and a smaller mesh is mostly tiles.
constexpr double kCellsWorthRichPasses = 2e6;

/// By stencil radius: the points a wavelength at which the phase speed is off by one or two percent, and never fewer
/// than the 4 that the sources' interpolation needs.
constexpr std::array<double, kMaxRadius> kPointsPerWavelength{10, 5.5, 4.5, 4};

constexpr double kLeastPointsPerWavelength = 3;
/// Of the sampled medium's stable step.
constexpr double kMostShareWithFit = 0.98;

/// The largest eigenvalue of −h² times the second difference, which the mode (−1)ⁱ has. A heavy cell among light ones
/// raises it, by no more than this.
double stiffness(int radius, double density_ratio) {
  double sum = 0;
  for (int r = 1; r <= radius; r += 2) sum += 4 * second_weight(radius, r) * 2 * r / (1 + (2 * r - 1) / density_ratio);
  return sum;
}

AxisEnd end_of(const Side& side) {
  if (side.kind == "pml") return {Edge::closed, side.cells};
  return {side.kind == "periodic" ? Edge::periodic : Edge::mirror, 0};
}

Accuracy::Outputs outputs_of(const Document& document) {
  const Node* exact = document.root().find("exact");
  Accuracy::Outputs outputs{.has_fields = exact != nullptr && !exact->children.empty()};
  const Node* monitors = document.root().find("monitor");
  for (std::size_t n = 0; monitors != nullptr && n < monitors->children.size(); ++n) {
    const std::string& kind = monitors->children[n].find("kind")->text;
    (kind == "snapshot" ? outputs.has_fields : kind == "envelope" ? outputs.has_envelope : outputs.has_series) = true;
  }
  return outputs;
}

class WavePlanner final : public Planner, public PlannerOf<Input> {
 public:
  explicit WavePlanner(Input& input) : input_(input) {}

  BenchCase calibration_case() const override {
    const std::string order = fmt::format("scheme.order={}", input_.order);
    if (dimension_ == 3)
      return {{order, "parameters.n=256", "parameters.steps=4800"},
              {order, "parameters.n=64", "parameters.steps=4800"},
              "",
              "wave_3d"};
    return {{order, "parameters.n=4096", "parameters.steps=4800"},
            {order, "parameters.n=1024", "parameters.steps=4800"}};
  }

  Needs lay_out(Grid& grid, bool is_double, Document& document) override {
    const Grid held = grid;
    const int radius = input_.radius();
    int depth = is_double ? full_depth<double>(radius) : full_depth<float>(radius);
    dimension_ = grid.dimension();
    const bool is_rich = input_.medium.has_density() || input_.medium.has_loss();
    if (is_rich) depth = grid.cell_count() >= kCellsWorthRichPasses ? kRichDepth : 1;
    if (dimension_ != 2) depth = 1;
    for (int a = dimension_; a < 3; ++a) {
      if (input_.boundaries.names_axis(a))
        document.complain("boundary", fmt::format("the mesh has no {} axis", kAxes[a]));
    }
    for (int a = 0; a < grid.dimension(); ++a) {
      Axis& axis = grid.axes[a];
      axis.ends = {end_of(input_.boundaries.at(a, 0)), end_of(input_.boundaries.at(a, 1))};
      if (axis.ends[0].edge == axis.ends[1].edge) continue;
      require_both_periodic(axis, document);
      // A wall's ghost cells must not reach the image of the layer that faces it.
      depth = std::clamp((axis.cells() - 1) / radius, 1, depth);
    }
    for (Quantity* quantity : {&input_.u, &input_.u_t}) quantity->place(grid, {}, document);
    add_shot(grid, document);
    // Pistons and focused arrays look the speed up.
    if (input_.units != "natural") input_.medium.speed.expect_unit(input_.speed_unit());
    if (!document.attempt("", [&] { input_.medium.place(grid, radius, document); })) document.raise_complaints();
    for (Source& source : input_.sources)
      document.attempt(position_key(source), [&] { source.place(grid, input_.medium, document); });
    thicken_layers(grid, held, document);
    outputs_ = outputs_of(document);
    for (const char* key : {"time.step", "time.courant"}) {
      if (!document.text_of(key).empty()) step_key_ = key;
    }
    if (!step_key_.empty()) given_step_ = document.root().find("time")->find(step_key_.substr(5))->number;
    return {std::max(2, radius), depth, is_rich ? 1 : depth};
  }

  std::vector<FieldInfo> fields() const override { return {input_.field()}; }

  double memory_bytes(const Grid& grid, const Box& owned, const Numerics& numerics) const override {
    const Box stored =
        Field<float>::padded(laid_out(owned.grown(numerics.pass_depth * input_.radius(), grid.dimension()), owned,
                                      grid.dimension(), !numerics.is_on_cpu));
    const auto cells = static_cast<double>(stored.extent(0)) * static_cast<double>(stored.rows());
    double state = (2 + (input_.medium.has_loss() ? kMechanisms : 0)) * cells;
    for (int a = 0; a < grid.dimension(); ++a) {
      const int layer_nodes = layer_box(grid, a, 0).extent(a) + layer_box(grid, a, 1).extent(a);
      state += kFilters * cells * std::min(layer_nodes, stored.extent(a)) / stored.extent(a);
    }
    const int of_medium = 1 + (input_.medium.has_density() ? 1 : 0) + (input_.medium.has_loss() ? 1 : 0);
    const double values = of_medium * cells + (numerics.pass_depth > 1 ? 2 : 1) * state;
    return values * (numerics.is_double ? sizeof(double) : sizeof(float));
  }

  StepLimit step_limit(const Domain& domain, Span span, const Numerics& numerics) override {
    double root = 0;
    double finest = INFINITY;
    for (const Axis& axis : domain.grid.axes) {
      root = std::hypot(root, 1 / axis.spacing());
      finest = std::min(finest, axis.spacing());
    }
    const double shortest_wave = kLeastPointsPerWavelength * finest;
    // Gives the share of the stable step that the given one takes.
    const auto adopt = [&](const Medium& medium) {
      input_.medium = medium;
      medium_ = input_.medium.extremes(domain, span.start,
                                       [&](double speed) { return emission(span, speed / shortest_wave); });
      stable_step_ = 2 / (medium_.fastest * std::sqrt(stiffness(input_.radius(), medium_.density_ratio)) * root);
      return given_step_ * (step_key_ == "time.courant" ? finest / medium_.speeds.most : 1) / stable_step_;
    };
    // Fitted nodes shorten the stable step, and a given step that is stable only without them must still run. The
    // fit takes a while, so it is not tried for a formula whose step leaves it no room.
    const Medium fitted = input_.medium;
    const bool may_yield = given_step_ > 0 && fitted.is_fitted();
    const double share = may_yield && !fitted.speed.file() ? adopt(fitted.sampled()) : 0;
    is_fit_dropped_ = share > kMostShareWithFit && share <= 1;
    if (!is_fit_dropped_ && adopt(fitted) > 1 + 1e-12 && may_yield) {
      is_fit_dropped_ = adopt(fitted.sampled()) <= 1 + 1e-12;
      if (!is_fit_dropped_) adopt(fitted);
    }
    resolved_frequency_ = medium_.speeds.most / shortest_wave;
    judge_waves(domain, span, numerics);
    return {.stable = stable_step_,
            .courant_unit = finest / medium_.speeds.most,
            .accurate = accuracy_->step(stable_step_),
            .room_key = input_.medium.has_density() ? "time.courant" : "medium.max_speed"};
  }

  void review(const Grid& grid, const Timeline& timeline, Document& document) const override {
    input_.medium.review(document);
    if (is_fit_dropped_) {
      document.root().find("medium")->set("smoothing", {.type = Node::Type::other, .text = "false"});
      document.warn(step_key_,
                    "it is too long for the nodes round the medium's steps to be fitted, so they are sampled, and "
                    "echoes may be 10 to 40% off; leave it out, or shorten it by a tenth");
    }
    if (!step_key_.empty()) accuracy_->warn_of_step(timeline.step, stable_step_, step_key_, document);
    for (const Source& source : input_.sources) {
      source.signal.review(timeline, source.path + ".signal", document);
      if (!warn_if_coarse(grid, source.signal.band(timeline).highest, source.path + ".signal", document))
        accuracy_->warn_of_mesh(timeline.step, source.path + ".signal", document);
      if (source.is_point() && delta_function(grid, input_.field(), source.elements[0].centre).empty()) {
        document.warn(position_key(source), "it lies on a Dirichlet side, where a source emits nothing");
      }
    }
  }

  std::unique_ptr<Stepper> build(const Domain& domain, const Timeline& timeline,
                                 const Numerics& numerics) const override {
    return make_stepper({input_, domain, timeline, numerics, medium_.speeds.most, transformed_band(timeline)});
  }

  std::vector<Assignment> reservations(const Document& resolved) const override {
    if (!resolved.text_of("medium.max_speed").empty()) return {};
    return {{"medium.max_speed", Node::of(medium_.speeds.most)}};
  }

  bool renew(Stepper& stepper, const Timeline& timeline, const std::set<std::string>& changed) const override {
    // Receivers weigh the nodes by their density, which is fitted together with the speed.
    const auto leaves_taps = [&](const std::string& key) {
      if (key.starts_with("medium.speed")) return !input_.medium.has_density();
      return key.starts_with("initial.") || key.starts_with("survey.signal") ||
             (key.starts_with("source.") && (key + ".").find(".signal.") != std::string::npos);
    };
    if (!std::ranges::all_of(changed, leaves_taps)) return false;
    dynamic_cast<WaveStepper&>(stepper).take_input(input_, medium_.speeds.most, transformed_band(timeline));
    return true;
  }

  const Input& input() const override { return input_; }
  std::vector<std::string> differentiable_tables() const override {
    return {"medium.speed", "medium.density", "medium.quality", "medium.attenuation", "source", "survey", "initial"};
  }
  std::unique_ptr<Adjoint> make_adjoint(const AdjointSetup& setup) const override {
    return wave::make_adjoint(
        {input_, setup.domain, setup.timeline, setup.numerics, medium_.speeds.most, transformed_band(setup.timeline)},
        setup);
  }

 private:
  static std::string position_key(const Source& source) {
    return source.path == "survey" ? "survey.shots" : source.path + (source.is_point() ? ".position" : "");
  }

  void add_shot(const Grid& grid, Document& document) {
    const Survey& survey = input_.survey;
    if (!survey.shot) return;
    const std::size_t n = std::ranges::find(survey.numbers, *survey.shot) - survey.numbers.begin();
    if (!grid.contains(survey.shots.points()[n])) {
      document.complain("survey.shots", fmt::format("{} lies outside the mesh, which has {}", survey.shots.origin_of(n),
                                                    grid.describe_box()));
      document.raise_complaints();
    }
    input_.sources.push_front(Source::point("survey", survey.shots.points()[n], survey.signal));
  }

  /// The band of a formula or a table is measured, up to the frequency `highest`.
  Medium::Emission emission(Span span, double highest) const {
    Medium::Emission all;
    const double periods = (span.end - span.start) * highest;
    for (const Source& source : input_.sources) {
      const Band band = source.signal.band({});
      std::optional<std::array<double, 2>> ends;
      if (band.is_known) {
        ends = {band.lowest, band.highest};
      } else if (periods > 0 && periods < 1e12) {
        ends = Spectrum::of_signal(source.signal, Timeline::dividing(span.start, span.end, 0.25 / highest), highest)
                   .band();
        all.is_measured = true;
      }
      if (ends) all.band = {std::min(all.band[0], (*ends)[0]), std::max(all.band[1], (*ends)[1])};
    }
    // The resolved input must be able to hold it as a band.
    if (all.is_measured) all.band[0] = std::min(all.band[0], 0.99 * all.band[1]);
    return all;
  }

  /// All shots of a survey get the same layers. An initial field may send waves from anywhere.
  void thicken_layers(Grid& grid, const Grid& held, Document& document) const {
    Points origins = input_.survey.shot ? input_.survey.shots.points() : Points{};
    for (const Source& source : input_.sources) std::ranges::copy(source.corners(), std::back_inserter(origins));
    std::erase_if(origins, [&](const std::vector<double>& point) { return !grid.contains(point); });
    for (int corner = 0; corner < 1 << grid.dimension() && !(input_.u.constant() && input_.u_t.constant()); ++corner) {
      std::vector<double>& origin = origins.emplace_back();
      for (const Axis& axis : grid.axes)
        origin.push_back((corner >> origin.size()) % 2 == 0 ? axis.lower() : axis.upper());
    }
    std::map<std::string, std::map<std::string, int>> by_key;
    Node& boundary = *document.root().find("boundary");
    for (int n = 0; n < 2 * grid.dimension(); ++n) {
      const int a = n / 2;
      const int end = n % 2;
      const Side& side = input_.boundaries.at(a, end);
      if (side.kind != "pml" || side.is_thickness_given) continue;
      int& cells = grid.axes[a].ends[end].layer;
      for (const std::vector<double>& origin : origins)
        cells = std::max(cells, cells_for_grazing(grid, a, end, origin, side.cells));
      cells = std::max(cells, held.axes[a].ends[end].layer);
      const std::string name = kAxes[a] + (end == 0 ? "_lower" : "_upper");
      by_key[boundary.find(name) != nullptr       ? name
             : boundary.find(kAxes[a]) != nullptr ? kAxes[a]
                                                  : "all"][name] = cells;
    }
    // In the resolved input, the key that set some sides gets their thickest layer, and the others a key of their own.
    for (const auto& [key, sides] : by_key) {
      int most = 0;
      for (const auto& [name, cells] : sides) most = std::max(most, cells);
      boundary.find(key)->set("cells", Node::of(most));
      for (const auto& [name, cells] : sides) {
        if (cells == most) continue;
        boundary.set(name, {}).set("kind", Node::of("pml"));
        boundary.find(name)->set("cells", Node::of(cells));
      }
    }
  }

  void judge_waves(const Domain& domain, Span span, const Numerics& numerics) {
    const double duration = span.end - span.start;
    accuracy_.emplace(input_, domain.grid, outputs_, medium_.speeds, duration);
    // A run of more steps is about to be refused.
    const bool is_judged = duration > 0 && duration / stable_step_ < 1e13 && std::isnormal(resolved_frequency_);
    for (const Quantity* initial : {&input_.u, &input_.u_t}) {
      const ValueRange range =
          initial->checked_range(domain, span.start, numerics.is_double ? kFinite<double> : kFinite<float>);
      if (is_judged && accuracy_->depends_on_step() && range.most > range.least)
        accuracy_->add(initial->path(), Spectrum::of_field(*initial, range, domain, input_.field().odd, span.start,
                                                           medium_.speeds.most));
    }
    if (!is_judged) return;
    const Timeline coarse = Timeline::dividing(span.start, span.end, stable_step_);
    for (const Source& source : input_.sources)
      accuracy_->add(source.path + ".signal", Spectrum::of_signal(source.signal, coarse, resolved_frequency_));
  }

  /// The narrower it is, the less the transform costs. It must not depend on the end of the run.
  double transformed_band(const Timeline& timeline) const {
    if (!input_.transforms()) return 0;
    if (input_.u.constant() != 0 || input_.u_t.constant() != 0) return resolved_frequency_;
    double highest = 0;
    for (const Source& source : input_.sources)
      highest = std::max(highest, source.signal.is_quiet_at(timeline.start) ? source.signal.band(timeline).silent_above
                                                                            : resolved_frequency_);
    return std::min(highest, resolved_frequency_);
  }

  bool warn_if_coarse(const Grid& grid, double frequency, const std::string& path, Document& document) const {
    double spacing = 0;
    for (const Axis& axis : grid.axes) spacing = std::max(spacing, axis.spacing());
    const double points = medium_.speeds.least / (frequency * spacing);
    const double wanted = kPointsPerWavelength[input_.radius() - 1];
    if (points >= wanted) return false;
    document.warn(
        path, fmt::format("the grid has {:.3g} points a wavelength at frequency {:.4g} and speed {:.4g}, and order {} "
                          "needs {}; use a spacing of {:.3g} or less{}",
                          points, frequency, medium_.speeds.least, input_.order, wanted, spacing * points / wanted,
                          input_.radius() < kMaxRadius ? ", or a higher order" : ""));
    return true;
  }

  Input& input_;
  int dimension_ = 0;
  Medium::Extremes medium_;
  Accuracy::Outputs outputs_;
  std::optional<Accuracy> accuracy_;
  std::string step_key_;   ///< Empty if the step is the default.
  double given_step_ = 0;  ///< The value of that key.
  bool is_fit_dropped_ = false;
  double stable_step_ = 0;
  double resolved_frequency_ = 0;  ///< Above it, no part of the mesh carries a wave faithfully.
};

}  // namespace

std::unique_ptr<Planner> make_planner(Input& input) { return std::make_unique<WavePlanner>(input); }

}  // namespace undula::wave
