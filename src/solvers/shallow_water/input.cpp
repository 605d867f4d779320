#include "src/solvers/shallow_water/input.hpp"

#include <fmt/format.h>

#include "src/formula/spelling.hpp"
#include "src/io/units.hpp"
#include "src/solvers/shallow_water/rain_table.hpp"

namespace undula::shallow_water {
void Station::describe(Section& section) {
  value.measure_in({"m"});
  section.required("position", position, "A point on or near the side.");
  section.required("value", value, "The water level there, in m.");
}

void Side::describe(Section& section) {
  path = section.path();
  const std::vector<std::string> names{"wall", "open", "normal_depth", "level", "discharge", "wave", "periodic"};
  const std::string name = section.kind(names);
  is_periodic = name == "periodic";
  kind = is_periodic ? SideKind::wall : static_cast<SideKind>(std::ranges::find(names, name) - names.begin());
  value.measure_in(kDischargeUnits);
  wave.measure_in({"m"});
  if (name == "wall") section.about(R"(Nothing passes. For any kind, `"wall"` is short for `{ kind = "wall" }`.)");
  if (name == "open")
    section.about("The world runs on: a sea or lake where the side starts under one, and elsewhere dry land.");
  if (name == "wave") {
    section.about("Sends a wave in, and lets all others out.");
    section.required("value", wave, "The level of that wave alone, in m. A formula may use x and y too.");
  }
  if (has_exterior())
    section.optional("still_level", still_level, "The level of the water beyond, at rest. By default from [initial].");
  if (is_periodic) section.about("Joined to the other end of the axis, which must be periodic too.");
  if (name == "normal_depth") {
    section.about("Water leaves as it would run on down a long slope, by Manning's formula.");
    section.required("slope", slope, "The fall of that slope over its length.").above(0);
  }
  if (name == "level") {
    section.optional("value", wave, "The water level, in m. A formula may use x and y too.");
    section.optional("stations", stations, "Levels at points in order along the side, between which it is linear.")
        .instead_of("value");
    section.then([this, has_value = section.has("value")] {
      if (!has_value && stations.empty()) throw InputError("it needs a value, or stations");
    });
  }
  if (name == "discharge") {
    section.about("Its faces share the flow as a uniform one would be shared, so it keeps to the channel.");
    section.required("value", value, "The discharge inward, in m³/s over the whole side or stretch; in 1D, m²/s.");
  }
}

void Stretch::describe(Section& section) {
  side.describe(section);
  const auto points = std::make_shared<std::vector<std::vector<double>>>();
  section.required("line", *points, "Points along the boundary.");
  section.optional("distance", distance, "How far from the line a face may lie. By default 1.5 cells.").above(0);
  section.then([this, points] {
    if (side.is_periodic) throw InputError("only whole sides can be periodic");
    line = vertices_of(*points, 2);
  });
}

void Patch::place(const Grid& grid, Document& document) {
  std::vector<std::string> attributes;
  for (const auto* key : {&raise, &bed, &raise_to, &lower_to, &manning, &level, &depth}) {
    if (*key && (*key)->attribute) attributes.push_back(*(*key)->attribute);
  }
  area.place(grid, document, attributes);
  const auto require = [&](const std::optional<FeatureValue>& key, double most, const char* expected) {
    if (!key || !key->attribute) return;
    const auto [least, highest] = std::ranges::minmax(area.values_of(*key->attribute));
    if (least * key->scale < 0 || highest * key->scale > most ||
        (&key == &manning && least * key->scale >= 1 && highest > least))
      throw InputError(fmt::format("its attribute {} runs from {} to {}; expected {}", quote(*key->attribute), least,
                                   highest, expected));
  };
  require(manning, kMostManning, "Manning's n, and no land-use code");
  require(depth, INFINITY, "no negative depth");
}

std::map<double, Footprint::Cells> Patch::cells_by(const std::optional<FeatureValue>& key, const Grid& grid,
                                                   const Box& box) const {
  std::map<double, Footprint::Cells> cells;
  if (!key) return cells;
  const bool may_raise = &key == &raise || &key == &bed || &key == &raise_to;
  if (key->attribute) {
    for (auto& [value, own] : area.footprint().cells_by(area.values_of(*key->attribute), grid, box))
      cells[value * key->scale] = std::move(own);
  } else {
    cells[key->number] = {area.footprint().runs(grid, box),
                          may_raise ? area.footprint().seams(grid, box) : std::vector<Box>()};
  }
  for (auto& [value, own] : cells) {
    if (!may_raise || (&key == &raise && value <= 0)) own.seams.clear();
  }
  return cells;
}

void Patch::describe(Section& section) {
  path = section.path();
  section.mention("name", "text", "For overrides, as in `region.NAME.raise=2`.");
  area.describe(section);
  section.optional("raise", raise,
                   "Added to the bed, in m. A barrier thinner than a cell raises an unbroken chain of them.");
  section.optional("bed", bed, "The height of the bed here, above the datum.").instead_of("raise");
  section.optional("raise_to", raise_to, "Fills what lies below this height, as for an embankment.");
  section.optional("lower_to", lower_to, "Cuts what lies above this height, as for a channel.");
  section.optional("manning", manning, "Manning's n here.").at_least(0).at_most(kMostManning);
  section.optional("level", level, "The initial water level here.");
  section.optional("depth", depth, "The initial depth here.").at_least(0).instead_of("level");
  section.then([this] {
    if (!area.is_given()) throw InputError("needs file, polygon, center and radius, or lower and upper");
    if (!raise && !states_heights() && !manning && !level && !depth)
      throw InputError("it does nothing; give raise, bed, raise_to, lower_to, manning, level or depth");
  });
}

void Inflow::describe(Section& section) {
  path = section.path();
  section.about("Water poured, without momentum, into one cell or evenly over a region.");
  discharge.measure_in(kDischargeUnits);
  section.required("discharge", discharge, "In m³/s; in 1D, m²/s.");
  section.optional("position", position, "A point in that cell.");
  area.describe(section);
  section.then([this] {
    if (position.empty() != area.is_given()) throw InputError("needs either a position or a region");
  });
}

void Rain::describe(Section& section) {
  path = section.path();
  section.about("Rain of `rate` times any `map`.");
  section.optional("unit", stated_unit,
                   "Of `rate` times `map`, as in `mm/h`; for a table of depths, as in `mm`. It is required unless a "
                   "file gives it.");
  section.then([this, interpolates = section.length_of("rate", "interpolation") > 0, document = section.document()] {
    if (stated_unit || rate.is_table() || maps.empty()) settle_rate(*this, interpolates, *document);
  });
  section.optional("rate", rate, "The same everywhere. With a map, it is 1 if left out.");
  section.optional("map", maps, "One field; or a stack, as a list of fields or one file with a leading axis or bands.");
  section.optional("times", times, "The time of each map of a stack. By default the file's own.");
  section
      .optional("period", period,
                "For a table of the depths that fell, or such maps whose file gives no bounds in time: whether each is "
                "of the period before its time or after it.")
      .one_of({"before", "after"});
  section
      .optional("accumulation", accumulation,
                "For the same: whether they are running totals, which begin anew at midnight UTC or never. By default "
                "their values tell.")
      .one_of({"none", "daily", "continuous"});
  const auto time_unit = std::make_shared<std::string>("s");
  section.optional("time_unit", *time_unit, "Of `times`.");
  section.optional("interpolation", interpolation, "Of a stack. With `step`, a map holds until the next one's time.")
      .one_of({"step", "linear"});
  section.optional("outside", outside, "Before a stack's first time and after its last.")
      .one_of({"error", "hold", "zero"});
  has_rate = section.has("rate");
  section.then([this, time_unit] {
    if (!has_rate && maps.empty()) throw InputError("needs a rate or a map");
    const bool is_left_to_files = !maps.empty() && maps[0].file() && (maps.size() == 1 || times.empty());
    if (times.size() == 1 || (!is_left_to_files && times.size() != (maps.size() > 1 ? maps.size() : 0)))
      throw InputError(fmt::format("it has {} maps and {} times; a stack needs a time for each of two or more",
                                   maps.size(), times.size()));
    if (const auto late = std::ranges::adjacent_find(times, std::greater_equal{}); late != times.end())
      throw InputError(fmt::format("times must rise, but {} follows {}", late[1], late[0]));
    for (double& time : times) time *= required_unit_factor(*time_unit, "s");
  });
}

void Infiltration::describe(Section& section) {
  section.about("With `suction` and `moisture_deficit` it follows Green and Ampt's law; without, it is constant.");
  section.optional("rate", rate, "The constant rate, or the saturated hydraulic conductivity.");
  section.optional("unit", stated_unit, "Of `rate`, as in `mm/h`. It is required unless its file gives it.");
  section.then([this] { unit = stated_unit ? rate_in(*stated_unit) : 1; });
  section.optional("suction", suction, "The suction head at the wetting front, in m.");
  section.optional("moisture_deficit", moisture_deficit, "The porosity less the initial water content.");
  section.optional("initial_loss", initial_loss, "The depth, in m, that dry ground takes before any runs off.");
  section.then([this] {
    if (!rate && (suction || !initial_loss)) throw InputError("it needs a rate");
    if (suction.has_value() != moisture_deficit.has_value())
      throw InputError("needs both suction and moisture_deficit, or neither");
  });
}

void Initial::describe(Section& section) {
  section.optional("level", level, "The water level, in m.").of_time();
  section.optional("depth", depth, "The depth, in m.").of_time().instead_of("level");
  for (int a = 0; a < 2; ++a) {
    section.optional("velocity_" + kAxes[a], velocity[a], "In m/s.").of_time();
    section.optional("discharge_" + kAxes[a], discharge[a], "In m²/s.").of_time().instead_of("velocity_" + kAxes[a]);
  }
}

void Earth::describe(Section& section) {
  section.optional("radius", radius, "In m.").above(0);
  section.optional("rotation", rotation, "In radians a second; 0 leaves out the Coriolis force.");
  section.optional("latitude", latitude, "Gives a flat mesh the Coriolis force of this latitude, in degrees.")
      .at_least(-90)
      .at_most(90);
  section.then([this] {
    if (is_sphere && latitude) throw InputError("latitude is for a flat mesh; one in degrees has its own");
  });
}

void Input::describe(Section& section) {
  section.table("scheme", "Central-upwind fluxes, of second order in space and time.", [this](Section& table) {
    table.optional("skip_dry", skips_dry, "Pass over dry tiles. It changes speed, never results.");
  });
  section.table("terrain", "The ground. Cells where `bed` has NODATA are masked.", [this](Section& table) {
    table.optional("bed", bed, "Its height, in m.").defaults_to(Node::of(0));
    states_manning = table.has("manning");
    table.optional("manning", manning, "Manning's n, in s/m^(1/3). It is required with rain or a raster bed.")
        .defaults_to(Node::of(0));
    const auto samples = std::make_shared<std::optional<int>>();
    table
        .optional("subgrid", *samples,
                  "Samples of the bed along a cell's side, by which cells store water and faces pass it; 1 takes its "
                  "centre alone. By default as many as a finer raster has.")
        .at_least(1)
        .at_most(kMostSubgrid);
    table.then([this, samples] { subgrid = samples->value_or(0); });
    states_interpolation = table.length_of("bed", "interpolation") > 0;
    table.optional("crs", stated_crs,
                   "The mesh's coordinate system, as in `EPSG:32611`, and that of a bed which states none. By default "
                   "the bed's, or a local one where that is not true to scale.");
  });
  section.table_list("region", "Each changes the cells whose centres lie in it, after earlier ones.",
                     [this](Section& table) { regions.emplace_back().describe(table); });
  section.optional("land_use", land_use, "Roughness and losses by the class of each place. Regions come after it.");
  section.table_list("breakline", "An unbroken barrier, which spills as a weir.",
                     [this](Section& table) { breaklines.emplace_back().describe(table); });
  section.named_tables(
      "structure", "Each writes its hydrograph to `NAME.h5`.",
      [this](const std::string& name, Section& table) { structures.emplace_back().describe(name, table); });
  section.table("initial",
                "The water at `time.start`. It is dry where nothing is given, and where a raster has NODATA.",
                [this](Section& table) { initial.describe(table); });
  section.table("boundary", "The more specific key wins.", [this](Section& table) {
    boundaries.describe(table, kAxes, "wall");
    table.optional(
        "nodata", nodata,
        "The edge of the masked cells. By default NODATA that joins a side has its kind, and holes are walls.");
    table.named_tables(
        "stretch", "The faces of the mesh's sides, or of the NODATA edge, that lie along a line.",
        [this](const std::string& /*name*/, Section& inner) { stretches.emplace_back().describe(inner); });
  });
  section.named_tables("source", "Water that is added.", [this](const std::string& /*name*/, Section& table) {
    table.kind({"rain", "inflow"}) == "rain" ? rains.emplace_back().describe(table)
                                             : inflows.emplace_back().describe(table);
  });
  section.optional("infiltration", infiltration, "Water that soaks away, never more than there is.");
  section.table("earth", "For a mesh in degrees, and the Coriolis force.",
                [this](Section& table) { earth.describe(table); });
  section.optional("atmosphere", atmosphere, "The wind and the air's pressure.");
  section.table_list("fault",
                     "A rectangle that slips at `time.start`, and lifts the bed and the water on it (Okada 1985).",
                     [this](Section& table) { faults.emplace_back().describe(table); });
}

std::vector<const Side*> Input::sides() const {
  static const Side wall;
  std::vector<const Side*> all{&boundaries.at(0, 0), &boundaries.at(0, 1), &boundaries.at(1, 0), &boundaries.at(1, 1),
                               nodata ? &*nodata : &wall};
  for (const Stretch& stretch : stretches) all.push_back(&stretch.side);
  return all;
}

std::vector<const TimeSeries*> Input::series() const {
  std::vector<const TimeSeries*> all;
  for (const Side* side : sides()) {
    all.push_back(&side->series());
    for (std::size_t n = 1; n < side->stations.size(); ++n) all.push_back(&side->stations[n].value);
  }
  for (const Structure& structure : structures) {
    if (structure.series) all.push_back(&*structure.series);
  }
  for (const Inflow& inflow : inflows) all.push_back(&inflow.discharge);
  for (const Rain& rain : rains) all.push_back(&rain.rate);
  return all;
}

bool Input::has_friction_map() const {
  return !manning.constant() ||
         std::ranges::any_of(regions, [](const Patch& region) { return region.manning.has_value(); });
}

}  // namespace undula::shallow_water
