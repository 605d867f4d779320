#include "src/solvers/shallow_water/earth/land_use.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/formula/spelling.hpp"
#include "src/io/data/text_table.hpp"
#include "src/mesh/boxes.hpp"
#include "src/mesh/refinement.hpp"
#include "src/solvers/shallow_water/rain_table.hpp"

namespace undula::shallow_water {
namespace {

constexpr std::array kPropertyKeys{"manning", "infiltration", "suction", "moisture_deficit", "initial_loss"};
constexpr std::array<double, LandUse::kProperties> kMostOfProperty{kMostManning, INFINITY, 10, 1,
                                                                   LandUse::kMostInitialLoss};

std::optional<std::size_t> column_of(const TextTable& table, int property) {
  const std::vector<std::vector<std::string>> words{{"manning", "mannings", "n", "roughness"},
                                                    {"infiltration", "continuing", "conductivity", "cl", "ks", "ksat"},
                                                    {"suction"},
                                                    {"deficit"},
                                                    {"initial", "il"}};
  for (std::size_t column = 0; column < table.width(); ++column) {
    for (const std::string& word : words[property]) {
      if (table.heading_has(column, {word}) && table.has_numbers(column)) return column;
    }
  }
  return {};
}

}  // namespace

void LandUse::describe(Section& section) {
  section.about("What a class leaves out, and a place with no class, keeps `terrain.manning` and `[infiltration]`.");
  section.optional("map", map_, "A raster of codes.");
  polygons_.describe(section, "Polygons, in place of a `map`. Of those that overlap, the last counts.");
  section.optional("attribute", attribute_, "That of the polygons which holds their class, as a number or as text.");
  section.optional("table", table_,
                   "A text table with a column `code` or `class`, and any of the keys of a class. A heading may state "
                   "a unit, as in `initial_loss (mm)`.");
  section.optional("unit", unit_, "Of `infiltration`, as in `mm/h`. It is required unless a heading gives it.");
  section.named_tables("class", "A row of the table, under its code.", [this](const std::string& code, Section& table) {
    constexpr std::array kHelp{"Manning's n.", "The constant rate, or the saturated hydraulic conductivity.",
                               "For Green and Ampt's law, in m.", "For the same.",
                               "The depth, in m, that dry ground takes before any runs off."};
    Row& row = listed_.emplace_back(code, Row{}).second;
    for (int n = 0; n < kProperties; ++n) {
      Key& key = table.optional(kPropertyKeys[n], row[n], kHelp[n]).at_least(0);
      if (n != kRate) key.at_most(kMostOfProperty[n]);
    }
  });
  section.then([this] {
    if (map_.has_value() == polygons_.is_given())
      throw InputError("it needs either a map of codes or a file of polygons");
    if (attribute_.has_value() != polygons_.is_given())
      throw InputError("polygons need an attribute, and a map has none");
    if (!table_ && listed_.empty()) throw InputError("it needs a table, or a [land_use.class.CODE] for each class");
  });
}

void LandUse::add_row(const std::string& code, const Row& row) {
  if (row[kSuction].has_value() != row[kDeficit].has_value() || (row[kSuction] && !row[kRate]))
    throw InputError(fmt::format("class {} needs all of infiltration, suction and moisture_deficit, or only the first",
                                 quote(code)));
  const std::optional<double> number = parse_number(code);
  const auto next = static_cast<int>(rows_.size());
  if (!(number ? by_number_.emplace(*number, next).second : by_name_.emplace(lower_case(code), next).second))
    throw InputError(fmt::format("class {} has two rows", quote(code)));
  rows_.push_back(row);
}

void LandUse::read_table(bool is_by_name) {
  const TextTable table = TextTable::load(*table_);
  const auto numbers = table.column_headed({"code", "id", "value"});
  const auto names = table.column_headed({"class", "name", "landuse", "land_use", "type"});
  const std::optional<std::size_t> codes = names && (is_by_name || !numbers) ? names : numbers;
  std::vector<Row> rows(table.rows());
  for (int n = 0; n < kProperties; ++n) {
    const std::optional<std::size_t> column = column_of(table, n);
    if (!column) continue;
    const std::optional<Conversion> unit = n == kRate ? table.unit(*column, {"m/s"}, unit_, "unit")
                                           : n == kSuction || n == kInitialLoss ? table.unit(*column, {"m"})
                                                                                : Conversion{};
    if (!unit && n == kRate)
      throw InputError(fmt::format(R"({}: its infiltration needs a unit, as in unit = "mm/h")", table.name()));
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const std::string& cell = table.cell(row, *column);
      if (cell.empty() || cell == "-" || lower_case(cell) == "na" || lower_case(cell) == "n/a") continue;
      const double value = parse_number(cell).value_or(NAN) * unit.value_or(Conversion{}).factor;
      if (!(value >= 0 && value <= kMostOfProperty[n] && std::isfinite(value)))
        table.refuse(row, fmt::format("expected {} from 0 to {}{}, found {}", kPropertyKeys[n], kMostOfProperty[n],
                                      n == kSuction || n == kInitialLoss ? " m (a heading may state another unit)" : "",
                                      quote(cell)));
      rows[row][n] = value;
    }
  }
  if (std::ranges::count(rows, Row{}) == std::ssize(rows))
    throw InputError(fmt::format("{} has no column headed {}", table.name(), fmt::join(kPropertyKeys, ", or ")));
  for (std::size_t row = 0; row < rows.size(); ++row) add_row(table.cell(row, codes.value_or(0)), rows[row]);
}

