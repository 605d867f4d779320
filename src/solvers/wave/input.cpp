#include "src/solvers/wave/input.hpp"

#include <fmt/format.h>

namespace undula::wave {
namespace {

const std::vector<Units> kUnits{{"si", "m", "s", "Hz", 1, 1},
                                {"km", "km", "s", "Hz", 1, 1000},
                                {"ms", "m", "ms", "kHz", 1e-3, 1},
                                {"mm", "mm", "us", "MHz", 1e-6, 0},
                                {"natural", "1", "1", "1", 1, 0}};

}  // namespace

const Units& Input::unit_system() const {
  const auto found = std::ranges::find(kUnits, units, &Units::name);
  return found != kUnits.end() ? *found : kUnits[0];
}

RunUnits Input::run_units() const {
  return units == "natural" ? RunUnits{"", ""} : RunUnits{unit_system().length, unit_system().time};
}

void Side::describe(Section& section) {
  kind = section.kind({"pml", "dirichlet", "neumann", "periodic"}, section.has("cells") ? "pml" : "");
  if (kind == "dirichlet") section.about("u = 0: a free surface.");
  if (kind == "neumann") section.about("No gradient across the side: a rigid wall.");
  if (kind == "periodic") section.about("Joined to the other end of the axis, which must be periodic too.");
  if (kind != "pml") return;
  section.about(
      R"(An absorbing layer, added outside the mesh. For any kind, `"pml"` is short for `{ kind = "pml" }`.)");
  is_thickness_given = section.has("cells");
  section.optional("cells", cells, "The layer's thickness. Left out, it grows where waves may graze the side.")
      .at_least(4)
      .at_most(100'000);
}

void Survey::describe(Section& section, int dimension, const RunUnits& units) {
  section.optional("shots", shots,
                   "The position of each. A column `shot` of a file numbers them; else they count from 1.");
  section.optional("signal", signal, "That of every shot.").is_required = section.has("shots");
  section.optional("shot", shot, "Run only this one.");
  section.then([this, dimension, units, document = section.document(), has_shots = section.has("shots"),
                has_more = section.has("signal")] {
    if (!has_shots && (has_more || shot)) throw InputError("needs shots");
    if (!has_shots) return;
    shots.complete(dimension, units, *document);
    const std::vector<double> given = shots.column("shot");
    std::set<int> seen;
    for (std::size_t n = 0; n < shots.points().size(); ++n) {
      const double number = given.empty() ? static_cast<double>(n + 1) : given[n];
      if (number != std::round(number) || std::abs(number) > 2e9 ||
          !seen.insert(numbers.emplace_back(static_cast<int>(number))).second)
        throw InputError(
            fmt::format("{}: each shot needs a whole number of its own, and this has {}", shots.origin_of(n), number));
    }
    if (shot && !seen.contains(*shot))
      throw InputError(
          fmt::format("there is no shot {}; they run from {} to {}", *shot, *seen.begin(), *seen.rbegin()));
  });
}

void Input::describe(Section& section) {
  section
      .optional("units", units,
                "What results are labelled in, and the columns of tables are converted to. Any consistent "
                "units work. `si`: m, s and Hz. `km`: km, s and Hz. "
                "`ms`: m, ms and kHz. `mm`: mm, µs and MHz.")
      .one_of({"si", "km", "ms", "mm", "natural"});
  section.table("scheme", "Leapfrog in time, central differences in space.", [this](Section& table) {
    table.optional("order", order, "The order in space.").one_of({"2", "4", "6", "8"});
    table.optional(
        "dispersion_transform", dispersion_transform,
        "Whether traces and spectra are rid of the dispersion of the time steps. By default from order 4 on.");
  });
  section.table("medium", "It continues through absorbing layers with its values at the mesh's edge.",
                [this](Section& table) { medium.describe(table); });
  section.table("boundary", "The more specific key wins.",
                [this](Section& table) { boundaries.describe(table, kAxes, "pml"); });
  section.table("initial", "The state at `time.start`. Absorbing layers and Dirichlet sides start at zero.",
                [this](Section& table) {
                  table.optional("u", u, "The field.").of_time().defaults_to(Node::of(0));
                  table.optional("u_t", u_t, "Its rate of change.").of_time().defaults_to(Node::of(0));
                });
  // `units` has been read by the time that these tables are.
  const auto blank_signal = [this] { return Signal(1, 0, {run_units().time}); };
  section.named_tables("source", "What drives the field.",
                       [this, blank_signal](const std::string& /*name*/, Section& table) {
                         sources.emplace_back().signal = blank_signal();
                         sources.back().units = run_units();
                         sources.back().describe(table);
                       });
  section.table("survey", "Point sources that are fired one at a time, each in a run of its own.",
                [this, blank_signal, dimension = section.length_of("mesh", "lower")](Section& table) {
                  survey.signal = blank_signal();
                  survey.describe(table, dimension, run_units());
                });
}

FieldInfo Input::field() const {
  FieldInfo info{"u", "wave field"};
  for (int a = 0; a < 3; ++a) {
    for (int end = 0; end < 2; ++end) info.odd[a][end] = boundaries.at(a, end).kind == "dirichlet";
  }
  return info;
}

}  // namespace undula::wave
