#include "src/solvers/shallow_water/earth/atmosphere.hpp"

#include <fmt/format.h>

#include "src/solvers/shallow_water/map_stack.hpp"

namespace undula::shallow_water {
namespace {

constexpr std::array kAirKeys{"wind_x", "wind_y", "pressure"};
constexpr Quantity::Bounds kWind{-200, 200, "a speed in m/s, of at most 200"};
constexpr Quantity::Bounds kPressure{-2e5, 2e5, "a pressure in Pa, of at most 200,000"};
/// Of a formula's range: how far it may be from linear between two of its times.
constexpr double kBend = 2e-3;

std::vector<double> coarse_samples(const Quantity& field, const Grid& grid, double time) {
  constexpr int kMostAlong = 96;
  const Box lattice = Box::plane(0, 0, std::min(grid.axes[0].cells(), kMostAlong),
                                 grid.dimension() > 1 ? std::min(grid.axes[1].cells(), kMostAlong) : 1);
  const auto position = [&](int a, int index) {
    return std::lerp(grid.axes[a].lower(), grid.axes[a].upper(), (index + 0.5) / lattice.extent(a));
  };
  std::vector<double> values(lattice.size());
  field.sample_at(position, grid.dimension(), lattice, View<double>::dense(values.data(), lattice), time);
  return values;
}

double median_of(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  std::ranges::sort(values);
  return values.empty() ? 0 : values[values.size() / 2];
}

/// The times of a formula.
class Timing {
 public:
  Timing(const Quantity& field, const Grid& grid, double start, double end) : field_(field), grid_(grid) {
    // A power of two, so that a longer run has the same times.
    const double span = std::exp2(std::floor(std::log2((end - start) / 32)));
    std::vector<std::vector<double>> coarse;
    double least = INFINITY;
    double most = -least;
    for (double n = 0; start + (n - 1) * span < end; ++n) {
      for (const double value : coarse.emplace_back(at(start + n * span)))
        least = std::fmin(least, value), most = std::fmax(most, value);
    }
    tolerance_ = kBend * (most - least) + 1e-9;
    times = {start};
    for (std::size_t n = 1; n < coarse.size(); ++n)
      halve(times.back(), start + static_cast<double>(n) * span, coarse[n - 1], coarse[n], kMostHalvings);
  }

  std::vector<double> times;

 private:
  static constexpr int kMostHalvings = 10;

  std::vector<double> at(double time) const { return coarse_samples(field_, grid_, time); }

  void halve(double from, double to, const std::vector<double>& first, const std::vector<double>& last, int halvings) {
    const auto bends = [&](const std::vector<double>& values, double part) {
      for (std::size_t n = 0; n < values.size(); ++n) {
        if (std::abs(values[n] - std::lerp(first[n], last[n], part)) > tolerance_) return true;
      }
      return false;
    };
    // The golden section keeps in step with no period.
    constexpr double kGolden = 0.382;
    const std::vector<double> middle = at((from + to) / 2);
    if (halvings == 0 || !(bends(middle, 0.5) || bends(at(std::lerp(from, to, kGolden)), kGolden)))
      return times.push_back(to);
    halve(from, (from + to) / 2, first, middle, halvings - 1);
    halve((from + to) / 2, to, middle, last, halvings - 1);
  }

  const Quantity& field_;
  const Grid& grid_;
  double tolerance_ = 0;
};

}  // namespace

void Atmosphere::describe(Section& section) {
  section.about("Each field is a formula of x, y and t, or a file with times, between which it is linear.");
  section.optional("wind_x", fields[0].maps, "The wind at 10 m that blows toward +x, or the east, in m/s.").of_time();
  section.optional("wind_y", fields[1].maps, "That toward +y, or the north.").of_time();
  section.optional("pressure", fields[2].maps, "At sea level, in Pa. Only its differences matter.").of_time();
  section.optional("times", times, "Of each map, in s, for lists of fields and files that state none.");
  section.optional("drag", drag, "The wind's coefficient. By default Garratt's, (0.75 + 0.067 U) / 1000, up to 0.0035.")
      .at_least(0)
      .at_most(0.1);
  section.optional("air_density", air_density, "In kg/m³.").above(0);
  section.optional("water_density", water_density, "In kg/m³.").above(0);
  section.then([this] {
    if (std::ranges::all_of(fields, [](const MapStack& field) { return field.maps.empty(); }))
      throw InputError("it does nothing; give wind_x, wind_y or pressure");
    if (std::ranges::adjacent_find(times, std::greater_equal{}) != times.end()) throw InputError("times must rise");
  });
}

void Atmosphere::place(const Grid& grid, Document& document) {
  for (std::size_t n = 0; n < fields.size(); ++n) {
    MapStack& field = fields[n];
    if (field.maps.empty()) continue;
    document.attempt(fmt::format("atmosphere.{}", kAirKeys[n]), [&] {
      part_files(field, grid);
      if (times.empty()) follow_files(field, grid, document);
      if (!field.is_dated && (field.maps.size() > 1 || stack_axis(field.maps[0], grid) != nullptr)) field.times = times;
      if (!field.is_dated) split_stack(field, grid);
      for (Quantity& map : field.maps) {
        const bool was_open = map.is_open();
        map.expect_unit(n < 2 ? "m/s" : "Pa");
        map.place(grid, kCentres, document);
        if (!was_open) map.close();
      }
    });
  }
}

void Atmosphere::settle(const Domain& domain, double start, double end) {
  for (std::size_t n = 0; n < fields.size(); ++n) {
    MapStack& field = fields[n];
    const bool is_formula = field.maps.size() == 1 && !field.maps[0].file();
    if (is_formula && field.maps[0].formula().uses(kTimeVariable) && end > start)
      field.times = Timing(field.maps[0], domain.grid, start, end).times;
    if (!field.times.empty() && (field.times.front() > start || field.times.back() < end)) {
      throw InputError(fmt::format("atmosphere.{}: its maps run from {} to {} s, but the run from {} to {}",
                                   kAirKeys[n], field.times.front(), field.times.back(), start, end));
    }
    const std::size_t count = std::max(field.times.size(), field.maps.size());
    for (std::size_t m = 0; m < count; m += is_formula ? ceil_div<std::size_t>(count, 16) : 1) {
      if ((m > 0 && field.times[m - 1] >= end) || (m + 1 < count && field.times[m + 1] <= start)) continue;
      Quantity map = field.maps[is_formula ? 0 : m];
      map.reopen(domain.grid);
      const ValueRange range =
          map.checked_range(domain, field.times.empty() ? start : field.times[m], n < 2 ? kWind : kPressure);
      if (n == 2 && !ambient_pressure)
        ambient_pressure = median_of(coarse_samples(map, domain.grid, field.times.empty() ? start : field.times[m]));
      if (n == 2 && range.least > 800 && range.most < 1100)
        throw InputError(
            fmt::format("atmosphere.pressure: it is about {:.0f}, which seems to be in hPa; it must be in Pa, "
                        "or its file must have unit = \"hPa\" beside it",
                        range.most));
    }
  }
}

}  // namespace undula::shallow_water
