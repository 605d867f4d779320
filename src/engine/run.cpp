#include "src/engine/run.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <utility>

#include "src/engine/json.hpp"

namespace undula {
namespace {

/// About a hundred samples, but few enough on a large run that they cost about a percent of it.
std::int64_t diagnostics_stride(const Case& plan) {
  if (plan.timeline().adaptive) return kStepMultiple * (plan.domain().grid.cell_count() > 1e5 ? 10 : 1);
  const std::int64_t steps = plan.timeline().steps;
  const bool is_large = plan.domain().grid.cell_count() * static_cast<double>(steps) > 2e8;
  const std::int64_t unit = is_large ? plan.needs().longest_batch : kStepMultiple;
  return unit * std::max<std::int64_t>(1, steps / (100 * unit));
}

/// Steps between looks at the fields: about a second's work, so that progress shows and a fault is found soon.
int batch_steps(const Case& plan) {
  const double cells = plan.domain().grid.cell_count() / plan.partition().ranks();
  const double steps =
      std::clamp<double>((plan.any_on_cpu() ? 4e9 : 4e11) / cells, 4 * kStepMultiple, plan.needs().longest_batch);
  return round_down(static_cast<int>(steps), kStepMultiple);
}

std::size_t host_peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::size_t>(usage.ru_maxrss) * 1024;
}

}  // namespace

KernelUpdates kernel_shares(const KernelUpdates& own, const Communicator& communicator) {
  KernelUpdates shares;
  double total = 0;
  for (const std::string& text : communicator.all_gather(Json(own).dump())) {
    for (const auto& [kernel, updates] : Json::parse(text).get<KernelUpdates>()) {
      if (updates > 0) shares[kernel] += updates;
      total += updates;
    }
  }
  for (auto& [kernel, share] : shares) share /= total;
  return shares;
}

std::unique_ptr<Stepper> build_stepper(const Case& plan, bool prepares) {
  std::unique_ptr<Stepper> stepper;
  plan.domain().communicator.agree([&] {
    try {
      stepper = plan.input().planner->build(plan.domain(), plan.timeline(), plan.numerics());
    } catch (const OutOfMemory& error) {
      throw MemoryShortage(
          fmt::format("{}: {}; use fewer cells, or more devices", plan.document().where("mesh"), error.what()));
    }
  });
  if (prepares) stepper->prepare();
  return stepper;
}

Run::Run(const Case& plan, Stepper& stepper, TapRecorder& taps, Sink& sink)
    : plan_(plan), domain_(plan.domain()), stepper_(stepper), taps_(taps), sink_(sink), clock_(plan.timeline()) {}

void Run::open() {
  const bool is_started = taps_.capacity() > 0;
  taps_.rewind();
  const MonitorContext context{domain_, plan_.timeline(), clock_, stepper_, taps_, sink_};
  for (std::size_t n = 0; n < plan_.input().monitors.size() && has_monitors_; ++n)
    monitors_.push_back(plan_.input().monitors[n]->open(context));
  plan_.input().planner->own_monitors().open(context, monitors_);
  if (adjoint_ != nullptr) monitors_.push_back(adjoint_->open(context));
  diagnostics_ = open_diagnostics(stepper_.diagnostics(), diagnostics_stride(plan_), context);
  if (!is_started) {
    taps_.seal(kStepMultiple, static_cast<int>(std::min<std::int64_t>(batch_steps(plan_), clock_.last_step())));
    stepper_.start(taps_.taps());
  }
  earlier_wait_ = stepper_.waited_seconds();
}

void Run::open(Adjoint& adjoint, bool with_monitors) {
  adjoint_ = &adjoint;
  has_monitors_ = with_monitors;
  open();
}

void Run::resume(Archive& archive, std::int64_t step, double time) {
  clock_.go_to(step, time);
  checked_ = outcome_.first_step = outcome_.steps = step;
  checkpoint(archive);
  is_resumed_ = true;
}

