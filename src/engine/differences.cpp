#include "src/engine/differences.hpp"

#include <numeric>
#include <utility>

#include "src/engine/unknowns.hpp"

namespace undula {
namespace {

/// Of the outputs, far above their rounding.
constexpr double kLeastChange = 1e-6;

/// The objective's terms, as far as it is linear in the outputs.
std::vector<double> terms_of(const Records& records, std::span<const Simulation::Result> runs, const Seeds& seeds,
                             const Communicator& communicator) {
  std::vector<double> terms;
  for (const auto& [name, seed] : seeds.arrays) {
    std::vector<double> weights(
        std::accumulate(seed.shape.begin(), seed.shape.end(), std::int64_t{1}, std::multiplies()));
    seed.read(ArrayIndex(seed.shape.size()), seed.shape, weights.data());
    const auto record = records.find(name.first);
    std::vector<double> values(weights.size());
    if (record != records.end() && (record->second.is_shared || communicator.is_root()))
      values = std::ranges::find(record->second.arrays, name.second, &Record::Variable::name)->as_doubles();
    communicator.sum(values);
    for (std::size_t n = 0; n < weights.size(); ++n) {
      if (weights[n] != 0) terms.push_back(std::isnan(values[n]) ? 0 : weights[n] * values[n]);
    }
  }
  for (const Simulation::Result& run : runs) {
    for (const auto& [name, factor] : seeds.results) terms.push_back(factor * result_named(run.results, name));
  }
  return terms;
}

}  // namespace

Derivative difference_of_runs(Simulation& simulation, const Overrides& values, Differenced numbers, bool is_repeated,
                              const Seeds& seeds, const Simulation::Observer& observer) {
  Unknown& unknown = numbers.unknown;
  const Communicator& communicator = simulation.plan().domain().communicator;
  std::array<std::vector<double>, 2> terms;
  const auto run = [&](std::size_t number, double shift) {
    Overrides moved = values;
    moved.keys.push_back({unknown.path, moved_number(numbers.value, number, shift)});
    try {
      if (!is_repeated) {
        const Simulation::Result one = simulation.run(moved, observer);
        return terms_of(one.records, {&one, 1}, seeds, communicator);
      }
      const Simulation::Results all = simulation.run_all({moved}, {}, observer);
      if (std::ranges::any_of(all.cases, [](const Simulation::Result& each) { return each.shapes.empty(); }))
        throw RunFailure("one of its runs failed");
      return terms_of(all.records, all.cases, seeds, communicator);
    } catch (const RunFailure& error) {
      throw InputError(error.what());
    }
  };
  unknown.bracket = [&](std::size_t number, std::array<double, 2> shifts) {
    Bracket bracket{.changed = {unknown.path}};
    std::array<std::vector<double>, 2> found;
    for (const int end : {0, 1}) {
      try {
        found[end] = run(number, shifts[end]);
      } catch (const InputError& error) {
        if (std::exchange(bracket.is_one_sided, true)) unknown.refuse(std::string("it cannot move: ") + error.what());
        found[end] = run(number, shifts[end] = 0);
      }
    }
    terms = std::move(found);
    bracket.width = shifts[1] - shifts[0];
    return bracket;
  };
  const auto change = [&](const Bracket& /*bracket*/) { return relative_change(terms[0], terms[1], terms[1]); };
  Derivative derivative{unknown.dimensions, {}};
  for (std::size_t n = 0; n < unknown.numbers.size(); ++n) {
    const double reach = numbers.reaches.empty() ? 0 : numbers.reaches[n];
    const std::optional<Bracket> bracket =
        reach > 0 ? unknown.bracket(n, {-reach, reach})
                  : unknown.fit_bracket(n, change, kLeastChange, 1e-5 * std::abs(unknown.numbers[n]) + 1e-6, false);
    if (!bracket) unknown.refuse();
    const double width = bracket->width;
    derivative.values.push_back(
        std::inner_product(terms[1].begin(), terms[1].end(), terms[0].begin(), 0.0, std::plus(), std::minus()) / width);
  }
  return derivative;
}

}  // namespace undula
