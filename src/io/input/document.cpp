#include "src/io/input/document.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "src/formula/spelling.hpp"
#include "src/io/text_file.hpp"

namespace undula {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestInput = 8U << 20U;
constexpr std::size_t kMostComplaints = 30;

/// The keys along a dotted path. Quotes protect dots and spaces.
std::vector<std::string> keys_of(std::string_view path) {
  std::vector<std::string> keys(1);
  bool quoted = false;
  for (const char c : path) {
    if (c == '"') {
      quoted = !quoted;
    } else if (c == '.' && !quoted) {
      keys.emplace_back();
    } else if (c != ' ' || quoted) {
      keys.back() += c;
    }
  }
  return keys;
}

void mark(Node& node, const std::string& origin, int override) {
  node.origin = origin;
  node.override = override;
  for (Node& child : node.children) mark(child, origin, override);
}

}  // namespace

Node parse_value(const std::string& text) {
  try {
    const Node table = parse_toml("value = " + text, "command line");
    if (table.children.size() == 1 && table.children[0].type != Node::Type::other) return table.children[0];
  } catch (const InputError& error) {
    if (text.starts_with('[') || text.starts_with('{')) {
      throw InputError(fmt::format("{}; text inside {} needs quotes of its own", error.what(), quote(text)));
    }
  }
  return Node::of(text);
}

Document Document::load(const fs::path& file) { return {read_text(file, kLargestInput), file}; }

Document::Document(std::string_view text, const fs::path& file) : file_(file), root_(parse_toml(text, file.string())) {}

Document::Document(Node root, const std::string& origin) : file_(origin), root_(std::move(root)) {
  mark(root_, origin, 0);
}

void Document::override(const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw InputError(fmt::format("command line: expected KEY=VALUE after the input, found {}", quote(assignment)));
  }
  override({assignment.substr(0, equals), parse_value(assignment.substr(equals + 1))}, "command line");
}

void Document::override(Assignment assignment, const std::string& origin) {
  const std::string& path = assignment.path;
  if (const std::vector<std::string> keys = keys_of(path); keys.size() == 2 && keys[0] == "parameters") {
    std::vector<std::string> names;
    if (const Node* parameters = root_.find("parameters")) {
      for (const Node& parameter : parameters->children) names.push_back(parameter.name);
    }
    if (std::ranges::count(names, keys[1]) == 0) {
      return complaints_.push_back(fmt::format("{}: {} defines no parameter {}{}", origin, file_.string(),
                                               quote(keys[1]), suggest(keys[1], names)));
    }
  }
  set(path, std::move(assignment.value), origin);
}

void Document::set(const std::string& path, Node value, const std::string& origin) {
  mark(value, origin, ++overrides_);
  const std::vector<std::string> keys = keys_of(path);
  if (std::ssize(keys) > kMostPartsOfKey)
    throw InputError(fmt::format("{}: the key {} has too many parts", origin, quote(path)));
  Node* table = &root_;
  for (std::size_t n = 0; n + 1 < keys.size(); ++n) {
    Node* next = table->find(keys[n]);
    if (table->type == Node::Type::array && next == nullptr) {
      throw InputError(fmt::format("{}: no {} has the name or number {}", origin, keys[n - 1], quote(keys[n])));
    }
    const bool is_list = next != nullptr && next->type == Node::Type::array && n + 2 < keys.size();
    if (!is_list && (next == nullptr || next->type != Node::Type::table)) {
      if (table->type == Node::Type::array)
        throw InputError(fmt::format("{}: {} is not a list of tables", origin, keys[n - 1]));
      // `all = "pml"` is short for a table with that kind, which `all.cells=30` should keep.
      Node fresh{.origin = origin, .override = overrides_};
      const bool has_kind = keys[0] == "boundary" || (n == 0 && keys[0] == "initial");
      if (next != nullptr && next->type == Node::Type::string && has_kind) fresh.set("kind", *next);
      next = &table->set(keys[n], fresh);
    }
    table = next;
  }
  table->set(keys.back(), std::move(value));
}

