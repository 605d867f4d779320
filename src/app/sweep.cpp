#include "src/app/sweep.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <list>

#include "src/app/case_queue.hpp"
#include "src/app/progress.hpp"
#include "src/app/sweep_checks.hpp"
#include "src/app/sweep_files.hpp"
#include "src/io/output/series_file.hpp"
#include "src/io/text_file.hpp"

namespace undula {
namespace {

namespace fs = std::filesystem;

class Sweep : SweepCases {
 public:
  Sweep(const Document& given, const SweepOptions& options, OutputFolder output, const Communicator& ranks,
        Supervisor& supervisor)
      : SweepCases(given, options, std::move(output), ranks),
        supervisor_(supervisor),
        lock_(world, folder.path, shard.count > 1),
        checks_(*this, supervisor) {
    if (options.table) checks_.needed.insert(fs::weakly_canonical(*options.table));
  }

  void run() {
    claim_folder();
    const EnsembleLoad load = checks_.load.share(groups);
    members_ = members_for(load);
    if (world.is_root()) {
      fmt::print("{}: {} case{}, on {} group{} of {} rank{}{}\n{}", input.file().string(), mine.size(),
                 mine.size() == 1 ? "" : "s", groups, groups > 1 ? "s" : "", group.size(), group.size() > 1 ? "s" : "",
                 members_ > 1 ? fmt::format(", {} at a time", members_) : "", devices);
      print_warnings(checks_.warnings);
    }
    world.barrier();
    take_cases(Ensemble(placement, load, members_));
    conclude();
  }

 private:
  /// The folder of what the runs of one repetition make together.
  std::string set_name(std::size_t set) const {
    return cases.size() == repeats() ? "" : fmt::format("set_{:04}/", set);
  }

  /// The seconds that a long phase has after a signal. To give it up ends all cases, which may be writing checkpoints.
  double patience() const { return groups > 1 || members_ > 1 ? 60 : 5; }

  /// The sets of repeated runs, if the solver combines those.
  void for_each_set(const std::function<void(std::size_t, const Repetition&, const Provenance&)>& use) const {
    for (std::size_t set = 0; repeated && set < cases.size() / repeats(); ++set) {
      Document outer = unrepeated(set * repeats());
      const std::unique_ptr<Input> read = read_input(outer);
      const Repetition repetition = read->tables->repetition().value();
      if (!repetition.combine) return;
      use(set, repetition, provenance_of(*read, outer));
    }
  }

  OutputPlan output_plan() const {
    OutputPlan output{checks_.gathered, checks_.needed, checks_.disk_bytes};
    output.names.insert(output.names.end(), {"sweep.csv", "sweep.h5", kSweepPlanName});
    for (std::size_t n = 0; n < cases.size(); ++n) output.names.push_back(Cases::name(n) + "/");
    for_each_set([&](std::size_t set, const Repetition& repetition, const Provenance& /*provenance*/) {
      std::ranges::copy(set_name(set).empty() ? repetition.file_names : Lines{set_name(set)},
                        std::back_inserter(output.names));
    });
    return output;
  }

  void claim_folder() {
    const OutputPlan output = output_plan();
    SweepPlan plan{to_toml_file(input.root()), {}, checks_.data_files};
    for (std::size_t n = 0; n < cases.size(); ++n) plan.titles.push_back(stored.title(n));
    // Another shard may be half way through its claim, so a folder is only judged under its lock.
    lock_.in_turn([&] {
      if (shard.count == 1 || lock_.is_held())
        stored.join(plan, lock_, checks_.needed).check(Communicator::self(), output);
      folder.require_room(output.bytes);
    });
    if (shard.count > 1) checks_.check_other_shards();
    supervisor_.commit(world);
    lock_.secure();
    lock_.in_turn([&] {
      const OutputFolder joined = stored.join(plan, lock_, checks_.needed);
      joined.claim(Communicator::self(), output);
      if (!mine.empty()) lock_.announce(shard.code());
      if (checks_.finished.size() < mine.size() || !folder.resume) plan.write(folder.path);
      for (const std::size_t number : mine) {
        if (folder.overwrite && joined.resume && fs::exists(stored.folder_of(number)))
          output_of(number).claim(Communicator::self(), {{kSummaryName}, checks_.needed});
      }
      fs::remove_all(taken());
      if (groups > 1) fs::create_directory(taken());
    });
  }

  /// See CaseQueue.
  fs::path taken() const { return folder.path / fmt::format(".taken-{}", shard.number); }

