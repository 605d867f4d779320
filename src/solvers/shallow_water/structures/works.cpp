#include "src/solvers/shallow_water/structures/works.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <utility>

#include "src/io/geo/georeference.hpp"
#include "src/io/input/geometry.hpp"
#include "src/io/units.hpp"
#include "src/solvers/shallow_water/ground.hpp"
#include "src/solvers/shallow_water/structures/line_survey.hpp"
#include "src/solvers/shallow_water/structures/ports.hpp"

namespace undula::shallow_water {
namespace {

/// Lines and their heights, from the points of a key.
PolygonFile lines_of(const LineInput& points, const Grid& grid) {
  const std::size_t axes = grid.axes.size();
  const std::size_t size = points[0].size();
  if ((axes == 1 ? points.size() != 1 : points.size() < 2) || (size != axes && size != axes + 1) ||
      std::ranges::any_of(points, [&](const std::vector<double>& point) { return point.size() != size; }))
    throw InputError(axes == 1 ? "its line must be one point, as in [[5]]"
                               : "its line needs two or more points, each of x and y, or each of x, y and a height");
  PolygonFile file{.polygons = {{{}}}, .heights = {{}}};
  for (const std::vector<double>& point : points) {
    file.polygons[0][0].push_back({point[0], axes > 1 ? point[1] : 0});
    if (size > axes) file.heights[0].push_back(point.back());
  }
  if (axes > 1) bring_onto(grid, file.polygons);
  return file;
}

/// A weir's width is measured at its crest, but at least this many metres above the bed.
constexpr double kGaugingDepth = 0.3;

class WorksLayer {
 public:
  WorksLayer(const Input& input, const Grid& grid, Document& document)
      : grid_(grid), document_(document), land_(input, grid), ground_(input.bed, grid) {}

  Works works;

  void add_breakline(const Breakline& breakline) {
    const bool has_attribute = breakline.crest && breakline.crest->attribute;
    FeatureChoice choice{.wants_lines = true};
    if (has_attribute) choice.attributes = {*breakline.crest->attribute};
    if (breakline.file.is_given() && grid_.dimension() == 1)
      throw InputError("a file of lines needs a mesh of two axes");
    const PolygonFile file =
        breakline.file.is_given() ? breakline.file.read(grid_, document_, choice) : lines_of(breakline.line, grid_);
    if (!breakline.crest && !breakline.height_unit && file.crs && file.crs->metres() != 1)
      throw InputError(
          R"(its coordinates are in feet, but it does not say what its heights are in; give height_unit = "ft" or "m")");
    const double unit = required_unit_factor(breakline.height_unit.value_or("m"), "m");
    const std::size_t first_chain = chains_.size();
    bool stands_out = false;
    for (std::size_t n = 0; n < file.polygons.size(); ++n) {
      const std::vector<double>& heights = file.heights[n];
      if (!breakline.crest && heights.empty())
        throw InputError(
            fmt::format("the line from {} on has no heights of its own, so it needs a crest", file.polygons[n][0][0]));
      const std::vector<FaceCrossing> chain = inner(LineSurvey(land_, grid_, file.polygons[n][0]).faces());
      if (!chain.empty()) chains_.push_back(chain);
      for (const FaceCrossing& face : chain) {
        const auto first = static_cast<std::size_t>(face.place);
        const double crest = has_attribute ? file.attributes.begin()->second[n] * breakline.crest->scale
                             : breakline.crest
                                 ? breakline.crest->number
                                 : unit * std::lerp(heights[first], heights[std::min(first + 1, heights.size() - 1)],
                                                    face.place - static_cast<double>(first));
        if (Barrier& barrier = barrier_of(face); crest > barrier.crest)
          barrier.crest = crest, barrier.length = face.facing, barrier.coefficient = breakline.coefficient;
        stands_out = stands_out || crest > lowest_beside(face);
      }
    }
    if (chains_.size() == first_chain) {
      document_.warn(breakline.path, "it parts no two cells of the mesh, which has " + grid_.describe_box());
    } else if (!stands_out) {
      throw InputError("its crest is nowhere above the bed; it is a height above the datum, and not above the ground");
    }
    for (const Breach& breach : breakline.breaches)
      breaches_.push_back({&breakline, &breach, first_chain, chains_.size()});
  }

