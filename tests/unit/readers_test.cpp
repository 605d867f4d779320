// The readers of users' files and options: what is valid reads back, and what is damaged is refused.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "src/app/stopping.hpp"
#include "src/engine/cases.hpp"
#include "src/io/data/point_list.hpp"
#include "src/io/data/raster.hpp"
#include "src/io/data/stl_file.hpp"
#include "src/io/data/text_cells.hpp"
#include "src/io/data/time_series.hpp"
#include "src/io/dates.hpp"
#include "src/io/geo/polygon_file.hpp"
#include "src/io/input/number_list.hpp"
#include "src/solvers/maxwell/materials/index_table.hpp"
#include "tests/fuzz/targets.hpp"

namespace undula {
namespace {

constexpr int kTrials = 150;

testing::AssertionResult is_refused(const std::string& reason, const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return testing::AssertionResult(std::string(error.what()).find(reason) != std::string::npos) << error.what();
  }
  return testing::AssertionFailure() << "it was taken";
}

/// `keys` are those beside `file`.
template <class Reader, class... More>
Document read_table(Reader& reader, const std::string& text, const std::string& keys, const More&... more) {
  scratch_file("table.csv", text);
  return read_keys("file = 'table.csv'\n" + keys, [&](Section& section) { reader.describe(section, more...); });
}

std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int n = 0; n < count; ++n) all += text;
  return all;
}

void damage(Random& random, std::string& bytes) {
  const auto place = [&] { return static_cast<std::size_t>(random.integer(0, static_cast<int>(bytes.size()) - 1)); };
  const std::size_t at = place();
  switch (random.integer(0, 4)) {
    case 0: bytes.resize(at); break;
    case 1: bytes.erase(at, random.integer(1, 8)); break;
    case 2: bytes.insert(at, bytes.substr(place(), random.integer(1, 20))); break;
    case 3: bytes.insert(at, random.pick({"e308", "e-320", "-", "nan", "\"", "\n", "99999999999"})); break;
    default: bytes[at] = static_cast<char>(random.integer(0, 255));
  }
}

TEST(Readers, DamagedInputIsReadOrRefusedAndNothingElse) {
  for (const FuzzTarget& target : fuzz_targets()) {
    Random random;
    int refused = 0;
    for (int trial = 0; trial < 400; ++trial) {
      std::string bytes = target.seed(random);
      ASSERT_TRUE(trial > 50 || target.feed(bytes)) << target.name << ": " << bytes;
      damage(random, bytes);
      ASSERT_NO_THROW(refused += target.feed(bytes) ? 0 : 1) << target.name << ": " << bytes;
    }
    EXPECT_GT(refused, 40) << target.name;
  }
}

struct ArrayFormat {
  const char* file;
  ArraySample (*make)(Random&);
};
constexpr std::array<ArrayFormat, 3> kArrayFormats{
    {{"a.asc", random_ascii_grid}, {"a.npy", random_numpy}, {"a.sgy", random_segy}}};

std::shared_ptr<ArrayFile> open_array(const std::string& name, std::string_view bytes) {
  return RasterInput{.file = scratch_file(name, bytes)}.open();
}

std::vector<double> part_of(const ArraySample& sample, const ArrayIndex& start, const ArrayIndex& count) {
  std::vector<double> part;
  for (std::int64_t n = 0; n < std::ssize(sample.values); ++n) {
    bool is_in = true;
    std::int64_t rest = n;
    for (std::size_t a = count.size(); a-- > 0; rest /= sample.shape[a])
      is_in = is_in && rest % sample.shape[a] >= start[a] && rest % sample.shape[a] < start[a] + count[a];
    if (is_in) part.push_back(sample.values[n]);
  }
  return part;
}

/// As text, in which NaN equals NaN.
std::string shown(const std::vector<double>& values) { return fmt::format("{}", values); }

TEST(ArrayFiles, TheWholeAndAnyWindowHaveTheValuesThatWereWritten) {
  Random random;
  for (int trial = 0; trial < 3 * kTrials; ++trial) {
    const ArrayFormat& format = kArrayFormats[trial % 3];
    SCOPED_TRACE(fmt::format("{}, trial {}", format.file, trial));
    const ArraySample sample = format.make(random);
    const auto file = open_array(format.file, sample.bytes);
    file->arrange(static_cast<int>(sample.shape.size()));
    ASSERT_TRUE(std::ranges::equal(file->axes(), sample.shape, {}, &ArrayAxis::count));
    ArrayIndex start(sample.shape.size());
    ArrayIndex count = sample.shape;
    for (int window = 0; window < 4; ++window) {
      ASSERT_EQ(shown(values_in(*file, start, count)), shown(part_of(sample, start, count)));
      for (std::size_t a = 0; a < count.size(); ++a) {
        start[a] = random.integer(0, static_cast<int>(sample.shape[a]) - 1);
        count[a] = random.integer(1, static_cast<int>(sample.shape[a] - start[a]));
      }
    }
  }
}

