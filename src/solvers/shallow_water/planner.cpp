#include "src/solvers/shallow_water/planner.hpp"

#include <fmt/format.h>

#include "kernels/shallow_water/subgrid.hpp"
#include "src/mesh/refinement.hpp"
#include "src/solvers/shallow_water/ledger.hpp"
#include "src/solvers/shallow_water/monitors.hpp"
#include "src/solvers/shallow_water/rasters.hpp"
#include "src/solvers/shallow_water/storage.hpp"
#include "src/solvers/shallow_water/terrain.hpp"

namespace undula::shallow_water {
namespace {

void require_values(const TimeSeries& series, bool may_be_negative, const Timeline& timeline) {
  series.require_cover(timeline.start, timeline.end);
  series.jumps(timeline.start, timeline.end);
  if (series.varies_in_space()) return;
  const double least = series.range(timeline.start, timeline.end)[0];
  if (std::isnan(least)) throw InputError("it is NaN or infinite during the run");
  if (least < 0 && !may_be_negative)
    throw InputError(fmt::format("it falls to {:.6g}, but may not be negative", least));
}

class WaterPlanner final : public Planner {
 public:
  WaterPlanner(Input& input, Observed& observed, bool is_precision_given)
      : input_(input), observed_(observed), is_precision_given_(is_precision_given) {}

  BenchCase calibration_case() const override {
    return {{"parameters.n=4096", "parameters.steps=480"}, {"parameters.n=512", "parameters.steps=480"}};
  }

  void shape_mesh(MeshInput& mesh, Document& document) override {
    georeference_ = lay_mesh(input_, mesh, document);
    document.raise_complaints();
  }

  Needs lay_out(Grid& grid, bool /*is_double*/, Document& document) override {
    grid.georeference = georeference_;
    grid.length_unit = "m";
    grid.sphere_radius = input_.earth.is_sphere ? input_.earth.radius : 0;
    join_periodic_sides(grid, document);
    if (!document.attempt("", [&] { place_fields(input_, grid, document); })) document.raise_complaints();
    for (Patch& region : input_.regions) document.attempt(region.path, [&] { place_region(region, grid, document); });
    for (Inflow& inflow : input_.inflows)
      document.attempt(inflow.path, [&] {
        bring_onto(grid, inflow.position);
        inflow.position.empty() ? inflow.area.place(grid, document) : require_inside(grid, inflow.position);
      });
    for (Stretch& stretch : input_.stretches) bring_onto(grid, stretch.line);
    for (const Side* side : input_.sides()) {
      for (const Station& station : side->stations)
        document.attempt(side->path + ".stations", [&] { require_coordinates(grid, station.position); });
    }
    refuse_excess(grid, document);
    if (!is_precision_given_)
      document.attempt("initial", [&] {
        if (has_deep_water(grid)) document.root().find("run")->set("precision", Node::of("double"));
      });
    grid_ = grid;
    place_works(document);
    return {.least_nodes_per_rank = kReach};
  }

  OwnMonitors own_monitors() const override { return structure_monitors(input_, works_); }

  std::vector<FieldInfo> fields() const override {
    std::vector<FieldInfo> all;
    all.reserve(kFields.size());
    for (int n = 0; n < std::ssize(kFields); ++n) {
      all.push_back(
          {kFields[n][0], kFields[n][1], kCentres, {}, false, n == kLevel || n >= kSpeed, [this](const Index& at) {
             return is_unmasked(input_, grid_, at);
           }});
    }
    all[kLevel].weighting = {kDepth, kDepthTimesLevel};  // Else a gauge would blend in the dry bank beside it.
    return all;
  }

