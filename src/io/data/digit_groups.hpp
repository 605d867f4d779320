// Numbers whose digits are written in groups of three.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace undula {

/// `cell` without its marks of thousands, if they can be nothing else: as in "1,234.5", "1.234,5" or "1,234,567".
std::optional<std::string> without_groups(const std::string& cell);

/// What the numbers of a table show of its decimal mark, by which "1,250" and "1.250" are told apart.
class DecimalMark {
 public:
  void see(const std::string& cell);
  /// Takes the marks of thousands out of a number. Throws InputError if its comma may be either kind.
  void settle(std::string& cell) const;

 private:
  bool has_point_ = false;
  bool has_comma_ = false;
};

/// Joins the cells that commas between thousands have cut apart, as in 1800,1,250. Returns how many such cuts there may
/// be, and changes `cells` only if that is `surplus`.
std::size_t join_groups(std::vector<std::string>& cells, std::size_t surplus);

}  // namespace undula
