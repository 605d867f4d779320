#include "src/app/resuming.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "src/formula/spelling.hpp"
#include "src/io/output/checkpoint_file.hpp"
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

std::string fingerprint(const std::string& key, const std::string& checksum) {
  return fmt::format("{} {}", checksum, quote(key));
}

/// Files are compared by their contents where the earlier run has recorded those, and else by their names.
void require_same_run(const Case& plan, const RecordedInput& input, const std::vector<std::string>& earlier_data) {
  std::map<std::string, std::string> by_key;
  for (const std::string& line : earlier_data) by_key[line.substr(line.find(' ') + 1)] = line;
  std::set<std::string> keys;
  std::set<std::string> known;
  for (const DataFile& file : plan.data_files()) {
    keys.insert(file.key);
    if (by_key.contains(quote(file.key))) known.insert(file.key);
  }
  input.require_same_physics(plan.document(), keys, known);
  for (const DataFile& file : plan.data_files()) {
    if (file.checksum.empty() || !known.contains(file.key) ||
        by_key.at(quote(file.key)) == fingerprint(file.key, file.checksum))
      continue;
    throw InputError(fmt::format(
        "--resume: the file of {} has changed since the earlier run; restore it, or start afresh with --overwrite",
        quote(file.key)));
  }
}

std::string describe_loss(const fs::path& file, const std::string& state) {
  const bool is_case = is_there(file.parent_path().parent_path() / kSweepPlanName);
  return fmt::format("{} is {}; restore it, or {}", quote(file.string()), state,
                     is_case ? "remove that case's folder to have it run again" : "start afresh with --overwrite");
}

/// A try that failed before it had written its input has left at most a summary that says so.
bool holds_results(const fs::path& folder, const std::optional<Outcome>& outcome) {
  return std::ranges::any_of(OutputFolder{folder}.listed_names(), [&](const std::string& name) {
    return is_there(folder / name) && !(name == kSummaryName && outcome && !outcome->failure.empty());
  });
}

}  // namespace

std::optional<RecordedInput> input_in(const fs::path& folder) {
  if (!fs::exists(folder / kInputName)) return {};
  const std::string text = read_text(folder / kInputName, kLargestText);
  try {
    return RecordedInput(text);
  } catch (const InputError& error) {
    throw InputError(describe_loss(folder / kInputName, fmt::format("damaged ({})", error.what())));
  }
}

std::string find_damage(const Outcome& outcome, const fs::path& folder) {
  for (const auto& [name, bytes] : outcome.files) {
    std::error_code missing;
    if (fs::file_size(folder / name, missing) < bytes || missing)
      return describe_loss(folder / name, missing ? "missing" : "shorter than the finished run left it");
  }
  return {};
}

void Bookmark::checkpoint(Archive& archive) {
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

std::vector<std::string> fingerprints(const Case& plan) {
  std::vector<std::string> lines;
  for (const DataFile& file : plan.data_files()) lines.push_back(fingerprint(file.key, file.checksum));
  return lines;
}

std::unique_ptr<Case> plan_for(const OutputFolder& folder, Document document, const Communicator& communicator,
                               const Case::Options& options) {
  if (!folder.resume) return std::make_unique<Case>(document, communicator, options);
  const std::string checksum = input_checksum(document);
  const auto takes_earlier_defaults = [&](const Document& resolved, bool is_planned) {
    std::vector<std::pair<std::string, Node>> changed;
    communicator.agree([&] {
      if (const std::optional<RecordedInput> earlier = input_in(folder.path))
        changed = earlier->changed_defaults(resolved, is_planned);
    });
    for (const auto& [path, value] : changed) {
      document.set(path, value, "");
      if (const std::string_view note = note_on_earlier_default(path); !note.empty())
        document.warn(path, std::string(note));
    }
    return communicator.max(changed.empty() ? 0 : 1) > 0;
  };
  communicator.agree([&] {
    if (const std::optional<RecordedInput> earlier = input_in(folder.path)) keep_choices(document, earlier->root());
  });
  // Some defaults are fixed, and may decide whether the input is valid. Others are chosen from those, or from each
  // other.
  Document read = document;
  communicator.agree([&] { read_input(read); });
  takes_earlier_defaults(read, false);
  for (int round = 0;; ++round) {
    auto plan = std::make_unique<Case>(document, communicator, options);
    plan->set_checksum(checksum);
    if (round == 2 || !takes_earlier_defaults(plan->document(), true)) return plan;
  }
}

std::optional<Outcome> find_finished_run(const Case& plan, const fs::path& folder) {
  const std::optional<RecordedInput> input = input_in(folder);
  std::optional<Outcome> outcome = read_outcome(folder);
  if (!input && holds_results(folder, outcome))
    throw InputError(describe_loss(folder / kInputName, "missing, so the results beside it may be of another input"));
  if (!input) return {};
  const bool is_done = outcome && outcome->status() == "done";
  const bool has_checkpoint = fs::exists(folder / kCheckpointName);
  if (!outcome && !has_checkpoint && is_there(folder / kSummaryName))
    throw InputError(describe_loss(folder / kSummaryName, "damaged"));
  std::vector<std::string> data;
  for (const auto& [key, checksum] : outcome ? outcome->data_files : decltype(outcome->data_files)())
    data.push_back(fingerprint(key, checksum));
  // A run that must start afresh may do so with new data. A checkpoint has its own record of them.
  if (outcome && outcome->failure.empty()) {
    require_same_run(plan, *input, data);
  } else {
    std::set<std::string> keys;
    for (const DataFile& file : plan.data_files()) keys.insert(file.key);
    input->require_same_physics(plan.document(), keys, keys);
  }

  const double end = plan.input().time.end;
  const double earlier_end = input->end(plan.document());
  if (is_done && (end == earlier_end || (end > earlier_end && end == outcome->time))) {
    if (const std::string damage = find_damage(*outcome, folder); !damage.empty()) throw InputError(damage);
    return outcome;
  }
  const std::string where = plan.document().where("time.end");
  if (end < earlier_end &&
      (has_checkpoint ? is_done && end < outcome->time : !outcome || end < outcome->time || is_done)) {
    throw InputError(
        fmt::format("{}: it is {}, but the run {} {:.9g}; replace it with --overwrite, or choose another --output",
                    where, end, outcome ? "has reached" : "there was to reach", outcome ? outcome->time : earlier_end));
  }
  if (is_done && !has_checkpoint) {
    throw InputError(
        fmt::format("{}: the finished run to {} has no checkpoint to go on from; repeat it with --overwrite, or choose "
                    "another --output. "
                    "With run.checkpoint_every, a run leaves one at its end",
                    where, earlier_end));
  }
  return {};
}

Earlier find_earlier_run(Case& plan, const fs::path& folder) {
  const Communicator& communicator = plan.domain().communicator;
  Earlier earlier;
  communicator.agree([&] { earlier.finished = find_finished_run(plan, folder); });
  if (earlier.finished || communicator.max(fs::exists(folder / kCheckpointName) ? 1 : 0) == 0) return earlier;

  earlier.checkpoint = std::make_unique<CheckpointFile>(folder / kCheckpointName, plan.domain());
  earlier.bookmark.checkpoint(*earlier.checkpoint);
  communicator.agree([&] {
    require_same_run(plan, RecordedInput(earlier.bookmark.input), earlier.bookmark.data_files);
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
