#include "src/solvers/shallow_water/rain_maps.hpp"

#include <fmt/format.h>

#include "src/formula/spelling.hpp"
#include "src/io/units.hpp"
#include "src/solvers/shallow_water/map_stack.hpp"
#include "src/solvers/shallow_water/running_totals.hpp"

namespace undula::shallow_water {
namespace {

std::string unit_of(Quantity map) {
  return map.file() && map.file()->converts ? map.file()->unit_of(*map.array()) : "";
}

bool is_like(const std::string& unit, const char* other) {
  return !unit.empty() && is_known_unit(unit) && water_unit_factor(unit, other);
}

/// Whether map `n` is a sum or a mean that runs on from the one before it.
bool runs_on(const std::vector<double>& bounds, std::size_t n) {
  return n > 0 && 2 * n < bounds.size() && bounds[2 * n] == bounds[2 * n - 2];
}

/// When each map begins to hold, and when the last ends.
std::vector<double> periods(const Rain& rain, std::vector<double> times, const std::vector<double>& bounds) {
  if (!bounds.empty()) {
    times = {bounds[0]};
    for (std::size_t n = 0; n < bounds.size(); n += 2) {
      const double start = runs_on(bounds, n / 2) ? times.back() : bounds[n];
      // Some products end a period a second before the next begins.
      if (std::abs(start - times.back()) > 1)
        throw InputError(fmt::format("the period of map {} does not begin where the one before it ends", n / 2 + 1));
      times.back() = start;
      times.push_back(bounds[n + 1]);
    }
  } else if (times.size() > 1 && rain.period == "before") {
    times.insert(times.begin(), 2 * times[0] - times[1]);
  } else if (times.size() > 1) {
    times.push_back(2 * times.back() - times.end()[-2]);
  }
  return times;
}

/// A missing file or slice would else make the map before it last for two.
void require_even(const std::vector<double>& times) {
  for (std::size_t n = 2; n + 1 < times.size(); ++n) {
    const double gap = times[n] - times[n - 1];
    if (gap < 1.5 * std::max(times[n - 1] - times[n - 2], times[n + 1] - times[n])) continue;
    throw InputError(
        fmt::format("a map seems to be missing between {} and {} s; if not, give times", times[n - 1], times[n]));
  }
}

/// The bounds of maps of depths that have none, if they are running totals.
std::vector<double> bounds_of_totals(Rain& rain, const Grid& grid, Document& document) {
  constexpr int kSamples = 32;
  const Box lattice = Box::plane(0, 0, kSamples, grid.dimension() > 1 ? kSamples : 1);
  const auto position = [&](int a, int index) {
    return std::lerp(grid.axes[a].lower(), grid.axes[a].upper(), (index + 0.5) / kSamples);
  };
  const auto depths = [&](std::size_t n) {
    Quantity map = rain.maps[n];
    map.expect_unit("m");
    map.allow_gaps();
    if (map.file()) map.file()->outside = "edge";
    map.reopen(grid);
    std::vector<double> values(lattice.size());
    map.sample_at(position, grid.dimension(), lattice, View<double>::dense(values.data(), lattice));
    return values;
  };
  const bool is_marked = std::ranges::any_of(Quantity(rain.maps[0]).array()->axes(), &ArrayAxis::ends_periods);
  std::vector<double> bounds;
  for (std::size_t n = 0; const double start : starts_of_totals(rain, {rain.times, depths, is_marked}, document))
    bounds.insert(bounds.end(), {start, rain.times[n++]});
  return bounds;
}

/// Of map `n`'s sum or mean, in seconds. A first total may span none.
double span_of(const Rain& rain, const std::vector<double>& bounds, std::size_t n) {
  const double own = rain.times[n + 1] - (runs_on(bounds, n) ? bounds[2 * n] : rain.times[n]);
  return own > 0 ? own : 1;
}

/// Each map is the mean rate since its start. Those that run on are left with what fell since the one before.
void take_differences(Rain& rain, const std::vector<double>& bounds, const Grid& grid, Document& document) {
  const auto shared = std::make_shared<const Grid>(grid);
  for (std::size_t n = rain.maps.size(); n-- > 0;) {
    if (!runs_on(bounds, n)) continue;
    const std::array maps{rain.maps[n - 1], rain.maps[n]};
    const std::array depth{span_of(rain, bounds, n - 1) * rain.unit, span_of(rain, bounds, n) * rain.unit,
                           (rain.times[n + 1] - rain.times[n]) * rain.unit};  // Of a unit of each rate.
    const auto difference = [maps, depth, grid = shared](const Box& box, const View<double>& out) {
      std::array<std::vector<double>, 2> means;
      for (int m = 0; m < 2; ++m) {
        Quantity map = maps[m];
        map.reopen(*grid);
        means[m].resize(box.size());
        map.sample_on_host(*grid, box, View<double>::dense(means[m].data(), box));
      }
      for (std::int64_t at = 0; at < box.size(); ++at)
        out[box.index(at)] = depth_between(means[0][at] * depth[0], means[1][at] * depth[1]) / depth[2];
    };
    rain.maps[n].replace_values(difference, maps[0].version(grid, document) + maps[1].version(grid, document),
                                document);
  }
}

/// Each map holds the depth that fell in its period.
void turn_into_rates(Rain& rain, const std::vector<double>& bounds) {
  if (rain.times.size() != rain.maps.size() + 1)
    throw InputError("its map is of a depth, and not a rate; a stack of such maps needs times");
  for (std::size_t n = 0; n < rain.maps.size(); ++n) {
    rain.maps[n].expect_unit("m");
    if (rain.maps[n].file()) rain.maps[n].file()->scale = 1 / span_of(rain, bounds, n) / rain.unit;
  }
}

}  // namespace

void expect_rate(Quantity& rate, const std::optional<std::string>& stated) {
  const std::string own = unit_of(rate);
  if (!stated && own.empty()) throw InputError(R"(it needs a unit, as in "mm/h" or "in/h")");
  if (own.empty()) return;
  rate.expect_unit(stated.value_or("m/s"));
  if (stated && std::abs(rate.file()->factor_of(*rate.array()) - 1) > 1e-9) {
    throw InputError(fmt::format("unit is {}, but {} is in {}; leave the key out, and the file is converted",
                                 quote(*stated), quote(rate.file()->file.string()), quote(own)));
  }
}

void lay_out_maps(Rain& rain, const Grid& grid, Document& document) {
  if (rain.maps.empty()) return;
  part_files(rain, grid);
  Quantity first = rain.maps[0];
  const ArrayAxis* axis = stack_axis(first, grid);
  std::vector<double> bounds = rain.times.empty() ? follow_files(rain, grid, document) : std::vector<double>();
  if (rain.is_dated && axis->ends_periods && !rain.period) rain.period = "before";
  if (!rain.is_dated) split_stack(rain, grid);
  if (rain.is_dated && bounds.empty()) require_even(rain.times);
  // Beside a rate, a map of depths is a pattern. Beside times and a unit, the input has said what its maps are.
  const bool has_depths = is_like(unit_of(rain.maps[0]), "m");
  const bool sums_periods = has_depths && !rain.has_rate && (!rain.stated_unit || rain.is_dated);
  if (rain.accumulation && !sums_periods && !rain.rate.is_table()) throw InputError(kAccumulationIsForDepths);
  if (sums_periods && bounds.empty()) bounds = bounds_of_totals(rain, grid, document);
  if (sums_periods && bounds.empty() && !rain.period && !rain.times.empty()) {
    throw InputError(
        R"(its maps are of depths, but their file does not say when each fell; give period = "before" if it fell up )"
        R"(to the map's time, as in ERA5 and most radar products, or "after")");
  }
  if (sums_periods && rain.interpolation == "linear") throw InputError("maps of depths cannot be interpolated in time");
  for (std::size_t n = 0; n < rain.maps.size(); ++n) {
    if (runs_on(bounds, n) && (rain.interpolation == "linear" || (has_depths && !sums_periods)))
      throw InputError("its maps run on from one start, so they can be neither interpolated in time nor a pattern");
  }
  if (rain.interpolation == "step" && (rain.is_dated || sums_periods || rain.period))
    rain.times = periods(rain, rain.times, bounds);
  const bool first_spans_nothing = bounds.size() > 2 && rain.interpolation == "step" && bounds[0] >= bounds[1];
  if (std::adjacent_find(rain.times.begin() + (first_spans_nothing ? 1 : 0), rain.times.end(),
                         [](double a, double b) { return !(a < b); }) != rain.times.end())
    throw InputError("the times of its file must rise");
  if (sums_periods) turn_into_rates(rain, bounds);
  for (Quantity& map : rain.maps) {
    const bool was_open = map.is_open();
    const bool is_pattern = rain.stated_unit && (rain.has_rate || has_depths) && !is_like(unit_of(map), "m/s");
    if (!sums_periods && !is_pattern) expect_rate(map, rain.stated_unit);
    if (map.file()) map.file()->rounding = 1e-10 / rain.unit;  // Packing leaves that where no rain fell.
    map.allow_gaps();
    map.place(grid, kCentres, document);
    if (!was_open) map.close();
  }
  take_differences(rain, bounds, grid, document);
  if (first_spans_nothing) rain.maps.erase(rain.maps.begin()), rain.times.erase(rain.times.begin());
  if (rain.times.size() > rain.maps.size()) rain.maps.push_back(rain.maps.back());
}

}  // namespace undula::shallow_water
