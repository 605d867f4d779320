#include "src/app/run.hpp"

#include <fmt/format.h>

#include <atomic>

#include "src/app/progress.hpp"
#include "src/engine/run.hpp"
#include "src/formula/spelling.hpp"
#include "src/io/output/checkpoint_file.hpp"
#include "src/io/output/disk.hpp"
#include "src/io/text_file.hpp"

namespace undula {
namespace {

/// Once files have been written, a phase has this many seconds after a signal to close them in order.
constexpr double kShortPhase = 10;
/// The seconds between looks at whether the folder has been moved: far less than another run takes to start in its
/// place.
constexpr double kFolderInterval = 0.02;

/// A guess: the sums that monitors hold are worked out on the host and written.
double finishing_seconds(const Case& plan) {
  constexpr double kBytesPerSecond = 3e7;
  double bytes = 0;
  for (const auto& monitor : plan.input().monitors) bytes += monitor->memory_bytes();
  return bytes / kBytesPerSecond;
}

/// `asked` is the timeline that the input would have had without a checkpoint.
Provenance provenance_to_record(const Case& plan, const Timeline& asked) {
  Provenance provenance = provenance_of(plan.input(), plan.document());
  const Timeline& used = plan.timeline();
  if (used.steps != asked.steps || used.end != asked.end)
    provenance.input =
        recorded_input(plan.document(), used.step, used.end != asked.end ? std::optional(used.end) : std::nullopt);
  return provenance;
}

/// A run whose results go to a folder, with checkpoints, progress and an ear for signals.
class FolderRun {
 public:
  FolderRun(const Case& plan, const std::filesystem::path& folder, const FolderLock& lock, Earlier earlier,
            const Timeline& asked, Supervisor& supervisor, double patience)
      : plan_(plan),
        domain_(plan.domain()),
        folder_(folder),
        lock_(lock),
        earlier_(std::move(earlier)),
        supervisor_(supervisor),
        patience_(patience),
        sink_(folder, provenance_to_record(plan, asked)),
        stepper_(build_stepper(plan, !earlier_.checkpoint)),
        taps_(domain_),
        run_(plan, *stepper_, taps_, sink_) {
    outcome_.seconds.setup = plan.setup_seconds() + building_.seconds();
  }

  Outcome complete(Voice voice, std::atomic<double>* share_done) {
    share_done_ = share_done;
    voice_ = domain_.communicator.is_root() ? voice : Voice::silent;
    try {
      open();
      StopWatcher watcher(supervisor_, plan_.input().run.checkpoint_seconds,
                          plan_.memory_bytes() * plan_.partition().ranks(), plan_.placement().members);
      step_through(watcher);
      conclude(watcher);
      close();
    } catch (const OutOfMemory& error) {
      if (plan_.placement().members > 1) throw;
      fail_alone(error, outcome_);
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
      write_text(folder_ / kInputName, sink_.provenance().input);
    }
    journal_.rows = earlier_.bookmark.rows;
    run_.open();
    if (earlier_.checkpoint) {
      saved_ = earlier_.bookmark.step;
      outcome_.findings.warnings = earlier_.bookmark.warnings;
      run_.resume(*std::exchange(earlier_.checkpoint, nullptr), earlier_.bookmark.step, earlier_.bookmark.time);
    }
    domain_.communicator.barrier();
    supervisor_.leave();
  }

  void require_own_folder() {
    if (domain_.communicator.is_root()) lock_.require_in_place();
    since_folder_look_ = {};
  }

