#include "tests/fuzz/targets.hpp"

#include <fmt/format.h>

#include <cstring>
#include <fstream>
#include <numeric>
#include <sstream>

#include "src/app/stopping.hpp"
#include "src/engine/cases.hpp"
#include "src/formula/algebra.hpp"
#include "src/io/data/point_list.hpp"
#include "src/io/data/raster.hpp"
#include "src/io/data/stl_file.hpp"
#include "src/io/data/time_series.hpp"
#include "src/io/dates.hpp"
#include "src/io/geo/area.hpp"
#include "src/io/input/number_list.hpp"
#include "src/io/units.hpp"
#include "src/solvers/maxwell/materials/index_table.hpp"

namespace undula {
namespace {

void require(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(std::string("it is not so that ") + claim);
}

bool is_taken(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError&) {
    return false;
  } catch (const FormulaError&) {
    return false;
  }
  return true;
}

std::vector<std::string> lines_in(std::string_view bytes) {
  std::vector<std::string> lines;
  std::istringstream text{std::string(bytes)};
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

/// A formula, and on the lines below it those of the parameters a, b and so on.
bool feed_formula(std::string_view bytes) {
  const std::vector<std::string> lines = lines_in(bytes);
  return is_taken([&] {
    Scope scope({"x", "y"});
    for (std::size_t n = 1; n < std::min<std::size_t>(lines.size(), 16); ++n)
      scope.define({static_cast<char>('a' + n - 1)}, lines[n]);
    const Formula f = scope.compile(lines.empty() ? "" : lines[0]);
    require(f.values_held() <= kStackSize, "a compiled formula fits the evaluator");
    require(!at_time(f, 2).uses(kTimeVariable), "a variable is gone once substituted");
    require(f.uses(1) || derivative(f, 1).equals(0), "the slope along an unused axis is zero");
    for (const Formula& each : {f, derivative(derivative(f, 0), 1), substitute(f, {variable(1) - 1, 0.0})}) {
      if (each.values_held() <= kStackSize) each({3, 0.5, 0, 0, 2});
    }
  });
}

std::string seed_formula(Random& random) {
  const char* function = random.pick({"abs", "acosh", "asin", "atanh", "cbrt", "erfc", "exp", "log10", "sqrt", "tanh"});
  const char* pair = random.pick({"atan2", "max", "min", "mod", "pow"});
  return fmt::format("{}(a * t) + {}(b, pi)\n{}\na^3 != y", function, pair, random_formula(random, 3).text);
}

const Document& base_input() {
  static const Document kInput(R"(
      parameters = { radius = 0.5, area = "pi * radius^2" }
      mesh = { cells = [8, 8], fine = true }
      boundary.all = "layer"
      source.first.frequencies = { from = 1, to = 2, count = 3 }
      object = [{ name = "pillar", size = "area" }, { size = 2 }])",
                               "input.toml");
  return kInput;
}

/// Reads keys of every type, as a solver would.
void resolve(Document& document) {
  std::vector<int> cells;
  std::optional<double> spacing;
  bool is_fine = false;
  int depth = 0;
  std::string name;
  Formula size;
  FrequencyList frequencies;
  document.define_parameters({"x", "y"});
  read_document(document, [&](Section& top) {
    top.mention("parameters", "table", "");
    top.table("mesh", "", [&](Section& mesh) {
      mesh.optional("cells", cells, "").at_least(1);
      mesh.optional("spacing", spacing, "").above(0).instead_of("cells");
      mesh.optional("fine", is_fine, "");
    });
    top.table("boundary", "", [&](Section& boundary) {
      boundary.table("all", "", [&](Section& side) {
        if (side.kind({"layer", "wall"}) == "layer") side.optional("cells", depth, "");
      });
    });
    top.named_tables("source", "", [&](const std::string& /*name*/, Section& source) {
      source.required("frequencies", frequencies, "").above(0);
    });
    top.table_list("object", "", [&](Section& object) {
      object.optional("name", name, "");
      object.required("size", size, "");
    });
  });
  document.raise_complaints();
  require(is_taken([&] { parse_toml(to_toml_file(document.root()), ""); }), "a resolved input can be read again");
}

void resolve_last_case(const Factor& factor) {
  Cases cases;
  cases.add(factor);
  for (const Factor::Column& column : factor.columns) require(column.cells.size() == cases.size(), "columns are full");
  Document last = cases.document(base_input(), cases.size() - 1);
  resolve(last);
}

/// A duration, or else an override on each line. The first is also tried as a --vary, and the whole as an input file.
bool feed_options(std::string_view bytes) {
  const std::vector<std::string> lines = lines_in(bytes);
  if (lines.empty()) return false;
  if (lines.size() == 1 && lines[0].find('=') == std::string::npos)
    return is_taken([&] { require(parse_duration(lines[0]) > 0, "a duration is positive"); });
  const std::array taken{is_taken([&] { resolve_last_case(Factor::varying(lines[0], base_input())); }), is_taken([&] {
                           Document document = base_input();
                           for (const std::string& line : lines) document.override(line);
                           resolve(document);
                         }),
                         is_taken([&] {
                           Document document(bytes, "input.toml");
                           resolve(document);
                         })};
  return std::ranges::count(taken, true) > 0;
}

std::string seed_options(Random& random) {
  if (random.one_in(8)) return to_toml_file(base_input().root());
  return random.pick({"1d2h30m", "1-02:30:00", "radius=0.1:0.5:5,7", "MESH.CELLS=[4, 4],[8,8]", "mesh.spacing=area / 4",
                      "boundary.all.cells=3\nmesh.fine=false", "object.pillar.size=x + 1\nobject.2.name='a b'",
                      R"(source."a.b"={ frequencies = [1, "radius"] })", "source.first.frequencies.count=9"});
}

void use_polygons(const std::filesystem::path& file) {
  Area area;
  Document document = read_keys(fmt::format("file = '{}'\ncrs = 'mesh'", file.filename().string()),
                                [&](Section& section) { area.describe(section); });
  const Grid grid{{Axis("x", 0, 100, 20), Axis("y", 0, 10, 20)}};
  area.place(grid, document);
  const Box cells = grid.whole(kCellCentres);
  for (const Box& run : area.footprint().runs(grid, cells))
    require((run & cells) == run, "an area's cells are the mesh's");
}

void use_time_series() {
  TimeSeries series;
  series.convert_to({"s", {"m", "m3/s"}, true});
  read_keys("file = 'table.csv'\nscale = 2\ntime.start = 2021-07-14T00:00:00Z", [&](Section& section) {
    section.mention("time", "table", "");
    series.describe(section);
  });
  const Curve curve = series.curve();
  for (int row = 0; row < curve.rows; ++row) {
    require(row == 0 || curve.times[row] > curve.times[row - 1], "times rise");
    require(std::isfinite(curve.times[row]) && std::isfinite(curve.values[row]), "a series is finite");
  }
}

void use_points() {
  PointList list;
  Document document = read_keys("file = 'table.csv'", [&](Section& section) { list.describe(section); });
  list.complete(2, {}, document);
  const std::size_t weights = list.column("weight").size();
  require(weights == 0 || weights == list.points().size(), "each point has a weight");
}

void use_index_table(const std::string& file) {
  maxwell::IndexTable table;
  const auto units = maxwell::Units::named("um");
  read_keys("file = '" + file + "'", [&](Section& section) { table.describe(section, units); });
  for (const double end : table.range()) require(std::isfinite(std::abs(table.index(end))), "an index is finite");
}

bool feed_table(std::string_view bytes) {
  const std::filesystem::path file = scratch_file("table.csv", bytes);
  const std::array taken{is_taken(use_time_series), is_taken(use_points),
                         is_taken([] { use_index_table("table.csv"); }), is_taken([&] { use_polygons(file); }),
                         is_taken([&] { resolve_last_case(Factor::reading(file, base_input())); })};
  return std::ranges::count(taken, true) > 0;
}

std::string seed_table(Random& random) {
  if (random.one_in(8)) return "wl,n\n0.5,1.5\n0.6,1.4\n\nwl,k\n0.5,0.1\n0.6,0.2\n";
  if (random.one_in(8)) return "Gauge 3\nt x depth\n[s] [m] km\n0 1 2\n1 2 3\n";
  if (random.one_in(8)) return "label,mesh.cells,status\n\"a\nb\",\"[4, 4]\",done\n'=c,8,\n";
  if (random.one_in(8)) return "date;time;tz;Q (cfs)\n14/07/2021;6:00 AM;EDT;1.250,5\n15/07/2021;06:00;EST;2\n";
  if (random.one_in(8)) return "time (h),flow_cfs\n0,10,estimated\n1,1,250\n";
  if (random.one_in(8)) return "f (THz) eps1 eps2\n300 4 0.5\n400 -2 0.1\n";
  using Headings = std::vector<std::string>;
  const auto headings = random.pick<Headings>(
      {{}, {"time(h)", "level"}, {"shot", "x", "depth", "weight"}, {"eV", "n", "k"}, {"lon", "lat"}, {"radius", "id"}});
  return table_text(random, headings, random_columns(random, std::max<std::size_t>(2, headings.size())));
}

bool feed_index_record(std::string_view bytes) {
  scratch_file("record.yml", bytes);
  return is_taken([] { use_index_table("record.yml"); });
}

std::string seed_index_record(Random& random) {
  return fmt::format(
      "DATA:\n  - type: formula {}\n    wavelength_range: 1.5 1.6\n    coefficients: 0.25 0.125 0.01\n"
      "  - type: tabulated k\n    data: |\n      0.5 0.1\n      {} 0\n",
      random.integer(1, 9), random.real(0.6, 2));
}

/// A date, a unit, or the two as CF joins them.
bool feed_units(std::string_view bytes) {
  if (const std::optional<Date> date = parse_date(bytes, DateOrder::month_first)) {
    const std::string text = to_iso(*date);
    require(text.find('-') > 4 || parse_date(text) == date, "a date reads back");
    return true;
  }
  return is_taken([&] {
    if (!CfTime::parse(bytes)) require(required_unit_factor(bytes, "m3/s") > 0, "a factor is positive");
  });
}

std::string seed_units(Random& random) {
  return random.pick({"2021-07-14T06:00:00.25+02:00", "Wed, 14 Jul 2021 6:00 PM EDT", "7/14/21 0600", "kcfs",
                      "cubic feet per second", "10^3 m³ s⁻¹", "ML/(15 min)", "hours since 1-1-1 00:00:0.0"});
}

/// Reads the two far corners of an array, and samples it as a solver would.
void use_array(const std::shared_ptr<ArrayFile>& file) {
  Grid grid;
  std::vector<std::string> names{"x", "y", "z"};
  names.resize(std::clamp<std::size_t>(file->axes().size(), 1, 3));
  for (const std::string& name : names) grid.axes.emplace_back(name, 0, 1, 2);
  RasterInput input{.spacing = file->may_be_stretched() ? std::vector<double>() : std::vector{1.0}, .outside = "edge"};
  const Raster raster(input, file, grid, {});
  ArrayIndex start;
  ArrayIndex count;
  for (const ArrayAxis& axis : file->axes()) {
    count.push_back(std::min<std::int64_t>(axis.count, 20));
    start.push_back(axis.count - count.back());
  }
  const double in_window = values_in(*file, start, count).front();
  const double alone = values_in(*file, start, ArrayIndex(start.size(), 1)).front();
  require(alone == in_window || (std::isnan(alone) && std::isnan(in_window)), "a value is the same in every window");
  std::vector<double> values(grid.whole().size());
  raster.sample(grid.whole(), View<double>::dense(values.data(), grid.whole()));
  is_taken([&] {
    for (const Axis& axis : Raster::pixels(input, file, names).axes)
      require(axis.cells() > 0 && std::isnormal(axis.spacing()), "pixels have a size");
  });
}

bool feed_ascii_grid(std::string_view bytes) {
  return is_taken([&] { use_array(open_gdal_raster({scratch_file("grid.asc", bytes)})); });
}

bool feed_numpy(std::string_view bytes) {
  return is_taken([&] { use_array(open_numpy(scratch_file("array.npy", bytes))); });
}

bool feed_segy(std::string_view bytes) {
  return is_taken([&] {
    const std::shared_ptr<ArrayFile> file = open_segy(scratch_file("model.sgy", bytes), {});
    use_array(file);
    for (const int dimension : {3, 1}) {
      if (is_taken([&] { file->arrange(dimension); })) use_array(file);
    }
  });
}

/// GeoJSON, or else STL.
bool feed_shapes(std::string_view bytes) {
  if (bytes.starts_with('{')) return is_taken([&] { use_polygons(scratch_file("area.json", bytes)); });
  return is_taken([&] { read_stl(scratch_file("part.stl", bytes)); });
}

std::string seed_shapes(Random& random) {
  if (random.one_in(2)) return stl_bytes(random, random_columns(random, 3));
  return geojson_text(random, {{{0, 0}, {50, 1}, {random.real(0, 99), 9}}, {{60, 2}, {70, 2}, {70, 8}, {60, 2}}});
}

template <ArraySample (*kMake)(Random&)>
std::string seed_array(Random& random) {
  return kMake(random).bytes;
}

}  // namespace

