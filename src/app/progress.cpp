#include "src/app/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "src/app/report.hpp"

namespace undula {
namespace {

constexpr const char* kClearLine = "\r\x1b[K";

}  // namespace

// mpirun gives ranks a pseudo-terminal for standard output even when its own goes to a file, but not for errors.
Progress::Progress(const Clock& clock, bool is_shown, bool starts_at_once)
    : clock_(clock),
      first_share_(clock.share_done()),
      is_shown_(is_shown),
      is_terminal_(isatty(STDOUT_FILENO) != 0 && isatty(STDERR_FILENO) != 0),
      next_report_(starts_at_once ? 0 : 2) {}

Progress::~Progress() {
  if (is_shown_ && is_terminal_) std::fputs(kClearLine, stdout);
  std::fflush(stdout);
}

void Progress::update() {
  const double seconds = elapsed_.seconds();
  if (!is_shown_ || seconds < next_report_) return;
  const double done = clock_.share_done();
  const std::string total = clock_.last_step() == kNever ? "" : fmt::format(" of {}", clock_.last_step());
  fmt::print("{}{:3.0f}%  step {}{}  t = {:.6g}  {} left{}", is_terminal_ ? kClearLine : "", std::floor(100 * done),
             clock_.step(), total, clock_.time(), format_duration(seconds * (1 - done) / (done - first_share_)),
             is_terminal_ ? "" : "\n");
  std::fflush(stdout);
  next_report_ = seconds + (is_terminal_ ? 0.2 : std::clamp(seconds / 4, 2.0, 60.0));
}

void EnsembleProgress::update(double done) {
  const double seconds = elapsed_.seconds();
  if (!is_shown_ || seconds < next_report_ || done == 0) return;
  fmt::print("{:3.0f}%  of all cases  {} left\n", std::floor(100 * done / cases_),
             format_duration(seconds * (cases_ - done) / done));
  std::fflush(stdout);
  next_report_ = seconds + std::clamp(seconds / 4, 2.0, 60.0);
}

}  // namespace undula
