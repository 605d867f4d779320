#include "src/io/output/folder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "src/device/device.hpp"
#include "src/formula/spelling.hpp"
#include "src/io/output/disk.hpp"
#include "src/io/output/folder_lock.hpp"
#include "src/io/text_file.hpp"

namespace undula {
namespace {

namespace fs = std::filesystem;

constexpr const char* kListName = ".undula-files";

bool is_there(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

/// Undula's files in `folder`, and its folders after their contents.
void list_own(const fs::path& folder, std::vector<fs::path>& own) {
  for (std::string name : OutputFolder{folder}.listed_names()) {
    const bool is_folder = name.ends_with('/');
    if (is_folder) name.pop_back();
    if (name.empty() || name[0] == '.' || name.find('/') != std::string::npos) continue;
    if (is_folder && !fs::is_symlink(folder / name)) {
      list_own(folder / name, own);
      for (const char* hidden : {kListName, FolderLock::kName}) {
        if (is_there(folder / name / hidden)) own.push_back(folder / name / hidden);
      }
    }
    for (const fs::path& path : {folder / name, draft_of(folder / name)}) {
      if (is_there(path)) own.push_back(path);
    }
  }
}

void require_same_kind(const OutputFolder& output, const OutputPlan& plan) {
  const std::vector<std::string> listed = output.listed_names();
  for (const auto& [name, kind] :
       {std::pair{kSummaryName, "a single run"}, std::pair{kSweepPlanName, "a sweep or a survey"},
        std::pair{kStudyTableName, "a convergence study"}}) {
    if (std::ranges::count(listed, name) == 0 || std::ranges::count(plan.names, name) > 0) continue;
    throw InputError(fmt::format(
        "{} holds the results of {}, which this command does not go on with; replace them with --overwrite, or choose "
        "another --output",
        quote(output.path.string()), kind));
  }
}

/// The earlier results that make way.
std::vector<fs::path> replaced_files(const OutputFolder& output, const OutputPlan& plan) {
  std::vector<fs::path> own;
  list_own(output.path, own);
  if (!own.empty() && !output.overwrite) require_same_kind(output, plan);
  if (!own.empty() && !output.overwrite && !output.resume) {
    throw InputError(
        fmt::format("{} holds results; replace them with --overwrite, go on with --resume, or choose another --output",
                    quote(output.path.string())));
  }
  for (const fs::path& path : own) {
    if (!output.resume && path.filename() == FolderLock::kName) FolderLock::require_free(path.parent_path());
    if (output.resume || !plan.needed.contains(fs::weakly_canonical(path))) continue;
    throw InputError(fmt::format("--overwrite would remove {}, which this run reads; choose another --output",
                                 quote(path.string())));
  }
  // By the list, and not by `own`: a shard that is running may have begun a case since.
  const auto path_of = [&](const std::string& name) { return output.path / name.substr(0, name.find('/')); };
  std::set<fs::path> known;
  for (const std::string& name : output.listed_names()) known.insert(path_of(name));
  for (const std::string& name : plan.names) {
    const fs::path path = path_of(name);
    if (!is_there(path) || known.contains(path)) continue;
    throw InputError(
        fmt::format("{} is in the way, and is not known to be Undula's; move it, or choose another --output",
                    quote(path.string())));
  }
  output.require_room(plan.bytes);
  return output.resume ? std::vector<fs::path>() : own;
}

void prepare(const OutputFolder& output, std::vector<std::string> names, const std::vector<fs::path>& replaced) {
  if (access(output.path.c_str(), W_OK | X_OK) != 0)
    throw InputError(fmt::format("the folder {} is not writable", quote(output.path.string())));
  for (const fs::path& path : replaced) {
    if (!fs::is_directory(fs::symlink_status(path)) || fs::is_empty(path)) fs::remove(path);
  }
  const std::set<std::string> fresh(names.begin(), names.end());
  for (const std::string& name : output.listed_names()) {
    if (output.resume && !fresh.contains(name) && is_there(output.path / name)) names.push_back(name);
  }
  write_text(output.path / kListName, fmt::format("{}\n", fmt::join(names, "\n")));
}

void on_root(const OutputFolder& output, const Communicator& communicator, const std::function<void()>& work) {
  communicator.agree([&] {
    try {
      if (communicator.is_root()) work();
    } catch (const InputError&) {
      throw;
    } catch (const std::runtime_error& error) {
      throw InputError(fmt::format("cannot use {} for output: {}", quote(output.path.string()), error.what()));
    }
  });
}

}  // namespace

void OutputFolder::claim(const Communicator& communicator, const OutputPlan& plan) const {
  on_root(*this, communicator, [&] { prepare(*this, plan.names, replaced_files(*this, plan)); });
}

void OutputFolder::check(const Communicator& communicator, const OutputPlan& plan) const {
  on_root(*this, communicator, [&] { replaced_files(*this, plan); });
}

std::vector<std::string> OutputFolder::listed_names() const {
  std::vector<std::string> names;
  std::ifstream list(path / kListName);
  for (std::string name; std::getline(list, name);) names.push_back(name);
  return names;
}

void OutputFolder::require_room(double bytes) const {
  double room = free_disk_bytes(path);
  if (bytes <= room) return;
  std::vector<fs::path> own;
  list_own(path, own);
  for (const fs::path& file : own) {
    std::error_code is_gone;  // Another shard may have renamed its draft.
    const std::uintmax_t size = fs::file_size(file, is_gone);
    if (!is_gone && !fs::is_symlink(file)) room += static_cast<double>(size);
  }
  if (bytes <= room) return;
  throw InputError(
      fmt::format("the results need about {}, and the disk of {} has room for {}; record less, make room, or choose "
                  "another --output",
                  format_bytes(bytes), quote(path.string()), format_bytes(room)));
}

}  // namespace undula
