#include "src/solvers/shallow_water/earth/tide.hpp"

#include <numbers>
#include <numeric>

#include "src/io/geo/georeference.hpp"

namespace undula::shallow_water {
namespace {

constexpr int kTideSamples = 1 << 12;
/// In metres.
constexpr double kTideTolerance = 1e-4;

void halve_until_straight(const TimeSeries& series, double from, double to, int halvings, std::vector<double>& times) {
  const double middle = (from + to) / 2;
  if (halvings == 0 || std::abs(series(middle) - (series(from) + series(to)) / 2) < kTideTolerance) return;
  times.push_back(middle);
  halve_until_straight(series, from, middle, halvings - 1, times);
  halve_until_straight(series, middle, to, halvings - 1, times);
}

/// Points that double back are sorted along the axis on which they spread most. Returns where each stood before.
std::vector<std::size_t> put_in_order(std::vector<Vertex>& points) {
  const std::vector<Vertex> given = points;
  std::vector<std::size_t> order(given.size());
  std::iota(order.begin(), order.end(), 0);
  bool doubles_back = false;
  for (std::size_t n = 2; n < given.size(); ++n) {
    const auto heading = [&](std::size_t m) {
      return std::atan2(given[m][1] - given[m - 1][1], given[m][0] - given[m - 1][0]);
    };
    doubles_back = doubles_back || std::cos(heading(n) - heading(n - 1)) < -0.7;
  }
  if (!doubles_back) return order;
  const auto spread = [&](int a) {
    const auto [least, most] = std::ranges::minmax(given, {}, [a](const Vertex& point) { return point[a]; });
    return most[a] - least[a];
  };
  const int axis = spread(0) > spread(1) ? 0 : 1;
  std::ranges::stable_sort(order, {}, [&](std::size_t n) { return given[n][axis]; });
  for (std::size_t n = 0; n < order.size(); ++n) points[n] = given[order[n]];
  return order;
}

}  // namespace

Tide::Tide(const Side& side, const Grid& grid, const Timeline& timeline)
    : side_(side), grid_(grid), timeline_(timeline) {
  if (side.stations.size() < 2) return;
  const auto tidy = [&] {
    std::erase_if(times_, [&](double time) { return time < timeline.start || time > timeline.end; });
    std::ranges::sort(times_);
    times_.erase(std::unique(times_.begin(), times_.end()), times_.end());
  };
  times_ = {timeline.start, timeline.end};
  for (const Station& station : side.stations) {
    std::vector<double> point = station.position;
    bring_onto(grid, point);
    stations_.push_back({point[0], point.back()});
    times_.insert(times_.end(), station.value.times().begin(), station.value.times().end());
    for (int n = 0; n < kTideSamples / 16 && !station.value.is_table(); ++n)
      times_.push_back(std::lerp(timeline.start, timeline.end, std::fmod(n * std::numbers::phi, 1)));
  }
  for (const Station& station : side.stations) {
    tidy();
    for (std::size_t n = 1, count = times_.size(); n < count; ++n)
      halve_until_straight(station.value, times_[n - 1], times_[n], 10, times_);
  }
  tidy();
  for (const std::size_t n : put_in_order(stations_))
    std::ranges::transform(times_, std::back_inserter(levels_.emplace_back()), std::cref(side.stations[n].value));
}

double Tide::place_of(const Vertex& point) const {
  std::pair<double, double> nearest{INFINITY, 0};
  const double squeeze = grid_.scale(0, point[1]) / grid_.scale(1, point[1]);
  for (std::size_t n = 1; n < stations_.size(); ++n) {
    const Vertex way{squeeze * (stations_[n][0] - stations_[n - 1][0]), stations_[n][1] - stations_[n - 1][1]};
    const Vertex off{squeeze * (point[0] - stations_[n - 1][0]), point[1] - stations_[n - 1][1]};
    const double part =
        std::clamp((off[0] * way[0] + off[1] * way[1]) / (way[0] * way[0] + way[1] * way[1] + 1e-300), 0.0, 1.0);
    nearest = std::min(nearest,
                       {std::hypot(off[0] - part * way[0], off[1] - part * way[1]), static_cast<double>(n - 1) + part});
  }
  return nearest.second;
}

std::vector<double> Tide::levels_at(const Vertex& point) const {
  const double place = place_of(point);
  const std::size_t first = std::min(static_cast<std::size_t>(place), stations_.size() - 2);
  std::vector<double> levels(times_.size());
  for (std::size_t n = 0; n < levels.size(); ++n)
    levels[n] = std::lerp(levels_[first][n], levels_[first + 1][n], place - static_cast<double>(first));
  return levels;
}

Tide::Swing Tide::swing_at(const Vertex& point) const {
  const std::vector<double> levels = stations_.empty() ? std::vector<double>() : levels_at(point);
  Drive drive;
  drive.curve = levels.empty()
                    ? side_.series().curve()
                    : Curve{.times = times_.data(), .values = levels.data(), .rows = static_cast<int>(levels.size())};
  drive.exterior.position = point;
  const double dt = (timeline_.end - timeline_.start) / kTideSamples;
  double last = drive.level_at(timeline_.start);
  Swing swing{last, last, 0};
  for (int n = 1; n <= kTideSamples; ++n) {
    const double level = drive.level_at(timeline_.start + n * dt);
    swing = {std::min(swing.lowest, level), std::max(swing.highest, level),
             std::max(swing.fastest_change, std::abs(level - last) / dt)};
    last = level;
  }
  if (side_.varies()) return swing;
  const auto [lowest, highest] = side_.series().range(timeline_.start, timeline_.end);
  return {lowest, highest, swing.fastest_change};
}

}  // namespace undula::shallow_water
