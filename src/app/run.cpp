#include "src/app/run.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <atomic>

#include "src/app/json.hpp"
#include "src/app/progress.hpp"
#include "src/formula/spelling.hpp"
#include "src/io/monitors/tap_recorder.hpp"
#include "src/io/output/disk.hpp"
#include "src/io/text_file.hpp"

namespace undula {
namespace {

/// Once files have been written, a phase has this many seconds after a signal to close them in order.
constexpr double kShortPhase = 10;
/// The seconds between looks at whether the folder has been moved: far less than another run takes to start in its
/// place.
constexpr double kFolderInterval = 0.02;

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

std::unique_ptr<Solver> make_solver(const Case& plan, bool prepares) {
  std::unique_ptr<Solver> solver;
  plan.domain().communicator.agree([&] {
    try {
      solver = plan.input().model->build(plan.domain(), plan.timeline(), plan.numerics());
    } catch (const OutOfMemory& error) {
      throw InputError(
          fmt::format("{}: {}; use fewer cells, or more devices", plan.document().where("mesh"), error.what()));
    }
  });
  if (prepares) solver->prepare();
  return solver;
}

/// Of all ranks, as shares.
KernelUpdates kernel_shares(const Solver& solver, const Communicator& communicator) {
  KernelUpdates shares;
  double total = 0;
  for (const std::string& text : communicator.all_gather(Json(solver.kernel_updates()).dump())) {
    for (const auto& [kernel, updates] : Json::parse(text).get<KernelUpdates>()) {
      if (updates > 0) shares[kernel] += updates;
      total += updates;
    }
  }
  for (auto& [kernel, share] : shares) share /= total;
  return shares;
}

/// A guess: the sums that monitors hold are worked out on the host and written.
double finishing_seconds(const Case& plan) {
  constexpr double kBytesPerSecond = 3e7;
  double bytes = 0;
  for (const auto& monitor : plan.input().monitors) bytes += monitor->memory_bytes();
  return bytes / kBytesPerSecond;
}

/// `asked` is the timeline that the input would have had without a checkpoint.
std::string input_to_record(const Case& plan, const Timeline& asked) {
  const Timeline& used = plan.timeline();
  if (used.steps == asked.steps && used.end == asked.end) return recorded_input(plan.document());
  return recorded_input(plan.document(), used.step, used.end != asked.end ? std::optional(used.end) : std::nullopt);
}

/// The one run loop.
class Run {
 public:
  Run(const Case& plan, std::filesystem::path folder, const FolderLock& lock, Earlier earlier, const Timeline& asked,
      Supervisor& supervisor, double patience)
      : plan_(plan),
        domain_(plan.domain()),
        clock_(plan.timeline()),
        folder_(std::move(folder)),
        lock_(lock),
        earlier_(std::move(earlier)),
        supervisor_(supervisor),
        patience_(patience),
        provenance_(provenance_of(plan.input(), plan.document(), journal_)),
        solver_(make_solver(plan, !earlier_.checkpoint)),
        taps_(domain_) {
    provenance_.input = input_to_record(plan, asked);
  }

  Outcome complete(Voice voice) {
    voice_ = domain_.communicator.is_root() ? voice : Voice::silent;
    try {
      open();
      StopWatcher watcher(supervisor_, plan_.input().run.checkpoint_seconds,
                          plan_.memory_bytes() * plan_.partition().ranks());
      step_through(watcher);
      close(watcher);
      pass_on_warnings();
    } catch (const std::exception& error) {
      fail_alone(error, outcome_);
    }
    return outcome_;
  }