  void write_checkpoint() {
    require_own_folder();
    run_.catch_up();
    for (const auto& [file, flush] : journal_.flushes) flush();
    journal_.writer.catch_up();
    const std::filesystem::path path = folder_ / kCheckpointName;
    try {
      for (const auto& [file, rows] : journal_.rows) {
        if (domain_.communicator.is_root()) send_to_disk(folder_ / file);
      }
      CheckpointFile archive(path, domain_, sink_.provenance());
      Bookmark{sink_.provenance().input,   plan_.timeline().step, clock_.step(),      clock_.time(),
               outcome_.findings.warnings, journal_.rows,         fingerprints(plan_)}
          .checkpoint(archive);
      run_.checkpoint(archive);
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
    outcome_.seconds.checkpoints += run_.lap();
  }

  void step_through(StopWatcher& watcher) {
    Progress progress(clock_, voice_ != Voice::silent, voice_ != Voice::progress_only);
    // While a member of an ensemble writes, the others step.
    if (domain_.communicator.allows_threads() && plan_.placement().members == 1) {
      journal_.writer.start(
          [this](const std::exception& error) { fail_alone(error, {.steps = last_step_, .time = last_time_}); });
    }
    run_.begin();
    print_new_warnings();
    while (!run_.is_over() && outcome_.stopped_by.empty()) {
      run_.step();
      if (since_folder_look_.seconds() > kFolderInterval) require_own_folder();
      last_step_ = outcome_.steps;
      last_time_ = outcome_.time;
      run_.observe();
      print_new_warnings();
      progress.update();
      if (share_done_ != nullptr) *share_done_ = clock_.share_done();
      if (!run_.is_checked()) continue;
      const StopWatcher::Verdict verdict = watcher.look(domain_.communicator);
      if (run_.is_over() || !verdict.wants_checkpoint) continue;
      write_checkpoint();
      watcher.note_checkpoint();
      outcome_.stopped_by = verdict.why_stop;
    }
    if (plan_.input().run.checkpoint_seconds && run_.reached_end()) write_checkpoint();
    journal_.writer.stop();
    run_.end_loop();
  }

  void print_new_warnings() {
    const std::vector<std::string>& all = outcome_.findings.warnings;
    if (voice_ >= Voice::progress && all.size() > warnings_shown_)
      print_warnings({all.begin() + warnings_shown_, all.end()});
    warnings_shown_ = all.size();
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
    for (std::size_t n = 0; n < run_.monitor_count() && run_.reached_end(); ++n) {
      const bool is_long = domain_.communicator.max(std::max(expected, finishing.seconds())) > 1;
      if (is_long && clock_.step() > outcome_.first_step)
        outcome_.stopped_by = watcher.look(domain_.communicator, expected - finishing.seconds()).why_stop;
      if (!run_.reached_end() && saved_ < clock_.step()) write_checkpoint();
      if (plan_.placement().members == 1) supervisor_.note(fmt::format("{} of {} monitors", n, run_.monitor_count()));
      require_own_folder();
      run_.conclude(n);
    }
    enter();
    require_own_folder();
  }

  void close() {
    run_.close([this] { require_own_folder(); });
    if (domain_.communicator.is_root()) write_summary();
    domain_.communicator.barrier();
    supervisor_.leave();
    supervisor_.note_headway();
    print_new_warnings();
  }

  void write_summary() {
    require_own_folder();
    for (const std::string& name : result_file_names(plan_)) {
      if (run_.reached_end() && is_there(folder_ / name))
        outcome_.files[name] = std::filesystem::file_size(folder_ / name);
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

  Stopwatch building_;
  const Case& plan_;
  const Domain& domain_;
  std::filesystem::path folder_;
  const FolderLock& lock_;
  Stopwatch since_folder_look_;
  Earlier earlier_;
  std::int64_t saved_ = -1;  ///< The step of the last checkpoint.
  Supervisor& supervisor_;
  double patience_;
  FolderSink sink_;
  Journal& journal_ = sink_.journal();
  std::unique_ptr<Stepper> stepper_;
  TapRecorder taps_;
  Run run_;
  const Clock& clock_ = run_.clock();
  Outcome& outcome_ = run_.outcome();
  std::atomic<std::int64_t> last_step_ = 0;  ///< For the writer's thread.
  std::atomic<double> last_time_ = 0;
  std::atomic<double>* share_done_ = nullptr;
  Voice voice_ = Voice::silent;
  std::size_t warnings_shown_ = 0;
};

}  // namespace

Outcome run_case(Case& plan, const OutputFolder& folder, Voice voice, Supervisor& supervisor, double patience,
                 const FolderLock* outer, std::atomic<double>* share_done) {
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
    FolderRun run(plan, folder.path, lock, std::move(earlier), asked, supervisor, patience);
    communicator.agree([&] { require_unchanged(plan.data_files()); });
    supervisor.commit(communicator);
    lock.secure(outer);
    claimed.claim(communicator, output);
    if (speaks) {
      fmt::print("{}{}{}{}", describe_plan(plan), describe_devices(plan.placement()), describe_exchange(plan),
                 resuming);
      print_warnings(plan.document().warnings());
    }
    outcome = run.complete(voice, share_done);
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
  std::ranges::copy(plan.input().planner->own_monitors().file_names, std::back_inserter(names));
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
  return build_stepper(plan, true)->take_warnings();
}

void abort_with(const Communicator& communicator, const std::exception& error) {
  std::fflush(stdout);
  const std::string rank = communicator.size() > 1 ? fmt::format("rank {}: ", communicator.rank()) : "";
  std::fputs(fmt::format("error: {}{}\n", rank, error.what()).c_str(), stderr);
  communicator.abort(kFailedStatus);
}

}  // namespace undula
