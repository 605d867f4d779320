// What the heading of a column says: a name, and perhaps a unit.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace undula {

/// The units of a run, as UDUNITS-2 spells them. Both are empty if it has none.
struct RunUnits {
  std::string length = "m";
  std::string time = "s";
};

/// From a unit to one of several that measure different things.
struct Conversion {
  std::string from;
  std::string to;
  double factor = 1;

  /// To the first of `targets` that `unit` can be converted to. None too if `unit` is not known.
  static std::optional<Conversion> find(const std::string& unit, const std::vector<std::string>& targets);
  bool agrees_with(const Conversion& other) const;
};

/// What is in brackets or in a row of units is meant as a unit, as in "Q (cfs)". Other words, as in "flow_cfs",
/// "t/ms" or "Days", are one only if they measure what the column does.
class Heading {
 public:
  Heading() = default;
  explicit Heading(std::string_view text, std::string_view unit_cell = {});

  /// As it was written, with any cell of the row of units.
  const std::string& text() const { return text_; }
  /// In lower case, and without what is in brackets.
  const std::string& name() const { return name_; }
  /// What is in brackets, and the cell of the row of units.
  const std::vector<std::string>& notes() const { return notes_; }
  /// Whether its name starts with a word for times or dates.
  bool names_time() const;

  /// From its unit to one of `targets`; none if it has no such unit.
  std::optional<Conversion> find_unit(const std::vector<std::string>& targets) const;
  /// The same, with the unit that the input may have `given` under `key`. Throws InputError if the two differ, or if
  /// there is only a unit that is not known or measures something else.
  std::optional<Conversion> unit(const std::vector<std::string>& targets, const std::optional<std::string>& given = {},
                                 std::string_view key = {}) const;

 private:
  std::vector<std::string> possible_units() const;

  std::string text_;
  std::string name_;
  std::string bare_;  ///< The name in its own case.
  std::vector<std::string> notes_;
};

}  // namespace undula