  /// Once all breaklines stand.
  void add_breaches() {
    for (const Site& site : breaches_) document_.attempt(site.breakline->path + ".breach", [&] { add_breach(site); });
  }

  Works::Site add_line(const Structure& structure) {
    const PolygonFile file = lines_of(structure.line, grid_);
    if (!file.heights[0].empty()) throw InputError("the points of its line take no heights");
    Ring line = file.polygons[0][0];
    double length = 0;
    for (std::size_t n = 1; n < line.size(); ++n) length += distance(grid_, line[n - 1], line[n]);
    const bool is_inside = grid_.contains({line[0][0], line[0][1]}) && grid_.contains({line.back()[0], line.back()[1]});
    const LineSurvey survey(land_, grid_, line);
    std::vector<FaceCrossing> all = survey.faces();
    // One that is shorter than a cell takes the nearest face.
    for (double reach = 0.1; all.empty() && is_inside && length > 0 && reach < 1; reach += 0.1) {
      const double part = reach * std::max(grid_.cell_length(0, 0), grid_.cell_length(1, 0)) / length;
      const auto at = [&](double t) {
        return Vertex{std::lerp(line[0][0], line.back()[0], t), std::lerp(line[0][1], line.back()[1], t)};
      };
      all = faces_crossed(grid_, {at(-part), at(1 + part)});
    }
    const std::vector<FaceCrossing> faces = inner(all);
    if (faces.empty()) throw InputError("its line parts no two cells of the mesh, which has " + grid_.describe_box());
    // The line's own length over ground below a height, and that of its faces.
    const auto widths_below = [&](double height) {
      if (grid_.dimension() == 1) return std::array{1.0, 1.0};
      const std::array both{survey.length_below(height), survey.width_below(faces, height)};
      if (both[0] > 0 && both[1] > 0) return both;
      const double whole = survey.width_below(faces, kSkyHigh);
      return std::array{is_inside ? std::min(length, whole) : whole, whole};
    };
    Barrier barrier{.deck = structure.deck.value_or(kSkyHigh), .coefficient = structure.coefficient};
    if (structure.kind == Structure::Kind::weir) {
      barrier.crest = *structure.crest;
      const double gauged = std::max(barrier.crest + kSurveyError, survey.lowest() + kGaugingDepth);
      const auto [drawn, meshed] = widths_below(structure.width || survey.is_fine() ? gauged : kSkyHigh);
      barrier.clear = structure.width.value_or(drawn) / meshed;
      require_above(faces, barrier.crest + kSurveyError, "crest");
      if (structure.series) barrier.gate = add_link({.kind = LinkKind::gate}, &structure);
    } else {
      require_above(faces, *structure.soffit, "soffit");
      const auto [drawn, meshed] = widths_below(*structure.soffit);
      const double share = structure.piers / std::max(drawn, survey.is_fine() ? 0 : meshed);
      if (share >= 1) throw InputError("its piers are as wide as its whole opening");
      barrier.soffit = *structure.soffit;
      barrier.clear = 1 - share;
      barrier.form_loss = structure.form_loss.value_or(2 * share);
      barrier.is_bridge = true;
    }
    // A crest that is longer than its faces stretches them.
    const double stretch = std::max(barrier.clear, 1.0);
    barrier.clear /= stretch;
    for (const FaceCrossing& face : faces) (barrier_of(face) = barrier).length = stretch * face.facing;
    return {faces};
  }

  Works::Site add_pipe(const Structure& structure) {
    const std::array<PortSite, 2> ends = find_ports(structure, land_, ground_, works, grid_);
    Link link{.kind = structure.kind == Structure::Kind::pump ? LinkKind::pump : LinkKind::culvert,
              .barrel = structure.barrel,
              .barrels = structure.barrels,
              .has_flap = structure.has_flap,
              .inverts = {ends[0].invert, ends[1].invert},
              .is_by_head = !structure.pump_curve[0].empty(),
              .start_level = structure.start_level.value_or(-kSkyHigh),
              .stop_level = structure.stop_level.value_or(-kSkyHigh)};
    if (link.barrel.length == 0) link.barrel.length = distance(grid_, ends[0].position, ends[1].position);
    const double floor = link.kind == LinkKind::pump ? -kSkyHigh : 0;
    return {
        {},
        add_link(link, &structure, {ends[0].cells, ends[1].cells}, {floor + ends[0].invert, floor + ends[1].invert})};
  }

