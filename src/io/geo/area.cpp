#include "src/io/geo/area.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "kernels/core/view.hpp"
#include "src/formula/spelling.hpp"
#include "src/io/geo/georeference.hpp"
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

double centre(const Grid& grid, int a, int index) {
  return a < grid.dimension() ? grid.axes[a].coordinate(Place::half, index) : 0;
}

struct Crossing {
  double place;
  const Ring* ring;
  Vertex heading;  ///< Of the outline.
};

/// Where the outline crosses each line of cell centres along axis `a`, in order.
std::map<int, std::vector<Crossing>> crossings(const Polygon& polygon, const Grid& grid, const Box& box, int a) {
  std::map<int, std::vector<Crossing>> by_line;
  const int b = 1 - a;
  const auto line_from = [&](const Vertex& point) { return first_from(grid, b, point[b], box.lower[b], box.upper[b]); };
  for (const Ring& ring : polygon) {
    for (std::size_t n = 0; n < ring.size(); ++n) {
      const Vertex& next = ring[(n + 1) % ring.size()];
      const auto [low, high] =
          std::minmax(ring[n], next, [&](const Vertex& p, const Vertex& q) { return p[b] < q[b]; });
      for (int line = line_from(low), end = line_from(high); line < end; ++line) {
        by_line[line].push_back({std::lerp(low[a], high[a], (centre(grid, b, line) - low[b]) / (high[b] - low[b])),
                                 &ring,
                                 {next[0] - ring[n][0], next[1] - ring[n][1]}});
      }
    }
  }
  for (auto& [line, found] : by_line) std::ranges::sort(found, {}, &Crossing::place);
  return by_line;
}

/// That of the rectangle with the ring's area and perimeter.
double width_of(const Ring& ring) {
  double twice_area = 0;
  double perimeter = 0;
  for (std::size_t n = 0; n < ring.size(); ++n) {
    const Vertex& next = ring[(n + 1) % ring.size()];
    twice_area +=
        (ring[n][0] - ring[0][0]) * (next[1] - ring[0][1]) - (next[0] - ring[0][0]) * (ring[n][1] - ring[0][1]);
    perimeter += std::hypot(next[0] - ring[n][0], next[1] - ring[n][1]);
  }
  return (perimeter - std::sqrt(std::max(perimeter * perimeter - 8 * std::abs(twice_area), 0.0))) / 4;
}

/// Whether they are the two sides of a wall, within 30° of parallel, and not those of a corner.
bool are_opposite(const Crossing& a, const Crossing& b) {
  const double lengths = std::hypot(a.heading[0], a.heading[1]) * std::hypot(b.heading[0], b.heading[1]);
  return a.ring != b.ring || a.heading[0] * b.heading[0] + a.heading[1] * b.heading[1] < -0.866 * lengths;
}

/// Adds the seams of the links between centres along axis `a`.
void add_seams(const Polygon& polygon, const Grid& grid, const Box& box, int a, std::vector<Box>& seams) {
  const Axis& axis = grid.axes[a];
  const bool is_thin = !polygon.empty() && width_of(polygon[0]) < axis.spacing();
  const auto next_centre = [&](const Crossing& at) { return first_from(grid, a, at.place, -1, axis.cells() + 1); };
  for (const auto& [line, found] : crossings(polygon, grid, box, a)) {
    for (std::size_t n = 0; n + 1 < found.size(); n += 2) {
      if (next_centre(found[n]) != next_centre(found[n + 1]) || !(is_thin || are_opposite(found[n], found[n + 1])))
        continue;
      Index at{line, line, 0, 0};
      at[a] = first_from(grid, a, (found[n].place + found[n + 1].place - axis.spacing()) / 2, -1, axis.cells());
      if (box.contains(at)) seams.push_back(Box::cell(at));
    }
  }
}

std::pair<int, int> start_of(const Box& run) { return {run.lower[1], run.lower[0]}; }

std::vector<Box> merged(std::vector<Box> runs) {
  std::ranges::sort(runs, {}, start_of);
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
  section.optional("file", file_, "Polygons in GeoJSON, a Shapefile or a GeoPackage, or a text table of x and y.");
  section.optional("layer", choice_.layer, "Of a file that has several.");
  section.optional("where", choice_.where, "Keeps some of its features, as in `kind = 'house' AND height > 3`.");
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
    if ((crs_ || choice_.layer || choice_.where) && !file_) throw InputError("crs, layer and where are for a file");
  });
}