 private:
  void open() {
    supervisor_.enter("set-up", std::max(patience_, kShortPhase));
    if (domain_.communicator.is_root()) {
      std::filesystem::remove(folder_ / kSummaryName);
      write_text(folder_ / kInputName, provenance_.input);
    }
    journal_.rows = earlier_.bookmark.rows;
    const MonitorContext context{domain_, plan_.timeline(), clock_, *solver_, taps_, folder_, provenance_};
    for (const auto& spec : plan_.input().monitors) monitors_.push_back(spec->open(context));
    plan_.input().model->open_own_monitors(context, monitors_);
    diagnostics_ = open_diagnostics(solver_->diagnostics(), diagnostics_stride(plan_), context);
    taps_.seal(kStepMultiple, static_cast<int>(std::min<std::int64_t>(batch_steps(plan_), clock_.last_step())));
    solver_->start(taps_.taps());
    if (earlier_.checkpoint) {
      clock_.go_to(earlier_.bookmark.step, earlier_.bookmark.time);
      checked_ = saved_ = outcome_.first_step = outcome_.steps = clock_.step();
      outcome_.findings.warnings = earlier_.bookmark.warnings;
      keep(*std::exchange(earlier_.checkpoint, nullptr));
      is_resumed_ = true;
    }
    domain_.communicator.barrier();
    supervisor_.leave();
    outcome_.seconds.setup = plan_.setup_seconds() + watch_.lap();
  }

  void keep(Archive& archive) {
    archive.enter("solver");
    solver_->keep(archive);
    const MonitorSpecs& specs = plan_.input().monitors;
    for (std::size_t n = 0; n < monitors_.size(); ++n) {
      archive.enter(n < specs.size() ? "monitor." + specs[n]->name : "watch");
      monitors_[n]->keep(archive);
    }
    archive.enter("diagnostics");
    diagnostics_->keep(archive);
  }

  void require_own_folder() {
    if (domain_.communicator.is_root()) lock_.require_in_place();
    since_folder_look_ = {};
  }

  void write_checkpoint() {
    require_own_folder();
    for (const auto& [file, flush] : journal_.flushes) flush();
    journal_.writer.catch_up();
    const std::filesystem::path path = folder_ / kCheckpointName;
    try {
      for (const auto& [file, rows] : journal_.rows) {
        if (domain_.communicator.is_root()) send_to_disk(folder_ / file);
      }
      Archive archive(path, domain_, provenance_);
      Bookmark{provenance_.input,          plan_.timeline().step, clock_.step(),      clock_.time(),
               outcome_.findings.warnings, journal_.rows,         fingerprints(plan_)}
          .keep(archive);
      keep(archive);
      require_own_folder();
      archive.commit();
    } catch (const std::exception& error) {
      if (!lock_.is_in_place()) fail_alone(error, outcome_);
      std::error_code ignored;
      std::filesystem::remove(draft_of(path), ignored);
      fail_alone(std::runtime_error(fmt::format("cannot write {}: {}", quote(path.string()), error.what())), outcome_);
    }
    if (clock_.step() > saved_) supervisor_.note_headway();
    saved_ = clock_.step();
    outcome_.seconds.checkpoints += watch_.lap();
  }

  bool is_over() const {
    return clock_.is_over() || !outcome_.failure.empty() || std::ranges::any_of(monitors_, &Monitor::ends_run);
  }

  void step_through(StopWatcher& watcher) {
    const Stopwatch loop;
    Progress progress(clock_, voice_ != Voice::silent, voice_ != Voice::progress_only);
    if (domain_.communicator.allows_threads()) {
      journal_.writer.start(
          [this](const std::exception& error) { fail_alone(error, {.steps = last_step_, .time = last_time_}); });
    }
    pass_on_warnings();
    if (!is_resumed_) {
      taps_.collect_present(*solver_);
      observe(0);
    }
    outcome_.time = clock_.time();
    while (!is_over() && outcome_.stopped_by.empty()) {
      take_batch();
      progress.update();
      if (checked_ < clock_.step()) continue;
      const StopWatcher::Verdict verdict = watcher.look(domain_.communicator);
      if (is_over() || !verdict.wants_checkpoint) continue;
      write_checkpoint();
      watcher.note_checkpoint();
      outcome_.stopped_by = verdict.why_stop;
    }
    if (plan_.input().run.checkpoint_seconds && reached_end()) write_checkpoint();
    journal_.writer.stop();
    outcome_.seconds.monitors += watch_.lap();
    outcome_.step_seconds = domain_.communicator.max(loop.seconds());
    outcome_.cell_updates_per_second =
        domain_.grid.cell_count() * static_cast<double>(outcome_.steps - outcome_.first_step) / outcome_.step_seconds;
    outcome_.seconds.halo_wait = solver_->waited_seconds();
  }