TEST(ArrayFiles, EachSampleOfAMapLiesWhereItsHeaderPutsIt) {
  Random random;
  for (int trial = 0; trial < kTrials; ++trial) {
    const ArrayFormat& format = kArrayFormats[0];
    const ArraySample sample = format.make(random);
    const auto file = open_array(format.file, sample.bytes);
    const RasterInput input;
    const Grid grid = Raster::pixels(input, file, {"x", "y"});
    const Box cells = grid.whole(kCellCentres);
    const int top = cells.upper[1] - 1;
    EXPECT_NEAR(grid.axes[0].coordinate(Place::half, 0), sample.first[0], 1e-9);
    EXPECT_NEAR(grid.axes[1].coordinate(Place::half, top), sample.first[1], 1e-9);
    EXPECT_EQ(grid.axes[0].spacing(), sample.spacing);
    std::vector<double> values(cells.size());
    Raster(input, file, grid, kCellCentres).sample(cells, View<double>::dense(values.data(), cells));
    const std::vector<double> top_row(values.end() - cells.upper[0], values.end());
    ASSERT_EQ(shown(top_row), shown({sample.values.begin(), sample.values.begin() + cells.upper[0]})) << trial;
  }
}

TEST(ArrayFiles, ABinaryFileThatIsCutShortIsRefused) {
  Random random;
  for (int trial = 0; trial < kTrials; ++trial) {
    const ArrayFormat& format = kArrayFormats[1 + trial % 2];
    const std::string bytes = format.make(random).bytes;
    // SEG-Y does not count its traces, so the cut must fall within one.
    const int size = random.integer(0, static_cast<int>(bytes.size()) / 2 - 1) * 2 + 1;
    EXPECT_THROW(open_array(format.file, bytes.substr(0, size)), InputError) << trial;
  }
}

TEST(ArrayFiles, HeadersThatDescribeNoArrayAreRefused) {
  for (const char* place :
       {"xllcorner 1e300\ncellsize 1", "xllcorner 0\ncellsize 1e308", "xllcorner 0\ncellsize 1e-320"}) {
    const auto file = open_array("a.asc", fmt::format("ncols 2\nnrows 1\nyllcorner 0\n{}\n1 2\n", place));
    EXPECT_TRUE(is_refused("double precision cannot hold", [&] { Raster::pixels({}, file, {"x", "y"}); })) << place;
  }
  const std::string header = "{'descr': '|u1', 'fortran_order': False, 'shape': (-1, -2), }\n";
  const std::string numpy = std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header + "12";
  EXPECT_TRUE(is_refused("damaged header", [&] { open_array("a.npy", numpy); }));
}

TEST(ArrayFiles, ANameMayBeTooLongToHaveFilesBesideIt) {
  const std::string grid = "ncols 2\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 1\n1 2\n";
  EXPECT_EQ(open_gdal_raster({scratch_file(std::string(255, 'a'), grid)})->axes()[1].count, 2);
}

TEST(Tables, ATimeSeriesInAnyStylePassesThroughItsRows) {
  Random random;
  for (int trial = 0; trial < 3 * kTrials; ++trial) {
    const Columns columns = random_columns(random, 3);
    const bool is_headed = random.one_in(2);
    const std::string text =
        is_headed ? table_text(random, {"Level", "time(min)", "flow"}, {columns[1], columns[0], columns[2]})
                  : table_text(random, {}, columns);
    SCOPED_TRACE(text);
    TimeSeries series;
    read_table(series, text, std::string("time_unit = 'min'\nscale = 2\n") + (is_headed ? "column = 'level'" : ""));
    ASSERT_EQ(series.curve().rows, std::ssize(columns[0]));
    for (std::size_t row = 0; row < columns[0].size(); ++row)
      ASSERT_EQ(series(60 * columns[0][row]), 2 * columns[1][row]);
  }
}

TEST(Tables, PointsAreFoundByTheirHeadingsInAnyOrder) {
  Random random;
  std::vector<std::string> headings{"x", "depth", "weight", "station"};
  for (int trial = 0; trial < kTrials; ++trial) {
    std::shuffle(headings.begin(), headings.end(), random.engine());
    const Columns columns = random_columns(random, 4);
    const auto column = [&](const char* name) { return columns[std::ranges::find(headings, name) - headings.begin()]; };
    PointList list;
    Document document = read_table(list, table_text(random, headings, columns), "");
    list.complete(2, {}, document);
    ASSERT_EQ(list.column("weight"), column("weight"));
    for (std::size_t n = 0; n < columns[0].size(); ++n)
      ASSERT_EQ(list.points().at(n), std::vector({column("x")[n], column("depth")[n]}));
  }
}

