#include "src/engine/recorded_input.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <regex>
#include <sstream>

#include "src/engine/input.hpp"

namespace undula {
namespace {

constexpr std::string_view kDefaultsMark = "\n# Left to their defaults:";
constexpr std::string_view kAskedMark = "\n# Resumed with its stored step, where the input had: ";

// Migrations from release 0.1.0, which lists no defaults: a key that has none any more, and switches that it lacked.
constexpr std::string_view kDroppedDefault = "boundary.nodata";

struct AddedSwitch {
  std::string_view start;  ///< Of its path, which may have a name before the end.
  std::string_view end;
  const char* earlier;
  std::string_view note = {};  ///< What outputs then mean, if not what the manual says.
};

constexpr std::string_view kSiCurrents = "si_currents";
constexpr auto kAddedSwitches = std::to_array<AddedSwitch>(
    {{"mesh", ".refine_conductors", "false"},
     {"scheme", ".stretch_layers", "false"},
     {"scheme", ".reduce_poles", "false"},
     {"scheme", ".bulk_poles", "false"},
     {"scheme", ".conformal", "false"},
     {"material.", ".fit_loss", "false"},
     {"", ".convert", "false"},
     {"terrain", ".subgrid", "1"},
     {"medium", ".smoothing", "false"},
     {"medium", ".frequency_from_sources", "true"},
     {"source.", ".frame", "false"},
     {"source.", ".paraxial", "true",
      "the run goes on with the beam that it began with, whose shape is right only at its centre frequency and whose "
      "spectra are not shares of its power; run it afresh for those"},
     {kSiCurrents, "", "false",
      "the run goes on in the units that it began with, where currents and powers stand for 376.73 ohms times "
      "themselves; run it afresh for amperes, watts and joules"}});

const AddedSwitch* added_switch(const std::string& path) {
  for (const AddedSwitch& each : kAddedSwitches) {
    if (path.starts_with(each.start) && path.ends_with(each.end)) return &each;
  }
  return nullptr;
}

using Visitor = std::function<void(const std::string& path, const Node* before, const Node* now)>;

bool is_nested(const Node* node) {
  return node != nullptr &&
         (node->type == Node::Type::table || (!node->children.empty() && node->children[0].type == Node::Type::table));
}

/// Visits each value that either tree has. A table that only one has counts as a value.
void visit_pairs(const Node* before, const Node* now, const std::string& path, const Visitor& visit) {
  const auto is_void = [](const Node* node) { return node == nullptr || (is_nested(node) && node->children.empty()); };
  if (is_void(before) && is_void(now)) return;
  if (!is_nested(before) || !is_nested(now)) return visit(path, before, now);
  const auto child = [](const Node* node, const std::string& key, std::size_t n) {
    return node->type == Node::Type::table ? node->find(key) : n < node->children.size() ? &node->children[n] : nullptr;
  };
  for (const Node* node : {before, now}) {
    for (std::size_t n = 0; n < node->children.size(); ++n) {
      const std::string key = node->type == Node::Type::table ? node->children[n].name : std::to_string(n + 1);
      if (node == before || child(before, key, n) == nullptr)
        visit_pairs(child(before, key, n), child(now, key, n), path.empty() ? key : fmt::format("{}.{}", path, key),
                    visit);
    }
    if (before == now) return;
  }
}

bool is_default(const Node* node) {
  return node != nullptr && node->origin.empty() &&
         std::ranges::all_of(node->children, [](const Node& child) { return is_default(&child); });
}

std::string shown(const Node* node) { return node != nullptr ? to_toml(*node) : "left out"; }

/// A resumed run takes its step from the checkpoint, unless it is given one.
bool is_physics(const std::string& path, const Node* now) {
  if (path == "time.step") return now != nullptr && !is_default(now);
  return path != "time.end" && (!path.starts_with("run.") || path == "run.precision");
}

std::string list_of_defaults(const Document& resolved) {
  std::string text(kDefaultsMark);
  visit_pairs(&resolved.root(), &resolved.root(), "",
              [&](const std::string& path, const Node* /*same*/, const Node* now) {
                if (is_default(now) && is_physics(path, now) && path.find_first_of(" \n\r") == std::string::npos)
                  text += " " + path;
              });
  return text + "\n";
}

}  // namespace

std::string recorded_input(const Document& resolved) {
  return to_toml_file(resolved.root()) + list_of_defaults(resolved);
}

std::string recorded_input(const Document& resolved, double step, std::optional<double> end) {
  Node root = resolved.root();
  Node& time = *root.find("time");
  if (is_default(time.find("step"))) time.set("step", Node::of(step));
  const std::string asked = to_toml(time);
  time.erase("courant");
  time.set("step", Node::of(step));
  if (end) time.set("end", Node::of(*end));
  const std::string note = to_toml(time) == asked ? "" : fmt::format("{}time = {}", kAskedMark, asked);
  return to_toml_file(root) + note + list_of_defaults(resolved);
}

std::string input_checksum(const Document& given) {
  std::uint32_t sum = 0;
  visit_pairs(&given.root(), &given.root(), "", [&](const std::string& path, const Node* /*same*/, const Node* now) {
    if (is_default(now) || (path != "time.end" && !is_physics(path, now))) return;
    const std::string line = without_folders(path + "=" + shown(now));
    sum += crc32_z(0, reinterpret_cast<const Bytef*>(line.data()), line.size());
  });
  return fmt::format("{:08x}", sum);
}

std::string without_folders(const std::string& text) {
  if (text.find("\"/") == std::string::npos && text.find("=/") == std::string::npos) return text;
  static const std::regex kFolders(R"((["=])/[^",\n]{0,4096}/)");
  return std::regex_replace(text, kFolders, "$1");
}

