#include "src/io/geo/area.hpp"

#include <fmt/format.h>

#include <map>

#include "src/formula/spelling.hpp"
#include "src/io/input/geometry.hpp"

namespace undula {
namespace {

/// A flood model's regions, if in degrees, span far less than this.
constexpr double kMostDegrees = 2;

/// The first cell of [from, to) whose centre is not below `coordinate`.
int first_from(const Grid& grid, int a, double coordinate, int from, int to) {
  const double index =
      a < grid.dimension() ? std::ceil(grid.axes[a].locate(Place::half, coordinate) - 1e-9) : (coordinate > 0 ? 1 : 0);
  return static_cast<int>(std::clamp<double>(index, from, to));
}

double row_coordinate(const Grid& grid, int row) {
  return grid.dimension() > 1 ? grid.axes[1].coordinate(Place::half, row) : 0;
}

/// Where the outline crosses each row of cell centres.
std::map<int, std::vector<double>> crossings(const Polygon& polygon, const Grid& grid, const Box& box) {
  std::map<int, std::vector<double>> by_row;
  const auto row_from = [&](double y) { return first_from(grid, 1, y, box.lower[1], box.upper[1]); };
  for (const Ring& ring : polygon) {
    for (std::size_t n = 0; n < ring.size(); ++n) {
      const auto [low, high] = std::minmax(ring[n], ring[(n + 1) % ring.size()],
                                           [](const Vertex& a, const Vertex& b) { return a[1] < b[1]; });
      for (int row = row_from(low[1]), end = row_from(high[1]); row < end; ++row)
        by_row[row].push_back(std::lerp(low[0], high[0], (row_coordinate(grid, row) - low[1]) / (high[1] - low[1])));
    }
  }
  return by_row;
}

std::vector<Box> merged(std::vector<Box> runs) {
  std::ranges::sort(runs, {}, [](const Box& run) { return std::pair(run.lower[1], run.lower[0]); });
  std::vector<Box> joined;
  for (const Box& run : runs) {
    if (joined.empty() || joined.back().lower[1] != run.lower[1] || joined.back().upper[0] < run.lower[0]) {
      joined.push_back(run);
    } else {
      joined.back().upper[0] = std::max(joined.back().upper[0], run.upper[0]);
    }
  }
  return joined;
}

}  // namespace

std::vector<Vertex> vertices_of(const std::vector<std::vector<double>>& points, std::size_t fewest) {
  if (points.size() < fewest || !std::ranges::all_of(points, [](const auto& point) { return point.size() == 2; }))
    throw InputError(
        fmt::format("expected {} or more points of two coordinates, as in [[0, 0], [1, 0], [1, 1]]", fewest));
  std::vector<Vertex> vertices(points.size());
  for (std::size_t n = 0; n < points.size(); ++n) vertices[n] = {points[n][0], points[n][1]};
  return vertices;
}

void Area::describe(Section& section) {
  section.optional("file", file_, "Polygons in GeoJSON (.geojson, .json), or a text table of x and y.");
  section.optional("crs", crs_,
                   "The file's coordinate system, as in `EPSG:4326`; or `mesh` to take its numbers as they are.");
  section.optional("polygon", outline_, "The vertices of one polygon.");
  section.optional("center", centre_, "The centre of a circle.");
  section.optional("radius", radius_, "Its radius.").above(0);
  section.optional("lower", lower_, "The lowest corner of a box.");
  section.optional("upper", upper_, "Its opposite corner.");
  section.then([this] {
    const std::array given{file_.has_value(), !outline_.empty(), !centre_.empty(), !lower_.empty()};
    if (std::ranges::count(given, true) > 1) throw InputError("give only one of file, polygon, center and lower");
    if (centre_.empty() == radius_.has_value()) throw InputError("a circle needs both center and radius");
    if (lower_.empty() != upper_.empty()) throw InputError("a box needs both lower and upper");
    if (crs_ && !file_) throw InputError("crs is for a file");
  });
}

void Area::place(const Grid& grid, const std::optional<Crs>& crs) {
  if ((file_ || !outline_.empty()) && grid.dimension() < 2) throw InputError("polygons need a mesh of two axes");
  if (file_) read_file(crs);
  if (!outline_.empty()) polygons_ = {{vertices_of(outline_, 3)}};
  if (!centre_.empty()) require_coordinates(grid, centre_);
  if (lower_.empty()) return;
  require_coordinates(grid, lower_);
  require_coordinates(grid, upper_);
  const double south = grid.dimension() > 1 ? lower_[1] : -1;
  const double north = grid.dimension() > 1 ? upper_[1] : 1;
  polygons_ = {{{{lower_[0], south}, {upper_[0], south}, {upper_[0], north}, {lower_[0], north}}}};
}

void Area::read_file(const std::optional<Crs>& crs) {
  PolygonFile file = read_polygons(*file_);
  polygons_ = std::move(file.polygons);
  if (crs_ == "mesh") return;
  std::vector<Vertex> points;
  for (const Polygon& polygon : polygons_) {
    for (const Ring& ring : polygon) points.insert(points.end(), ring.begin(), ring.end());
  }
  const bool has_target = crs && !crs->definition.empty();
  const auto [west, east] = std::ranges::minmax(points);
  if (file.may_be_degrees && (has_target || east[0] - west[0] <= kMostDegrees)) file.crs = Crs::longitude_latitude();
  if (crs_) file.crs = Crs{*crs_};
  if (!file.crs || (!has_target && file.crs->unit() == "metre")) return;
  if (!has_target) {
    throw InputError(
        fmt::format("{} {} in {}, and the terrain states no coordinate system to bring it into; give terrain.crs, or "
                    "crs = \"mesh\" "
                    "if its numbers are the mesh's",
                    quote(file_->string()), file.may_be_degrees ? "seems to be" : "is",
                    file.crs->unit() == "degree" ? "longitude and latitude" : file.crs->name()));
  }
  file.crs->transform(points, *crs);
  auto moved = points.begin();
  for (Polygon& polygon : polygons_) {
    for (Ring& ring : polygon) std::ranges::generate(ring, [&] { return *moved++; });
  }
}

std::vector<Box> Area::runs(const Grid& grid, const Box& box) const {
  std::vector<Box> runs;
  const auto add = [&](int row, double from, double to) {
    const auto column = [&](double x) { return first_from(grid, 0, x, box.lower[0], box.upper[0]); };
    if (const Box run = Box::plane(column(from), row, column(to), row + 1); !run.empty()) runs.push_back(run);
  };
  for (int row = box.lower[1]; radius_ && row < box.upper[1]; ++row) {
    const double away = grid.dimension() > 1 ? row_coordinate(grid, row) - centre_[1] : 0;
    const double half = std::sqrt(std::max(*radius_ * *radius_ - away * away, 0.0));
    add(row, centre_[0] - half, centre_[0] + half);
  }
  for (const Polygon& polygon : polygons_) {
    auto by_row = crossings(polygon, grid, box);
    for (auto& [row, places] : by_row) {
      std::ranges::sort(places);
      for (std::size_t n = 0; n + 1 < places.size(); n += 2) add(row, places[n], places[n + 1]);
    }
  }
  return merged(std::move(runs));
}

}  // namespace undula
