#include "src/solvers/wave/adjoint/source_terms.hpp"

#include <numeric>

#include "src/solvers/wave/drive.hpp"

namespace undula::wave {
namespace {

std::vector<double> driven(const Setup& setup, std::size_t steps, const std::function<double(double)>& signal) {
  Drive drive([&](double time, std::span<double> value) { value[0] = signal(time); }, 1, setup.timeline,
              setup.transformed_band);
  std::vector<double> values(steps);
  for (std::int64_t step = 0; step < std::ssize(values); ++step) values[step] = drive.at(step)[0];
  return values;
}

std::vector<double> strengths(const Setup& setup, std::size_t steps, const Source& source, const Element& element) {
  std::vector<double> values = driven(setup, steps, [&](double time) {
    return source.strength(element, time, setup.timeline, setup.transformed_band > 0);
  });
  values[0] *= Drive::kFirstShare;
  return values;
}

std::vector<CellWeight> cells_of(const Setup& setup, const Input& input, const Source& source, const Element& element) {
  const Grid& grid = setup.domain.grid;
  PointWeights weights(grid, input.field(), input.medium);
  std::vector<CellWeight> cells = source.cells(element, grid, input.field(), weights, grid.whole());
  std::ranges::sort(cells, {}, &CellWeight::at);
  return cells;
}

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double& node_below(const Grid& grid, Nodes& nodes, const std::vector<double>& point) {
  return View<double>::dense(nodes.data(), grid.interior())[grid.cell_at(point)];
}

}  // namespace

int SourceTerms::listen(const Input& input, const Source& source, const Element& element) {
  return listeners_.add(cells_of(setup_, input, source, element));
}

double SourceTerms::heard(int listener, const Source& source, const Element& element) const {
  const std::span<const double> series = listeners_.series(listener);
  return dot(series, strengths(setup_, series.size(), source, element));
}

std::function<double()> SourceTerms::of_input(const Input& input) {
  std::vector<int> listeners;
  for (const Source& source : input.sources) {
    for (const Element& element : source.elements) listeners.push_back(listen(input, source, element));
  }
  return [this, &input, listeners] {
    if (input.sources.empty()) return 0.0;
    double sum = dot(by_reference_, driven(setup_, by_reference_.size(), input.sources[0].signal));
    auto listener = listeners.begin();
    for (const Source& source : input.sources) {
      for (const Element& element : source.elements) sum += heard(*listener++, source, element);
    }
    return sum;
  };
}

std::function<Derivative()> SourceTerms::by_signal(const Source& source) {
  std::vector<int> listeners;
  for (const Element& element : source.elements) listeners.push_back(listen(setup_.input, source, element));
  return [this, &source, listeners] {
    const Timeline& timeline = setup_.timeline;
    const auto spread = [&](const std::vector<double>& by_step, const auto& use) {
      const std::vector<double> by_time = Drive::transposed(by_step, timeline, setup_.transformed_band);
      for (std::size_t n = 0; n < by_time.size(); ++n)
        use(timeline.start + static_cast<double>(n) * timeline.step, by_time[n]);
    };
    Derivative derivative = source.signal.blank_derivative();
    for (std::size_t n = 0; n < listeners.size(); ++n) {
      const std::span<const double> series = listeners_.series(listeners[n]);
      std::vector<double> by_step(series.begin(), series.end());
      by_step[0] *= Drive::kFirstShare;
      spread(by_step, [&](double time, double weight) {
        source.spread(source.elements[n], time, timeline, setup_.transformed_band > 0, weight, derivative);
      });
    }
    if (&source == &setup_.input.sources.front() && source.signal.rows() == 0)
      spread(by_reference_, [&](double time, double weight) { source.signal.spread(0, time, weight, derivative); });
    return derivative;
  };
}

/// A piston's strength, and the delays that focus an array, go as one over a speed.
std::function<void(Nodes&)> SourceTerms::by_speed() {
  std::vector<std::tuple<const Source*, const Element*, int>> scaled;
  for (const Source& source : setup_.input.sources) {
    for (const Element& element : source.elements) {
      if (source.is_surface() || element.focusing > 0)
        scaled.emplace_back(&source, &element, listen(setup_.input, source, element));
    }
  }
  return [this, scaled](Nodes& nodes) {
    const Grid& grid = setup_.domain.grid;
    const Medium& medium = setup_.input.medium;
    for (const auto& [source, element, listener] : scaled) {
      if (source->is_surface())
        node_below(grid, nodes, element->centre) -=
            heard(listener, *source, *element) / medium.speed_at(grid, element->centre);
      const double reach = 1e-3 * std::min(setup_.timeline.step, element->focusing);
      for (const double shift : {-reach, reach}) {
        if (shift == 0) continue;
        Element moved = *element;
        moved.delay += shift;
        node_below(grid, nodes, source->focus()) -=
            heard(listener, *source, moved) / (2 * shift) * element->focusing / medium.speed_at(grid, source->focus());
      }
    }
  };
}

/// Between the nodes, a source has the density of each over that of its own place.
std::function<void(Nodes&)> SourceTerms::by_density() {
  const Grid& grid = setup_.domain.grid;
  const auto visit_terms = [this, &grid](const Source& source, const Element& element, const auto& use) {
    PointWeights weights(grid, setup_.input.field(), setup_.input.medium);
    source.visit(element, grid, [&](const std::vector<double>& point, double measure) {
      use(weights.source_terms(point), measure * element.weight);
    });
  };
  std::map<Index, int> listeners;
  for (const Source& source : setup_.input.sources) {
    for (const Element& element : source.elements) {
      visit_terms(source, element, [&](const std::vector<PointWeights::Term>& terms, double /*measure*/) {
        for (const PointWeights::Term& term : terms) {
          if (!term.driven.empty() && !listeners.contains(term.driven[0].at))
            listeners[term.driven[0].at] = listeners_.add({{term.driven[0].at, 1}});
        }
      });
    }
  }
  return [this, &grid, listeners, visit_terms](Nodes& nodes) {
    const auto by_density = View<double>::dense(nodes.data(), grid.interior());
    for (const Source& source : setup_.input.sources) {
      for (const Element& element : listeners.empty() ? std::vector<Element>() : source.elements) {
        const std::vector<double> signal = strengths(setup_, listeners_.series(0).size(), source, element);
        std::map<Index, double> heard_at;
        visit_terms(source, element, [&](const std::vector<PointWeights::Term>& terms, double measure) {
          double total = 0;
          for (const PointWeights::Term& term : terms) {
            if (term.driven.empty()) continue;
            const auto [known, is_new] = heard_at.try_emplace(term.driven[0].at);
            if (is_new) known->second = dot(listeners_.series(listeners.at(known->first)), signal);
            const double part = measure * term.driven[0].weight * known->second;
            by_density[term.node] += part / term.density;
            total += part;
          }
          for (const PointWeights::Term& term : terms) by_density[term.node] -= total * term.share;
        });
      }
    }
  };
}

double SourceTerms::change(const Setup& setup, const Input& lower, const Input& upper) {
  std::array<std::vector<double>, 3> weights;
  std::array<std::vector<double>, 3> signals;
  const std::array inputs{&lower, &upper, &setup.input};
  for (std::size_t s = 0; s < lower.sources.size(); ++s) {
    for (std::size_t e = 0; e < lower.sources[s].elements.size(); ++e) {
      std::map<Index, std::array<double, 3>> cells;
      for (int n = 0; n < 3; ++n) {
        const Source& source = inputs[n]->sources[s];
        for (const CellWeight& cell : cells_of(setup, *inputs[n], source, source.elements[e]))
          cells[cell.at][n] = cell.weight;
        for (std::int64_t step = 0; step <= setup.timeline.steps; ++step)
          signals[n].push_back(source.strength(source.elements[e], setup.timeline.time(step), setup.timeline, false));
      }
      for (const auto& [at, each] : cells) {
        for (int n = 0; n < 3; ++n) weights[n].push_back(each[n]);
      }
    }
  }
  return std::max(relative_change(weights[0], weights[1], weights[2]),
                  relative_change(signals[0], signals[1], signals[2]));
}

}  // namespace undula::wave
