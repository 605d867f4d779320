#include "src/solvers/shallow_water/rain_maps.hpp"

#include <fmt/format.h>

#include "src/formula/spelling.hpp"
#include "src/io/dates.hpp"
#include "src/io/units.hpp"

namespace undula::shallow_water {
namespace {

std::string unit_of(Quantity& map) {
  return map.file() && map.file()->converts ? map.file()->unit_of(*map.array()) : "";
}

bool is_like(const std::string& unit, const char* other) {
  return !unit.empty() && is_known_unit(unit) && water_unit_factor(unit, other);
}

/// Coordinates of a time axis, in seconds of the run.
std::vector<double> run_times(std::vector<double> values, const ArrayAxis& axis, const Document& document) {
  const std::optional<CfTime> dated = CfTime::parse(axis.unit, axis.calendar);
  const std::optional<Date> start = start_date(document);
  if (dated && !start) {
    throw InputError(fmt::format("its maps are of {} to {}, but time.start is no date; make it one, or give times",
                                 to_iso(dated->date_of(axis.times.front())),
                                 to_iso(dated->date_of(axis.times.back()))));
  }
  if (!dated && axis.unit.empty()) throw InputError("the time axis of its file has no unit; give times");
  // Days in single precision are only good to a fraction of a second.
  for (double& value : values) {
    value = dated ? std::round(dated->seconds_since(*start, value)) : value * required_unit_factor(axis.unit, "s");
  }
  return values;
}

/// When each map begins to hold, and when the last ends.
std::vector<double> periods(const Rain& rain, std::vector<double> times, const std::vector<double>& bounds) {
  if (!bounds.empty()) {
    times = {bounds[0]};
    for (std::size_t n = 0; n < bounds.size(); n += 2) {
      // Some products end a period a second before the next begins.
      if (std::abs(bounds[n] - times.back()) > 1)
        throw InputError(fmt::format("the period of map {} does not begin where the one before it ends", n / 2 + 1));
      times.back() = bounds[n];
      times.push_back(bounds[n + 1]);
    }
  } else if (times.size() > 1 && rain.period == "before") {
    times.insert(times.begin(), 2 * times[0] - times[1]);
  } else if (times.size() > 1) {
    times.push_back(2 * times.back() - times.end()[-2]);
  }
  return times;
}

void split_stack(Rain& rain, std::int64_t slices) {
  if (slices != std::max<std::int64_t>(std::ssize(rain.times), 1))
    throw InputError(fmt::format("the file has {} maps, and times has {} entries", slices, rain.times.size()));
  const Quantity stack = rain.maps[0];
  rain.maps.resize(slices, stack);
  for (int n = 0; n < slices && slices > 1; ++n) rain.maps[n] = stack.slice(n);
}

/// Each map holds the depth that fell in its period.
void turn_into_rates(Rain& rain) {
  if (rain.times.size() != rain.maps.size() + 1)
    throw InputError("its map is of a depth, and not a rate; a stack of such maps needs times");
  for (std::size_t n = 0; n < rain.maps.size(); ++n) {
    rain.maps[n].expect_unit("m");
    if (rain.maps[n].file()) rain.maps[n].file()->scale = 1 / (rain.times[n + 1] - rain.times[n]) / rain.unit;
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

void lay_out_maps(Rain& rain, const Grid& grid, const Document& document) {
  if (rain.maps.empty()) return;
  std::vector<double> bounds;
  if (rain.maps.size() == 1 && rain.maps[0].file()) {
    const std::vector<ArrayAxis>& axes = rain.maps[0].array()->axes();
    const bool is_stack = std::ssize(axes) > grid.dimension() && !rain.maps[0].file()->index;
    rain.is_dated = is_stack && rain.times.empty() && (axes[0].times.size() > 1 || !axes[0].bounds.empty());
    if (rain.is_dated) {
      rain.times = run_times(axes[0].times, axes[0], document);
      bounds = run_times(axes[0].bounds, axes[0], document);
    }
    split_stack(rain, is_stack ? axes[0].count : 1);
  }
  // Beside a rate, a map of depths is a pattern. Beside times and a unit, the input has said what its maps are.
  const bool has_depths = is_like(unit_of(rain.maps[0]), "m");
  const bool sums_periods = has_depths && !rain.has_rate && (!rain.stated_unit || rain.is_dated);
  if (sums_periods && bounds.empty() && !rain.period && !rain.times.empty()) {
    throw InputError(
        R"(its maps are of depths, but their file does not say when each fell; give period = "before" if it fell up )"
        R"(to the map's time, as in ERA5 and most radar products, or "after")");
  }
  if (sums_periods && rain.interpolation == "linear") throw InputError("maps of depths cannot be interpolated in time");
  if (rain.interpolation == "step" && (rain.is_dated || sums_periods || rain.period))
    rain.times = periods(rain, rain.times, bounds);
  if (std::ranges::adjacent_find(rain.times, [](double a, double b) { return !(a < b); }) != rain.times.end())
    throw InputError("the times of its file must rise");
  if (sums_periods) turn_into_rates(rain);
  for (Quantity& map : rain.maps) {
    const bool is_pattern = rain.stated_unit && (rain.has_rate || has_depths) && !is_like(unit_of(map), "m/s");
    if (!sums_periods && !is_pattern) expect_rate(map, rain.stated_unit);
    if (map.path() != rain.maps.back().path()) map.close();
  }
  if (rain.times.size() > rain.maps.size()) rain.maps.push_back(rain.maps.back());
}

}  // namespace undula::shallow_water