  void take_batch() {
    const std::int64_t before = clock_.step();
    std::int64_t look = std::min({clock_.last_step(), checked_ + taps_.capacity(), diagnostics_->next_pause()});
    std::int64_t pause = kNever;
    double landing = plan_.timeline().end;
    for (const auto& monitor : monitors_) {
      std::int64_t& next = monitor->only_accumulates() ? pause : look;
      next = std::min(next, monitor->next_pause());
      landing = std::min(landing, monitor->next_landing());
    }
    pause = std::min(pause, look);
    solver_->set_landing(landing);
    const int taken = solver_->advance(static_cast<int>(pause - before), taps_.samples());
    domain_.stream.synchronize();
    outcome_.seconds.stepping += watch_.lap();
    if (since_folder_look_.seconds() > kFolderInterval) require_own_folder();

    clock_.advance(taken, solver_->step_times());
    last_step_ = outcome_.steps = clock_.step();
    last_time_ = outcome_.time = clock_.time();
    if (pause == look || clock_.step() < pause) outcome_.failure = find_fault();
    pass_on_warnings();
    outcome_.seconds.diagnostics += watch_.lap();
    // The rows of a batch that ends in a fault are kept only up to the step before it.
    const int sound = outcome_.failure.empty() ? taken : taken - 1;
    if (sound <= 0) return;
    taps_.collect(sound);
    observe(before + sound);
  }

  void pass_on_warnings() {
    std::vector<std::string>& all = outcome_.findings.warnings;
    std::ranges::copy(solver_->take_warnings(), std::back_inserter(all));
    if (voice_ >= Voice::progress && all.size() > warnings_shown_)
      print_warnings({all.begin() + warnings_shown_, all.end()});
    warnings_shown_ = all.size();
  }

  void observe(std::int64_t step) {
    for (const auto& monitor : monitors_) monitor->observe(step);
    outcome_.seconds.monitors += watch_.lap();
    diagnostics_->observe(step);
    outcome_.seconds.diagnostics += watch_.lap();
  }

  std::string find_fault() {
    const std::int64_t last_look = std::exchange(checked_, clock_.step());
    for (int n = 0; n < std::ssize(plan_.fields()); ++n) {
      const FieldInfo& field = plan_.fields()[n];
      if (field.is_derived) continue;
      const FirstCell cell = find_non_finite(domain_, field, solver_->view(n));
      if (!cell.found) continue;
      return fmt::format(
          "the field {} is NaN or infinite at {} at step {} (t = {:.9g}); it was last checked at step {}", field.name,
          domain_.grid.describe(cell.at, field.location), outcome_.steps, outcome_.time, last_look);
    }
    const std::string fault = solver_->fault();
    return fault.empty() ? fault : fmt::format("at step {} (t = {:.9g}), {}", outcome_.steps, outcome_.time, fault);
  }

  bool reached_end() const { return outcome_.failure.empty() && outcome_.stopped_by.empty(); }

  void step_past_end(const std::vector<Monitor*>& waiting) {
    int left = 0;
    for (const Monitor* monitor : waiting) left = std::max(left, monitor->steps_past_end());
    for (std::int64_t step = clock_.step(); left > 0;) {
      const int taken = solver_->advance(std::min(left, taps_.capacity()), taps_.samples());
      taps_.collect(taken);
      step += taken;
      left -= taken;
      for (Monitor* monitor : waiting) monitor->observe(step);
    }
    domain_.stream.synchronize();
  }