const std::vector<FuzzTarget>& fuzz_targets() {
  static const std::vector<FuzzTarget> kTargets{{"formula", feed_formula, seed_formula},
                                                {"options", feed_options, seed_options},
                                                {"table", feed_table, seed_table},
                                                {"index_record", feed_index_record, seed_index_record},
                                                {"units", feed_units, seed_units},
                                                {"ascii_grid", feed_ascii_grid, seed_array<random_ascii_grid>},
                                                {"numpy", feed_numpy, seed_array<random_numpy>},
                                                {"segy", feed_segy, seed_array<random_segy>},
                                                {"shapes", feed_shapes, seed_shapes}};
  return kTargets;
}

Document read_keys(const std::string& toml, const Describe& describe) {
  static const std::filesystem::path kFile = scratch_file("input.toml", "");
  Document document(toml, kFile);
  read_document(document, describe);
  document.raise_complaints();
  return document;
}

std::vector<double> values_in(ArrayFile& file, const ArrayIndex& start, const ArrayIndex& count) {
  const ArrayWindow window = file.read(start, count);
  std::vector<double> values(std::reduce(count.begin(), count.end(), 1, std::multiplies{}));
  for (std::int64_t n = 0; n < std::ssize(values); ++n) {
    std::int64_t offset = 0;
    std::int64_t rest = n;
    for (std::size_t a = count.size(); a-- > 0; rest /= count[a]) offset += rest % count[a] * window.strides[a];
    values[n] = window.values.at(offset);
  }
  return values;
}

}  // namespace undula

// libFuzzer's entry points. UNDULA_FUZZ_TARGET names the target; without it they are listed. UNDULA_FUZZ_SEEDS names a
// folder to put its seeds in.
// NOLINTBEGIN(readability-identifier-naming)
namespace {

const undula::FuzzTarget& chosen_target() {
  const char* name = std::getenv("UNDULA_FUZZ_TARGET");
  for (const undula::FuzzTarget& target : undula::fuzz_targets()) {
    if (name != nullptr && target.name == name) return target;
  }
  for (const undula::FuzzTarget& target : undula::fuzz_targets()) fmt::print("{}\n", target.name);
  std::exit(name == nullptr ? EXIT_SUCCESS : EXIT_FAILURE);
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const undula::FuzzTarget& target = chosen_target();
  const char* folder = std::getenv("UNDULA_FUZZ_SEEDS");
  undula::Random random;
  for (int n = 0; folder != nullptr && n < 60; ++n)
    std::ofstream(fmt::format("{}/seed_{}", folder, n), std::ios::binary) << target.seed(random);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  static const undula::FuzzTarget& target = chosen_target();
  target.feed({bytes, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
