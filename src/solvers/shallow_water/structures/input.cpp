#include "src/solvers/shallow_water/structures/input.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/formula/spelling.hpp"
#include "src/io/dates.hpp"
#include "src/io/monitors/monitor.hpp"

namespace undula::shallow_water {
namespace {

struct NamedEntrance {
  const char* name;
  bool is_round;
  Entrance entrance;
  double manning;
};

/// The first of each shape is its default.
constexpr auto kEntrances = std::to_array<NamedEntrance>({
    {"square_headwall", true, {0.0098, 2, 0.0398, 0.67, -0.5, 0.5}, 0.013},
    {"groove_headwall", true, {0.0018, 2, 0.0292, 0.74, -0.5, 0.2}, 0.013},
    {"groove_projecting", true, {0.0045, 2, 0.0317, 0.69, -0.5, 0.2}, 0.013},
    {"beveled", true, {0.0018, 2.5, 0.0300, 0.74, -0.5, 0.2}, 0.013},
    {"metal_headwall", true, {0.0078, 2, 0.0379, 0.69, -0.5, 0.5}, 0.024},
    {"metal_mitered", true, {0.0210, 1.33, 0.0463, 0.75, 0.7, 0.7}, 0.024},
    {"metal_projecting", true, {0.0340, 1.5, 0.0553, 0.54, -0.5, 0.9}, 0.024},
    {"square_headwall", false, {0.061, 0.75, 0.0400, 0.80, -0.5, 0.5}, 0.013},
    {"flared_wingwalls", false, {0.026, 1, 0.0347, 0.81, -0.5, 0.4}, 0.013},
    {"parallel_wingwalls", false, {0.061, 0.75, 0.0423, 0.82, -0.5, 0.7}, 0.013},
});

void describe_coefficient(Section& section, double& coefficient) {
  section
      .optional("coefficient", coefficient,
                "Its free flow over critical flow, 1.705 H^1.5 for each metre. A sharp crest has about 1.1.")
      .above(0)
      .at_most(1.35);
}

}  // namespace

void Breach::describe(Section& section) {
  section.required("position", position, "Its middle, on or near the line.");
  section.required("width", width, "Along the line, in m.").above(0);
  section.required("bottom", bottom, "The height that the crest sinks to.");
  Key& when = section.optional("time", time, "When it starts. It may be a date if `time.start` is one.");
  when.read = [this](const Value& value) {
    const std::optional<Date> date = date_in(value.node);
    const std::optional<Date> origin = date ? start_date(value.document) : std::nullopt;
    if (date && !origin) throw InputError("it is a date, so time.start must be one too");
    time = date ? seconds_since(*origin, *date) : value.number();
  };
  section.optional("level", level, "It starts when the water beside it reaches this, if that is sooner.");
  section.optional("duration", duration, "The time that the crest takes to sink.").at_least(0);
  section.then([this] {
    if (!time && !level) throw InputError("it needs a time or a level at which to start");
  });
}

void Breakline::describe(Section& section) {
  path = section.path();
  section.mention("name", "text", "For overrides, as in `breakline.NAME.crest=12`.");
  section.optional("line", line,
                   "Its points. A third number in each is the crest there. In 1D, one point, as in `[[5]]`.");
  file.describe(section, "Lines in GeoJSON, a Shapefile or a GeoPackage, or a text table of x, y and perhaps z.");
  section.optional("crest", crest, "Its height above the datum. By default that of the line's own points.");
  section.optional("height_unit", height_unit, "Of the points' own heights, as in `ft`. By default m.");
  describe_coefficient(section, coefficient);
  section.optional("breach", breaches, "A part of it that gives way.");
  section.then([this] {
    if (line.empty() != file.is_given()) throw InputError("it needs either a line or a file");
    if (crest && crest->attribute && !file.is_given()) throw InputError("an attribute needs a file of lines");
  });
}

void Structure::describe(const std::string& its_name, Section& section) {
  name = its_name;
  path = section.path();
  const std::vector<std::string> kinds{"culvert", "weir", "bridge", "pump"};
  kind = static_cast<Kind>(std::ranges::find(kinds, section.kind(kinds)) - kinds.begin());
  kind == Kind::culvert ? describe_culvert(section)
  : kind == Kind::pump  ? describe_pump(section)
                        : describe_line(section);
  section.optional("every", every, "The time between the rows of its hydrograph. By default a thousandth of the run.")
      .above(0);
  section.then([this] {
    require_plain_name(name, "_-");
    if (name == "diagnostics" || name == "checkpoint")
      throw InputError("this name is that of another file; choose another");
  });
}

void Structure::describe_culvert(Section& section) {
  struct Keys {
    std::optional<double> diameter, span, rise, length, manning;
    std::string entrance = kEntrances[0].name;
  };
  const auto keys = std::make_shared<Keys>();
  std::vector<std::string> entrances;
  for (const NamedEntrance& each : kEntrances) {
    if (std::ranges::count(entrances, each.name) == 0) entrances.emplace_back(each.name);
  }
  section.about("A pipe or a box, under inlet or outlet control as in FHWA's HDS-5. Water may run either way.");
  section.required("inlet", inlet, "One end. Flow from it counts as positive.");
  section.required("outlet", outlet, "The other.");
  section.optional("diameter", keys->diameter, "Of a pipe, in m.").above(0).at_most(30);
  section.optional("span", keys->span, "The width of a box, in m.").above(0).at_most(100);
  section.optional("rise", keys->rise, "Its height.").above(0).at_most(30);
  section.optional("barrels", barrels, "How many lie side by side.").at_least(1);
  section.optional("invert", inverts,
                   "The height of its floor at the inlet and the outlet, or one for both. By default the bed's.");
  section.optional("length", keys->length, "In m. By default the distance between its ends.").above(0);
  section.optional("entrance", keys->entrance, "The wingwalls are a box's, and `square_headwall` serves both shapes.")
      .one_of(entrances);
  section.optional("manning", keys->manning, "Of the barrel. By default 0.013, or 0.024 for corrugated metal.")
      .at_least(0)
      .at_most(1);
  section.optional("flap", has_flap, "No water runs back from the outlet.");
  section.then([this, keys] {
    const bool is_round = keys->diameter.has_value();
    if (is_round ? keys->span || keys->rise : !keys->span || !keys->rise)
      throw InputError("it needs either a diameter, or a span and a rise");
    if (inverts.size() == 1) inverts.push_back(inverts[0]);
    if (inverts.size() > 2) throw InputError("invert needs one height, or one for the inlet and one for the outlet");
    const auto* const found = std::ranges::find_if(kEntrances, [&](const NamedEntrance& each) {
      return each.name == keys->entrance && each.is_round == is_round;
    });
    if (found == kEntrances.end())
      throw InputError(
          fmt::format("the entrance {} is not that of a {}", quote(keys->entrance), is_round ? "pipe" : "box"));
    barrel = {is_round,
              is_round ? *keys->diameter : *keys->span,
              is_round ? *keys->diameter : *keys->rise,
              keys->length.value_or(0),
              keys->manning.value_or(found->manning),
              found->entrance};
  });
}

void Structure::describe_pump(Section& section) {
  const auto points = std::make_shared<LineInput>();
  section.about("Moves water whatever the levels, but no more than there is. With no outlet it is a sink.");
  section.required("inlet", inlet, "Where it takes the water.");
  section.optional("outlet", outlet, "Where it gives it back. Without one, the water leaves the run.");
  Series& discharge = series.emplace();
  discharge.measure_in(kDischargeUnits);
  section.optional("discharge", discharge, "In m³/s; in 1D, m²/s.");
  section.optional("curve", *points, "Pairs of a lift in m and its discharge. Past the last lift it gives nothing.")
      .instead_of("discharge");
  section.optional("start_level", start_level,
                   "It starts when the water at the inlet reaches this. By default it always runs.");
  section.optional("stop_level", stop_level, "It stops below this. By default `start_level`.");
  section.then([this, points, has_discharge = section.has("discharge")] {
    if (!has_discharge && points->empty()) throw InputError("it needs a discharge or a curve");
    if (!has_discharge) series.reset();
    if (!points->empty() && outlet.empty()) throw InputError("a curve needs an outlet, to which the lift is measured");
    for (const std::vector<double>& point : *points) {
      if (point.size() != 2 || point[1] < 0 || (!pump_curve[0].empty() && point[0] <= pump_curve[0].back()))
        throw InputError(
            "its curve needs pairs of a lift and a discharge, with the lifts rising, as in [[0, 2], [5, 0]]");
      pump_curve[0].push_back(point[0]);
      pump_curve[1].push_back(point[1]);
    }
    if (!points->empty()) pump_curve[0].push_back(pump_curve[0].back() + 0.01), pump_curve[1].push_back(0);
    if (stop_level && start_level && *stop_level > *start_level)
      throw InputError("stop_level must not exceed start_level");
    if (!start_level) start_level = stop_level;
    if (!stop_level) stop_level = start_level;
  });
}

void Structure::describe_line(Section& section) {
  section.required("line", line,
                   "Its points, from bank to bank. Flow to its right is positive. In 1D, one point, as in `[[5]]`.");
  if (kind == Kind::weir) {
    section.about("A weir, or with `opening` a sluice gate. It takes the place of a breakline that it lies along.");
    section.required("crest", crest, "The height of its crest or sill, above the datum.");
    section.optional("width", width, "Its clear width, in m. By default that of its line.").above(0);
    Series& opening = series.emplace();
    opening.measure_in({"m"});
    section.optional("opening", opening, "The height of a gate's lower edge above the crest, in m.");
    section.optional("top", deck, "The height of the gate's top, over which water spills. By default none does.");
    describe_coefficient(section, coefficient);
    section.then([this, has_gate = section.has("opening")] {
      if (!has_gate) series.reset();
      if (deck && !has_gate) throw InputError("top is a gate's, so it needs an opening");
      if (deck && *deck < *crest) throw InputError("its top must not be below its crest");
    });
    return;
  }
  section.about("Piers and a deck. Water that reaches the soffit runs under pressure, and then over the deck too.");
  section.required("soffit", soffit, "The height of the deck's underside, above the datum.");
  section.required("deck", deck, "That of the road, or of a solid parapet.");
  section.optional("piers", piers, "The width of all its piers together, in m.").at_least(0);
  section
      .optional("form_loss", form_loss,
                "The velocity heads that the piers cost. By default twice the share of the width that they block.")
      .at_least(0);
  section.then([this] {
    if (*deck < *soffit) throw InputError("its deck must not be below its soffit");
  });
}

}  // namespace undula::shallow_water
