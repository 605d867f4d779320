#include "src/app/supervisor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "src/app/report.hpp"
#include "src/app/stopping.hpp"

namespace undula {
namespace {

using namespace std::chrono_literals;

constexpr double kFirstReport = 4;
/// A phase is given up for the wall time only once it has lasted this long, so that a short one can still end in order.
constexpr double kLeastPhase = 4;
/// A shorter wall time asks for one batch of steps, however long the set-up takes.
constexpr double kLeastWallTime = 1;

}  // namespace

Supervisor::Supervisor(bool speaks, std::optional<double> wall_time, Stopwatch used)
    : speaks_(speaks), wall_time_(wall_time), used_(used), thread_([this] { watch(); }) {}

Supervisor::~Supervisor() {
  std::unique_lock lock(mutex_);
  is_over_ = true;
  lock.unlock();
  ended_.notify_one();
  thread_.join();
}

double Supervisor::seconds_left() const { return 0.98 * wall_time_.value_or(INFINITY) - used_.seconds(); }

void Supervisor::enter(std::string phase, double patience) {
  const std::lock_guard lock(mutex_);
  Phase& own = phases_[std::this_thread::get_id()];
  if (phase != own.name) own = {.name = std::move(phase), .next_report = kFirstReport};
  own.patience = patience;
}

void Supervisor::note(std::string detail) {
  const std::lock_guard lock(mutex_);
  if (!phases_.empty()) phases_.begin()->second.detail = std::move(detail);
}

void Supervisor::leave() {
  const std::lock_guard lock(mutex_);
  phases_.erase(std::this_thread::get_id());
}

void Supervisor::commit(const Communicator& communicator) {
  leave();
  if (const auto signal = static_cast<int>(communicator.max(caught_signal())); signal != 0)
    throw Stopped(
        signal_name(signal),
        fmt::format("stopped by {} before the first step; run it again, or go on with --resume", signal_name(signal)));
  const std::lock_guard lock(mutex_);
  has_committed_ = true;
}

void Supervisor::note_headway() {
  const std::lock_guard lock(mutex_);
  has_headway_ = true;
}

void Supervisor::watch() {
  std::unique_lock lock(mutex_);
  while (!ended_.wait_for(lock, 50ms, [&] { return is_over_; })) {
    for (auto& [thread, phase] : phases_) look_at(phase, speaks_ && thread == phases_.begin()->first);
  }
}

void Supervisor::look_at(Phase& phase, bool reports) const {
  const double seconds = phase.watch.seconds();
  if (caught_signal() != 0 && !phase.since_signal) phase.since_signal.emplace();
  if (phase.since_signal && phase.since_signal->seconds() >= phase.patience)
    give_up(phase, signal_name(caught_signal()), false);
  if (wall_time_ >= kLeastWallTime && used_.seconds() > 0.99 * *wall_time_ && phase.patience < kUnbroken &&
      seconds > std::min(kLeastPhase, *wall_time_ / 2))
    give_up(phase, "--wall-time", !has_headway_);
  if (!reports || seconds < phase.next_report) return;
  const std::string line = fmt::format("{}: {}{} so far\n", phase.name, phase.detail.empty() ? "" : phase.detail + ", ",
                                       format_duration(std::floor(seconds)));
  std::fputs(line.c_str(), stdout);
  std::fflush(stdout);
  phase.next_report = seconds + std::clamp(seconds / 4, kFirstReport, 60.0);
}

void Supervisor::give_up(const Phase& phase, const std::string& cause, bool is_futile) const {
  // The launcher ends the other ranks. If they have the same cause, the one that speaks is first.
  if (!speaks_) std::this_thread::sleep_for(500ms);
  const std::string line =
      is_futile ? fmt::format(
                      "error: --wall-time ran out during the {}, so running it again would get no further; give "
                      "it more time\n",
                      phase.name)
                : fmt::format("stopped by {} during the {}{}\n", cause, phase.name,
                              has_committed_ ? "; the same command with --resume goes on"
                                             : ", with nothing changed; run it again, or go on with --resume");
  std::fputs(line.c_str(), is_futile ? stderr : stdout);
  std::fflush(stdout);
  std::_Exit(is_futile ? kFailedStatus : kStoppedStatus);
}

}  // namespace undula
