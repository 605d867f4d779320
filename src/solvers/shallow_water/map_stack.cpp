#include "src/solvers/shallow_water/map_stack.hpp"

#include <fmt/format.h>

#include "src/io/dates.hpp"
#include "src/io/units.hpp"

namespace undula::shallow_water {
namespace {

constexpr std::size_t kMostOpenFiles = 64;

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

}  // namespace

const ArrayAxis* stack_axis(Quantity& map, const Grid& grid) {
  return map.file() && !map.file()->index && std::ssize(map.array()->axes()) > grid.dimension()
             ? map.array()->axes().data()
             : nullptr;
}

void part_files(MapStack& stack, const Grid& grid) {
  if (stack.maps.size() != 1 || !stack.maps[0].file() || stack.maps[0].file()->tiles.size() < 2) return;
  std::vector<Quantity> parts;
  for (const std::filesystem::path& path : stack.maps[0].file()->tiles) {
    Quantity& part = parts.emplace_back(stack.maps[0]);
    part.close();
    part.file()->tiles = {part.file()->file = path};
  }
  Quantity first = parts[0];
  if (const ArrayAxis* axis = stack_axis(first, grid); axis != nullptr && !axis->times.empty()) stack.maps = parts;
}

std::vector<double> follow_files(MapStack& stack, const Grid& grid, const Document& document) {
  std::map<double, std::pair<Quantity, std::vector<double>>> slices;
  for (Quantity file : stack.maps) {
    const ArrayAxis* axis = stack_axis(file, grid);
    if (axis == nullptr || axis->times.empty()) return {};
    if (stack.maps.size() == 1 && axis->times.size() == 1 && axis->bounds.empty()) return {};
    const std::vector<double> times = run_times(axis->times, *axis, document);
    const std::vector<double> ends = run_times(axis->bounds, *axis, document);
    if (stack.maps.size() > kMostOpenFiles) file.close();
    for (int n = 0; n < std::ssize(times); ++n) {
      const auto own = ends.empty() ? ends : std::vector(&ends[2L * n], &ends[2L * n] + 2);
      if (!slices.emplace(times[n], std::pair(file.slice(n), own)).second)
        throw InputError(fmt::format("it has two maps for {} s", times[n]));
    }
  }
  stack.is_dated = true;
  stack.maps.clear();
  std::vector<double> bounds;
  for (const auto& [time, slice] : slices) {
    stack.times.push_back(time);
    stack.maps.push_back(slice.first);
    bounds.insert(bounds.end(), slice.second.begin(), slice.second.end());
  }
  return bounds.size() == 2 * slices.size() ? bounds : std::vector<double>();
}

void split_stack(MapStack& stack, const Grid& grid) {
  const ArrayAxis* axis = stack.maps.size() == 1 ? stack_axis(stack.maps[0], grid) : nullptr;
  const auto slices = axis != nullptr ? axis->count : std::ssize(stack.maps);
  if (slices != std::max<std::int64_t>(std::ssize(stack.times), 1))
    throw InputError(fmt::format("it has {} maps, and times has {} entries", slices, stack.times.size()));
  const Quantity whole = stack.maps[0];
  stack.maps.resize(slices, whole);
  for (int n = 0; n < slices && axis != nullptr; ++n) stack.maps[n] = whole.slice(n);
}

}  // namespace undula::shallow_water
