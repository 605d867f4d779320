// When a run writes a checkpoint, and when it stops early.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "src/mesh/communicator.hpp"
#include "src/mesh/stopwatch.hpp"

namespace undula {

/// Thrown by all ranks of a run that has left a checkpoint and closed its files.
struct Stopped : std::runtime_error {
  Stopped(std::string by, const std::string& message) : std::runtime_error(message), cause(std::move(by)) {}

  std::string cause;
};

/// From here on SIGUSR1, SIGTERM and SIGINT ask the run to stop. A second SIGINT ends the program at once.
void catch_stop_signals();

/// In seconds, from "1h30m", "0.5s", "2d" or the scheduler's "01:30:00" and "1-12:00:00". Throws InputError.
double parse_duration(const std::string& text);

/// The wall time that a command may take.
struct Allowance {
  std::optional<double> seconds;
  Stopwatch used;
};

class StopWatcher {
 public:
  struct Verdict {
    bool wants_checkpoint = false;
    std::string why_stop;  ///< Empty if the run goes on.
  };

  StopWatcher(Allowance allowance, std::optional<double> checkpoint_every, double state_bytes);

  /// After each batch of steps. Collective, and the same on all ranks.
  Verdict look(const Communicator& communicator);
  /// To be called when the checkpoint that it asked for has been written.
  void note_checkpoint();

 private:
  Allowance allowance_;
  std::optional<double> checkpoint_every_;
  Stopwatch since_look_;
  Stopwatch since_checkpoint_;
  double longest_batch_ = 0;
  double checkpoint_seconds_;
};

}  // namespace undula
