// Keeps samples of a forward run for an adjoint one, which asks for them from the last to the first.
//
// If they do not all fit, the run is cut into segments that do. The last is kept, and each of the others is computed
// again from a checkpoint at its start. So no step is taken more than twice.
#pragma once

#include "src/io/monitors/tap_recorder.hpp"
#include "src/io/output/state_copy.hpp"
#include "src/solvers/stepper.hpp"

namespace undula {

struct TapeLayout {
  std::int64_t stride = 1;  ///< The steps between samples, of which the first is at step 0.
  std::int64_t samples = 0;
  double sample_bytes = 0;
  double state_bytes = 0;
  std::int64_t slots = 0;  ///< The samples in a segment.

  /// Takes the longest segments that fit `room`, or else those that need the least. Collective.
  void fit(double room, const Communicator& communicator);
  std::int64_t segments() const { return samples == 0 ? 0 : ceil_div(samples, slots); }
  double bytes() const;
  std::string describe() const;
};

class Tape final : public Monitor {
 public:
  /// `keep` copies what is needed of the stepper's present state to a slot.
  using Keep = std::function<void(std::int64_t sample, int slot)>;
  Tape(const TapeLayout& layout, const MonitorContext& context, Keep keep);

  std::int64_t next_pause() const override { return next_ < layout_.samples ? next_ * layout_.stride : kNever; }
  bool only_accumulates() const override { return true; }
  int steps_past_end() const override;
  void observe(std::int64_t step) override;
  void checkpoint(Archive& /*archive*/) override {}

  /// Once the run is over. It may void the slots of other segments. Collective.
  int slot_of(std::int64_t sample);

 private:
  /// Segments are numbered from the end, so that only the earliest is short.
  std::int64_t segment_of(std::int64_t sample) const { return (layout_.samples - 1 - sample) / layout_.slots; }
  std::int64_t start_of(std::int64_t segment) const {
    return std::max<std::int64_t>(0, layout_.samples - (segment + 1) * layout_.slots);
  }

  TapeLayout layout_;
  MonitorContext context_;
  Stepper& stepper_;
  Keep keep_;
  std::int64_t next_ = 0;
  std::int64_t held_ = 0;  ///< The segment in the slots.
  std::map<std::int64_t, StateCopy> checkpoints_;
};

}  // namespace undula
