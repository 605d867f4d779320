#pragma once

#include "src/engine/outcome.hpp"
#include "src/io/monitors/tap_recorder.hpp"
#include "src/mesh/stopwatch.hpp"

namespace undula {

/// With `prepares`, it has its initial state too. Collective; throws InputError.
std::unique_ptr<Stepper> build_stepper(const Case& plan, bool prepares);

/// Of all ranks, as shares. Collective.
KernelUpdates kernel_shares(const KernelUpdates& own, const Communicator& communicator);

/// The one time loop: it takes a stepper through a case, and has the monitors emit to a sink. Its user calls `open`,
/// perhaps `resume`, `begin`, then `step` and `observe` in turn until it is over, and `conclude` and `close`. All are
/// collective. A field that is not finite ends it with a failure in its outcome.
class Run {
 public:
  Run(const Case& plan, Stepper& stepper, TapRecorder& taps, Sink& sink);

  /// Opens the monitors, and starts the stepper unless that has been done for these taps.
  void open();
  /// The same for a gradient, perhaps without the input's monitors. The others then outlast `close`.
  void open(Adjoint& adjoint, bool with_monitors);
  const Monitors& monitors() const { return monitors_; }
  void begin();
  void resume(Archive& archive, std::int64_t step, double time);
  void checkpoint(Archive& archive);

  bool is_over() const;
  /// Takes steps until a monitor needs the host, but no more than `most`, which kStepMultiple divides.
  void step(int most = kLongestBatch);
  void observe();
  /// Hands the monitors the taps that `observe` has left waiting, as a checkpoint needs.
  void catch_up();
  /// Whether the fields of the present step have been found finite.
  bool is_checked() const { return checked_ == clock_.step(); }
  void end_loop();

  bool reached_end() const { return outcome_.failure.empty() && outcome_.stopped_by.empty(); }
  std::size_t monitor_count() const { return monitors_.size(); }
  /// Each monitor in turn, unless the run has not reached its end.
  void conclude(std::size_t monitor);
  /// Some monitors need steps past the end, after which `before_writing` is called.
  void close(const std::function<void()>& before_writing = [] {});

  const Clock& clock() const { return clock_; }
  Outcome& outcome() { return outcome_; }
  /// The seconds since the last call, for a phase of the user's own.
  double lap() { return watch_.lap(); }

 private:
  std::int64_t next_check() const;
  void take_warnings();
  std::string find_fault();
  void step_past_end(const std::vector<Monitor*>& waiting);

  const Case& plan_;
  const Domain& domain_;
  Stepper& stepper_;
  TapRecorder& taps_;
  Sink& sink_;
  Clock clock_;
  Monitors monitors_;
  std::unique_ptr<Monitor> diagnostics_;
  std::int64_t checked_ = 0;  ///< The last step at which the fields were looked through.
  int unobserved_ = 0;        ///< The steps whose taps have not been collected.
  bool wants_check_ = false;
  bool is_resumed_ = false;
  Adjoint* adjoint_ = nullptr;
  bool has_monitors_ = true;
  double earlier_wait_ = 0;
  Findings concluded_;
  Outcome outcome_;
  Stopwatch watch_;
  Stopwatch loop_;
};

}  // namespace undula
