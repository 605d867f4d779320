// The times of a table's rows: numbers in some unit, dates, or hours and minutes.
#pragma once

#include "src/io/data/text_table.hpp"
#include "src/io/dates.hpp"

namespace undula {

struct TimeColumn {
  /// What the input says.
  struct Setting {
    std::string run_unit;  ///< Empty if the run has none.
    std::optional<std::string> time_unit;
    DateOrder order = DateOrder::none;
    std::optional<Date> start;
  };

  std::vector<double> values;        ///< In the run's unit.
  std::vector<std::size_t> columns;  ///< One; or that of the dates, and those of the time of day and the zone.
  bool are_dates = false;
  std::string doubt = {};  ///< For a warning.

  /// Throws InputError.
  static TimeColumn read(const TextTable& table, const Setting& setting);
  /// As the table has it.
  std::string text(const TextTable& table, std::size_t row) const;
};

}  // namespace undula
