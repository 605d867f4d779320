// Columns of numbers and dates in a text file, as people and spreadsheets save them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "src/io/data/heading.hpp"
#include "src/io/data/table_header.hpp"
#include "src/io/data/text_cells.hpp"

namespace undula {

/// Commas, semicolons, tabs or spaces separate the cells. Titles, comments and a header may come before the numbers,
/// and blank rows anywhere. Every fault is an InputError that names the line.
class TextTable {
 public:
  TextTable(std::string_view text, std::string name);
  static TextTable load(const std::filesystem::path& file);

  const std::string& name() const { return name_; }
  /// In lower case; empty if the table has no header.
  std::vector<std::string> header() const;
  bool header_may_be_title() const { return header_.may_be_title; }
  std::size_t width() const { return width_; }
  std::size_t rows() const { return rows_.size(); }
  int line_of(std::size_t row) const { return rows_[row].line; }

  /// The first column headed by one of `words`, with any unit after it.
  std::optional<std::size_t> column_headed(std::initializer_list<std::string_view> words) const;
  Heading heading(std::size_t column) const;
  /// Whether one of `words` stands anywhere in its heading or its unit.
  bool heading_has(std::size_t column, std::initializer_list<std::string_view> words) const;
  /// `Heading::unit`, with the table's name in its errors.
  std::optional<Conversion> unit(std::size_t column, const std::vector<std::string>& targets,
                                 const std::optional<std::string>& given = {}, std::string_view key = {}) const;

  /// Empty past the end of its row.
  const std::string& cell(std::size_t row, std::size_t column) const;
  bool has_numbers(std::size_t column) const;
  std::vector<double> column(std::size_t index) const;
  /// Converted from the unit of its heading, if it has one.
  std::vector<double> column_in(std::size_t index, const std::string& target) const;
  std::vector<std::string> labels(std::size_t index) const;

  /// Throws InputError, with the row's line.
  [[noreturn]] void refuse(std::size_t row, const std::string& problem) const;

 private:
  struct Row {
    int line = 0;
    std::vector<std::string> cells;
  };

  void find_header(const std::vector<std::string_view>& lines_above, char separator);
  void mend_cut_numbers();
  void drop_margin();
  void settle_decimal_marks();

  std::string name_;
  TableHeader header_;
  std::vector<Row> rows_;
  std::size_t width_ = 0;
};

}  // namespace undula
