// The choice of a Case's time step.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/engine/case.hpp"

namespace undula {
namespace {

/// At the limit itself the shortest wave grows linearly.
constexpr double kShareOfStableStep = 0.99;
constexpr double kMostSteps = 1e12;

}  // namespace

void Case::guess_steps() {
  const TimeInput& time = input_->time;
  const double usual = *time.courant * step_limit_.courant_unit;
  const double longest = time.step.value_or(INFINITY);
  const double duration = time.end - time.start;
  if (!(duration / std::min(usual, longest) <= kMostSteps)) {
    return document_.complain("time", fmt::format("steps of {:.3g} are out of range: a run has at most {:g} steps",
                                                  std::min(usual, longest), kMostSteps));
  }
  timeline_ = Timeline::dividing(time.start, time.end, std::min({usual, longest, duration > 0 ? duration : 1}));
  timeline_.adaptive = {*time.courant, longest};
}

void Case::choose_step() {
  const TimeInput& time = input_->time;
  const std::string path = time.step ? "time.step" : time.courant ? "time.courant" : "time";
  const bool is_limited = input_->solver.stepping == Stepping::limited;
  double longest = is_limited ? std::min(kShareOfStableStep * step_limit_.stable, step_limit_.accurate) : 1;
  if (time.step || time.courant) longest = time.step ? *time.step : *time.courant * step_limit_.courant_unit;
  if (is_limited && longest > step_limit_.stable * (1 + 1e-12)) {
    const auto shown = [&](double step) {
      return fmt::format("{:.6g} (courant {:.4g})", step, step / step_limit_.courant_unit);
    };
    return document_.complain(
        path, fmt::format("a step of {} is unstable: the limit for this mesh and {} is {}; lower it, or leave it out",
                          shown(longest), step_limit_.cause.empty() ? "medium" : step_limit_.cause,
                          shown(step_limit_.stable)));
  }
  if (!((time.end - time.start) / longest <= kMostSteps) || !std::isfinite(longest)) {
    return document_.complain(
        path, fmt::format("a step of {:.3g} is out of range for time.end = {:g}: a run has at most {:g} steps", longest,
                          time.end, kMostSteps));
  }

  std::vector<double> intervals;
  for (const bool whole_steps : {true, false}) {
    for (const std::unique_ptr<MonitorSpec>& monitor : input_->monitors) {
      if (monitor->every && monitor->takes_whole_steps() == whole_steps) intervals.push_back(*monitor->every);
    }
  }
  const bool is_tried = time.step && document_.find("time.step")->origin.empty();
  if (input_->solver.stepping == Stepping::given && !time.step && time.end > time.start)
    return document_.complain("time", "the Simulation was made for a run of no length, so these values need time.step");
  if (is_tried && !intervals.empty()) longest = std::min(longest, std::ranges::min(intervals));
  if (!is_tried && (time.step || time.courant)) intervals.clear();
  timeline_ = Timeline::dividing(time.start, time.end, longest, intervals);
  if (time.step && !is_tried && timeline_.step < *time.step * (1 - 1e-9)) {
    document_.warn(path, fmt::format("{} does not divide the run, so the step is {:.9g}", *time.step, timeline_.step));
  }
  if (is_tried || (is_limited && !time.step && !time.courant))
    document_.root().find("time")->set("step", Node::of(timeline_.step));
}

void Case::keep_step(const Timeline& fixed) {
  const TimeInput& time = input_->time;
  const bool is_limited = input_->solver.stepping == Stepping::limited;
  const bool is_given = time.step || time.courant;
  const auto refuse = [&](const char* fault, double longest, const std::string& key) {
    document_.complain("time", fmt::format("the Simulation's step of {:.6g} is {} with these values, which allow "
                                           "{:.6g}; {} reserves room when it is made",
                                           fixed.step, fault, longest, key));
  };
  if (is_limited && fixed.step > step_limit_.stable * (1 + 1e-12))
    return refuse("unstable", step_limit_.stable, is_given ? "a shorter step" : step_limit_.room_key);
  // The error goes as its square, and that of the default step is a percent.
  if (is_limited && !is_given && fixed.step > 2 * step_limit_.accurate)
    return refuse("inaccurate", step_limit_.accurate, "time.step");
  timeline_ = fixed;
  if (!((time.end - time.start) / fixed.step <= kMostSteps))
    return document_.complain("time.end", fmt::format("a run has at most {:g} steps", kMostSteps));
  if (time.start != fixed.start || time.end != fixed.end) take_whole_steps(fixed.step, time.end, "Simulation's");
  Node& table = *document_.root().find("time");
  table.erase("courant");
  table.set("step", Node::of(fixed.step));
  if (timeline_.end != time.end) table.set("end", Node::of(timeline_.end));
}

void Case::continue_from(double time, double step) {
  const TimeInput& span = input_->time;
  if (span.end < time - step)
    throw InputError(
        fmt::format("{}: it is {}, but the run has reached {:.9g}", document_.where("time.end"), span.end, time));
  if (!timeline_.adaptive && time != span.start) take_whole_steps(step, std::max(span.end, time), "stored");
}

void Case::take_whole_steps(double step, double least_end, const char* whose) {
  const TimeInput& span = input_->time;
  const double steps = parts_needed((least_end - span.start) / step);
  const double end = span.start + steps * step;
  const bool divides = std::abs(end - span.end) < 1e-6 * step;
  if (!divides)
    document_.warn("time.end", fmt::format("the {} step of {:.9g} does not divide the run, so it ends at {:.9g}", whose,
                                           step, end));
  timeline_ = {span.start, divides ? span.end : end, step, static_cast<std::int64_t>(steps)};
}

}  // namespace undula
