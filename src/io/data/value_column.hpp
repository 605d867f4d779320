// Which column of a record holds the values that are wanted, in what unit, and which of them only mark gaps.
#pragma once

#include "src/io/data/text_table.hpp"

namespace undula {

/// What a series of the shallow-water solver measures. An `amplitude` is any other.
enum class Measure { amplitude, level, discharge, rain };

struct ValueColumn {
  std::size_t index = 0;
  std::string doubt = {};  ///< For a warning.

  /// For an input that names none. Throws InputError if the headings do not settle it.
  static ValueColumn choose(const TextTable& table, const std::vector<std::size_t>& time_columns, Measure wanted);
};

/// With the unit from a column of units, if it has none of its own. Throws InputError if that varies.
Heading heading_of_values(const TextTable& table, std::size_t column);

/// The numbers such as -99 and -9999 that lie too far from the other values to be measurements.
std::vector<double> marks_of_gaps(const std::vector<double>& values, Measure measure);

}  // namespace undula