  CaseQueue queue_of_cases() const {
    std::vector<std::size_t> left;
    std::vector<std::size_t> own;
    for (std::size_t n = 0; n < mine.size(); ++n) {
      if (std::ranges::binary_search(checks_.finished, Cases::name(mine[n]))) continue;
      left.push_back(mine[n]);
      if (static_cast<int>(n % groups) == group_number) own.push_back(mine[n]);
    }
    return {left, own, groups > 1 ? std::optional(taken()) : std::nullopt, group};
  }

  void take_cases(const Ensemble& ensemble) {
    CaseQueue queue = queue_of_cases();
    const auto next = [&]() -> std::optional<std::size_t> {
      const std::lock_guard lock(mutex_);
      lock_.require_in_place();
      return stopped_by_.empty() ? queue.take() : std::nullopt;
    };
    const auto work = [this](std::size_t number, const Placement& member) {
      try {
        take_case(number, member);
      } catch (const MemoryShortage&) {
        throw;
      } catch (const std::exception& error) {
        abort_with(world, error);
      }
    };
    EnsembleProgress progress(static_cast<std::size_t>(checks_.load.cases), groups == 1);
    ensemble.run(next, work, [&] {
      const std::lock_guard lock(mutex_);
      progress.update(std::accumulate(shares_.begin(), shares_.end(), 0.0));
    });
  }

  void take_case(std::size_t number, const Placement& member) {
    StopWatcher watcher(supervisor_, std::nullopt, 0);
    const Stopwatch watch;
    std::unique_lock lock(mutex_);
    const auto share_done = shares_.emplace(shares_.end(), 0);
    const OutputFolder output =
        put_off_.contains(number) ? OutputFolder{stored.folder_of(number), false, true} : output_of(number);
    lock.unlock();
    std::string report;
    std::string refusal;
    std::string stopped_by;
    std::exception_ptr shortage;
    Lines warnings;
    try {
      supervisor_.enter("set-up", patience());
      const Voice voice = groups == 1 && member.members == 1 ? Voice::progress_only : Voice::silent;
      warnings =
          run_case(*checks_.take_plan(number, member), output, voice, supervisor_, patience(), &lock_, &*share_done)
              .findings.warnings;
      report = "done in " + format_duration(watch.seconds());
    } catch (const Stopped& stop) {
      stopped_by = stop.cause;
      report = "stopped";
    } catch (const OutOfMemory& error) {
      if (member.members == 1) throw;
      shortage = std::make_exception_ptr(MemoryShortage(error.what()));
    } catch (const RunFailure& error) {
      report = fmt::format("failed: {}", error.what());
    } catch (const InputError& error) {
      if (member.members > 1 && dynamic_cast<const MemoryShortage*>(&error) != nullptr)
        shortage = std::current_exception();
      refusal = error.what();
      report = "failed: " + refusal;
    }
    supervisor_.leave();
    if (stopped_by.empty()) stopped_by = watcher.look(group).why_stop;

    lock.lock();
    shares_.erase(share_done);
    if (shortage) {
      put_off_.insert(number);
      std::rethrow_exception(shortage);
    }
    shares_.front() = shares_.front() + 1;
    if (stopped_by_.empty()) stopped_by_ = stopped_by;
    std::ranges::replace(refusal, '\n', ' ');
    if (!refusal.empty()) refusals_.push_back(fmt::format("{} {}", number, refusal));
    if (!group.is_root()) return;
    fmt::print("{}: {}\n", stored.title(number), report);
    for (std::string& warning : warnings) warning = fmt::format("{}: {}", Cases::name(number), warning);
    print_warnings(warnings);
  }

  /// None unless all are done.
  std::vector<fs::path> runs_of(std::size_t set, const Lines& statuses) const {
    std::vector<fs::path> runs;
    for (std::size_t n = set * repeats(); n < (set + 1) * repeats(); ++n) {
      if (statuses[n] != "done") return {};
      runs.push_back(stored.folder_of(n));
    }
    return runs;
  }

  bool are_sets_combined(const Lines& statuses) const {
    bool are_there = true;
    for_each_set([&](std::size_t set, const Repetition& repetition, const Provenance& /*provenance*/) {
      for (const std::string& name : runs_of(set, statuses).empty() ? Lines() : repetition.file_names)
        are_there = are_there && is_there(folder.path / set_name(set) / name);
    });
    return are_there;
  }

