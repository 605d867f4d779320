#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "src/formula/spelling.hpp"
#include "src/io/input/section.hpp"

namespace undula {
namespace {

std::string found(const Node& node) {
  if (node.type == Node::Type::table) return "a table";
  if (node.type == Node::Type::array) return node.children.empty() ? "an empty list" : "a list";
  return node.type == Node::Type::string ? quote(node.text) : to_toml(node);
}

void check_choice(const Key& key, const std::string& given, const std::string& shown) {
  if (key.choices.empty() || std::ranges::count(key.choices, given) > 0) return;
  const std::string hint = suggest(given, key.choices);
  throw InputError(fmt::format("expected one of {}, found {}{}", fmt::join(key.choices, ", "), shown,
                               hint.ends_with('?') ? hint : ""));
}

}  // namespace

void Value::reject(const std::string& expected) const {
  throw InputError(fmt::format("expected {}, found {}", expected, found(node)));
}

Formula Value::formula(bool of_space, bool of_time) const {
  if (node.is_number()) return Formula(node.number);
  if (node.type != Node::Type::string) reject("a number or a formula");
  Formula formula = document.scope().compile(node.text);
  const std::vector<std::string>& coordinates = document.scope().coordinates();
  for (int variable = 0; variable <= kTimeVariable; ++variable) {
    const bool is_time = variable == kTimeVariable;
    if (!formula.uses(variable) || (is_time ? of_time : of_space)) continue;
    throw InputError(fmt::format("{} depends on {}, but this value may not vary in {}", quote(node.text),
                                 is_time ? "t" : coordinates[variable], is_time ? "time" : "space"));
  }
  return formula;
}

Formula Value::formula_in(Scope scope) const {
  if (node.type != Node::Type::string) return formula(true, true);
  Formula found = scope.compile(node.text);
  if (found.uses(kTimeVariable) && !key.may_vary_in_time)
    throw InputError(fmt::format("{} depends on t, but this value may not vary in time", quote(node.text)));
  return found;
}

double Value::number() const {
  const double value = formula(false, false)();
  const auto require = [&](bool holds, const std::string& expected) {
    if (holds) return;
    throw InputError(fmt::format("expected {}, found {}{}", expected, found(node),
                                 node.is_number() ? "" : fmt::format(", which is {}", value)));
  };
  require(std::isfinite(value), "a finite number");
  if (key.exclusive_least) require(value > *key.exclusive_least, fmt::format("more than {}", *key.exclusive_least));
  if (key.least) require(value >= *key.least, fmt::format("at least {}", *key.least));
  if (key.most) require(value <= *key.most, fmt::format("at most {}", *key.most));
  node.number = value;
  node.is_worked_out = true;
  return value;
}

int Value::integer() const {
  const double value = number();
  const double whole = std::round(value);
  if (std::abs(value - whole) > 1e-12 * std::abs(whole)) reject("a whole number");
  if (std::abs(whole) > std::numeric_limits<int>::max()) reject("a whole number below 2^31");
  check_choice(key, std::to_string(static_cast<int>(whole)), found(node));
  return static_cast<int>(whole);
}

std::string Value::text() const {
  if (node.type != Node::Type::string && key.choices.empty()) reject("text in quotes");
  check_choice(key, node.type == Node::Type::string ? node.text : "", found(node));
  return node.text;
}

std::filesystem::path Value::file() const {
  if (text().empty()) reject("a path");
  node.text = document.find_file(node).string();
  return node.text;
}

void Value::table(const Describe& describe) const {
  Section section(*this);
  describe(section);
  if (node.type != Node::Type::table) reject("a table");
  section.read();
}

}  // namespace undula
