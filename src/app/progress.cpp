#include "src/app/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "src/app/report.hpp"

namespace undula {
namespace {

constexpr const char* kClearLine = "\r\x1b[K";

}  // namespace

// mpirun gives ranks a pseudo-terminal for standard output even when its own goes to a file, but not for errors.
Progress::Progress(const Timeline& timeline, bool is_shown)
    : timeline_(timeline),
      is_shown_(is_shown),
      is_terminal_(isatty(STDOUT_FILENO) != 0 && isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (is_shown_ && is_terminal_) std::fputs(kClearLine, stdout);
  std::fflush(stdout);
}

void Progress::update(std::int64_t step) {
  const double seconds = elapsed_.seconds();
  if (!is_shown_ || seconds < next_report_) return;
  const double done = static_cast<double>(step) / static_cast<double>(timeline_.steps);
  fmt::print("{}{:3.0f}%  step {} of {}  t = {:.6g}  {} left{}", is_terminal_ ? kClearLine : "", std::floor(100 * done),
             step, timeline_.steps, timeline_.time(step), format_duration(seconds * (1 - done) / done),
             is_terminal_ ? "" : "\n");
  std::fflush(stdout);
  next_report_ = seconds + (is_terminal_ ? 0.2 : std::clamp(seconds / 4, 2.0, 60.0));
}

}  // namespace undula
