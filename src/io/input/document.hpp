#pragma once

#include <filesystem>
#include <functional>
#include <set>

#include "src/formula/formula.hpp"
#include "src/io/input/memo.hpp"
#include "src/io/input/node.hpp"
#include "src/mesh/failure.hpp"

namespace undula {

/// What follows KEY= on the command line: TOML, or else a string. Throws InputError for a damaged list or table.
Node parse_value(const std::string& text);

struct Assignment {
  std::string path;
  Node value;
};

struct MemoryArray;

/// An input on its way to being run: the tree, its overrides, and what is wrong with it. Reading fills in defaults
/// and makes paths absolute, so the tree ends as the resolved input. Keys are named by dotted paths.
class Document {
 public:
  static Document load(const std::filesystem::path& file);
  Document(std::string_view text, const std::filesystem::path& file);
  /// Relative paths start at the working directory. Errors name its `origin`.
  Document(Node root, const std::string& origin);

  Node& root() { return root_; }
  const Node& root() const { return root_; }
  const std::filesystem::path& file() const { return file_; }
  Scope& scope() { return scope_; }
  const Scope& scope() const { return scope_; }
  /// Its copies share this.
  Memo& memo() const { return *memo_; }
  void renew_memo() { memo_ = std::make_shared<Memo>(); }

  /// Applies KEY=VALUE. A value that is not TOML is a string.
  void override(const std::string& assignment);
  /// The same, where errors name `origin`.
  void override(Assignment assignment, const std::string& origin);
  /// Sets a key as an override would, but may add a parameter.
  void set(const std::string& path, Node value, const std::string& origin);

  /// Starts the scope of formulas from [parameters].
  void define_parameters(std::vector<std::string> coordinates);

  /// Lets `name` stand for an array in memory, wherever a file may be named.
  void add_array(const std::string& name, std::shared_ptr<const MemoryArray> array) {
    arrays_[name] = std::move(array);
  }
  /// Null if there is none.
  std::shared_ptr<const MemoryArray> array_named(const std::string& name) const;

  /// The existing file that `name` stands for: beside the input, in `run.data`, or, for an override, in the working
  /// directory.
  std::filesystem::path find_file(const Node& name);
  /// Counts those among the files read that a file of the input draws on.
  void note_companions(const std::vector<std::filesystem::path>& paths);
  const std::set<std::filesystem::path>& files_read() const { return files_read_; }

  /// As in "drum.toml:12: medium.speed".
  std::string where(const std::string& path) const;
  /// Null if it is not there.
  const Node* find(const std::string& path) const;
  /// The TOML of a key; empty if it is not there.
  std::string text_of(const std::string& path) const;

  void complain(const std::string& path, const std::string& problem);
  /// Turns what `work` throws into a complaint about `path`. True if it added no complaint.
  bool attempt(const std::string& path, const std::function<void()>& work);
  /// Throws one InputError with every complaint so far, if there is any.
  void raise_complaints() const;

  void warn(const std::string& path, const std::string& doubt);
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  std::vector<std::filesystem::path> folders_for(const Node& name) const;

  std::filesystem::path file_;
  Node root_;
  Scope scope_;
  std::shared_ptr<Memo> memo_ = std::make_shared<Memo>();
  std::map<std::string, std::shared_ptr<const MemoryArray>> arrays_;
  int overrides_ = 0;
  int failures_ = 0;
  std::set<std::filesystem::path> files_read_;
  std::vector<std::string> complaints_;
  std::vector<std::string> warnings_;
};

}  // namespace undula