  double memory_bytes(const Grid& grid, const Box& owned, const Numerics& numerics) const override {
    // Two states, the bed, the carry, and room for a derived field.
    double arrays = 9 + (input_.has_friction_map() ? 1 : 0) + rain_maps() + (input_.atmosphere ? 6 : 0);
    // In place of one of those states: the tables, the currents twice over, the volume and the wet share.
    if (input_.subgrid > 1) arrays += (sizeof(Hypsometry<double>) + 2 * sizeof(Profile<double>)) / 8.0 + 10 - 3;
    const bool has_soil = input_.infiltration && input_.infiltration->rate;
    if (const std::optional<Infiltration>& soil = input_.infiltration; has_soil)
      arrays += (soil->rate->constant() ? 0 : 1) + (soil->has_suction_map() ? 1 : 0) + (input_.subgrid > 1 ? 1 : 0);
    const double bytes = arrays * (numerics.is_double ? sizeof(double) : sizeof(float)) + sizeof(Flags) +
                         (has_soil ? sizeof(double) : 0);
    return bytes * static_cast<double>(Storage<float>::stored_box(owned, grid.dimension()).size());
  }

  std::optional<Workload> workload(const Domain& domain) const override {
    return input_.bed.file() ? std::optional(unmasked_cells(input_, domain)) : std::nullopt;
  }

  StepLimit step_limit(const Domain& domain, Span span, const Numerics& /*numerics*/) override {
    ranges_ = field_ranges(input_, domain, span);
    outline_ = trace_outline(input_, works_, domain);
    double rate = 0;
    for (int a = 0; a < domain.grid.dimension(); ++a)
      rate += std::sqrt(kGravity * std::max(ranges_.deepest, 0.01)) / least_spacing(domain.grid, a);
    return {0.5 / rate, 1 / rate};
  }

  void review(const Grid& grid, const Timeline& timeline, Document& document) const override {
    if (outline_.cells == 0) return document.complain("terrain.bed", "it is NODATA all over the mesh");
    review_bed(input_, ranges_.bed, document);
    review_manning(input_, ranges_.manning, document);
    review_sides(grid, timeline, document);
    review_series(grid, timeline, document);
    for (Structure& structure : input_.structures) review_structure(structure, timeline, document);
    for (std::size_t n = 0; n < input_.inflows.size(); ++n) {
      const Inflow& inflow = input_.inflows[n];
      document.attempt(inflow.path + ".discharge", [&] { require_values(inflow.discharge, false, timeline); });
      if (outline_.counts[input_.sides().size() + n] == 0)
        document.complain(inflow.path, inflow.position.empty() ? "it covers the centre of no cell, NODATA aside"
                                                               : "it lies on NODATA");
    }
    for (std::size_t n = 0; n < input_.rains.size(); ++n) {
      const Rain& rain = input_.rains[n];
      if (ranges_.map_peaks[n] == 0 && timeline.end > timeline.start)
        document.warn(rain.path + ".map", "it is zero all over the mesh for the whole run");
      document.attempt(rain.path + ".rate", [&] { require_values(rain.rate, false, timeline); });
      if (rain.times.empty() || rain.outside != "error" ||
          (rain.times.front() <= timeline.start && rain.times.back() >= timeline.end))
        continue;
      document.complain(
          rain.path + ".times",
          fmt::format(
              R"(they run from {} to {} s, but the run from {} to {}; outside = "zero" or "hold" would continue the stack)",
              rain.times.front(), rain.times.back(), timeline.start, timeline.end));
    }
  }

  std::unique_ptr<Stepper> build(const Domain& domain, const Timeline& timeline,
                                 const Numerics& numerics) const override {
    const Setup setup{input_, works_, outline_, domain, timeline, numerics, ranges_.map_peaks};
    auto stepper = input_.subgrid > 1 ? make_subgrid_stepper(setup) : make_collocated_stepper(setup);
    observed_.stepper = stepper.get();
    return stepper;
  }

  /// A mesh that followed the terrain's file stays where it is.
  std::vector<Assignment> reservations(const Document& resolved) const override {
    if (!input_.bed.file()) return {};
    std::vector<Assignment> kept{{"mesh", *resolved.root().find("mesh")}};
    if (const Node* crs = resolved.root().find("terrain")->find("crs")) kept.push_back({"terrain.crs", *crs});
    return kept;
  }

 private:
  int rain_maps() const {
    int maps = 0;
    for (const Rain& rain : input_.rains) maps += rain.maps_in_use();
    return maps;
  }

  void place_works(Document& document) {
    if (input_.breaklines.empty() && input_.structures.empty()) return;
    document.raise_complaints();
    works_ = lay_works(input_, grid_, document);
  }