  void share_ports() {
    std::map<Index, double> users;
    for (const Link& link : works.links) {
      for (int n = link.ports[0]; n < link.ports[2] && link.kind < LinkKind::gate; ++n) ++users[works.ports[n].at];
    }
    for (PortCell& port : works.ports) port.share = 1 / std::max(users[port.at], 1.0);
  }

 private:
  struct Site {
    const Breakline* breakline;
    const Breach* breach;
    std::size_t first_chain;
    std::size_t end_of_chains;
  };

  /// Those with water on both sides.
  std::vector<FaceCrossing> inner(std::vector<FaceCrossing> faces) {
    std::erase_if(faces, [&](const FaceCrossing& face) {
      const std::array pair{cell_beside(grid_, face, 0), cell_beside(grid_, face, 1)};
      return !pair[0] || !pair[1] || ground_.is_masked(*pair[0]) || ground_.is_masked(*pair[1]);
    });
    return faces;
  }

  Barrier& barrier_of(const FaceCrossing& face) {
    const auto [entry, is_new] =
        works.crossed.try_emplace({*cell_beside(grid_, face, 0), face.axis}, works.barriers.size());
    return is_new ? works.barriers.emplace_back() : works.barriers[entry->second];
  }

  double lowest_in(const Index& cell) const {
    double lowest = INFINITY;
    for (const double height : land_.bed(Box::cell(cell)).values) lowest = std::fmin(lowest, height);
    return lowest;
  }
  double lowest_beside(const FaceCrossing& face) const {
    return std::min(lowest_in(*cell_beside(grid_, face, 0)), lowest_in(*cell_beside(grid_, face, 1)));
  }

  void require_above(const std::vector<FaceCrossing>& faces, double height, const char* key) const {
    double lowest = INFINITY;
    for (const FaceCrossing& face : faces) lowest = std::min(lowest, lowest_beside(face));
    if (lowest >= height)
      throw InputError(fmt::format(
          "its {} is under the bed, which is at {:.6g} or more there; it is a height above the datum", key, lowest));
  }

  int add_link(Link link, const Structure* source, const std::array<std::vector<Index>, 2>& cells = {},
               const std::array<double, 2>& floors = {-kSkyHigh, -kSkyHigh}) {
    link.ports[0] = static_cast<int>(works.ports.size());
    for (int end = 0; end < 2; ++end) {
      for (const Index& at : cells[end])
        works.ports.push_back({at, cell_area(grid_) * area_share(grid_, at[1]), floors[end]});
      link.ports[end + 1] = static_cast<int>(works.ports.size());
    }
    works.links.push_back(link);
    works.sources.push_back(source);
    return static_cast<int>(works.links.size()) - 1;
  }

  /// A levee may be drawn in many lines. This adds those that go on from the end of `faces`, until they are so long.
  std::vector<FaceCrossing> continued(std::vector<FaceCrossing> faces, double length,
                                      std::set<const std::vector<FaceCrossing>*>& used) const {
    for (std::size_t n = 0; n < faces.size() && grid_.dimension() == 2; ++n) {
      length -= faces[n].length();
      if (n + 1 < faces.size() || length <= 0) continue;
      double nearest = 1.5 * std::hypot(grid_.cell_length(0, 0), grid_.cell_length(1, 0));
      const std::vector<FaceCrossing>* next = nullptr;
      bool is_forward = true;
      for (const std::vector<FaceCrossing>& chain : chains_) {
        for (const bool from_front : {true, false}) {
          const double away = distance(grid_, faces[n].position, (from_front ? chain.front() : chain.back()).position);
          if (away < nearest && !used.contains(&chain)) nearest = away, next = &chain, is_forward = from_front;
        }
      }
      if (next == nullptr) break;
      used.insert(next);
      is_forward ? faces.insert(faces.end(), next->begin(), next->end())
                 : faces.insert(faces.end(), next->rbegin(), next->rend());
    }
    return faces;
  }

