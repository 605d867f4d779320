#include "src/mesh/grading.hpp"

#include <algorithm>
#include <cmath>

#include "src/mesh/timeline.hpp"

namespace undula {

std::vector<double> graded_nodes(const Zone& whole, const std::vector<Zone>& zones, double growth) {
  const auto wanted = [&](double x) {
    double spacing = whole.spacing;
    for (const Zone& zone : zones) {
      spacing = std::min(spacing, zone.spacing + std::log(growth) * std::max({zone.lower - x, x - zone.upper, 0.0}));
    }
    return spacing;
  };
  std::vector<double> ends{whole.upper};
  for (const Zone& zone : zones) ends.insert(ends.end(), {zone.lower, zone.upper});
  std::ranges::sort(ends);

  std::vector<double> nodes{whole.lower};
  for (const double end : ends) {
    // An end that would leave a sliver of a cell, and so a tiny time step, gets no node.
    const double start = nodes.back();
    if (end > whole.upper || end - start < (end == whole.upper ? 1e-9 : 0.5) * wanted(end)) continue;
    if (end < whole.upper && whole.upper - end < 0.5 * wanted(end)) continue;
    // The count of wanted cells so far, at points a quarter of a cell apart, is shared out evenly.
    std::vector<double> places{start};
    std::vector<double> counts{0};
    while (places.back() < end) {
      const double next = std::min(end, places.back() + wanted(places.back()) / 4);
      counts.push_back(counts.back() + (next - places.back()) / wanted((next + places.back()) / 2));
      places.push_back(next);
    }
    const auto cells = static_cast<int>(std::max(1.0, parts_needed(counts.back() - 1e-6)));
    for (int n = 1; n < cells; ++n) {
      const double count = counts.back() * n / cells;
      const auto above = std::ranges::upper_bound(counts, count) - counts.begin();
      nodes.push_back(std::lerp(places[above - 1], places[above],
                                (count - counts[above - 1]) / (counts[above] - counts[above - 1])));
    }
    nodes.push_back(end);
  }
  return nodes;
}

std::vector<double> mirrored_nodes(const Zone& whole, const std::vector<Zone>& zones, double growth) {
  const double sum = whole.lower + whole.upper;
  const double middle = sum / 2;
  std::vector<Zone> below;
  for (const Zone& zone : zones) {
    const double from = std::min(zone.lower, sum - zone.upper);
    const double to = std::min({zone.upper, sum - zone.lower, middle});
    // The middle node halves a zone that crosses it, whose end must still get its node.
    const bool is_halved = to == middle && middle - from > 0.01 * zone.spacing;
    below.push_back({from, to, is_halved ? std::min(zone.spacing, middle - from) : zone.spacing});
  }
  std::vector<double> nodes = graded_nodes({whole.lower, middle, whole.spacing}, below, growth);
  for (std::size_t n = nodes.size() - 1; n-- > 0;) nodes.push_back(sum - nodes[n]);
  return nodes;
}

std::vector<Zone> merged(std::vector<Zone> zones) {
  std::ranges::sort(zones, {}, [](const Zone& zone) { return std::pair(zone.spacing, zone.lower); });
  std::vector<Zone> joined;
  for (const Zone& zone : zones) {
    if (joined.empty() || joined.back().spacing != zone.spacing || joined.back().upper < zone.lower) {
      joined.push_back(zone);
    } else {
      joined.back().upper = std::max(joined.back().upper, zone.upper);
    }
  }
  return joined;
}

}  // namespace undula