void LandUse::place(const Grid& grid, Document& document) {
  std::vector<std::string> labels;
  if (map_) {
    if (map_->file()) map_->file()->interpolation = "nearest";
    map_->allow_gaps();
    map_->place(grid, kCentres, document);
  } else {
    if (grid.dimension() < 2) throw InputError("polygons need a mesh of two axes");
    PolygonFile file = polygons_.read(grid, document, {.label = attribute_});
    footprint_.polygons = std::move(file.polygons);
    labels = std::move(file.labels);
  }
  if (table_)
    read_table(!map_ &&
               std::ranges::none_of(labels, [](const std::string& label) { return parse_number(label).has_value(); }));
  for (auto [code, row] : listed_) {
    if (row[kRate] && !unit_) throw InputError(R"(infiltration needs a unit, as in unit = "mm/h")");
    if (row[kRate]) *row[kRate] *= rate_in(*unit_);
    add_row(code, row);
  }
  for (const std::string& label : labels) {
    const std::optional<double> number = parse_number(label);
    const std::string name = lower_case(trimmed(label));
    if (!name.empty() && !(number ? by_number_.contains(*number) : by_name_.contains(name)))
      throw InputError(fmt::format("a polygon has the class {}, which has no row", quote(label)));
    rows_of_polygons_.push_back(name.empty() ? kNoClass : number ? by_number_.at(*number) : by_name_.at(name));
  }
}

bool LandUse::gives(Property property) const {
  return std::ranges::any_of(rows_, [&](const Row& row) { return row[property].has_value(); });
}

int LandUse::samples_for(const Grid& grid) const {
  constexpr double kMost = 8;
  const std::optional<Lattice> pixels = map_ ? map_->finer_lattice(grid, 0) : std::nullopt;
  return pixels ? static_cast<int>(std::min(std::round(grid.axes[0].spacing() / pixels->step), kMost)) : 1;
}

std::vector<int> LandUse::classes(const Grid& grid, const Box& box,
                                  const std::function<void(const Index&, double)>& unknown) const {
  std::vector<int> found(box.size(), kNoClass);
  if (!map_) {
    for (const auto& [row, cells] : footprint_.cells_by(rows_of_polygons_, grid, box)) {
      for (const Box& run : cells.runs)
        std::fill_n(&View<int>::dense(found.data(), box)[run.lower], run.size(), static_cast<int>(row));
    }
    return found;
  }
  std::vector<double> codes(box.size());
  map_->sample_at([&](int a, int index) { return coordinate_in_box(grid.axes[a], Place::half, index); },
                  grid.dimension(), box, View<double>::dense(codes.data(), box));
  for (std::int64_t n = 0; n < box.size(); ++n) {
    if (std::isnan(codes[n])) continue;
    if (const auto row = by_number_.find(codes[n]); row != by_number_.end()) {
      found[n] = row->second;
    } else if (unknown) {
      unknown(box.index(n), codes[n]);
    }
  }
  return found;
}

void LandUse::apply(Property property, const Grid& grid, const Box& box, const View<double>& values,
                    int samples) const {
  const Box fine = refined(box, samples, grid.dimension());
  const std::vector<int> found = classes(refined(grid, samples), fine);
  for (std::int64_t n = 0; n < box.size(); ++n) {
    const Index at = box.index(n);
    const Box own = refined(Box::cell(at), samples, grid.dimension());
    double sum = 0;
    for (std::int64_t m = 0; m < own.size(); ++m) {
      const int row = View<const int>::dense(found.data(), fine)[own.index(m)];
      sum += row == kNoClass ? values[at] : rows_[row][property].value_or(values[at]);
    }
    values[at] = sum / static_cast<double>(own.size());
  }
}

void LandUse::require_rows(const Domain& domain, const Quantity& bed, bool needs_manning) const {
  const int samples = samples_for(domain.grid);
  const Grid grid = refined(domain.grid, samples);
  domain.communicator.agree([&] {
    for (const Box& block : blocks(domain.owned(kCentres), (1 << 18) / (samples * samples))) {
      std::vector<double> heights(block.size());
      const auto height = View<double>::dense(heights.data(), block);
      bed.sample_on_host(domain.grid, block, height);
      const auto counts = [&](const Index& at) { return !std::isnan(height(at[0] / samples, at[1] / samples)); };
      const Box fine = refined(block, samples, grid.dimension());
      const std::vector<int> found = classes(grid, fine, [&](const Index& at, double code) {
        if (counts(at))
          throw InputError(fmt::format("land_use: the code {} at {} has no row", code, grid.describe(at, kCentres)));
      });
      for (std::int64_t n = 0; n < fine.size() && needs_manning; ++n) {
        if ((found[n] != kNoClass && rows_[found[n]][kManning]) || !counts(fine.index(n))) continue;
        throw InputError(fmt::format("land_use: it gives no Manning's n at {}; terrain.manning would hold there",
                                     grid.describe(fine.index(n), kCentres)));
      }
    }
  });
}

}  // namespace undula::shallow_water