void Area::place(const Grid& grid, Document& document, const std::vector<std::string>& attributes) {
  if ((file_ || !outline_.empty()) && grid.dimension() < 2) throw InputError("polygons need a mesh of two axes");
  if (!file_ && !attributes.empty()) throw InputError("attributes need a file of polygons");
  choice_.attributes = attributes;
  std::optional<Crs> own = file_ ? read_file(grid, document) : std::nullopt;
  if (!outline_.empty()) polygons_ = {{vertices_of(outline_, 3)}};
  if (!centre_.empty()) require_coordinates(grid, centre_), bring_onto(grid, centre_);
  if (!lower_.empty()) {
    require_coordinates(grid, lower_);
    require_coordinates(grid, upper_);
    const double south = grid.dimension() > 1 ? lower_[1] : -1;
    const double north = grid.dimension() > 1 ? upper_[1] : 1;
    polygons_ = {{{{lower_[0], south}, {upper_[0], south}, {upper_[0], north}, {lower_[0], north}}}};
  }
  if (!grid.georeference || crs_ == "mesh" || polygons_.empty()) return;
  Ring outlines;
  for (const Polygon& polygon : polygons_) outlines.insert(outlines.end(), polygon[0].begin(), polygon[0].end());
  if (!own) own = system_of(outlines, *grid.georeference, extent_of(grid));
  if (agree(grid.georeference->mesh, *own, extent_of(grid))) return;
  for (Polygon& polygon : polygons_) {
    for (Ring& ring : polygon) {
      const Vertex first = ring[0];
      own->transform(ring, grid.georeference->mesh);
      if (std::ranges::any_of(ring, [](const Vertex& point) { return std::isnan(point[0]); }))
        throw InputError(fmt::format("the polygon from {} on in {} has no place on the mesh", first, own->name()));
    }
  }
}

std::optional<Crs> Area::read_file(const Grid& grid, Document& document) {
  PolygonFile file = read_polygons(*file_, choice_);
  document.note_companions(file.companions);
  polygons_ = std::move(file.polygons);
  attributes_ = std::move(file.attributes);
  if (crs_ == "mesh") return {};
  if (crs_) file.crs = Crs{*crs_};
  if (grid.georeference || !file.crs || (!file.crs->is_geographic() && file.crs->metres() == 1)) return file.crs;
  Ring starts;
  for (const Polygon& polygon : polygons_) starts.insert(starts.end(), polygon[0].begin(), polygon[0].end());
  if (const auto [low, high] = extent_of(starts); !crs_ && file.may_be_degrees && high[0] - low[0] > kMostDegrees)
    return {};
  throw InputError(fmt::format(
      R"({} {} in {}, and the terrain states no coordinate system to bring it into; give terrain.crs, or crs = "mesh" )"
      "if its numbers are the mesh's",
      quote(file_->string()), file.may_be_degrees ? "seems to be" : "is",
      file.crs->is_geographic() ? "longitude and latitude" : file.crs->name()));
}

std::vector<Box> Area::runs(const Grid& grid, const Box& box) const {
  std::vector<Box> runs;
  const auto add = [&](int row, double from, double to) {
    const auto column = [&](double x) { return first_from(grid, 0, x, box.lower[0], box.upper[0]); };
    if (const Box run = Box::plane(column(from), row, column(to), row + 1); !run.empty()) runs.push_back(run);
  };
  for (int row = box.lower[1]; radius_ && row < box.upper[1]; ++row) {
    const double away = grid.dimension() > 1 ? centre(grid, 1, row) - centre_[1] : 0;
    const double half = std::sqrt(std::max(*radius_ * *radius_ - away * away, 0.0));
    add(row, centre_[0] - half, centre_[0] + half);
  }
  for (const Polygon& polygon : polygons_) {
    for (const auto& [row, found] : crossings(polygon, grid, box, 0)) {
      for (std::size_t n = 0; n + 1 < found.size(); n += 2) add(row, found[n].place, found[n + 1].place);
    }
  }
  return merged(std::move(runs));
}

std::vector<Box> Area::seams(const Grid& grid, const Box& box) const {
  std::vector<Box> seams;
  for (const Polygon& polygon : polygons_) {
    for (int a = 0; a < grid.dimension(); ++a) add_seams(polygon, grid, box, a, seams);
  }
  if (seams.empty()) return seams;
  const std::vector<Box> covered = runs(grid, box);
  std::erase_if(seams, [&](const Box& cell) {
    const auto after = std::ranges::upper_bound(covered, start_of(cell), {}, start_of);
    return after != covered.begin() && after[-1].contains(cell.lower);
  });
  return merged(std::move(seams));
}

std::map<double, Area::Cells> Area::cells_by(const std::string& attribute, const Grid& grid, const Box& box) const {
  std::vector<int> owners(box.size());  // The number of a polygon, counted from 1; negative for its seam.
  const auto owner = View<int>::dense(owners.data(), box);
  Area one;
  for (int n = 0; n < std::ssize(polygons_); ++n) {
    one.polygons_ = {polygons_[n]};
    for (const Box& run : one.runs(grid, box)) std::fill_n(&owner[run.lower], run.size(), n + 1);
    for (const Box& run : one.seams(grid, box))
      std::replace_if(
          &owner[run.lower], &owner[run.lower] + run.size(), [](int other) { return other <= 0; }, -n - 1);
  }
  std::map<double, Cells> cells;
  for (int row = box.lower[1]; row < box.upper[1]; ++row) {
    for (int from = box.lower[0], to = from; from < box.upper[0]; from = to) {
      const int number = owner[{from, row}];
      while (to < box.upper[0] && owner[{to, row}] == number) ++to;
      if (number == 0) continue;
      Cells& same = cells[values_of(attribute)[std::abs(number) - 1]];
      (number > 0 ? same.runs : same.seams).push_back(Box::plane(from, row, to, row + 1));
    }
  }
  return cells;
}

}  // namespace undula