void Run::begin() {
  domain_.communicator.barrier();
  outcome_.seconds.setup += watch_.lap();
  loop_ = {};
  take_warnings();
  outcome_.time = clock_.time();
  if (is_resumed_) return;
  taps_.collect_present(stepper_);
  for (const auto& monitor : monitors_) monitor->observe(0);
  outcome_.seconds.monitors += watch_.lap();
  diagnostics_->observe(0);
  outcome_.seconds.diagnostics += watch_.lap();
}

void Run::checkpoint(Archive& archive) {
  archive.enter("solver");
  stepper_.checkpoint(archive);
  const MonitorSpecs& specs = plan_.input().monitors;
  for (std::size_t n = 0; n < monitors_.size(); ++n) {
    archive.enter(n < specs.size() ? "monitor." + specs[n]->name : "watch");
    monitors_[n]->checkpoint(archive);
  }
  archive.enter("diagnostics");
  diagnostics_->checkpoint(archive);
}

bool Run::is_over() const {
  return clock_.is_over() || !outcome_.failure.empty() || std::ranges::any_of(monitors_, &Monitor::ends_run);
}

std::int64_t Run::next_check() const {
  std::int64_t check = std::min({clock_.last_step(), checked_ + taps_.capacity(), diagnostics_->next_pause()});
  for (const auto& monitor : monitors_) {
    if (!monitor->only_accumulates()) check = std::min(check, monitor->next_pause());
  }
  return check;
}

void Run::step(int most) {
  const std::int64_t check = next_check();
  double landing = plan_.timeline().end;
  for (const auto& monitor : monitors_) landing = std::min(landing, monitor->next_landing());
  stepper_.set_landing(landing);
  const std::int64_t last = std::min(check, clock_.step() + most);
  domain_.stream.set_stepping(true);
  for (bool goes_on = true; goes_on;) {
    std::int64_t pause = last;
    for (const auto& monitor : monitors_) pause = std::min(pause, monitor->next_pause());
    const int taken = stepper_.enqueue(static_cast<int>(pause - clock_.step()), taps_.samples(unobserved_));
    clock_.advance(taken, stepper_.step_times());
    unobserved_ += taken;
    wants_check_ = clock_.step() == check || clock_.step() < pause;
    goes_on = clock_.step() == pause && pause < last;
    for (const auto& monitor : monitors_) {
      if (goes_on && monitor->only_accumulates()) monitor->observe(pause);
    }
  }
  domain_.stream.synchronize();
  domain_.stream.set_stepping(false);
  outcome_.steps = clock_.step();
  outcome_.time = clock_.time();
  outcome_.seconds.stepping += watch_.lap();
}

void Run::observe() {
  if (wants_check_) outcome_.failure = find_fault();
  take_warnings();
  const std::int64_t step = clock_.step();
  if (outcome_.failure.empty()) diagnostics_->observe(step);
  outcome_.seconds.diagnostics += watch_.lap();
  // Taps wait on the device until a monitor is due or they would overflow.
  const auto is_due = [&](const auto& monitor) { return monitor->next_pause() <= step; };
  if (plan_.timeline().adaptive || is_over() || std::ranges::any_of(monitors_, is_due) ||
      unobserved_ + next_check() - step > taps_.capacity())
    catch_up();
}

void Run::catch_up() {
  // The rows of a batch that ends in a fault are kept only up to the step before it.
  const int unsound = outcome_.failure.empty() ? 0 : 1;
  const int rows = std::exchange(unobserved_, 0) - unsound;
  if (rows <= 0) return;
  taps_.collect(rows);
  for (const auto& monitor : monitors_) monitor->observe(clock_.step() - unsound);
  outcome_.seconds.monitors += watch_.lap();
}

void Run::take_warnings() {
  std::ranges::copy(stepper_.take_warnings(), std::back_inserter(outcome_.findings.warnings));
}

