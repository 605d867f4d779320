#include "src/app/sweep_files.hpp"

#include <fmt/format.h>

#include <fstream>

#include "src/io/data/text_cells.hpp"
#include "src/io/output/disk.hpp"
#include "src/io/output/stack.hpp"
#include "src/io/text_file.hpp"

namespace undula {
namespace {

namespace fs = std::filesystem;

/// A gathered file that would be larger, or has a larger part, refers to the cases' files.
constexpr double kLargestCopiedPart = 16U << 20U;
constexpr double kLargestCopy = 256U << 20U;
/// A reader keeps all files open that it has been referred to. Where it may open no more, HDF5 gives it NaN.
constexpr std::size_t kMostReferred = 200;

bool refers_to_parts(const fs::path& folder, double largest, std::size_t count) {
  const double bytes = largest * static_cast<double>(count);
  if (largest <= kLargestCopiedPart && bytes <= kLargestCopy) return false;
  return count <= kMostReferred || bytes > free_disk_bytes(folder) / 2;
}

/// A string without its quotes; anything else as it was given.
std::string shown(const Factor::Column& column, std::size_t row) {
  const std::string& cell = column.cells[row];
  const bool is_quoted = column.is_key && (cell.starts_with('"') || cell.starts_with('\''));
  return is_quoted ? parse_value(cell).text : cell;
}

SeriesLayout::Coordinate coordinate_of(const Factor::Column& column) {
  SeriesLayout::Coordinate coordinate{column.name, {}};
  std::erase(coordinate.name, '"');
  std::ranges::replace_if(
      coordinate.name, [](char c) { return c == '/' || c == ' '; }, '_');
  for (std::size_t row = 0; row < column.cells.size(); ++row) {
    coordinate.texts.push_back(shown(column, row));
    const Node value = !column.is_key              ? Node{}
                       : column.cells[row].empty() ? Node::of(double{NAN})
                                                   : parse_value(column.cells[row]);
    if (value.is_number()) coordinate.values.push_back(value.number);
  }
  coordinate.values.size() == coordinate.texts.size() ? coordinate.texts.clear() : coordinate.values.clear();
  return coordinate;
}

std::vector<SeriesLayout::Coordinate> coordinates_of(const Cases& cases) {
  std::vector<SeriesLayout::Coordinate> all;
  for (const Factor& factor : cases.factors()) {
    if (factor.is_table) all.push_back(SeriesLayout::Coordinate::numbering("row", factor.size()));
    for (const Factor::Column& column : factor.columns)
      all.emplace_back(coordinate_of(column)).along = factor.is_table ? "row" : "";
  }
  return all;
}

class Table {
 public:
  Table(const Cases& cases, const Gathering& gathering)
      : cases_(cases), statuses_(cases.size()), messages_(cases.size()) {
    for (std::size_t n = 0; n < cases.size(); ++n) {
      const std::optional<Outcome> outcome = gathering.outcome_of(n);
      statuses_[n] = outcome ? outcome->status() : "pending";
      if (!outcome) continue;
      messages_[n] = outcome->failure;
      const auto note = [&](const std::string& name, double value) {
        numbers_.try_emplace(name, cases.size(), NAN).first->second[n] = value;
      };
      const auto note_norms = [&](const std::string& name, const Norms& norms) {
        note(name + ".l1", norms.l1);
        note(name + ".l2", norms.l2);
        note(name + ".max", norms.max);
      };
      for (const auto& [field, error] : outcome->errors) {
        note_norms("errors." + field, error.relative.value_or(Norms{NAN, NAN, NAN}));
        note_norms("errors." + field + ".absolute", error.absolute);
      }
      for (const auto& [name, value] : outcome->findings.results) note("results." + name, value);
    }
  }

  const std::vector<std::string>& statuses() const { return statuses_; }

  std::string csv() const {
    std::string text = "case";
    for (const Factor& factor : cases_.factors()) {
      for (const Factor::Column& column : factor.columns) text += "," + csv_cell(column.name);
    }
    text += ",status";
    for (const auto& [name, values] : numbers_) text += "," + csv_cell(name);
    text += ",message\n";
    for (std::size_t n = 0; n < cases_.size(); ++n) {
      text += Cases::name(n);
      const std::vector<std::size_t> entries = cases_.entries(n);
      for (std::size_t f = 0; f < entries.size(); ++f) {
        for (const Factor::Column& column : cases_.factors()[f].columns)
          text += "," + csv_cell(shown(column, entries[f]));
      }
      text += "," + statuses_[n];
      for (const auto& [name, values] : numbers_) text += std::isnan(values[n]) ? "," : fmt::format(",{}", values[n]);
      text += "," + csv_cell(messages_[n]) + "\n";
    }
    return text;
  }

