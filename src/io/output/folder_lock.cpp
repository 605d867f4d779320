#include "src/io/output/folder_lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <limits>
#include <memory>
#include <optional>

#include "src/formula/spelling.hpp"

namespace undula {
namespace {

enum Byte { kWriting, kTurn, kFirstAnnounced };

struct flock range_of(off_t first, off_t count, short type) {
  struct flock range {};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = first;
  range.l_len = count;
  return range;
}

/// The lock belongs to the open file, and not to the process, so each of several in one process counts.
bool set_lock(int file, off_t byte, short type, int command = F_OFD_SETLK) {
  struct flock range = range_of(byte, 1, type);
  return fcntl(file, command, &range) == 0;
}

/// Any one byte of [first, last) that another has locked.
std::optional<off_t> find_lock(int file, off_t first, off_t last) {
  struct flock range = range_of(first, last - first, F_WRLCK);
  if (first >= last || fcntl(file, F_OFD_GETLK, &range) != 0 || range.l_type == F_UNLCK) return {};
  return std::max(first, range.l_start);
}

void list_announced(int file, off_t first, off_t last, std::vector<std::int64_t>& numbers) {
  const std::optional<off_t> byte = find_lock(file, first, last);
  if (!byte) return;
  numbers.push_back(*byte - kFirstAnnounced);
  list_announced(file, first, *byte, numbers);
  list_announced(file, *byte + 1, last, numbers);
}

InputError in_use(const std::filesystem::path& folder) {
  return InputError(
      fmt::format("another run is writing to {}; wait for it, or choose another --output", quote(folder.string())));
}

}  // namespace

FolderLock::FolderLock(Communicator communicator, std::filesystem::path folder, bool is_shared)
    : communicator_(std::move(communicator)), folder_(std::move(folder)), is_shared_(is_shared) {
  communicator_.agree([&] {
    if (communicator_.is_root()) take(0);
  });
}

FolderLock::~FolderLock() {
  if (file_ >= 0) close(file_);
}

void FolderLock::secure(const FolderLock* outer) {
  if (outer != nullptr) outer->require_in_place();
  communicator_.agree([&] {
    if (!is_in_place())
      throw InputError(fmt::format("{} was moved or removed during the set-up; run it again", quote(folder_.string())));
    if (!communicator_.is_root() || file_ >= 0) return;
    std::error_code error;
    if (outer != nullptr) {
      std::filesystem::create_directory(folder_, error);
    } else {
      std::filesystem::create_directories(folder_, error);
    }
    if (error) throw InputError(fmt::format("cannot use {} for output: {}", quote(folder_.string()), error.message()));
    take(is_shared_ ? O_CREAT : O_CREAT | O_EXCL);
  });
  if (!communicator_.is_root() && file_ < 0) file_ = open((folder_ / kName).c_str(), O_RDONLY | O_CLOEXEC);
}

bool FolderLock::is_in_place() const {
  struct stat held {};
  struct stat named {};
  if (file_ < 0) return true;
  if (stat((folder_ / kName).c_str(), &named) != 0) return errno != ENOENT && errno != ENOTDIR;
  return fstat(file_, &held) == 0 && held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

void FolderLock::require_in_place() const {
  if (is_in_place()) return;
  throw std::runtime_error(
      fmt::format("{} was moved or removed while this run was writing to it; go on with --resume and its new name as "
                  "--output",
                  quote(folder_.string())));
}

void FolderLock::require_free(const std::filesystem::path& folder) {
  const int file = open((folder / kName).c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  const bool is_locked = find_lock(file, kWriting, kWriting + 1).has_value();
  close(file);
  if (is_locked) throw in_use(folder);
}

void FolderLock::take(int flags) {
  const int file = open((folder_ / kName).c_str(), O_RDWR | O_CLOEXEC | flags, 0666);
  if (file < 0 && errno != EEXIST) return;
  // A file system without locks gives other errors.
  if (file >= 0 && (set_lock(file, kWriting, is_shared_ ? F_RDLCK : F_WRLCK) || (errno != EAGAIN && errno != EACCES))) {
    file_ = file;
    return;
  }
  close(file);
  throw in_use(folder_);
}

void FolderLock::in_turn(const std::function<void()>& work) const {
  communicator_.agree([&] {
    if (!communicator_.is_root()) return;
    const auto release = [](const int* file) { set_lock(*file, kTurn, F_UNLCK); };
    const std::unique_ptr<const int, decltype(release)> turn(&file_, release);
    set_lock(file_, kTurn, F_WRLCK, F_OFD_SETLKW);
    work();
  });
}

void FolderLock::announce(std::int64_t number) const { set_lock(file_, kFirstAnnounced + number, F_WRLCK); }

std::vector<std::int64_t> FolderLock::announced() const {
  std::vector<std::int64_t> numbers;
  list_announced(file_, kFirstAnnounced, std::numeric_limits<off_t>::max(), numbers);
  return numbers;
}

}  // namespace undula
