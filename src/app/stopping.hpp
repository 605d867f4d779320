// When a run writes a checkpoint, and when it stops early.
#pragma once

#include <array>
#include <csignal>
#include <optional>
#include <stdexcept>
#include <string>

#include "src/app/mpi_session.hpp"
#include "src/app/supervisor.hpp"

namespace undula {

inline constexpr int kBadInputStatus = 2;
inline constexpr int kStoppedStatus = 75;
inline constexpr std::array kStopSignals{SIGUSR1, SIGTERM, SIGINT};

/// Thrown by all ranks of a run that can be resumed, and has closed its files.
struct Stopped : std::runtime_error {
  Stopped(std::string by, const std::string& message) : std::runtime_error(message), cause(std::move(by)) {}

  std::string cause;
};

/// From here on SIGUSR1, SIGTERM and SIGINT ask the run to stop. A second SIGINT ends the program at once.
void catch_stop_signals();
/// The first of those; 0 if none has come.
int caught_signal();
std::string signal_name(int signal);

class StopWatcher {
 public:
  struct Verdict {
    bool wants_checkpoint = false;
    std::string why_stop;  ///< Empty if the run goes on.
  };

  /// All `members` of an ensemble write their checkpoints at the same time.
  StopWatcher(const Supervisor& supervisor, std::optional<double> checkpoint_every, double state_bytes,
              int members = 1);

  /// Before each batch of steps, or other work that may take `next_seconds`. Collective, and the same on all ranks.
  Verdict look(const Communicator& communicator, double next_seconds = 0);
  /// To be called when the checkpoint that it asked for has been written.
  void note_checkpoint();

 private:
  const Supervisor& supervisor_;
  std::optional<double> checkpoint_every_;
  Stopwatch since_look_;
  Stopwatch since_checkpoint_;
  double longest_batch_ = 0;
  double checkpoint_seconds_;
};

}  // namespace undula