std::string Run::find_fault() {
  const std::int64_t last_look = std::exchange(checked_, clock_.step());
  for (int n = 0; n < std::ssize(plan_.fields()); ++n) {
    const FieldInfo& field = plan_.fields()[n];
    if (field.is_derived) continue;
    const FirstCell cell = find_non_finite(domain_, field, stepper_.view(n));
    if (!cell.found) continue;
    return fmt::format("the field {} is NaN or infinite at {} at step {} (t = {:.9g}); it was last checked at step {}",
                       field.name, domain_.grid.describe(cell.at, field.location), outcome_.steps, outcome_.time,
                       last_look);
  }
  const std::string fault = stepper_.fault();
  return fault.empty() ? fault : fmt::format("at step {} (t = {:.9g}), {}", outcome_.steps, outcome_.time, fault);
}

void Run::end_loop() {
  catch_up();
  outcome_.seconds.monitors += watch_.lap();
  outcome_.step_seconds = domain_.communicator.max(loop_.seconds());
  outcome_.cell_updates_per_second =
      domain_.grid.cell_count() * static_cast<double>(outcome_.steps - outcome_.first_step) / outcome_.step_seconds;
  outcome_.seconds.halo_wait = stepper_.waited_seconds() - earlier_wait_;
}

void Run::conclude(std::size_t monitor) {
  if (reached_end() && monitors_[monitor]->steps_past_end() == 0)
    monitors_[monitor]->conclude(outcome_.steps, concluded_);
}

void Run::step_past_end(const std::vector<Monitor*>& waiting) {
  int left = 0;
  for (const Monitor* monitor : waiting) left = std::max(left, monitor->steps_past_end());
  for (std::int64_t step = clock_.step(); left > 0;) {
    std::int64_t steps = std::min(left, taps_.capacity());
    for (const Monitor* monitor : waiting) steps = std::min(steps, monitor->next_pause() - step);
    const int taken = stepper_.enqueue(static_cast<int>(steps), taps_.samples());
    taps_.collect(taken);
    step += taken;
    left -= taken;
    for (Monitor* monitor : waiting) monitor->observe(step);
  }
  domain_.stream.synchronize();
}

void Run::close(const std::function<void()>& before_writing) {
  if (reached_end()) {
    diagnostics_->conclude(outcome_.steps, concluded_);
    outcome_.findings.results = concluded_.results;
    std::ranges::copy(concluded_.warnings, std::back_inserter(outcome_.findings.warnings));
  }
  monitors_.push_back(std::move(diagnostics_));
  std::vector<Monitor*> waiting;
  for (const auto& monitor : monitors_)
    reached_end() && monitor->steps_past_end() > 0 ? waiting.push_back(monitor.get()) : monitor->close();
  outcome_.kernels = kernel_shares(stepper_.kernel_updates(), domain_.communicator);
  for (int n = 0; n < std::ssize(plan_.fields()) && reached_end(); ++n) {
    const std::optional<Quantity>& exact = plan_.input().exact[n];
    if (!exact) continue;
    outcome_.errors[plan_.fields()[n].name] =
        measure_error(domain_, plan_.fields()[n], stepper_.view(n), *exact, outcome_.time);
  }
  step_past_end(waiting);
  before_writing();
  for (Monitor* monitor : waiting) {
    monitor->conclude(outcome_.steps, outcome_.findings);
    monitor->close();
  }
  for (const std::size_t bytes : domain_.communicator.all_gather(domain_.device().peak_bytes())) {
    outcome_.device_bytes += bytes;
    outcome_.largest_rank_device_bytes = std::max(outcome_.largest_rank_device_bytes, bytes);
  }
  outcome_.borrowed_bytes = domain_.device().borrowed_bytes();
  outcome_.members_a_launch = domain_.device().members_a_launch();
  outcome_.largest_rank_host_bytes = std::ranges::max(domain_.communicator.all_gather(host_peak_bytes()));
  if (adjoint_ == nullptr) monitors_.clear();
  outcome_.seconds.finish = watch_.lap();
  take_warnings();
}

}  // namespace undula
