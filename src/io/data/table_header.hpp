// Finds the header among the lines above a table's rows.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace undula {

struct TableHeader {
  std::vector<std::string> names;  ///< Empty if there is no header.
  std::vector<std::string> units;  ///< From a row below the names.
  /// Words between spaces may be a title that happens to have one for each column.
  bool may_be_title = false;

  /// The header has from `fewest` to `most` cells, or more if it has the rows' own separator. Throws InputError,
  /// without a place, if a line heads the times but cannot be shared out among the columns.
  static TableHeader find(std::vector<std::string_view> lines, char separator, std::size_t fewest, std::size_t most);
};

}  // namespace undula
