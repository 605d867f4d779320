// Each input key is declared once, in a `describe(Section&)`. That declaration drives reading, errors, the resolved
// input, `undula keys` and the reference pages.
#pragma once

#include <deque>
#include <optional>

#include "src/io/input/document.hpp"

namespace undula {

class Section;
struct Value;
using Describe = std::function<void(Section&)>;

struct Key {
  std::string name;
  std::string help;
  std::string type;
  bool is_required = false;
  bool is_named_tables = false;  ///< As [source.NAME] is.
  bool is_table_list = false;    ///< As [[object]] is.
  bool is_shared_type = false;   ///< Its table is documented once, under `type`.
  bool may_vary_in_time = false;
  std::optional<Node> fallback;
  std::optional<double> exclusive_least;
  std::optional<double> least;
  std::optional<double> most;
  std::vector<std::string> choices;
  std::string alternative;
  std::function<void(const Value&)> read;
  Describe describe;  ///< Declares the keys of its table, if it may be one, for the reference.

  Key& above(double bound) { return exclusive_least = bound, *this; }
  Key& at_least(double bound) { return least = bound, *this; }
  Key& at_most(double bound) { return most = bound, *this; }
  Key& one_of(std::vector<std::string> allowed) { return choices = std::move(allowed), *this; }
  Key& defaults_to(Node value) { return fallback = std::move(value), *this; }
  Key& of_time() { return may_vary_in_time = true, *this; }
  /// The two may not both be given, and an override of one drops the other.
  Key& instead_of(std::string other) { return alternative = std::move(other), *this; }
};

/// A node that is being read for a key.
struct Value {
  Node& node;
  std::string path;
  const Key& key;
  Document& document;

  /// These throw InputError or FormulaError, and check the key's bounds and choices.
  double number() const;
  int integer() const;
  std::string text() const;
  std::filesystem::path file() const;
  Formula formula(bool of_space, bool of_time) const;
  /// One of space, that may use the further names of `scope`.
  Formula formula_in(Scope scope) const;
  /// Complains to the document of all that is wrong in a table.
  void table(const Describe& describe) const;

  [[noreturn]] void reject(const std::string& expected) const;
};

/// The declarations of one table. When they are made for the reference, there is no table behind them.
class Section {
 public:
  explicit Section(const Value& table) : table_(&table) {}
  explicit Section(std::size_t kind_to_document) : kind_to_document_(kind_to_document) {}

  template <class T>
  Key& required(std::string name, T& target, std::string help);
  /// The default is what `target` holds now.
  template <class T>
  Key& optional(std::string name, T& target, std::string help);

  /// A table of further keys, and any number of such tables under names of the user's.
  Key& table(std::string name, std::string help, const Describe& describe);
  Key& named_tables(std::string name, std::string help,
                    const std::function<void(const std::string&, Section&)>& describe);
  Key& table_list(std::string name, std::string help, const Describe& describe);
  /// A key that is read elsewhere, ahead of the rest.
  Key& mention(std::string name, std::string type, std::string help);

  /// The table's `kind`, on which its other keys may depend. A bare string is short for a table with that kind.
  std::string kind(const std::vector<std::string>& kinds, const std::string& fallback = {},
                   const std::string& key = "kind");
  bool has(std::string_view name) const { return table_ != nullptr && table_->node.find(name) != nullptr; }
  /// The entries of a list in one of its tables, before that has been read.
  int length_of(std::string_view table, std::string_view key) const {
    const Node* list = has(table) ? table_->node.find(table)->find(key) : nullptr;
    return list != nullptr ? std::max(1, static_cast<int>(list->children.size())) : 0;
  }
  std::string path() const { return table_ != nullptr ? table_->path : std::string(); }
  /// Null for the reference.
  Document* document() const { return table_ != nullptr ? &table_->document : nullptr; }

  /// One that has been declared.
  Key& key(std::string_view name) { return *std::ranges::find(keys_, name, &Key::name); }
  void about(std::string text) { about_ = std::move(text); }
  /// `check` runs once the keys have been read without fault, and may throw InputError.
  void then(std::function<void()> check) { checks_.push_back(std::move(check)); }

  const std::deque<Key>& keys() const { return keys_; }
  const std::vector<std::string>& kinds() const { return kinds_; }
  const std::string& kind_key() const { return kind_key_; }
  const std::string& about() const { return about_; }

  void read() const;

 private:
  std::string path_of(const std::string& name) const;
  void refuse_unknown_keys() const;
  void settle_alternatives() const;
  void read(const Key& key) const;

