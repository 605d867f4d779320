#include "src/app/stopping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "src/formula/spelling.hpp"

namespace undula {
namespace {

/// What a disk is taken to sustain, until a checkpoint has been timed.
constexpr double kBytesPerSecond = 2e8;
constexpr double kSecondsPerFile = 0.01;

std::atomic<int> first_signal = 0;

}  // namespace

void catch_stop_signals() {
  for (const int signal : kStopSignals) {
    struct sigaction action {};
    action.sa_handler = [](int number) {
      int none = 0;
      first_signal.compare_exchange_strong(none, number);
    };
    action.sa_flags = SA_RESTART | (signal == SIGINT ? SA_RESETHAND : 0);
    sigaction(signal, &action, nullptr);
  }
}

int caught_signal() { return first_signal; }

std::string signal_name(int signal) { return signal == SIGUSR1 ? "SIGUSR1" : signal == SIGTERM ? "SIGTERM" : "SIGINT"; }

StopWatcher::StopWatcher(const Supervisor& supervisor, std::optional<double> checkpoint_every, double state_bytes,
                         int members)
    : supervisor_(supervisor),
      checkpoint_every_(checkpoint_every),
      checkpoint_seconds_(members * state_bytes / kBytesPerSecond + (members - 1) * kSecondsPerFile) {}

StopWatcher::Verdict StopWatcher::look(const Communicator& communicator, double next_seconds) {
  // The weightiest reason of any rank holds for all. Signals come after these.
  enum Reason { kNone, kCheckpoint, kOutOfTime };
  longest_batch_ = std::max(longest_batch_, since_look_.lap());
  int reason = checkpoint_every_ && since_checkpoint_.seconds() >= *checkpoint_every_ ? kCheckpoint : kNone;
  if (2 * (std::max(longest_batch_, next_seconds) + checkpoint_seconds_) > supervisor_.seconds_left())
    reason = kOutOfTime;
  if (caught_signal() != 0) reason = kOutOfTime + caught_signal();
  reason = static_cast<int>(communicator.max(reason));
  if (reason <= kOutOfTime) return {reason != kNone, reason == kOutOfTime ? "--wall-time" : ""};
  return {true, signal_name(reason - kOutOfTime)};
}

void StopWatcher::note_checkpoint() {
  checkpoint_seconds_ = since_look_.lap();
  since_checkpoint_ = {};
}

}  // namespace undula
