#include "src/engine/cases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "src/device/host.hpp"
#include "src/formula/spelling.hpp"
#include "src/io/data/text_cells.hpp"
#include "src/io/text_file.hpp"

namespace undula {
namespace {

constexpr std::size_t kLargestTable = 32U << 20U;
constexpr std::size_t kMostCells = 20'000'000;

/// Splits on `mark` outside brackets and quotes.
std::vector<std::string> split(const std::string& text, char mark) {
  std::vector<std::string> parts(1);
  int depth = 0;
  char open_quote = 0;
  bool is_escaped = false;
  for (const char c : text) {
    if (open_quote != 0) {
      if (c == open_quote && !is_escaped) open_quote = 0;
      is_escaped = open_quote == '"' && c == '\\' && !is_escaped;
    } else if (c == '"' || (c == '\'' && (depth > 0 || parts.back().empty()))) {
      open_quote = c;
    } else if (c == mark && depth == 0) {
      parts.emplace_back();
      continue;
    } else {
      depth += (c == '[' || c == '(' || c == '{' ? 1 : 0) - (c == ']' || c == ')' || c == '}' ? 1 : 0);
    }
    if (c != ' ' || !parts.back().empty()) parts.back() += c;
  }
  for (std::string& part : parts) part.erase(part.find_last_not_of(' ') + 1);
  return parts;
}

void add_range(const std::vector<std::string>& parts, std::vector<std::string>& cells) {
  const double count = parts.size() == 3 ? *parse_number(parts[2]) : 0;
  if (!(count >= 2 && count <= Cases::kMost) || count != std::floor(count))
    throw InputError(fmt::format("a range is FROM:TO:COUNT, with a whole count from 2 to {}", Cases::kMost));
  const double from = *parse_number(parts[0]);
  const double to = *parse_number(parts[1]);
  for (int n = 0; n < count; ++n) {
    const double value = std::lerp(from, to, n / (count - 1));
    cells.push_back(fmt::format("{:.15g}", std::abs(value) < 1e-15 * std::abs(to - from) ? 0 : value));
  }
}

/// So that rows of a sweep.csv can be run again.
bool is_outcome(const std::string& heading) {
  return heading == "case" || heading == "status" || heading == "message" || heading.starts_with("errors.") ||
         heading.starts_with("results.");
}

struct Header {
  std::size_t line = 0;
  char separator = ',';
};

std::vector<std::string> headings_in(std::string_view line, char separator) {
  return cells_of(line.substr(0, line.find(" # ")), separator);
}

/// The first line with a cell that starts as a key of the input does.
Header find_header(const std::vector<std::string_view>& lines, const Document& input, const std::string& name) {
  const auto is_key = [&](const std::string& cell) {
    if (cell.empty() || cell.size() > 200 || cell.find_first_of(" \t,;|=") != std::string::npos) return false;
    const std::string key = spelled_key(cell, input);
    const std::size_t dot = key.find('.');
    return input.root().find(key) != nullptr || key == "background" ||
           (dot < key.size() - 1 && std::isalpha(static_cast<unsigned char>(key[0])) != 0);
  };
  for (std::size_t line = 0; line < lines.size(); ++line) {
    for (const char separator : {',', ';', '\t', '|', ' '}) {
      const std::vector<std::string> cells =
          is_comment(lines[line]) ? std::vector<std::string>() : headings_in(lines[line], separator);
      if (separator == ' ' ? !cells.empty() && std::ranges::all_of(cells, is_key) : std::ranges::any_of(cells, is_key))
        return {line, cells.size() > 1 ? separator : '\n'};
    }
  }
  throw InputError(fmt::format("{} has no header of keys, such as parameters.radius,mesh.cells", name));
}

std::string value_in(const std::string& cell) {
  const std::optional<double> number = parse_number(cell);
  if (cell.size() > 2 && cell.starts_with('(') && cell.ends_with(')') && parse_number(cell.substr(1, cell.size() - 2)))
    throw InputError(fmt::format("the brackets of {} may mean that it is negative; write it without", quote(cell)));
  if (!number || !std::isfinite(*number)) return without_guard(cell);
  if (may_group_thousands(cell)) throw InputError(doubt_about_comma(cell));
  return fmt::format("{}", *number);
}

void add_row(std::vector<std::string> cells, const std::vector<std::string>& headings, Factor& table) {
  if (cells.size() > headings.size())
    throw InputError(fmt::format("it has {} cells and the header {}; a value with commas needs quotes round it",
                                 cells.size(), headings.size()));
  cells.resize(headings.size());
  bool sets_a_key = false;
  for (std::size_t n = 0; n < cells.size(); ++n) {
    if (headings[n].empty() && !cells[n].empty()) throw InputError(fmt::format("column {} has no key above it", n + 1));
    Factor::Column& column = table.columns[n];
    column.cells.push_back(column.is_key && !is_outcome(headings[n]) ? value_in(cells[n]) : without_guard(cells[n]));
    sets_a_key = sets_a_key || (column.is_key && !is_outcome(column.name) && !cells[n].empty());
  }
  if (!sets_a_key) throw InputError("it sets no key; give it a value, or put \"# \" before it");
}

/// Whether its last row is labelled as a total, and is one.
bool ends_in_totals(const Factor& table) {
  const auto says_so = [](const Factor::Column& column) {
    const std::string label = lower_case(column.cells.back());
    return !column.is_key && (label.starts_with("total") || label == "sum");
  };
  const auto adds_up = [](const Factor::Column& column) {
    double sum = 0;
    for (const std::string& cell : column.cells) sum += parse_number(cell).value_or(0);
    return column.is_key && std::abs(sum / parse_number(column.cells.back()).value_or(NAN) - 2) < 1e-6;
  };
  return table.size() > 2 && std::ranges::any_of(table.columns, says_so) && std::ranges::any_of(table.columns, adds_up);
}

}  // namespace

std::string spelled_key(const std::string& key, const Document& input) {
  const auto child = [](const Node* table, const std::string& name) -> const Node* {
    if (table == nullptr) return nullptr;
    if (const Node* exact = table->find(name)) return exact;
    const auto found =
        std::ranges::find(table->children, lower_case(name), [](const Node& node) { return lower_case(node.name); });
    return found != table->children.end() ? &*found : nullptr;
  };
  if (key.find('"') != std::string::npos) return key;
  if (const Node* parameter = child(input.root().find("parameters"), key)) return "parameters." + parameter->name;
  const bool is_shouted = std::ranges::none_of(key, [](unsigned char c) { return std::islower(c) != 0; });
  std::string path;
  const Node* node = &input.root();
  for (const std::string& part : split(key, '.')) {
    node = child(node, part);
    path += (path.empty() ? "" : ".") + (node != nullptr && !node->name.empty() ? node->name
                                         : is_shouted                           ? lower_case(part)
                                                                                : part);
  }
  return path;
}

bool is_label(const std::string& heading) {
  constexpr auto kLabels = std::to_array<std::string_view>(
      {"id", "name", "label", "description", "comment", "comments", "note", "notes", "remark", "remarks"});
  return std::ranges::count(kLabels, lower_case(heading)) > 0;
}

Factor Factor::varying(const std::string& option, const Document& input) {
  try {
    const std::size_t equals = option.find('=');
    if (equals == std::string::npos || equals == 0) throw InputError("expected KEY=A,B,C or KEY=FROM:TO:COUNT");
    Column column{spelled_key(option.substr(0, equals), input), {}};
    for (const std::string& item : split(option.substr(equals + 1), ',')) {
      if (item.empty()) throw InputError("one of its values is empty");
      const std::vector<std::string> parts = split(item, ':');
      const bool is_range = parts.size() > 1 && std::ranges::all_of(parts, [](const std::string& part) {
                              return parse_number(part).has_value();
                            });
      is_range ? add_range(parts, column.cells) : column.cells.push_back(item);
      if (column.cells.size() > Cases::kMost) break;
    }
    return {{column}};
  } catch (const InputError& error) {
    throw InputError(fmt::format("--vary {}: {}", quote(option), error.what()));
  }
}

Factor Factor::reading(const std::filesystem::path& file, const Document& input) {
  const std::string name = quote(file.string());
  const std::string text = read_text(file, kLargestTable);
  const std::vector<std::string_view> lines = lines_of(text, name);
  const Header header = find_header(lines, input, name);
  const std::vector<std::string> headings = headings_in(lines[header.line], header.separator);
  if (headings.size() * std::min(lines.size() - header.line, Cases::kMost) > kMostCells) {
    throw InputError(fmt::format("{} has {} columns and {} lines; the limit is {} cells, empty ones included", name,
                                 headings.size(), lines.size(), kMostCells));
  }
  Factor table{{}, true};
  for (const std::string& heading : headings)
    table.columns.push_back(
        {is_label(heading) ? lower_case(heading) : spelled_key(heading, input), {}, !is_label(heading)});
  for (std::size_t line = header.line + 1; line < lines.size() && table.size() <= Cases::kMost; ++line) {
    std::vector<std::string> cells = cells_of(lines[line], header.separator, headings.size());
    // Spreadsheets put no quotes round a label such as "#3 dry".
    const bool is_labelled = is_label(headings[0]) && cells.size() > 1 && !trimmed(lines[line]).starts_with("# ");
    if (cells.empty() || (is_comment(lines[line]) && !is_labelled) || cells == headings) continue;
    try {
      add_row(std::move(cells), headings, table);
    } catch (const InputError& error) {
      throw fault_in_line(name, line + 1, error.what());
    }
  }
  std::erase_if(table.columns, [](const Column& column) { return column.name.empty() || is_outcome(column.name); });
  if (table.columns.empty() || table.size() == 0)
    throw InputError(fmt::format("{} has no case below its header", name));
  if (ends_in_totals(table)) throw InputError(fmt::format("{} ends in a row of totals, which is no case", name));
  return table;
}

void share_reading(const Document& input, const Communicator& communicator) {
  input.memo().room = static_cast<double>(host_free_bytes()) / 4 / communicator.node().size();
}

void Cases::add(Factor factor) {
  size_ *= factor.size();
  if (size_ > kMost) throw InputError(fmt::format("this makes more than {} cases, which is the limit", kMost));
  factors_.push_back(std::move(factor));
  std::set<std::string> names;
  for (const Factor& each : factors_) {
    for (const Factor::Column& column : each.columns) {
      if (!names.insert(column.name).second) throw InputError(fmt::format("{} is varied twice", quote(column.name)));
    }
  }
}

std::vector<std::size_t> Cases::entries(std::size_t number) const {
  std::vector<std::size_t> all(factors_.size());
  for (std::size_t n = all.size(); n-- > 0; number /= factors_[n].size()) all[n] = number % factors_[n].size();
  return all;
}

std::vector<std::string> Cases::assignments(std::size_t number) const {
  const std::vector<std::size_t> chosen = entries(number);
  std::vector<std::string> all;
  for (std::size_t n = 0; n < factors_.size(); ++n) {
    for (const Factor::Column& column : factors_[n].columns) {
      if (column.is_key && !column.cells[chosen[n]].empty()) all.push_back(column.name + "=" + column.cells[chosen[n]]);
    }
  }
  return all;
}

Document Cases::document(const Document& input, std::size_t number) const {
  Document changed = input;
  for (const std::string& assignment : assignments(number)) changed.override(assignment);
  return changed;
}

std::string Cases::name(std::size_t number) { return fmt::format("case_{:04}", number); }

}  // namespace undula
