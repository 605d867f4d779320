#include "src/solvers/wave/adjoint/targets.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "src/io/monitors/probe.hpp"
#include "src/solvers/wave/given_field.hpp"

namespace undula::wave {
namespace {

const Input& input_at(const Bracket& bracket, int end) {
  return dynamic_cast<const PlannerOf<Input>&>(*bracket.ends[end]).input();
}

/// Null for a loss that the medium lacks.
const Quantity* quantity_of(const Input& input, int field) {
  const Medium& medium = input.medium;
  return std::array{&medium.speed, &medium.density, medium.loss ? &*medium.loss : nullptr, &input.u, &input.u_t}[field];
}

/// Steps are fitted in all fields of the medium together.
bool may_change(const Bracket& bracket, const Input& input, int field) {
  if (quantity_of(input, field) == nullptr) return false;
  if (field < kInitial && input_at(bracket, 0).medium.is_fitted()) return bracket.changes("medium");
  return bracket.changes(
             std::array{"medium.speed", "medium.density", "medium.quality", "initial.u", "initial.u_t"}[field]) ||
         (field == kLoss && bracket.changes("medium.attenuation"));
}

/// The fits of steps are shared among like ones, and so follow a step's place only over a part of a cell.
constexpr double kFittedCells = 0.2;

/// The field's relative rise across the nodes where it has changed most. Its change over that is how far it has moved.
double rise_at_change(const Grid& grid, const Nodes& lower, const Nodes& upper) {
  double change = 0;
  for (std::size_t n = 0; n < lower.size(); ++n) change = std::max(change, std::abs(upper[n] - lower[n]));
  double rise = 0;
  const Box box = grid.interior();
  for (std::int64_t n = 0; n < box.size(); ++n) {
    for (int a = 0; a < grid.dimension() && std::abs(upper[n] - lower[n]) > change / 2; ++a) {
      const int index = box.index(n)[a];
      const std::int64_t stride = box.dense_strides()[a];
      if (index > 0 && index + 1 < box.upper[a]) rise = std::max(rise, std::abs(lower[n + stride] - lower[n - stride]));
    }
  }
  return rise > 0 ? rise / std::ranges::max(lower) : 0;
}

bool is_quality(const Setup& setup, int field) { return field == kLoss && setup.input.medium.rule.length_scale == 0; }

/// A moving step changes 1 / ρc² and 1 / Q in proportion, so the changes of the speed and of Q are taken from those.
Nodes linear_change(const Setup& setup, const Bracket& bracket, int field) {
  const auto sample = [&](int of) {
    return std::array{sample_nodes(*quantity_of(input_at(bracket, 0), of), setup.domain.grid, setup.timeline.start),
                      sample_nodes(*quantity_of(input_at(bracket, 1), of), setup.domain.grid, setup.timeline.start),
                      sample_nodes(*quantity_of(setup.input, of), setup.domain.grid, setup.timeline.start)};
  };
  auto [change, upper, own] = sample(field);
  const auto rho = field == kSpeed ? sample(kDensity) : std::array<Nodes, 3>();
  for (std::size_t n = 0; n < own.size(); ++n) {
    const double lower = change[n];
    change[n] = upper[n] - lower;
    if (is_quality(setup, field)) change[n] *= own[n] / lower * own[n] / upper[n];
    if (field != kSpeed) continue;
    const double compliance = std::pow(own[n] / upper[n], 2) / rho[1][n] - std::pow(own[n] / lower, 2) / rho[0][n];
    change[n] = -own[n] / 2 * (rho[2][n] * compliance + (rho[1][n] - rho[0][n]) / rho[2][n]);
  }
  return change;
}

Points receivers_of(const MonitorSpecs& monitors) {
  Points all;
  for (const auto& monitor : monitors) {
    if (const auto* traces = dynamic_cast<const TraceSpec*>(monitor.get()))
      std::ranges::copy(traces->receivers(), std::back_inserter(all));
  }
  return all;
}

void refuse_points_at_steps(const Setup& setup, const Unknown& unknown, const Points& points) {
  PointWeights weights(setup.domain.grid, setup.input.field(), setup.input.medium);
  for (const std::vector<double>& point : points) {
    if (weights.is_at_step(point))
      unknown.refuse(
          fmt::format("the density changes by over a tenth among the nodes round [{}], so its weights follow "
                      "them; put it on a node",
                      fmt::join(point, ", ")));
  }
}

}  // namespace

Targets::Targets(const Setup& setup, const AdjointSetup& asked) : setup_(setup) {
  for (const Unknown& unknown : asked.unknowns) {
    Target& target = targets_.emplace_back(Target{unknown});
    if (unknown.is_array()) add_array(target, asked.monitors);
    for (std::size_t n = 0; n < unknown.numbers.size(); ++n) add_number(target, n, asked.monitors);
  }
}

void Targets::add_array(Target& target, const MonitorSpecs& monitors) {
  const Input& input = setup_.input;
  const Unknown& unknown = target.unknown;
  for (const Source& source : input.sources) {
    if (unknown.path != source.path + ".signal") continue;
    try {
      source.signal.blank_derivative();
    } catch (const InputError& error) {
      unknown.refuse(error.what());
    }
    target.source = &source;
    changes_sources_ = true;
    return;
  }
  for (int field = 0; field < kNodeFields; ++field) {
    const Quantity* quantity = quantity_of(input, field);
    if (quantity != nullptr && quantity->path() == unknown.path) target.field = static_cast<NodeField>(field);
  }
  if (!target.field) unknown.refuse("it is no number, no signal, and no field of the medium or of the start");
  needed_[*target.field] = true;
  if (target.field < kInitial && input.medium.is_fitted())
    unknown.refuse(
        "the medium has steps or is finer than the mesh, so its nodes are fitted to it; give its fields on the "
        "nodes, with the Simulation's shape, or set medium.smoothing = false");
  if (target.field != kDensity) return;
  Points points = receivers_of(monitors);
  for (const Source& source : input.sources) {
    for (const Element& element : source.elements)
      source.visit(element, setup_.domain.grid,
                   [&](const std::vector<double>& point, double /*measure*/) { points.push_back(point); });
  }
  refuse_points_at_steps(setup_, unknown, points);
}

void Targets::add_number(Target& target, std::size_t number, const MonitorSpecs& monitors) {
  const Input& input = setup_.input;
  const Grid& grid = setup_.domain.grid;
  const auto change = [&](const Bracket& bracket) {
    double most = SourceTerms::change(setup_, input_at(bracket, 0), input_at(bracket, 1));
    double fitted = 0;
    double rise = kLeastStep;
    for (int field = 0; field < kNodeFields; ++field) {
      if (!may_change(bracket, input, field)) continue;
      const auto sample = [&](const Input& of) {
        Nodes nodes = sample_nodes(*quantity_of(of, field), grid, setup_.timeline.start);
        if (is_quality(setup_, field)) std::ranges::transform(nodes, nodes.begin(), [](double q) { return 1 / q; });
        return nodes;
      };
      const Nodes lower = sample(input_at(bracket, 0));
      const Nodes upper = sample(input_at(bracket, 1));
      const bool has_fits = field < kInitial && input.medium.is_fitted();
      double& largest = has_fits ? fitted : most;
      largest = std::max(largest, relative_change(lower, upper, sample(input)));
      if (has_fits) rise = std::max(rise, rise_at_change(grid, lower, upper));
    }
    return std::max(most, fitted / rise / kFittedCells * Unknown::kMostChange / 1.5);
  };
  const bool is_fitted = input.medium.is_fitted();
  target.unknown.refuse_moved_jumps("round it off, as with tanh", is_fitted ? "medium" : "");
  // A source's number is not followed by the fits.
  const bool follows_fits = is_fitted && !is_under(target.unknown.path, "source");
  const std::optional<Bracket> found = target.unknown.fit_bracket(
      number, change, follows_fits ? Unknown::kMostChange / 2.5 : 1e-6, INFINITY, !follows_fits);
  if (!found) target.unknown.refuse();
  const Bracket& bracket = target.brackets.emplace_back(*found);
  for (int field = 0; field < kNodeFields; ++field)
    needed_[field] = needed_[field] || may_change(bracket, input, field);
  changes_sources_ = changes_sources_ || bracket.changes("source") || bracket.changes("survey");
  if (may_change(bracket, input, kDensity) && input.medium.has_density()) {
    Points moving;
    std::array weights{PointWeights(grid, input.field(), input_at(bracket, 0).medium),
                       PointWeights(grid, input.field(), input_at(bracket, 1).medium)};
    std::ranges::copy_if(receivers_of(monitors), std::back_inserter(moving), [&](const std::vector<double>& point) {
      return !std::ranges::equal(weights[0].receiver(point), weights[1].receiver(point), {}, &CellWeight::weight,
                                 &CellWeight::weight);
    });
    refuse_points_at_steps(setup_, target.unknown, moving);
  }
  for (std::size_t n = 0; n < input.sources.size() && input.medium.follows_band(); ++n) {
    const std::array bands{input_at(bracket, 0).sources[n].signal.band({}),
                           input_at(bracket, 1).sources[n].signal.band({})};
    if (bands[0].lowest != bands[1].lowest || bands[0].highest != bands[1].highest)
      target.unknown.refuse("the band over which the loss holds follows it; give medium.band");
  }
  if (bracket.changes("survey.shots"))
    target.unknown.refuse("the receivers may follow the shots; move a [source] instead");
}

std::function<Derivative(const NodeDerivatives&)> Targets::listen_for_numbers(const Target& target,
                                                                              SourceTerms& terms) const {
  std::vector<std::array<std::function<double()>, 2>> sources;
  for (const Bracket& bracket : target.brackets)
    sources.push_back({terms.of_input(input_at(bracket, 0)), terms.of_input(input_at(bracket, 1))});
  return [this, &target, sources](const NodeDerivatives& nodes) {
    Derivative derivative{target.unknown.dimensions, {}};
    for (std::size_t n = 0; n < sources.size(); ++n) {
      const Bracket& bracket = target.brackets[n];
      double sum = sources[n][1]() - sources[n][0]();
      for (int field = 0; field < kNodeFields; ++field) {
        if (!may_change(bracket, setup_.input, field)) continue;
        const Nodes change = linear_change(setup_, bracket, field);
        sum += std::inner_product(change.begin(), change.end(), nodes[field].begin(), 0.0);
      }
      derivative.values.push_back(sum / bracket.width);
    }
    return derivative;
  };
}

std::function<Derivatives(const NodeDerivatives&)> Targets::listen(SourceTerms& terms) const {
  std::map<std::string, std::function<Derivative(const NodeDerivatives&)>> each;
  for (const Target& target : targets_) {
    if (target.source != nullptr) {
      each[target.unknown.key] = [by_signal = terms.by_signal(*target.source)](const NodeDerivatives& /*nodes*/) {
        return by_signal();
      };
    } else if (target.field) {
      const auto add_sources = target.field == kSpeed     ? terms.by_speed()
                               : target.field == kDensity ? terms.by_density()
                                                          : nullptr;
      each[target.unknown.key] = [this, field = *target.field, add_sources](const NodeDerivatives& nodes) {
        Nodes own = nodes[field];
        if (add_sources) add_sources(own);
        return spread_nodes(*quantity_of(setup_.input, field), setup_.domain.grid, std::move(own));
      };
    } else {
      each[target.unknown.key] = listen_for_numbers(target, terms);
    }
  }
  return [each](const NodeDerivatives& nodes) {
    Derivatives all;
    for (const auto& [key, derivative] : each) all[key] = derivative(nodes);
    return all;
  };
}

}  // namespace undula::wave
