#include "src/solvers/wave/emitters.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <numbers>
#include <unordered_map>

#include "src/device/threads.hpp"
#include "src/io/input/geometry.hpp"
#include "src/mesh/vector.hpp"

namespace undula::wave {
namespace {

constexpr std::size_t kMostElements = 16384;
constexpr double kPointsPerCell = 1.5;

/// Unit vectors at right angles to the unit vector `normal` and to each other. Of two axes, only the first counts.
std::array<Vector, 2> across(const Vector& normal, int dimension) {
  if (dimension == 2) return {{{-normal[1], normal[0], 0}}};
  const Vector axis = unit_vector(std::abs(normal[0]) < 0.7 ? 0 : 1);
  const Vector first = direction_of(axis - dot(axis, normal) * normal);
  return {first, cross(normal, first)};
}

int parts_of(double extent, double spacing) {
  return std::max(2, static_cast<int>(std::ceil(extent * kPointsPerCell / spacing)));
}

}  // namespace

Source Source::point(std::string path, std::vector<double> position, const Signal& signal) {
  Source source;
  source.path = std::move(path);
  source.position_ = std::move(position);
  source.signal = signal;
  return source;
}

void Source::describe(Section& section) {
  path = section.path();
  kind_ = section.kind({"point", "line", "disc", "bowl", "array"}, "point");
  if (kind_ == "point") {
    section.about("Adds s(t) δ(x − position) to the right-hand side.");
    section.required("position", position_, "Anywhere in the mesh.");
  } else if (kind_ == "line") {
    section.about("Adds s(t) for each unit of its length.");
    section.required("from", position_, "One end.");
    section.required("to", to_, "The other.");
  } else if (kind_ == "disc") {
    section.about("A piston; in 2D a strip. The signal is the u of the plane wave that leaves each of its sides.");
    section.required("center", position_, "Its centre.");
    section.required("radius", radius_, "Its radius.").above(0);
    section.optional("direction", direction_, "Its normal. By default the last axis.");
  } else if (kind_ == "bowl") {
    section.about("A piston that is a cap of the sphere round its focus; in 2D an arc.");
    section.required("center", position_, "The middle of its surface.");
    section.required("focus", focus_, "Its centre of curvature.");
    section.required("radius", radius_, "That of its rim.").above(0);
  } else {
    describe_array(section);
  }
  section.required("signal", signal, "s(t).");
}

void Source::describe_array(Section& section) {
  section.about("Points or pistons. They share a signal, unless that is an array with a row for each.");
  signal.allow_rows();
  section.required("elements", positions_, "Their centres. A file may have the columns `delay` and `weight` too.");
  section.optional("delays", delays_, "One for each element.").at_least(0);
  section.optional("weights", weights_, "A factor for each element.");
  section.optional("focus", focus_, "Adds the delays that bring all here at once, at the speed that is here.");
  section.optional("radius", radius_, "With this, each element is a disc.").at_least(0);
  section.optional("direction", direction_, "The discs' normal. By default the last axis.");
}

void Source::place_array(const Grid& grid, const Medium& medium, Document& document) {
  positions_.complete(grid.dimension(), units, document);
  const Points& centres = positions_.points();
  if (centres.size() > kMostElements)
    throw InputError(fmt::format("it has {} elements; the limit is {}", centres.size(), kMostElements));
  const auto each = [&](const std::vector<double>& given, const std::string& name, double otherwise) {
    const std::vector<double> values = given.empty() ? positions_.column(name) : given;
    if (!values.empty() && values.size() != centres.size())
      throw InputError(fmt::format("it has {} {}s for {} elements", values.size(), name, centres.size()));
    return values.empty() ? std::vector(centres.size(), otherwise) : values;
  };
  const std::vector<double> delays = each(delays_, "delay", 0);
  const std::vector<double> weights = each(weights_, "weight", 1);
  if (std::ranges::min(delays) < 0) throw InputError("a delay may not be negative");
  if (signal.rows() > 0 && signal.rows() != centres.size())
    throw InputError(fmt::format("its signal has {} rows for {} elements", signal.rows(), centres.size()));
  std::vector<double> flights(centres.size());
  for (std::size_t n = 0; n < centres.size() && !focus_.empty(); ++n)
    flights[n] = length(padded(focus_) - padded(centres[n]));
  const double farthest = std::ranges::max(flights);
  const double speed = focus_.empty() ? 1 : medium.speed_at(grid, focus_);
  for (std::size_t n = 0; n < centres.size(); ++n)
    elements.push_back({centres[n], delays[n] + (farthest - flights[n]) / speed, weights[n],
                        signal.rows() > 0 ? static_cast<int>(n) : 0, (farthest - flights[n]) / speed});
}

void Source::place(const Grid& grid, const Medium& medium, Document& document) {
  if (grid.dimension() == 1 && (is_surface() || kind_ == "line"))
    throw InputError("a mesh of one axis takes only points");
  for (const std::vector<double>* given : {&position_, &to_, &direction_, &focus_}) {
    if (!given->empty()) require_coordinates(grid, *given);
  }
  if (kind_ == "bowl" && radius_ > length(facing()))
    throw InputError("its radius may not exceed the distance from center to focus");
  if (direction_.empty()) (direction_ = std::vector<double>(grid.dimension())).back() = 1;
  if (length(facing()) == 0) throw InputError("its direction may not be zero");
  kind_ == "array" ? place_array(grid, medium, document) : elements.push_back({position_});
  for (Element& element : elements) {
    require_inside(grid, element.centre);
    if (radius_ > 1e5 * grid.axes[0].spacing()) throw InputError("it reaches far outside the mesh");
    if (!to_.empty()) require_inside(grid, to_);
    visit(element, grid, [&](const std::vector<double>& point, double /*measure*/) { require_inside(grid, point); });
    // A sheet of strength s sends out plane waves of c ∫ s dt / 2.
    if (is_surface()) element.weight *= 2 / medium.speed_at(grid, element.centre);
  }
}

Points Source::corners() const {
  Points all;
  for (const Element& element : elements) all.push_back(element.centre);
  if (!to_.empty() && !all.empty()) all.push_back(to_);
  return all;
}

double Source::strength(const Element& element, double time, const Timeline& timeline, bool is_precise) const {
  const Signal& own = signal.rows() > 0 ? signal.row(element.row) : signal;
  const auto delayed = [&](double at) { return at - element.delay < timeline.start ? 0 : own(at - element.delay); };
  if (!is_surface()) return delayed(time);
  const auto slope = [&](double reach) { return (delayed(time + reach) - delayed(time - reach)) / (2 * reach); };
  return is_precise ? (4 * slope(timeline.step) - slope(2 * timeline.step)) / 3 : slope(timeline.step);
}

void Source::spread(const Element& element, double time, const Timeline& timeline, bool is_precise, double weight,
                    Derivative& derivative) const {
  const auto delayed = [&](double at, double share) {
    if (at - element.delay >= timeline.start)
      signal.spread(element.row, at - element.delay, share * weight, derivative);
  };
  if (!is_surface()) return delayed(time, 1);
  for (const double reach : {-timeline.step, timeline.step}) {
    delayed(time + reach, (is_precise ? 4.0 / 3 : 1) / (2 * reach));
    if (is_precise) delayed(time + 2 * reach, -1 / (12 * reach));
  }
}

void Source::visit(const Element& element, const Grid& grid, const Visitor& use) const {
  double spacing = INFINITY;
  for (const Axis& axis : grid.axes) spacing = std::min(spacing, axis.spacing());
  const auto use_at = [&](const Vector& point, double measure) {
    use({point.begin(), point.begin() + grid.dimension()}, measure);
  };
  if (is_surface()) return visit_cap(padded(element.centre), grid.dimension(), spacing, use_at);
  if (kind_ != "line") return use(element.centre, 1);
  const Vector span = padded(to_) - padded(position_);
  const int parts = parts_of(length(span), spacing);
  for (int n = 0; n < parts; ++n) use_at(padded(position_) + (n + 0.5) / parts * span, length(span) / parts);
}

/// In rings of equal width along the surface.
void Source::visit_cap(const Vector& apex, int dimension, double spacing,
                       const std::function<void(const Vector&, double)>& use) const {
  const Vector normal = direction_of(facing());
  const auto [first, second] = across(normal, dimension);
  const double curvature = kind_ == "bowl" ? 1 / length(facing()) : 0;
  const double arc = curvature > 0 ? std::asin(std::min(1.0, radius_ * curvature)) / curvature : radius_;
  const int rings = parts_of(arc, spacing);
  for (int ring = 0; ring < rings; ++ring) {
    const double along = (ring + 0.5) * arc / rings;
    const double out = curvature > 0 ? std::sin(along * curvature) / curvature : along;
    const Vector middle = apex + (curvature > 0 ? (1 - std::cos(along * curvature)) / curvature : 0) * normal;
    const double round = 2 * std::numbers::pi * out;
    const int count = dimension == 2 ? 2 : round_up(parts_of(round, spacing), 4);
    for (int n = 0; n < count; ++n) {
      const double angle = 2 * std::numbers::pi * n / count;
      use(middle + out * std::cos(angle) * first + out * std::sin(angle) * second,
          arc / rings * (dimension == 2 ? 1 : round / count));
    }
  }
}

std::vector<CellWeight> Source::cells(const Element& element, const Grid& grid, const FieldInfo& field,
                                      PointWeights& weights, const Box& box) const {
  const auto places = View<char>::dense(nullptr, grid.whole());
  std::vector<std::pair<std::vector<double>, double>> points;
  visit(element, grid, [&](const std::vector<double>& point, double measure) { points.emplace_back(point, measure); });
  // The parts do not depend on the threads, so nor does the rounding.
  constexpr std::size_t kPointsPerPart = 1024;
  constexpr int kRun = 16;  // Cells that follow each other in memory, and are looked up once.
  using Sums = std::unordered_map<std::int64_t, std::array<double, kRun>>;
  std::vector<Sums> parts(ceil_div(points.size(), kPointsPerPart));
  if (parts.empty()) return {};
  std::vector<std::optional<PointWeights>> copies(parts.size() > 1 ? omp_get_max_threads() : 0);
  in_parallel(parts.size(), [&](std::size_t part) {
    if (!copies.empty() && !copies[omp_get_thread_num()]) copies[omp_get_thread_num()].emplace(weights);
    PointWeights& own = copies.empty() ? weights : *copies[omp_get_thread_num()];
    auto run = parts[part].end();
    for (std::size_t n = part * kPointsPerPart; n < std::min(points.size(), (part + 1) * kPointsPerPart); ++n) {
      for (const CellWeight& cell : own.source(points[n].first)) {
        const std::int64_t offset = places.offset(cell.at);
        if (run == parts[part].end() || run->first != offset / kRun) run = parts[part].try_emplace(offset / kRun).first;
        run->second[offset % kRun] += cell.weight * points[n].second;
      }
    }
  });
  Sums& sums = parts[0];
  for (std::size_t part = 1; part < parts.size(); ++part) {
    for (const auto& [run, values] : parts[part])
      std::ranges::transform(values, sums[run], sums[run].begin(), std::plus());
  }
  const bool has_images = (box & grid.whole()) != box;
  std::vector<CellWeight> all;
  for (const auto& [run, values] : sums) {
    for (int n = 0; n < kRun; ++n) {
      if (values[n] == 0) continue;
      const CellWeight cell{grid.whole().index(run * kRun + n), values[n] * element.weight};
      if (has_images) {
        std::ranges::copy(images_within(box, grid, field, cell), std::back_inserter(all));
      } else if (box.contains(cell.at)) {
        all.push_back(cell);
      }
    }
  }
  return all;
}

}  // namespace undula::wave