  void review_structure(Structure& structure, const Timeline& timeline, Document& document) const {
    constexpr double kUsualRows = 1000;
    constexpr double kMostRows = 1e7;
    const double span = timeline.end - timeline.start;
    if (structure.series)
      document.attempt(structure.series->path(), [&] { require_values(*structure.series, false, timeline); });
    if (!structure.every) {
      // In the resolved input, so that a resumed run keeps it.
      structure.every = span > 0 ? span / kUsualRows : 1;
      document.root().find("structure")->find(structure.name)->set("every", Node::of(*structure.every));
    }
    if (span / *structure.every > kMostRows)
      document.complain(structure.path + ".every",
                        fmt::format("{} makes more than {:g} rows", *structure.every, kMostRows));
  }

  void join_periodic_sides(Grid& grid, Document& document) const {
    if (input_.nodata && input_.nodata->is_periodic)
      document.complain("boundary.nodata", "only whole sides can be periodic");
    for (int a = 0; a < grid.dimension(); ++a) {
      Axis& axis = grid.axes[a];
      axis.is_centred = true;
      for (int end = 0; end < 2; ++end)
        axis.ends[end].edge = input_.boundaries.at(a, end).is_periodic ? Edge::periodic : Edge::closed;
      require_both_periodic(axis, document);
      if (a == 1 && axis.is_periodic() && input_.earth.is_sphere)
        document.complain("boundary", "latitude cannot be periodic");
    }
  }

  void place_region(Patch& region, const Grid& mesh, Document& document) const {
    region.place(mesh, document);
    const Grid grid = refined(mesh, input_.subgrid);
    const Box all = grid.interior(kCentres);
    const bool may_raise = region.bed || region.raise_to || (region.raise && region.raise->number >= 0);
    if (region.area.footprint().runs(grid, all).empty() &&
        (!may_raise || region.area.footprint().seams(grid, all).empty()))
      document.warn(region.path, "it covers the centre of no cell of the mesh, which has " + grid.describe_box());
    if (!region.lower_to && !(region.raise && region.raise->number < 0)) return;
    const auto count = [](const std::vector<Box>& runs) {
      double cells = 0;
      for (const Box& run : runs) cells += static_cast<double>(run.size());
      return cells;
    };
    // A corner, too, may pass between two centres.
    if (const double kept = count(region.area.footprint().runs(grid, all));
        kept > 0 && count(region.area.footprint().seams(grid, all)) > 2 + kept / 10)
      document.warn(region.path,
                    "it is thinner than a cell, so it lowers a row of pits that carries no flow; that needs cells of "
                    "under 0.7 of its width, or terrain.subgrid samples that are");
  }

  /// Single precision rounds such a depth to 0.1 mm or more, which stirs a still sea and damps waves of centimetres.
  bool has_deep_water(const Grid& grid) const {
    constexpr double kDeep = 1000;
    constexpr int kSamples = 32;
    const Initial& initial = input_.initial;
    if (!initial.level && !initial.depth) return false;
    for (int row = 0; row < (grid.dimension() == 2 ? kSamples : 1); ++row) {
      const auto along_row = [&](const Quantity& quantity) {
        const auto place = [&](int a, int n) {
          return grid.axes[a].coordinate(
              Place::half, static_cast<int>((grid.axes[a].cells() - 1.0) * (a == 0 ? n : row) / (kSamples - 1)));
        };
        std::array<double, kSamples> values{};
        quantity.sample_at(place, grid.dimension(), Box::line(kSamples),
                           View<double>::dense(values.data(), Box::line(kSamples)));
        return values;
      };
      const auto tops = along_row(initial.depth ? *initial.depth : *initial.level);
      const auto floors = along_row(initial.depth ? Quantity() : input_.bed);
      for (int n = 0; n < kSamples; ++n) {
        if (tops[n] - floors[n] > kDeep) return true;
      }
    }
    return false;
  }

