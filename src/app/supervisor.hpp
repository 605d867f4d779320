// Watches over the phases of a command that have no loop to report from: checks, set-up and finishing.
#pragma once

#include <cmath>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "src/mesh/communicator.hpp"
#include "src/mesh/stopwatch.hpp"

namespace undula {

/// Its thread says how long the present phase has taken. It ends the program on a signal, or when the wall time is up,
/// if that phase can be given up without loss. Each thread has its own phase.
class Supervisor {
 public:
  /// The patience of a phase that must run to its end.
  static constexpr double kUnbroken = INFINITY;

  /// `used` has run since the program's start.
  Supervisor(bool speaks, std::optional<double> wall_time = {}, Stopwatch used = {});
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  /// Infinite without --wall-time. It keeps a fiftieth in hand.
  double seconds_left() const;

  /// After a signal, the phase has `patience` seconds to end by itself.
  void enter(std::string phase, double patience = 0);
  /// As in "300 of 8000 cases".
  void note(std::string detail);
  void leave();
  /// Before anything is replaced: leaves the phase, and throws Stopped if any rank has had a signal. Collective.
  void commit(const Communicator& communicator);
  /// From here on, running the command again would get further.
  void note_headway();

 private:
  struct Phase {
    std::string name;
    double patience = 0;
    std::string detail = {};
    Stopwatch watch = {};
    std::optional<Stopwatch> since_signal = {};
    double next_report = 0;
  };

  void watch();
  void look_at(Phase& phase, bool reports) const;
  [[noreturn]] void give_up(const Phase& phase, const std::string& cause, bool is_futile) const;

  bool speaks_;
  std::optional<double> wall_time_;
  Stopwatch used_;

  std::mutex mutex_;
  std::condition_variable ended_;
  bool is_over_ = false;
  std::map<std::thread::id, Phase> phases_;
  bool has_committed_ = false;
  bool has_headway_ = false;
  std::thread thread_;
};

}  // namespace undula