  void add_breach(const Site& site) {
    const Breach& breach = *site.breach;
    std::vector<double> point = breach.position;
    require_coordinates(grid_, point);
    bring_onto(grid_, point);
    point.resize(2);
    const std::vector<FaceCrossing>* chain = nullptr;
    const FaceCrossing* middle = nullptr;
    double nearest = std::max(breach.width, 3 * grid_.cell_length(grid_.dimension() - 1, 0));
    for (std::size_t n = site.first_chain; n < site.end_of_chains; ++n) {
      for (const FaceCrossing& face : chains_[n]) {
        if (const double away = distance(grid_, face.position, {point[0], point[1]}); away < nearest)
          nearest = away, chain = &chains_[n], middle = &face;
      }
    }
    if (middle == nullptr)
      throw InputError(fmt::format("[{}] is not on the line within the mesh", fmt::join(breach.position, ", ")));
    const std::array beside{*cell_beside(grid_, *middle, 0), *cell_beside(grid_, *middle, 1)};
    if (const double sill = std::max(lowest_in(beside[0]), lowest_in(beside[1]));
        breach.bottom + kSurveyError < sill && sill > (breach.bottom + barrier_of(*middle).crest) / 2) {
      throw InputError(
          fmt::format("its bottom is under the bed, which is at {:.6g} there; a region with lower_to would cut the "
                      "bank out, and the "
                      "breakline hold until it breaches",
                      sill));
    }
    const int link = add_link({.kind = LinkKind::breach,
                               .start_level = breach.level.value_or(kSkyHigh),
                               .start_time = breach.time.value_or(INFINITY),
                               .duration = breach.duration},
                              nullptr, {{{beside[0]}, {beside[1]}}});
    std::set used{chain};
    std::vector<FaceCrossing> faces = continued(
        {std::make_reverse_iterator(middle + 1), std::make_reverse_iterator(chain->data())}, breach.width, used);
    double along = middle->length() / 2;
    for (const FaceCrossing& face : faces) along -= face.length();
    std::ranges::reverse(faces);
    const std::vector<FaceCrossing> ahead = continued({middle, chain->data() + chain->size()}, breach.width, used);
    faces.insert(faces.end(), ahead.begin() + 1, ahead.end());
    for (const FaceCrossing& face : faces) {
      const double from = std::exchange(along, along + face.length());
      const double gap = std::min(along, breach.width / 2) - std::max(from, -breach.width / 2);
      if (gap <= 1e-9) continue;
      Barrier& barrier = barrier_of(face);
      barrier.breach = link;
      barrier.gap = gap / face.length();
      barrier.bottom = breach.bottom;
    }
  }

  const Grid& grid_;
  Document& document_;
  Land land_;
  Ground ground_;
  std::vector<Site> breaches_;
  std::vector<std::vector<FaceCrossing>> chains_;  ///< Of each line of all breaklines.
};

}  // namespace

int Works::barrier_at(const Grid& grid, Index at, int face) const {
  if (face / 2 >= grid.dimension()) return -1;
  at[face / 2] = grid.axes[face / 2].image(Place::half, at[face / 2] + face % 2 - 1).index;
  const auto found = crossed.find({at, face / 2});
  return found == crossed.end() ? -1 : found->second;
}

Works lay_works(const Input& input, const Grid& grid, Document& document) {
  if (input.breaklines.empty() && input.structures.empty()) return {};
  WorksLayer layer(input, grid, document);
  for (const Breakline& breakline : input.breaklines)
    document.attempt(breakline.path, [&] { layer.add_breakline(breakline); });
  layer.add_breaches();
  // Ports must know of all barriers.
  std::vector<Works::Site> sites(input.structures.size());
  for (const bool are_lines : {true, false}) {
    for (std::size_t n = 0; n < sites.size(); ++n) {
      const Structure& structure = input.structures[n];
      if (structure.lies_along_line() == are_lines)
        document.attempt(structure.path,
                         [&] { sites[n] = are_lines ? layer.add_line(structure) : layer.add_pipe(structure); });
    }
  }
  layer.works.sites = std::move(sites);
  layer.share_ports();
  return std::move(layer.works);
}

}  // namespace undula::shallow_water