  void write_hdf5(const fs::path& path, Provenance provenance) const {
    SeriesLayout layout{coordinates_of(cases_), {}, ""};
    std::vector<std::string> dimensions;
    for (const SeriesLayout::Coordinate& coordinate : layout.coordinates) {
      if (coordinate.along.empty()) dimensions.push_back(coordinate.name);
    }
    Shape count;
    for (const Factor& factor : cases_.factors()) count.push_back(factor.size());
    std::vector<std::string> names(cases_.size());
    for (std::size_t n = 0; n < names.size(); ++n) names[n] = Cases::name(n);

    const ValueType text = ValueType::text;
    layout.arrays = {{"case", "its folder", text, dimensions},
                     {"status", "done, failed, stopped or pending", text, dimensions},
                     {"message", "why it failed", text, dimensions}};
    for (const auto& [name, values] : numbers_) layout.arrays.push_back({name, name, ValueType::float64, dimensions});
    provenance.unit_of = [of_solver = provenance.unit_of](const std::string& name) {
      return name.starts_with("results.") ? of_solver(name.substr(name.rfind('.') + 1)) : "1";
    };
    SeriesFile file(path, layout, provenance, Communicator::self());
    std::size_t array = 0;
    for (const std::vector<std::string>* texts : {&std::as_const(names), &statuses_, &messages_}) {
      std::vector<const char*> pointers(texts->size());
      std::ranges::transform(*texts, pointers.begin(), &std::string::c_str);
      file.write(array++, Shape(count.size()), count, text, pointers.data());
    }
    for (const auto& [name, values] : numbers_)
      file.write(array++, Shape(count.size()), count, ValueType::float64, values.data());
    file.flush();
  }

 private:
  const Cases& cases_;
  std::vector<std::string> statuses_;
  std::vector<std::string> messages_;
  std::map<std::string, std::vector<double>> numbers_;  ///< By the heading of their column.
};

/// HDF5 refuses a file that has been cut short.
bool opens(const fs::path& path) {
  try {
    const hdf5::Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::file_access()));
    return true;
  } catch (const hdf5::Error&) {
    return false;
  }
}

}  // namespace

std::vector<std::string> write_sweep_files(const fs::path& folder, const Cases& cases, const Gathering& gathering,
                                           const Provenance& provenance) {
  const Table table(cases, gathering);
  const std::vector<std::string>& statuses = table.statuses();
  const auto parts_of = [&](const std::string& name) {
    std::vector<fs::path> parts(cases.size());
    for (std::size_t n = 0; n < parts.size(); ++n) {
      const fs::path part = folder / Cases::name(n) / name;
      if (statuses[n] == "done" && fs::exists(part)) parts[n] = part;
    }
    return parts;
  };
  std::map<std::string, double> stacked;  // With the size of their largest part.
  for (const std::string& name : gathering.names) {
    for (const fs::path& part : parts_of(name)) {
      if (!part.empty()) stacked[name] = std::max(stacked[name], static_cast<double>(fs::file_size(part)));
    }
  }
  const std::string csv = table.csv();
  if (!gathering.has_run && is_there(folder / "sweep.csv") && read_text(folder / "sweep.csv", SIZE_MAX) == csv &&
      opens(folder / "sweep.h5") && gathering.is_combined(statuses) &&
      std::ranges::all_of(stacked, [&](const auto& each) { return opens(folder / each.first); }))
    return statuses;
  fs::remove(folder / "sweep.csv");
  table.write_hdf5(folder / "sweep.h5", provenance);
  for (const std::string& name : gathering.names) {
    fs::remove(folder / name);
    if (stacked.contains(name))
      stack_files(folder / name, coordinates_of(cases), parts_of(name),
                  refers_to_parts(folder, stacked[name], cases.size()), provenance);
  }
  gathering.combine(statuses);
  write_text(folder / "sweep.csv", csv);
  return statuses;
}

std::vector<std::string> cases_listed_as_done(const fs::path& folder) {
  std::vector<std::string> names;
  std::ifstream table(folder / "sweep.csv");
  for (std::string row; std::getline(table, row);) {
    if (row.starts_with("case_") && row.find(",done,") != std::string::npos)
      names.push_back(row.substr(0, row.find(',')));
  }
  return names;
}

}  // namespace undula
