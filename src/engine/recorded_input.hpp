// The resolved input that a run keeps with its results, and how a later input may differ from it.
#pragma once

#include <optional>

#include "src/io/input/document.hpp"

namespace undula {

/// The text of input.toml. Its last line is a comment that lists the keys that the user left out.
std::string recorded_input(const Document& resolved);
/// That of a run which goes on with a stored `step`, and so perhaps to another `end`. It has those, so that it repeats
/// the run, and in a comment the [time] that was asked for.
std::string recorded_input(const Document& resolved, double step, std::optional<double> end);

/// Of the keys that the user gave, in any order, but for those that say how the work is done. The input must not have
/// been read yet.
std::string input_checksum(const Document& given);

/// A project folder may have moved, so an absolute path counts by its last part.
std::string without_folders(const std::string& text);

/// What a user must be told if this key keeps the behaviour of an earlier release; else empty.
std::string_view note_on_earlier_default(const std::string& path);

class RecordedInput {
 public:
  explicit RecordedInput(const std::string& text);

  const Node& root() const { return root_; }
  /// The keys that the user leaves out, now as then, and whose defaults have since changed; with their earlier values.
  /// A default may depend on `time.end`, and on the release. Until the run `is_planned`, some are still to come.
  std::vector<std::pair<std::string, Node>> changed_defaults(const Document& resolved, bool is_planned) const;

  /// Throws InputError for the first key that differs, other than `time.end` and those of [run] that change no result.
  /// The `file_keys` need only name files of the same name, and `known_file_keys` any file.
  void require_same_physics(const Document& resolved, const std::set<std::string>& file_keys,
                            const std::set<std::string>& known_file_keys) const;

  /// Its `time.end`, where the parameters are those of `resolved`.
  double end(Document resolved) const;
  /// Its `time.step`, if that is a number.
  std::optional<double> step() const;

 private:
  /// Among the defaults, with all that it holds.
  bool is_listed(const std::string& path, const Node& value) const;
  /// A table's times are by default taken as they are, which release 0.1.0 called "s" in any units.
  bool is_relabelled(const std::string& path, const Node* before, const Node* now) const;

  Node root_;  ///< With the [time] that was asked for.
  Node used_time_;
  std::optional<std::set<std::string>> defaults_;  ///< None if it does not list them.
};

}  // namespace undula