std::string_view note_on_earlier_default(const std::string& path) {
  const AddedSwitch* added = added_switch(path);
  return added != nullptr ? added->note : "";
}

RecordedInput::RecordedInput(const std::string& text) : root_(parse_toml(text, "the earlier input")) {
  const Node* time = root_.find("time");
  if (time == nullptr || time->find("end") == nullptr) throw InputError("it has no time.end");
  used_time_ = *time;
  if (const std::size_t asked = text.rfind(kAskedMark); asked != std::string::npos) {
    const Node line = parse_toml(text.substr(asked + kAskedMark.size()), "the earlier input");
    if (const Node* table = line.find("time"); table != nullptr && table->find("end") != nullptr)
      root_.set("time", *table);
  }
  const std::size_t mark = text.rfind(kDefaultsMark);
  if (mark == std::string::npos) return;
  std::istringstream paths(text.substr(mark + kDefaultsMark.size()));
  defaults_.emplace(std::istream_iterator<std::string>(paths), std::istream_iterator<std::string>());
}

bool RecordedInput::is_listed(const std::string& path, const Node& value) const {
  bool is_all_listed = true;
  visit_pairs(&value, &value, path, [&](const std::string& leaf, const Node* /*before*/, const Node* /*same*/) {
    is_all_listed = is_all_listed && defaults_.has_value() && defaults_->contains(leaf);
  });
  return is_all_listed;
}

bool RecordedInput::is_relabelled(const std::string& path, const Node* before, const Node* now) const {
  return !defaults_ && path.ends_with(".time_unit") && (now == nullptr || is_default(now)) && shown(before) == R"("s")";
}

std::vector<std::pair<std::string, Node>> RecordedInput::changed_defaults(const Document& resolved,
                                                                          bool is_planned) const {
  std::vector<std::pair<std::string, Node>> changed;
  visit_pairs(&root_, &resolved.root(), "", [&](const std::string& path, const Node* before, const Node* now) {
    if (is_relabelled(path, before, now)) return;
    const bool was_default = before != nullptr && (!defaults_ || is_listed(path, *before));
    const bool is_left_out =
        is_default(now) || (now == nullptr && is_planned && (defaults_ || path == kDroppedDefault));
    if (was_default && is_left_out && is_physics(path, now) && shown(before) != shown(now))
      changed.emplace_back(path, *before);
    if (path == kSiCurrents && shown(root_.find("units")) != R"("si")") return;
    const AddedSwitch* added = added_switch(path);
    if (added != nullptr && before == nullptr && is_default(now) && now->text != added->earlier)
      changed.emplace_back(path, Node::of(added->earlier));
  });
  return changed;
}

void RecordedInput::require_same_physics(const Document& resolved, const std::set<std::string>& file_keys,
                                         const std::set<std::string>& known_file_keys) const {
  visit_pairs(&root_, &resolved.root(), "", [&](const std::string& path, const Node* before, const Node* now) {
    if (!is_physics(path, now) || shown(before) == shown(now)) return;
    if (before == nullptr && is_default(now)) return;  // A key of a later release.
    if (is_relabelled(path, before, now)) return;
    if ((path == "time.step" || path == "time.courant") && shown(now) == shown(used_time_.find(path.substr(5)))) return;
    if (before != nullptr && now != nullptr && known_file_keys.contains(path + ".1") &&
        before->children.size() == now->children.size())
      return;  // Tiles.
    if (before != nullptr && file_keys.contains(path)) {
      const auto name = [](const Node* node) { return std::filesystem::path(node->text).filename(); };
      if (known_file_keys.contains(path) || name(before) == name(now)) return;
    }
    throw InputError(
        fmt::format("--resume: {} was {}, and is now {}; only time.end and how the work is done may change", path,
                    shown(before).substr(0, 200), shown(now).substr(0, 200)));
  });
}

double RecordedInput::end(Document resolved) const {
  const Node& end = *root_.find("time")->find("end");
  if (end.is_number()) return end.number;
  resolved.set("time.end", end, "the earlier input");
  return read_input(resolved)->time.end;
}

std::optional<double> RecordedInput::step() const {
  const Node* step = used_time_.find("step");
  return step != nullptr && step->is_number() ? std::optional(step->number) : std::nullopt;
}

}  // namespace undula
