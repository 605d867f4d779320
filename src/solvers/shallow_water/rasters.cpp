#include "src/solvers/shallow_water/rasters.hpp"

#include <fmt/format.h>

#include "src/mesh/boxes.hpp"
#include "src/solvers/shallow_water/land.hpp"
#include "src/solvers/shallow_water/rain_maps.hpp"

namespace undula::shallow_water {
namespace {

constexpr double kJustBelowZero = -1e-300;
constexpr Quantity::Bounds kModest{-1e15, 1e15, "a finite number below 1e15 in size"};
constexpr Quantity::Bounds kNotNegative{kJustBelowZero, 1e15, "a finite number that is not negative"};
constexpr Quantity::Bounds kShare{kJustBelowZero, 1, "a share from 0 to 1"};
constexpr Quantity::Bounds kInitialLoss{kJustBelowZero, LandUse::kMostInitialLoss, "a depth in m, of at most 0.5"};
constexpr Quantity::Bounds kHeight{-12'000, 30'000,
                                   "a height in metres (the key nodata names a mark for missing samples)"};

struct Entry {
  Quantity* quantity;
  Quantity::Bounds bounds;
  bool may_lack_values = false;
  const char* unit = nullptr;
};

/// All but the bed and the rain.
std::vector<Entry> plain_fields(Input& input) {
  std::vector<Entry> all{{&input.manning, kNotNegative}};
  const auto add = [&](std::optional<Quantity>& quantity, const Quantity::Bounds& bounds, bool is_initial,
                       const char* unit = nullptr) {
    if (quantity) all.push_back({&*quantity, bounds, is_initial && quantity->file(), unit});
  };
  add(input.initial.level, kModest, true);
  add(input.initial.depth, kNotNegative, true, "m");
  for (int a = 0; a < 2; ++a) {
    add(input.initial.velocity[a], kModest, true, "m/s");
    add(input.initial.discharge[a], kModest, true, "m2/s");
  }
  if (!input.infiltration) return all;
  add(input.infiltration->rate, kNotNegative, false);
  add(input.infiltration->suction, kNotNegative, false, "m");
  add(input.infiltration->moisture_deficit, kShare, false);
  add(input.infiltration->initial_loss, kInitialLoss, false, "m");
  return all;
}

void place(Quantity& quantity, const Grid& grid, Document& document) {
  quantity.allow_gaps();
  quantity.place(grid, kCentres, document);
}

void expect_height(Quantity& height) {
  if (!height.file()) return;
  height.expect_unit("m");
  height.file()->is_height = true;
}

/// NODATA in the initial water is dry. Past the end of a reprojected file is NaN too, but nothing says that it is dry.
void require_cover(const Quantity& layer, const Quantity& bed, const Domain& domain) {
  const Grid& grid = domain.grid;
  if (!grid.georeference || layer.file()->outside == "edge") return;
  Quantity continued = layer;
  continued.file()->outside = "edge";
  continued.reopen(grid);
  domain.communicator.agree([&] {
    for (const Box& block : blocks(domain.owned(kCentres), 1 << 18)) {
      const auto values_of = [&](const Quantity& quantity) {
        std::vector<double> values(block.size());
        quantity.sample_on_host(grid, block, View<double>::dense(values.data(), block));
        return values;
      };
      const std::vector<double> own = values_of(layer);
      if (std::ranges::none_of(own, [](double value) { return std::isnan(value); })) continue;
      const std::vector<double> beyond = values_of(continued);
      const std::vector<double> ground = values_of(bed);
      for (std::int64_t n = 0; n < block.size(); ++n) {
        if (!std::isnan(own[n]) || std::isnan(beyond[n] + ground[n])) continue;
        throw InputError(fmt::format(R"({}: the file ends short of {}; outside = "edge" would continue it)",
                                     layer.path(), grid.describe(block.index(n), kCentres)));
      }
    }
  });
}

}  // namespace

std::vector<Quantity*> layers_of(Input& input) {
  std::vector<Quantity*> layers;
  for (const Entry& entry : plain_fields(input)) layers.push_back(entry.quantity);
  return layers;
}

void place_fields(Input& input, const Grid& grid, Document& document) {
  input.bed.keep_slope();  // A level rim would dam an open side.
  expect_height(input.bed);
  place(input.bed, grid, document);
  if (input.initial.level) expect_height(*input.initial.level);
  if (auto& soil = input.infiltration; soil && soil->rate)
    document.attempt("infiltration", [&] { expect_rate(*soil->rate, soil->stated_unit); });
  for (const Entry& entry : plain_fields(input)) {
    if (entry.unit != nullptr) entry.quantity->expect_unit(entry.unit);
    place(*entry.quantity, grid, document);
  }
  for (Rain& rain : input.rains) document.attempt(rain.path, [&] { lay_out_maps(rain, grid, document); });
  if (input.atmosphere) input.atmosphere->place(grid, document);
  for (Fault& fault : input.faults) document.attempt(fault.path, [&] { fault.place(grid); });
  if (input.land_use && document.attempt("land_use", [&] { input.land_use->place(grid, document); }))
    follow_land_use(input, grid);
}

FieldRanges field_ranges(Input& input, const Domain& domain, Span span) {
  const double start = span.start;
  FieldRanges ranges{input.bed.checked_range(domain, start, input.bed.file() ? kHeight : kModest, &input.bed)};
  if (input.land_use)
    input.land_use->require_rows(domain, input.bed, !input.states_manning && input.land_use->gives(LandUse::kManning));
  if (input.atmosphere) input.atmosphere->settle(domain, start, span.end);
  for (const auto& [quantity, bounds, may_lack_values, unit] : plain_fields(input)) {
    if (may_lack_values) require_cover(*quantity, input.bed, domain);
    const ValueRange range = quantity->checked_range(domain, start, bounds, may_lack_values ? quantity : &input.bed);
    if (quantity == &input.manning) ranges.manning = range;
    if (input.initial.level && quantity == &*input.initial.level) ranges.deepest = range.most - ranges.bed.least;
    if (input.initial.depth && quantity == &*input.initial.depth) ranges.deepest = range.most;
  }
  for (const Rain& rain : input.rains) {
    double& peak = ranges.map_peaks.emplace_back(rain.maps.empty() ? 1 : 0);
    for (std::size_t n = 0; n < rain.maps.size(); ++n) {
      // A file may hold a year, of which the run needs a day.
      if (rain.is_dated &&
          ((n > 0 && rain.times[n - 1] >= span.end) || (n + 1 < rain.times.size() && rain.times[n + 1] <= start)))
        continue;
      Quantity map = rain.maps[n];
      map.reopen(domain.grid);
      try {
        peak = std::max(peak, map.checked_range(domain, start, kNotNegative, &input.bed).most);
      } catch (const InputError& error) {
        if (rain.times.empty()) throw;
        throw InputError(fmt::format("{}, in the map for {} s", error.what(), rain.times[n]));
      }
    }
  }
  return ranges;
}

void review_bed(const Input& input, const ValueRange& bed, Document& document) {
  if (input.bed.file() && (bed.least == -9999 || std::abs(bed.least + 9999 * 0.3048) < 0.01))
    document.complain("terrain.bed", "it has heights of -9999, but names no NODATA; nodata = -9999 masks them");
}

void review_manning(const Input& input, const ValueRange& manning, Document& document) {
  const bool has_classes = input.land_use && input.land_use->gives(LandUse::kManning);
  if (!input.states_manning && !has_classes && (input.bed.file() || !input.rains.empty())) {
    document.complain("terrain.manning",
                      fmt::format("this key is needed with {}: Manning's n is about 0.015 on paving, 0.035 in rivers "
                                  "and on grass, and 0.1 in woods; 0 means no friction",
                                  input.rains.empty() ? "a raster bed" : "rain"));
  }
  if (has_classes || manning.most <= 1 || (manning.most <= kMostManning && manning.least < 1)) return;
  document.complain("terrain.manning",
                    fmt::format("it reaches {:.6g}, but Manning's n is from 0.01 to 1, and up to {} in buildings; a "
                                "land-use code must be mapped to n by [land_use], and Strickler's k is 1 / n",
                                manning.most, kMostManning));
}

}  // namespace undula::shallow_water