void Document::define_parameters(std::vector<std::string> coordinates) {
  scope_ = Scope(std::move(coordinates));
  const Node* parameters = root_.find("parameters");
  if (parameters == nullptr) return;
  if (parameters->type != Node::Type::table) return complain("parameters", "expected a table of numbers and formulas");
  std::vector<std::string> defined;
  for (const Node& parameter : parameters->children) {
    attempt("parameters." + parameter.name, [&] {
      const bool usable =
          parameter.type == Node::Type::string || (parameter.is_number() && std::isfinite(parameter.number));
      scope_.define(parameter.name, !usable ? "1" : parameter.is_number() ? to_toml(parameter) : parameter.text);
      if (!usable) throw InputError(fmt::format("expected a number or a formula, found {}", to_toml(parameter)));
      defined.push_back(parameter.name);
    });
  }
  for (const std::string& name : defined) {
    if (complaints_.size() <= kMostComplaints) attempt("parameters." + name, [&] { scope_.compile(name); });
  }
}

std::vector<fs::path> Document::folders_for(const Node& name) const {
  std::vector<fs::path> folders{fs::absolute(file_).parent_path()};
  const Node* run = root_.find("run");
  if (const Node* data = run != nullptr ? run->find("data") : nullptr; data != nullptr && data != &name) {
    for (const fs::path& folder : folders_for(*data)) {
      if (is_there(folder / data->text)) folders.push_back(folder / data->text);
    }
  }
  if (name.override > 0) folders.push_back(fs::current_path());
  return folders;
}

std::shared_ptr<const MemoryArray> Document::array_named(const std::string& name) const {
  const auto found = arrays_.find(name);
  return found != arrays_.end() ? found->second : nullptr;
}

fs::path Document::find_file(const Node& name) {
  if (arrays_.contains(name.text)) return name.text;
  std::vector<std::string> tried;
  for (const fs::path& folder : folders_for(name)) {
    const fs::path path = folder / name.text;
    if (is_there(path)) return *files_read_.insert(fs::canonical(path)).first;
    if (std::ranges::count(tried, quote(path.string())) == 0) tried.push_back(quote(path.string()));
  }
  throw InputError(fmt::format("{} does not exist; looked for {}", quote(name.text), fmt::join(tried, " and ")));
}

void Document::note_companions(const std::vector<fs::path>& paths) {
  for (const fs::path& path : paths) {
    // A GIS program writes statistics and overviews beside a raster when it merely shows it.
    const bool is_of_viewer = path.string().ends_with(".aux.xml") || path.extension() == ".ovr";
    if (!is_of_viewer && is_there(path)) files_read_.insert(fs::canonical(path));
  }
}

std::string Document::where(const std::string& path) const {
  const Node* node = &root_;
  std::string origin = root_.origin;
  for (const std::string& key : keys_of(path)) {
    node = node->find(key);
    if (node == nullptr) break;
    if (!node->origin.empty()) origin = node->origin;
  }
  return path.empty() ? origin : fmt::format("{}: {}", origin, path);
}

const Node* Document::find(const std::string& path) const {
  const Node* node = &root_;
  for (const std::string& key : keys_of(path)) node = node != nullptr ? node->find(key) : nullptr;
  return node;
}

std::string Document::text_of(const std::string& path) const {
  const Node* node = find(path);
  return node != nullptr ? to_toml(*node) : "";
}

void Document::complain(const std::string& path, const std::string& problem) {
  ++failures_;
  if (complaints_.size() > kMostComplaints) return;
  const std::string complaint = fmt::format("{}: {}", where(path), problem);
  if (std::ranges::count(complaints_, complaint) == 0) complaints_.push_back(complaint);
}

bool Document::attempt(const std::string& path, const std::function<void()>& work) {
  const int before = failures_;
  try {
    work();
  } catch (const FormulaError& error) {
    complain(error.parameter.empty() ? path : "parameters." + error.parameter, error.what());
  } catch (const InputError& error) {
    complain(path, error.what());
  }
  return failures_ == before;
}

void Document::raise_complaints() const {
  if (complaints_.empty()) return;
  throw InputError(fmt::format("{}{}", fmt::join(complaints_, "\n"),
                               complaints_.size() > kMostComplaints ? "\n(any further errors are not listed)" : ""));
}

void Document::warn(const std::string& path, const std::string& doubt) {
  const std::string warning = fmt::format("{}: {}", where(path), doubt);
  if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(warning);
}

}  // namespace undula
