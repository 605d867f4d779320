#include "src/solvers/tape.hpp"

#include <fmt/format.h>

namespace undula {

void TapeLayout::fit(double room, const Communicator& communicator) {
  room = -communicator.max(-room);
  sample_bytes = communicator.max(sample_bytes);
  state_bytes = communicator.max(state_bytes);
  const auto leanest = std::llround(std::sqrt(static_cast<double>(samples) * state_bytes / sample_bytes));
  slots = samples;
  while (slots > std::max(1LL, leanest) && bytes() > room) --slots;
}

double TapeLayout::bytes() const {
  return static_cast<double>(slots) * sample_bytes +
         (segments() > 1 ? static_cast<double>(segments()) * state_bytes : 0);
}

std::string TapeLayout::describe() const {
  if (samples == 0) return "nothing of the forward field is needed";
  const std::string rate = stride == 1 ? "at every step" : fmt::format("every {} steps", stride);
  if (segments() == 1) return fmt::format("the forward field is kept {}, in {}", rate, format_bytes(bytes()));
  return fmt::format("the forward field is kept {}, and {:.0f}% of it is computed again from {} checkpoints, in {}",
                     rate, 100 * (1 - static_cast<double>(slots) / static_cast<double>(samples)), segments() - 1,
                     format_bytes(bytes()));
}

Tape::Tape(const TapeLayout& layout, const MonitorContext& context, Keep keep)
    : layout_(layout), context_(context), stepper_(dynamic_cast<Stepper&>(context.source)), keep_(std::move(keep)) {}

int Tape::steps_past_end() const {
  return static_cast<int>(std::max<std::int64_t>(0, (layout_.samples - 1) * layout_.stride - context_.timeline.steps));
}

void Tape::observe(std::int64_t step) {
  if (step != next_pause()) return;
  const std::int64_t segment = segment_of(next_);
  if (layout_.segments() > 1 && next_ == start_of(segment)) {
    StateCopy& copy = checkpoints_.try_emplace(segment, context_.domain).first->second;
    copy.enter("solver");
    stepper_.checkpoint(copy);
    copy.seal();
  }
  if (segment == 0) keep_(next_, static_cast<int>(next_ - start_of(0)));
  next_ = segment == 0 ? next_ + 1 : start_of(segment - 1);
}

int Tape::slot_of(std::int64_t sample) {
  const std::int64_t segment = segment_of(sample);
  const std::int64_t start = start_of(segment);
  if (segment == held_) return static_cast<int>(sample - start);
  held_ = -1;
  StateCopy& copy = checkpoints_.at(segment);
  copy.enter("solver");
  stepper_.checkpoint(copy);
  keep_(start, 0);
  for (std::int64_t next = start + 1; next < layout_.samples - segment * layout_.slots; ++next) {
    for (std::int64_t left = layout_.stride; left > 0;) {
      left -= stepper_.enqueue(static_cast<int>(std::min<std::int64_t>(left, context_.taps.capacity())),
                               context_.taps.samples());
    }
    keep_(next, static_cast<int>(next - start));
  }
  held_ = segment;
  return static_cast<int>(sample - start);
}

}  // namespace undula