  /// A long finish stops between monitors, with a checkpoint. With one of its last step, it may be given up at any
  /// time.
  void conclude(StopWatcher& watcher) {
    const double expected = finishing_seconds(plan_);
    const Stopwatch finishing;
    const auto enter = [&] {
      supervisor_.enter("finish", saved_ == clock_.step() ? std::max(patience_, kShortPhase) : Supervisor::kUnbroken);
    };
    enter();
    Findings findings;
    for (std::size_t n = 0; n < monitors_.size() && reached_end(); ++n) {
      const bool is_long = domain_.communicator.max(std::max(expected, finishing.seconds())) > 1;
      if (is_long && clock_.step() > outcome_.first_step)
        outcome_.stopped_by = watcher.look(domain_.communicator, expected - finishing.seconds()).why_stop;
      if (!reached_end() && saved_ < clock_.step()) write_checkpoint();
      supervisor_.note(fmt::format("{} of {} monitors", n, monitors_.size()));
      require_own_folder();
      if (reached_end() && monitors_[n]->steps_past_end() == 0) monitors_[n]->conclude(outcome_.steps, findings);
    }
    enter();
    require_own_folder();
    if (!reached_end()) return;
    diagnostics_->conclude(outcome_.steps, findings);
    outcome_.findings.results = findings.results;
    std::ranges::copy(findings.warnings, std::back_inserter(outcome_.findings.warnings));
  }

  void close(StopWatcher& watcher) {
    conclude(watcher);
    monitors_.push_back(std::move(diagnostics_));
    std::vector<Monitor*> waiting;
    for (const auto& monitor : monitors_)
      reached_end() && monitor->steps_past_end() > 0 ? waiting.push_back(monitor.get()) : monitor->close();
    outcome_.kernels = kernel_shares(*solver_, domain_.communicator);
    for (int n = 0; n < std::ssize(plan_.fields()) && reached_end(); ++n) {
      const std::optional<Quantity>& exact = plan_.input().exact[n];
      if (!exact) continue;
      outcome_.errors[plan_.fields()[n].name] =
          measure_error(domain_, plan_.fields()[n], solver_->view(n), *exact, outcome_.time);
    }
    step_past_end(waiting);
    require_own_folder();
    for (Monitor* monitor : waiting) {
      monitor->conclude(outcome_.steps, outcome_.findings);
      monitor->close();
    }
    for (const std::size_t bytes : domain_.communicator.all_gather(domain_.device().peak_bytes())) {
      outcome_.device_bytes += bytes;
      outcome_.largest_rank_device_bytes = std::max(outcome_.largest_rank_device_bytes, bytes);
    }
    outcome_.largest_rank_host_bytes = std::ranges::max(domain_.communicator.all_gather(host_peak_bytes()));
    monitors_.clear();
    outcome_.seconds.finish = watch_.lap();
    if (domain_.communicator.is_root()) write_summary();
    domain_.communicator.barrier();
    supervisor_.leave();
    supervisor_.note_headway();
  }

  void write_summary() {
    require_own_folder();
    for (const std::string& name : result_file_names(plan_)) {
      if (reached_end() && is_there(folder_ / name)) outcome_.files[name] = std::filesystem::file_size(folder_ / name);
    }
    write_text(folder_ / kSummaryName, summary_json(plan_, outcome_));
  }

  /// Unwinding would close files collectively, and so wait for ranks that know nothing of this.
  [[noreturn]] void fail_alone(const std::exception& error, Outcome outcome) const {
    try {
      lock_.require_in_place();
    } catch (const std::exception& moved) {
      abort_with(domain_.communicator, moved);
    }
    try {
      outcome.failure = error.what();
      write_text(folder_ / kSummaryName, summary_json(plan_, outcome));
    } catch (const std::exception&) {
      // The first fault, which may well be the disk, is the one to report.
    }
    abort_with(domain_.communicator, error);
  }

