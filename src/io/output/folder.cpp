#include "src/io/output/folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "src/formula/spelling.hpp"
#include "src/io/text_file.hpp"

namespace undula {
namespace {

namespace fs = std::filesystem;

constexpr const char* kListName = ".undula-files";

bool is_there(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

/// Undula's files in `folder`, and its folders after their contents.
void list_own(const fs::path& folder, std::vector<fs::path>& own) {
  std::ifstream list(folder / kListName);
  for (std::string name; std::getline(list, name);) {
    const bool is_folder = name.ends_with('/');
    if (is_folder) name.pop_back();
    if (name.empty() || name[0] == '.' || name.find('/') != std::string::npos) continue;
    if (is_folder && !fs::is_symlink(folder / name)) {
      list_own(folder / name, own);
      if (is_there(folder / name / kListName)) own.push_back(folder / name / kListName);
    }
    for (const fs::path& path : {folder / name, draft_of(folder / name)}) {
      if (is_there(path)) own.push_back(path);
    }
  }
}

/// The earlier results that make way.
std::vector<fs::path> survey(const OutputFolder& output, const std::vector<std::string>& names,
                             const std::set<fs::path>& needed) {
  const std::string shown = quote(output.path.string());
  std::vector<fs::path> own;
  list_own(output.path, own);
  if (!own.empty() && !output.overwrite && !output.resume) {
    throw InputError(fmt::format(
        "{} holds results; replace them with --overwrite, go on with --resume, or choose another --output", shown));
  }
  for (const fs::path& path : own) {
    if (output.resume || !needed.contains(fs::weakly_canonical(path))) continue;
    throw InputError(fmt::format("--overwrite would remove {}, which this run reads; choose another --output",
                                 quote(path.string())));
  }
  const std::set<fs::path> known(own.begin(), own.end());
  for (const std::string& name : names) {
    const fs::path path = output.path / name.substr(0, name.find('/'));
    if (!is_there(path) || known.contains(path)) continue;
    throw InputError(
        fmt::format("{} is in the way, and is not known to be Undula's; move it, or choose another --output",
                    quote(path.string())));
  }
  return output.resume ? std::vector<fs::path>() : own;
}

void prepare(const OutputFolder& output, std::vector<std::string> names, const std::vector<fs::path>& own) {
  fs::create_directories(output.path);
  if (access(output.path.c_str(), W_OK | X_OK) != 0)
    throw InputError(fmt::format("the folder {} is not writable", quote(output.path.string())));
  for (const fs::path& path : own) {
    if (!fs::is_directory(fs::symlink_status(path)) || fs::is_empty(path)) fs::remove(path);
  }
  if (output.resume) {
    // What stays of a longer sweep or study is still Undula's.
    const std::set<std::string> fresh(names.begin(), names.end());
    std::ifstream list(output.path / kListName);
    for (std::string name; std::getline(list, name);) {
      if (!fresh.contains(name)) names.push_back(name);
    }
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

void OutputFolder::claim(const Communicator& communicator, const std::vector<std::string>& names,
                         const std::set<fs::path>& needed) const {
  on_root(*this, communicator, [&] { prepare(*this, names, survey(*this, names, needed)); });
}

void OutputFolder::check(const Communicator& communicator, const std::vector<std::string>& names,
                         const std::set<fs::path>& needed) const {
  on_root(*this, communicator, [&] { survey(*this, names, needed); });
}

FolderLock::~FolderLock() {
  if (folder_ >= 0) close(folder_);
}

void FolderLock::wait_for_turn(const fs::path& path) {
  on_root({path}, Communicator::self(), [&] { fs::create_directories(path); });
  folder_ = open((path / ".undula-turn").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  flock(folder_, LOCK_EX);
}

void FolderLock::take(const Communicator& communicator, const fs::path& path, bool is_shared) {
  communicator.agree([&] {
    if (!communicator.is_root() || folder_ >= 0) return;
    folder_ = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder_ < 0 || flock(folder_, (is_shared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
    throw InputError(
        fmt::format("another run is writing to {}; wait for it, or choose another --output", quote(path.string())));
  });
}

}  // namespace undula
