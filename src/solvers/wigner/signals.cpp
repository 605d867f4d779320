#include "src/solvers/wigner/signals.hpp"

#include <fmt/format.h>

#include "src/formula/algebra.hpp"

namespace undula::wigner {
namespace {

constexpr std::size_t kFewestSamples = 4;
/// A sample's share in the spline falls by half or more from each knot to the next, so those this far apart do not
/// meet.
constexpr std::size_t kApart = 96;
/// Of its range: by how much it may differ, within a step, from the line between the ends of that.
constexpr double kMostMissed = 0.05;

}  // namespace

void ControlSignal::describe(Section& section) {
  section.about(
      "A table or an array of time and value. `system.potential`, `system.terms` and `environment.collapse` may use it "
      "by its name.");
  series.convert_to({""});
  series.describe(section);
  section.key("interpolation").one_of({"cubic"}).defaults_to(Node::of("cubic")).help =
      "A spline runs through the samples.";
  section.key("outside").one_of({"error", "hold"});
  section.then([this] {
    if (series.times().size() < kFewestSamples)
      throw InputError(fmt::format("it has {} samples, and a spline needs {}", series.times().size(), kFewestSamples));
  });
}

Samples ControlSignal::samples() const {
  const Curve curve = series.curve();
  return {{series.times(), {0}}, {curve.values, curve.values + curve.rows}, Spline::Beyond::edge};
}

void ControlSignal::review(const Timeline& timeline, Document& document) const {
  if (!document.attempt("signal." + name, [&] { series.require_cover(timeline.start, timeline.end); })) return;
  const Samples own = samples();
  const HostSplines table({&own, 1});
  const auto at = [&](double time) { return table.splines()->derivative(0, time, 0); };
  const auto [least, most] = std::ranges::minmax(own.values);
  double spacing = INFINITY;
  double missed = 0;
  for (std::size_t n = 0; n < own.values.size(); ++n) {
    const double time = own.knots[0][n];
    if (n > 0) spacing = std::min(spacing, time - own.knots[0][n - 1]);
    if (time <= timeline.start || time >= timeline.end) continue;
    const double place = (time - timeline.start) / timeline.step;
    const auto step = static_cast<std::int64_t>(place);
    missed = std::max(missed, std::abs(own.values[n] - std::lerp(at(timeline.time(step)), at(timeline.time(step + 1)),
                                                                 place - std::floor(place))));
  }
  if (missed > kMostMissed * (most - least) + 1e-12 * std::abs(most))
    document.warn(
        "time.step",
        fmt::format("it passes over up to {:.0f}% of the range of signal.{}; a step of {:.3g} meets all its samples",
                    100 * missed / (most - least), name, spacing));
}

Derivative ControlSignal::spread(const std::vector<std::array<double, 2>>& times_and_weights) const {
  const std::vector<double>& knots = series.times();
  Derivative derivative{{{"time", knots}}, std::vector<double>(knots.size())};
  for (std::size_t first = 0; first < std::min(kApart, knots.size()); ++first) {
    Samples comb = samples();
    for (std::size_t n = 0; n < knots.size(); ++n) comb.values[n] = n % kApart == first ? series.factor() : 0;
    const HostSplines table({&comb, 1});
    const std::size_t last = first + (knots.size() - 1 - first) / kApart * kApart;
    for (const auto& [time, weight] : times_and_weights) {
      const std::size_t next = std::ranges::lower_bound(knots, time) - knots.begin();
      const std::size_t nearest =
          std::min(last, first + (std::max(next, first) - first + kApart / 2) / kApart * kApart);
      derivative.values[nearest] += weight * table.splines()->derivative(0, time, 0);
    }
  }
  return derivative;
}

Formula with_signals(const Formula& formula, const std::function<Formula(int, const Formula&)>& replacement) {
  std::vector<Instruction> code;
  for (const Instruction& step : formula.code()) {
    code.push_back(step);
    if (step.op != Op::lookup || code.end()[-2].op != Op::constant) continue;
    const Instruction& argument = code.end()[-3];
    if (argument.op != Op::constant && (argument.op != Op::variable || argument.variable != kTimeVariable)) continue;
    const Formula other = replacement(static_cast<int>(step.value), Formula({code.end() - 3, code.end()}));
    code.resize(code.size() - 3);
    code.insert(code.end(), other.code().begin(), other.code().end());
  }
  return substitute(Formula(std::move(code)), {});
}

std::optional<std::pair<Formula, double>> by_signal(const Formula& formula, int number) {
  std::optional<double> time;
  // The variable of time is free, and stands for a change of the signal.
  const Formula changed = with_signals(formula, [&](int found, const Formula& lookup) {
    if (found != number) return lookup;
    time = lookup.code()[0].value;
    return lookup + variable(kTimeVariable);
  });
  if (!time) return {};
  return {{at_time(derivative(changed, kTimeVariable), 0), *time}};
}

}  // namespace undula::wigner