  Stopwatch watch_;
  const Case& plan_;
  const Domain& domain_;
  Clock clock_;
  std::filesystem::path folder_;
  const FolderLock& lock_;
  Stopwatch since_folder_look_;
  Earlier earlier_;
  bool is_resumed_ = false;
  std::int64_t checked_ = 0;  ///< The last step at which the fields were looked through.
  std::int64_t saved_ = -1;   ///< The step of the last checkpoint.
  Supervisor& supervisor_;
  double patience_;
  Journal journal_;
  Provenance provenance_;
  std::unique_ptr<Solver> solver_;
  TapRecorder taps_;
  Monitors monitors_;
  std::unique_ptr<Monitor> diagnostics_;
  Outcome outcome_;
  std::atomic<std::int64_t> last_step_ = 0;  ///< For the writer's thread.
  std::atomic<double> last_time_ = 0;
  Voice voice_ = Voice::silent;
  std::size_t warnings_shown_ = 0;
};

}  // namespace

Outcome run_case(Case& plan, const OutputFolder& folder, Voice voice, Supervisor& supervisor, double patience,
                 const FolderLock* outer) {
  const Communicator& communicator = plan.domain().communicator;
  const bool speaks = voice == Voice::full && communicator.is_root();
  FolderLock lock(communicator, folder.path);
  OutputPlan output{result_file_names(plan), plan.document().files_read()};
  output.names.insert(output.names.end(), {kInputName, kSummaryName, kCheckpointName});
  folder.check(communicator, output);
  const Timeline asked = plan.timeline();
  Earlier earlier = folder.resume ? find_earlier_run(plan, folder.path) : Earlier{};
  if (earlier.finished) {
    if (speaks) fmt::print("{} holds the finished run; it is left as it is\n", folder.path.string());
    return *earlier.finished;
  }
  // With no checkpoint, what an unfinished try of the same run has left is made again.
  const OutputFolder claimed = folder.resume && !earlier.checkpoint ? OutputFolder{folder.path, true} : folder;
  output.bytes = plan.least_disk_bytes();
  claimed.check(communicator, output);
  const std::string resuming = earlier.checkpoint ? fmt::format("resuming at step {} (t = {:.9g})\n",
                                                                earlier.bookmark.step, earlier.bookmark.time)
                                                  : "";
  Outcome outcome;
  {
    Run run(plan, folder.path, lock, std::move(earlier), asked, supervisor, patience);
    communicator.agree([&] { require_unchanged(plan.data_files()); });
    supervisor.commit(communicator);
    if (outer != nullptr) outer->require_in_place();
    lock.secure();
    claimed.claim(communicator, output);
    if (speaks) {
      fmt::print("{}{}{}{}", describe_plan(plan), describe_devices(plan.placement()), describe_exchange(plan),
                 resuming);
      print_warnings(plan.document().warnings());
    }
    outcome = run.complete(voice);
  }
  if (!outcome.failure.empty()) throw RunFailure(outcome.failure);
  if (!outcome.stopped_by.empty()) {
    throw Stopped(
        outcome.stopped_by,
        fmt::format("stopped by {} at step {} (t = {:.9g}); the same command with --resume goes on from there",
                    outcome.stopped_by, outcome.steps, outcome.time));
  }
  if (speaks) fmt::print("{}  output    {}\n", describe_outcome(plan, outcome), folder.path.string());
  return outcome;
}

std::vector<std::string> result_file_names(const Case& plan) {
  std::vector<std::string> names = diagnostics_file_names();
  std::ranges::copy(plan.input().model->own_file_names(), std::back_inserter(names));
  for (const auto& spec : plan.input().monitors) std::ranges::copy(spec->file_names(), std::back_inserter(names));
  return names;
}

std::vector<std::string> rehearse_state(const Case& plan) {
  constexpr double kMostCells = 1 << 22;
  constexpr double kMostUpdates = 1 << 27;  // A few seconds of one core.
  if (!plan.input().solver.preparing_step) return {};
  const double cells = plan.domain().grid.cell_count();
  if (cells > kMostCells) return {"on a mesh this large, only a run finds whether the initial state fits"};
  if (cells * plan.step_limit().preparing_steps > kMostUpdates)
    return {"with so much cooling, only a run finds whether the initial state fits"};
  return make_solver(plan, true)->take_warnings();
}

void abort_with(const Communicator& communicator, const std::exception& error) {
  std::fflush(stdout);
  const std::string rank = communicator.size() > 1 ? fmt::format("rank {}: ", communicator.rank()) : "";
  std::fputs(fmt::format("error: {}{}\n", rank, error.what()).c_str(), stderr);
  communicator.abort(kFailedStatus);
}

}  // namespace undula