  const Value* table_ = nullptr;
  std::size_t kind_to_document_ = 0;
  std::string about_;
  std::vector<std::string> kinds_;
  std::string kind_key_;
  std::deque<Key> keys_;
  std::vector<std::function<void()>> checks_;
};

/// How a C++ type is read. The general case is a table whose type has `describe(Section&)`. It may also have
/// `read_plain(const Value&)` for values that are not tables, and a `kTypeName` under which the reference lists it
/// once.
template <class T>
struct Codec {
  static void declare(Key& key, const T& target) {
    key.type = "table";
    key.describe = [copy = std::make_shared<T>(target)](Section& section) { copy->describe(section); };
    if constexpr (requires { T::kTypeName; }) {
      key.type = T::kTypeName;
      key.is_shared_type = true;
    } else {
      key.fallback = Node{};
    }
  }
  static void read(const Value& value, T& target) {
    if constexpr (requires { target.read_plain(value); }) {
      if (value.node.type != Node::Type::table) return target.read_plain(value);
    }
    value.table([&](Section& section) { target.describe(section); });
  }
};

template <>
struct Codec<double> {
  static void declare(Key& key, double target) { key.defaults_to(Node::of(target)).type = "number"; }
  static void read(const Value& value, double& target) { target = value.number(); }
};

template <>
struct Codec<int> {
  static void declare(Key& key, int target) { key.defaults_to(Node::of(target)).type = "integer"; }
  static void read(const Value& value, int& target) { target = value.integer(); }
};

template <>
struct Codec<bool> {
  static void declare(Key& key, bool target) {
    key.defaults_to({.type = Node::Type::other, .text = target ? "true" : "false"}).type = "true or false";
  }
  static void read(const Value& value, bool& target) {
    if (value.node.text != "true" && value.node.text != "false") value.reject("true or false");
    value.node.type = Node::Type::other;
    target = value.node.text == "true";
  }
};

template <>
struct Codec<Formula> {
  static void declare(Key& key, const Formula& /*target*/) { key.type = "formula of the coordinates"; }
  static void read(const Value& value, Formula& target) { target = value.formula(true, value.key.may_vary_in_time); }
};

template <>
struct Codec<std::string> {
  static void declare(Key& key, const std::string& target) { key.defaults_to(Node::of(target)).type = "text"; }
  static void read(const Value& value, std::string& target) { target = value.text(); }
};

template <>
struct Codec<std::filesystem::path> {
  static void declare(Key& key, const std::filesystem::path& /*target*/) { key.type = "path"; }
  static void read(const Value& value, std::filesystem::path& target) { target = value.file(); }
};

template <class T>
struct Codec<std::optional<T>> {
  static void declare(Key& key, const std::optional<T>& /*target*/) {
    Codec<T>::declare(key, T{});
    key.fallback.reset();
  }
  static void read(const Value& value, std::optional<T>& target) { Codec<T>::read(value, target.emplace()); }
};

/// A single value stands for a list of one. An empty list means that the key was left out.
template <class T>
struct Codec<std::vector<T>> {
  static void declare(Key& key, const std::vector<T>& target) {
    Codec<std::optional<T>>::declare(key, {});
    key.is_table_list = key.describe && !key.is_shared_type;
    if (!key.is_shared_type) key.type = "list of " + key.type;
    if constexpr (requires { Node::of(T{}); }) {
      if (!target.empty()) key.fallback = Node::of(target);
    }
  }
  static void read(const Value& value, std::vector<T>& target) {
    target.clear();
    if (value.node.type != Node::Type::array) return Codec<T>::read(value, target.emplace_back());
    if (value.node.children.empty() && !value.key.is_table_list) value.reject("a list with something in it");
    for (Node& item : value.node.children) {
      const std::string place = item.type == Node::Type::table ? "." + std::to_string(target.size() + 1) : "";
      Codec<T>::read({item, value.path + place, value.key, value.document}, target.emplace_back());
    }
  }
};

template <class T>
Key& Section::optional(std::string name, T& target, std::string help) {
  Key& key = mention(std::move(name), {}, std::move(help));
  Codec<T>::declare(key, target);
  key.read = [&target](const Value& value) { Codec<T>::read(value, target); };
  return key;
}

template <class T>
Key& Section::required(std::string name, T& target, std::string help) {
  Key& key = optional(std::move(name), target, std::move(help));
  key.is_required = true;
  key.fallback.reset();
  return key;
}

/// Reads a whole document, whose parameters must have been defined.
void read_document(Document& document, const Describe& describe);

}  // namespace undula
