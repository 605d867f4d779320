// A quantity that varies in time: a number, a formula, or a table in a file.
#pragma once

#include "src/io/data/text_table.hpp"
#include "src/io/input/section.hpp"

namespace undula {

/// A column of a table, by its number from 1 or its name in the header.
struct ColumnChoice {
  std::optional<int> number;
  std::string name;
};

template <>
struct Codec<ColumnChoice> {
  static void declare(Key& key, const ColumnChoice& /*target*/) { key.type = "integer or text"; }
  static void read(const Value& value, ColumnChoice& target) {
    if (value.node.is_number()) target.number = value.integer();
    if (!value.node.is_number()) target.name = value.text();
  }
};

class TimeSeries {
 public:
  void read_plain(const Value& value) { formula_ = value.formula(false, true); }
  void describe(Section& section);

  double operator()(double time) const;
  /// Throws InputError unless it has a value at every time from `start` to `end`.
  void require_cover(double start, double end) const;

 private:
  void load(bool unit_is_given);
  std::size_t value_column(const TextTable& table, std::size_t time_column) const;

  Formula formula_;
  std::filesystem::path file_;
  std::optional<ColumnChoice> column_;
  std::string time_unit_ = "s";
  double scale_ = 1;
  std::string interpolation_ = "linear";
  std::string outside_ = "error";
  std::vector<double> times_;
  std::vector<double> values_;
};

}  // namespace undula