TEST(Tables, AnIndexTableHasItsValuesAtItsWavelengthsInAnyUnit) {
  Random random;
  const auto units = maxwell::Units::named("um");
  for (int trial = 0; trial < kTrials; ++trial) {
    const Columns columns = random_columns(random, 3);
    const std::string unit = random.pick({"um", "nm", "eV"});
    maxwell::IndexTable table;
    read_table(table, table_text(random, {"where(" + unit + ")", "k", "n"}, columns), "", units);
    for (std::size_t row = 0; row < columns[0].size(); ++row) {
      const double place = columns[0][row];
      const double microns = unit == "eV" ? 1.239841984 / place : unit == "nm" ? place / 1000 : place;
      const maxwell::Phasor written(columns[2][row], columns[1][row]);
      ASSERT_NEAR(std::abs(table.index(2 * std::numbers::pi / microns) - written), 0, 1e-10) << unit;
    }
  }
}

TEST(Tables, ARowOfUnitsCountsWithoutAHeaderAboveIt) {
  TimeSeries series;
  read_table(series, "The second gauge\nms m\n0 1\n1 2\n", "");
  EXPECT_EQ(series(1e-3), 2);
  PointList list;
  Document document = read_table(list, "The second line\nkm m\n0 1\n1 2\n", "");
  list.complete(2, {}, document);
  EXPECT_EQ(list.points().at(1), std::vector({1000.0, 2.0}));
}

TEST(Tables, WhatOverflowsInItsUnitIsRefused) {
  TimeSeries series;
  EXPECT_TRUE(is_refused("line 2: with time_unit", [&] { read_table(series, "0 1\n1e308 2\n", "time_unit = 'h'"); }));
  series = TimeSeries();
  EXPECT_TRUE(is_refused("line 1: with time_unit", [&] { read_table(series, "0 1e308\n1 2\n", "scale = 10"); }));
  maxwell::IndexTable table;
  const maxwell::Units units;
  EXPECT_TRUE(is_refused("line 1: column 1 must", [&] { read_table(table, "1e-320 1\n1 2\n", "", units); }));
}

TEST(Shapes, PolygonsReadAlikeFromGeoJsonAndFromTables) {
  Random random;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<Ring> rings(random.integer(1, 3));
    std::vector<Polygon> polygons;
    Columns rows(3);
    for (Ring& ring : rings) {
      const Columns xy = random_columns(random, 2);
      for (std::size_t n = 0; n < xy[0].size(); ++n) ring.push_back({xy[0][n], xy[1][n]});
      if (random.one_in(2)) ring.push_back(ring.front());
      polygons.push_back({ring});
      for (const auto& [x, y] : ring) {
        rows[0].push_back(static_cast<double>(polygons.size()));
        rows[1].push_back(y);
        rows[2].push_back(x);
      }
    }
    ASSERT_EQ(read_polygons(scratch_file("a.json", geojson_text(random, rings))).polygons, polygons);
    ASSERT_EQ(read_polygons(scratch_file("a.csv", table_text(random, {"ID", "north", "east"}, rows))).polygons,
              polygons);
  }
}