  /// As the table lists it: done only if it is whole, and is the case of this sweep.
  std::optional<Outcome> listed_outcome(std::size_t number, const std::set<std::string>& data) const {
    std::optional<Outcome> outcome = read_outcome(stored.folder_of(number));
    if (!outcome || outcome->status() != "done") return outcome;
    const bool is_checked =
        std::ranges::binary_search(shard.has(number) ? checks_.finished : checks_.confirmed, Cases::name(number));
    if (!is_checked && !stored.has_checksums_of(number, *outcome, data)) return {};
    const std::string damage = find_damage(*outcome, stored.folder_of(number));
    return damage.empty() ? outcome : Outcome{damage};
  }

  void combine_sets(const Lines& statuses) const {
    for_each_set([&](std::size_t set, const Repetition& repetition, const Provenance& provenance) {
      const std::vector<fs::path> runs = runs_of(set, statuses);
      if (runs.empty()) return;
      FolderSink sink(folder.path / set_name(set), provenance);
      if (!set_name(set).empty()) {
        fs::create_directory(*sink.folder());
        OutputFolder{*sink.folder(), true}.claim(Communicator::self(), {repetition.file_names});
      }
      const auto read = [&](std::size_t run, const std::string& monitor, const std::string& array) {
        return stored_values(runs[run] / (monitor + ".h5"), array);
      };
      repetition.combine({runs, read}, sink);
    });
  }

  void conclude() {
    std::map<std::size_t, std::string> failures;
    for (const std::string& line : merged(world, refusals_))
      failures[std::stoul(line)] = line.substr(line.find(' ') + 1);
    const Lines causes = merged(world, {stopped_by_});
    std::map<std::string, std::size_t> counts;
    supervisor_.enter("gathering of results", patience());
    lock_.in_turn([&] {
      lock_.require_in_place();
      fs::remove_all(taken());
      const std::set<std::string> data = stored.data_checksums();
      const Gathering gathering{
          .names = checks_.gathered,
          .outcome_of =
              [&](std::size_t n) { return failures.contains(n) ? Outcome{failures.at(n)} : listed_outcome(n, data); },
          .is_combined = [&](const Lines& of_cases) { return are_sets_combined(of_cases); },
          .combine =
              [&](const Lines& of_cases) {
                lock_.require_in_place();
                combine_sets(of_cases);
              },
          .has_run = checks_.finished.size() < mine.size()};
      const Lines statuses = write_sweep_files(folder.path, cases, gathering, provenance_of(*first_input, input));
      for (const std::size_t number : mine) ++counts[statuses[number]];
      fmt::print("{} of {} done{}; see {}\n", counts["done"], mine.size(),
                 checks_.finished.empty() ? "" : fmt::format(", {} of them earlier", checks_.finished.size()),
                 (folder.path / "sweep.csv").string());
    });
    supervisor_.leave();
    const double failed = world.max(static_cast<double>(counts["failed"]));
    if (world.max(static_cast<double>(counts["pending"] + counts["stopped"])) > 0 && !causes.empty())
      throw Stopped(causes[0], fmt::format("stopped by {}; the same command with --resume does the rest", causes[0]));
    if (const double others = world.max(static_cast<double>(counts["pending"])); others > 0)
      throw RunFailure(fmt::format(
          "{} of the {} cases were replaced or removed while the sweep ran; sweep.csv lists them as pending", others,
          mine.size()));
    if (failed > 0)
      throw RunFailure(fmt::format("{} of the {} cases failed; sweep.csv has the reasons", failed, mine.size()));
  }

  Supervisor& supervisor_;
  FolderLock lock_;
  SweepChecks checks_;
  int members_ = 1;

  std::mutex mutex_;
  /// The count of the cases that have ended, and then how far each has got that is running.
  std::list<std::atomic<double>> shares_ = std::list<std::atomic<double>>(1);
  std::set<std::size_t> put_off_;  ///< For lack of memory. They may have begun their folders.
  Lines refusals_;                 ///< Each is a case's number, and why it could not start after all.
  std::string stopped_by_;
};

}  // namespace

std::optional<Factor> repetitions_of(const Document& input, const Communicator& communicator) {
  std::optional<Factor> factor;
  communicator.agree([&] {
    Document copy = input;
    const std::optional<Repetition> repetition = read_input(copy)->tables->repetition();
    if (!repetition) return;
    factor = {{{repetition->key, {}}}};
    for (const Node& value : repetition->values) factor->columns[0].cells.push_back(to_toml(value));
  });
  return factor;
}

void sweep(const Document& input, const SweepOptions& options, const OutputFolder& folder, const Communicator& world,
           Supervisor& supervisor) {
  // Each case would otherwise fault the same few megabytes in anew.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  Sweep(input, options, folder, world, supervisor).run();
}

}  // namespace undula