  void refuse_excess(const Grid& grid, Document& document) const {
    if (rain_maps() > kMostRainMaps)
      document.complain(
          "source",
          fmt::format("a run takes at most {} rain maps at once, and a linear stack counts as two", kMostRainMaps));
    if (std::ranges::count(input_.sides(), SideKind::discharge, &Side::kind) > kMostSections)
      document.complain(
          "boundary",
          fmt::format("a run takes at most {} discharge boundaries; further ones can be inflows", kMostSections));
    if (grid.dimension() == 2) return;
    if (input_.boundaries.names_axis(1) || !input_.stretches.empty())
      document.complain("boundary", "a mesh of one axis has no y sides and no stretches");
    if (input_.initial.velocity[1] || input_.initial.discharge[1])
      document.complain("initial", "a mesh of one axis has no flow along y");
  }

  /// A wave that is given about zero, on a sea that is not at zero, drains or fills that sea.
  void review_datum(const Side& side, const Timeline& timeline, Document& document) const {
    std::optional<double> sea = side.still_level;
    if (!sea && input_.initial.level) sea = input_.initial.level->constant();
    if (!sea || side.series().varies_in_space()) return;
    const auto [lowest, highest] = side.series().range(timeline.start, timeline.end);
    const double first = side.series()(timeline.start);
    if (highest > lowest && std::abs(first) < 0.1 * std::abs(*sea) && std::abs(*sea) > 0.1 * (highest - lowest))
      document.warn(
          side.path + ".value",
          fmt::format("it starts at {:.3g}, but the sea stands at {:.6g}, so a step comes in first; the value "
                      "is a level above the datum, so add the sea's level to a wave's height",
                      first, *sea));
  }

  void review_series(const Grid& grid, const Timeline& timeline, Document& document) const {
    std::set<std::string> seen;
    // A level of zero is no missing source, and a wave of none only lets others out.
    for (const Side* side : input_.sides()) {
      if (side->kind != SideKind::discharge && !side->series().is_table()) seen.insert(side->series().path());
    }
    for (const TimeSeries* series : input_.series()) {
      if (!seen.insert(series->path()).second) continue;
      series->warn_if_zero(timeline.start, timeline.end, document);
      if (series->unit() == "m2/s" && grid.dimension() > 1)
        document.complain(series->path(), "its unit is for each metre of width; on a plane, give the whole discharge");
    }
  }

  void review_sides(const Grid& grid, const Timeline& timeline, Document& document) const {
    const std::vector<const Side*> sides = input_.sides();
    std::optional<bool> has_opening;
    for (int n = 0; n < std::ssize(sides); ++n) {
      const Side& side = *sides[n];
      const bool has_faces = outline_.counts[n] > 0;
      if (n >= 2 * grid.dimension() && n < Input::kNoDataSide) continue;
      if (side.kind != SideKind::wall) has_opening = has_opening.value_or(false) || has_faces;
      if (side.kind >= SideKind::level && side.stations.empty())
        document.attempt(side.path + ".value",
                         [&] { require_values(side.series(), side.kind != SideKind::discharge, timeline); });
      for (const Station& station : side.stations)
        document.attempt(station.value.path(), [&] { require_values(station.value, true, timeline); });
      if (side.kind == SideKind::wave && has_faces) review_datum(side, timeline, document);
      if (side.kind == SideKind::normal_depth && !input_.has_friction_map() && input_.manning.constant() == 0)
        document.complain(side.path, "normal depth needs friction, but terrain.manning is 0");
      if (!has_faces && n > Input::kNoDataSide)
        document.complain(
            side.path + ".line",
            "no face of the mesh's sides or of the NODATA edge lies along it; move it, or raise distance");
      if (!has_faces && n <= Input::kNoDataSide && side.kind == SideKind::discharge)
        document.complain(side.path, "no cell lies on this side, NODATA aside, so the discharge has no way in");
    }
    if (has_opening == false && outline_.counts[Input::kNoDataSide] > 0)
      document.warn("boundary",
                    "NODATA keeps all water from the sides that are not walls; boundary.nodata sets its edge");
  }

  Input& input_;
  Observed& observed_;
  bool is_precision_given_;
  std::shared_ptr<const Georeference> georeference_;
  Grid grid_;
  FieldRanges ranges_;
  Works works_;
  Outline outline_;
};

}  // namespace

std::unique_ptr<Planner> make_planner(Input& input, Observed& observed, bool is_precision_given) {
  return std::make_unique<WaterPlanner>(input, observed, is_precision_given);
}

}  // namespace undula::shallow_water
