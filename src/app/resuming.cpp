#include "src/app/resuming.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <fstream>
#include <sstream>

#include "src/formula/spelling.hpp"
#include "src/io/output/series_file.hpp"
#include "src/io/text_file.hpp"

namespace undula {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestText = 64U << 20U;

void keep_lines(Archive& archive, const std::string& name, std::vector<std::string>& lines) {
  std::string text = fmt::format("{}", fmt::join(lines, "\n"));
  archive.text(name, text);
  lines.clear();
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
}

/// Throws InputError for the first key that differs and `matters`.
void compare(const Node* before, const Node* now, const std::string& path,
             const std::function<bool(const std::string&)>& matters) {
  if (!matters(path)) return;
  const auto is_nested = [](const Node* node) {
    return node != nullptr && (node->type == Node::Type::table ||
                               (!node->children.empty() && node->children[0].type == Node::Type::table));
  };
  if (!is_nested(before) || !is_nested(now)) {
    const auto shown = [](const Node* node) { return node != nullptr ? to_toml(*node) : "left out"; };
    if (shown(before) == shown(now)) return;
    throw InputError(
        fmt::format("--resume: {} was {}, and is now {}; only time.end and how the work is done may change", path,
                    shown(before).substr(0, 200), shown(now).substr(0, 200)));
  }
  for (const Node* node : {before, now}) {
    for (std::size_t n = 0; n < node->children.size(); ++n) {
      const std::string key = node->type == Node::Type::table ? node->children[n].name : std::to_string(n + 1);
      compare(before->find(key), now->find(key), path.empty() ? key : fmt::format("{}.{}", path, key), matters);
    }
  }
}

/// Returns whether its end has stayed too.
bool require_same_physics(const Case& plan, const std::string& earlier_input) {
  const Node before = parse_toml(earlier_input, "the earlier input");
  const Node now = parse_toml(to_toml_file(plan.document().root()), "the input");
  compare(&before, &now, "", [&](const std::string& path) {
    if (path == "time.step") return plan.input().time.step.has_value();
    return path != "time.end" && (!path.starts_with("run.") || path == "run.precision");
  });
  return to_toml(*before.find("time")->find("end")) == to_toml(*now.find("time")->find("end"));
}

/// The keys that name files, with those files.
void list_data(const Document& document, const Node& node, const std::string& path,
               std::vector<std::pair<std::string, fs::path>>& found) {
  if (node.type == Node::Type::string && document.files_read().contains(node.text) && !fs::is_directory(node.text))
    found.emplace_back(path, node.text);
  for (std::size_t n = 0; n < node.children.size(); ++n) {
    const std::string key = node.type == Node::Type::table ? node.children[n].name : std::to_string(n + 1);
    list_data(document, node.children[n], path.empty() ? key : fmt::format("{}.{}", path, key), found);
  }
}

void require_same_data(const Document& document, const std::vector<std::string>& before) {
  for (const std::string& entry : fingerprint_data(document)) {
    if (std::ranges::count(before, entry) > 0) continue;
    throw InputError(fmt::format(
        "--resume: the file of {} has changed since the checkpoint; restore it, or start afresh with --overwrite",
        entry.substr(entry.find(' ') + 1)));
  }
}

std::string text_if_there(const fs::path& path) {
  return fs::exists(path) ? read_text(path, kLargestText) : std::string();
}

}  // namespace

void Bookmark::keep(Archive& archive) {
  archive.enter("run");
  archive.text("input", input);
  archive.value("step_length", step_length);
  archive.value("step", step);
  archive.value("time", time);
  keep_lines(archive, "warnings", warnings);
  keep_lines(archive, "data_files", data_files);
  std::vector<std::string> files;
  std::vector<std::int64_t> counts;
  for (const auto& [file, count] : rows) {
    files.push_back(file);
    counts.push_back(count);
  }
  keep_lines(archive, "files", files);
  archive.list("rows", counts);
  for (std::size_t n = 0; n < files.size(); ++n) rows[files[n]] = counts[n];
}

std::vector<std::string> fingerprint_data(const Document& document) {
  std::vector<std::pair<std::string, fs::path>> files;
  list_data(document, document.root(), "", files);
  std::vector<std::string> entries;
  std::vector<char> block(1U << 20U);
  for (const auto& [key, path] : files) {
    uLong sum = 0;
    for (std::ifstream file(path, std::ios::binary); file.read(block.data(), std::ssize(block)).gcount() > 0;)
      sum = crc32_z(sum, reinterpret_cast<const Bytef*>(block.data()), file.gcount());
    entries.push_back(fmt::format("{:08x} {}", sum, quote(key)));
  }
  return entries;
}

std::optional<Outcome> find_finished_run(const Case& plan, const fs::path& folder) {
  const std::string input = text_if_there(folder / "input.toml");
  if (input.empty() || !require_same_physics(plan, input)) return {};
  const std::optional<Outcome> outcome = read_outcome(folder);
  return outcome && outcome->status() == "done" ? outcome : std::nullopt;
}

Earlier find_earlier_run(Case& plan, const fs::path& folder) {
  const Communicator& communicator = plan.domain().communicator;
  Earlier earlier;
  communicator.agree([&] { earlier.finished = find_finished_run(plan, folder); });
  if (earlier.finished || communicator.max(fs::exists(folder / kCheckpointName) ? 1 : 0) == 0) return earlier;

  earlier.checkpoint = std::make_unique<Archive>(folder / kCheckpointName, plan.domain());
  earlier.bookmark.keep(*earlier.checkpoint);
  communicator.agree([&] {
    require_same_physics(plan, earlier.bookmark.input);
    if (communicator.is_root()) require_same_data(plan.document(), earlier.bookmark.data_files);
    plan.continue_from(earlier.bookmark.time, earlier.bookmark.step_length);
    for (const auto& [file, rows] : earlier.bookmark.rows) {
      if (!communicator.is_root() || stored_rows(folder / file) >= rows) continue;
      throw InputError(
          fmt::format("--resume: {} is missing, damaged or shorter than at the checkpoint; restore it, or start afresh "
                      "with --overwrite",
                      quote((folder / file).string())));
    }
  });
  return earlier;
}

}  // namespace undula