TEST(Shapes, GeoJsonThatIsEmptyOrEndlesslyNestedIsRefused) {
  const auto read = [](const std::string& text) { read_polygons(scratch_file("a.json", text)); };
  EXPECT_TRUE(is_refused("holds no polygon", [&] { read(R"({"type": "FeatureCollection", "features": []})"); }));
  EXPECT_TRUE(
      is_refused("cannot read", [&] { read(R"({"type": "Polygon", "coordinates": )" + repeated("[", 100'000)); }));
}

TEST(Shapes, AnStlFileHasTheCornersThatWereDrawn) {
  Random random;
  for (int trial = 0; trial < 30; ++trial) {
    Columns xyz = random_columns(random, 3);
    xyz[1][0] = 0.1;
    const auto triangles = read_stl(scratch_file("a.stl", stl_bytes(random, xyz)));
    ASSERT_EQ(triangles.size(), xyz[0].size() / 3);
    for (std::size_t n = 0; n < 9 * triangles.size(); ++n)
      EXPECT_NEAR(triangles[n / 9][n / 3 % 3][n % 3], xyz[n % 3][n / 3], 1e-6);
  }
}

std::string random_text(Random& random) {
  std::string text;
  for (int n = random.integer(1, 6); n > 0; --n)
    text += random.pick({"a", "é", "a b", ",", ";", ":", ".", "\"", "'", "\\", "#", "=", "-", "[", "}", "\na"});
  return text;
}

Node random_node(Random& random, int depth) {
  const int kind = random.integer(0, depth > 0 ? 4 : 2);
  if (kind < 3) return std::array{Node::of(random_text(random)), Node::of(random.real(-9, 9)), Node::of(kind)}[kind];
  Node node{.type = kind == 3 ? Node::Type::array : Node::Type::table};
  for (int n = 0, count = random.integer(1, 3); n < count; ++n)
    node.children.emplace_back(random_node(random, depth - 1)).name =
        kind == 3 ? "" : std::to_string(n) + random_text(random);
  return node;
}

TEST(Options, AnyValueSurvivesVaryTheOverrideAndTheResolvedInput) {
  Random random;
  const Document input("mesh.cells = 1", "input.toml");
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<std::string> values(random.integer(1, 4));
    for (std::string& value : values) value = to_toml(random_node(random, 3));
    Cases cases;
    cases.add(Factor::varying(fmt::format("mesh.cells={}", fmt::join(values, random.pick({",", ", "}))), input));
    cases.add(Factor::varying("time.end=1:2:3", input));
    ASSERT_EQ(cases.size(), 3 * values.size());
    for (std::size_t n = 0; n < cases.size(); ++n) {
      const Document one = cases.document(input, n);
      ASSERT_EQ(one.text_of("mesh.cells"), values[n / 3]);
      const Document again(to_toml_file(one.root()), "resolved.toml");
      ASSERT_EQ(again.text_of("mesh.cells"), values[n / 3]);
      ASSERT_EQ(again.text_of("time.end"), (std::array{"1", "1.5", "2"}[n % 3]));
    }
  }
}

TEST(Options, ATableOfCasesInAnyStyleSetsItsKeysAndKeepsItsLabels) {
  Random random;
  const Document input("parameters.radius = 1\nmesh.spacing = 1", "input.toml");
  for (int trial = 0; trial < kTrials; ++trial) {
    const Columns columns = random_columns(random, 2);
    Cases cases;
    cases.add(Factor::reading(scratch_file("a.csv", table_text(random, {"Radius", "mesh.spacing"}, columns)), input));
    ASSERT_EQ(cases.size(), columns[0].size());
    for (std::size_t n = 0; n < cases.size(); ++n) {
      ASSERT_EQ(cases.assignments(n), std::vector({fmt::format("parameters.radius={}", columns[0][n]),
                                                   fmt::format("mesh.spacing={}", columns[1][n])}));
    }
    const std::string label = random_text(random);
    const Factor labelled = Factor::reading(scratch_file("a.csv", "label,radius\n" + csv_cell(label) + ",2\n"), input);
    ASSERT_EQ(labelled.columns[0].cells, std::vector{label});
  }
  const std::string sparse = repeated("radius,", 1000) + repeated("\n1", 30'000);
  EXPECT_TRUE(
      is_refused("the limit is 20000000 cells", [&] { Factor::reading(scratch_file("a.csv", sparse), input); }));
}

TEST(Options, DurationsAndRangesMeanWhatTheySay) {
  Random random;
  for (int trial = 0; trial < 50; ++trial) {
    const std::array parts{random.integer(0, 9), random.integer(0, 23), random.integer(0, 59), random.integer(1, 59)};
    const char* style = random.pick({"{}d{}h{}m{}s", "{}D {}H {}min {}.0s", "{}-{}:{:02}:{:02}"});
    EXPECT_EQ(parse_duration(fmt::format(fmt::runtime(style), parts[0], parts[1], parts[2], parts[3])),
              ((parts[0] * 24 + parts[1]) * 60 + parts[2]) * 60 + parts[3]);

    const double from = random.real(1, 9);
    const double to = random.real(1, 9);
    const int count = random.integer(2, 30);
    FrequencyList list;
    read_keys(fmt::format("from = {}\nto = {}\ncount = {}", from, to, count),
              [&](Section& section) { list.describe(section); });
    ASSERT_EQ(std::ssize(list.values), count);
    EXPECT_EQ(list.values.back(), to);
    for (int n = 0; n < count; ++n) EXPECT_NEAR(list.values[n], from + n * (to - from) / (count - 1), 1e-14);
  }
}

TEST(Options, OnlyTheDotsOfAKeyCountTowardsItsLimit) {
  for (const char* part : {"a.", "1 . ", "'='.", R"("\",".)"})
    EXPECT_TRUE(is_refused("input:2: a key has more than", [&] {
      parse_toml("a = '''x''''\n" + repeated(part, 200'000) + "a = 1", "input");
    })) << part;
  const std::string dots(3000, '.');
  EXPECT_EQ(parse_toml(fmt::format("# {0}\na = \"\"\"\n\"{0}\"\"\"", dots), "input").find("a")->text, '"' + dots);
  EXPECT_TRUE(is_refused("not valid TOML", [] { parse_toml("a = [" + repeated("1.5 ", 100) + "]", "input"); }));
}

}  // namespace
}  // namespace undula
