#include "src/app/sweep.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <malloc.h>

#include <regex>
#include <sstream>

#include "src/app/resuming.hpp"
#include "src/app/sweep_files.hpp"
#include "src/device/host.hpp"
#include "src/formula/spelling.hpp"
#include "src/io/text_file.hpp"

namespace undula {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostShown = 10;
/// What the folder is a sweep of, so that shards know each other.
constexpr const char* kPlanName = "sweep.txt";

using Lines = std::vector<std::string>;

/// The lines of all ranks, sorted and each once.
Lines merged(const Communicator& world, const Lines& mine) {
  std::set<std::string> all;
  for (const std::string& text : world.all_gather(fmt::format("{}", fmt::join(mine, "\n")))) {
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) all.insert(line);
  }
  return {all.begin(), all.end()};
}

/// Shard I of N has the cases whose number is I modulo N, so that I may count from 0 or from 1.
struct Shard {
  std::size_t number = 0;
  std::size_t count = 1;

  static Shard parse(const std::string& text) {
    if (std::smatch parts; text.size() < 16 && std::regex_match(text, parts, std::regex(R"((\d+)/(\d+))"))) {
      const Shard given{std::stoul(parts[1]), std::stoul(parts[2])};
      if (given.count > 0 && given.number <= given.count) return {given.number % given.count, given.count};
    }
    throw InputError(fmt::format("--shard: expected I/N with I up to N, as in 2/4; found {}", quote(text)));
  }
};

class Sweep {
 public:
  Sweep(const Document& input, const SweepOptions& options, OutputFolder folder, const Communicator& world)
      : input_(input),
        options_(options),
        folder_(std::move(folder)),
        world_(world),
        groups_(world.size() / options.ranks_per_case),
        group_number_(world.rank() / options.ranks_per_case),
        group_(world.group(group_number_)) {
    world_.agree([&] {
      if (world_.size() % options.ranks_per_case != 0)
        throw InputError(fmt::format("--ranks-per-case is {}, which does not divide the {} ranks",
                                     options.ranks_per_case, world_.size()));
      if (options.shard) shard_ = Shard::parse(*options.shard);
      if (options.table) cases_.add(Factor::reading(*options.table, input_));
      for (const std::string& option : options.varied) cases_.add(Factor::varying(option, input_));
    });
    repeated_ = repetitions_of(cases_.document(input_, 0), world_);
    if (repeated_) cases_.add(*repeated_);
    if (cases_.factors().empty()) throw InputError("a sweep needs --vary KEY=A,B,C or --cases FILE.csv");
    for (std::size_t n = shard_.number; n < cases_.size(); n += shard_.count) mine_.push_back(n);
    first_ = cases_.document(input_, 0);
    first_input_ = read_input(*first_);
    placement_ = place(world_, first_input_->run.request);
    input_.memo().room = static_cast<double>(host_free_bytes()) / 4 / world_.node().size();
  }

  void run() {
    // Each case would otherwise fault the same few megabytes in anew.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    FolderLock lock;
    lock.take(world_, folder_.path, shard_.count > 1);
    validate();
    claim_folder();
    lock.take(world_, folder_.path, shard_.count > 1);
    if (world_.is_root()) {
      fmt::print("{}: {} case{}, on {} group{} of {} rank{}\n{}", input_.file().string(), mine_.size(),
                 mine_.size() == 1 ? "" : "s", groups_, groups_ > 1 ? "s" : "", group_.size(),
                 group_.size() > 1 ? "s" : "", describe_devices(placement_));
      print_warnings(warnings_);
    }
    world_.barrier();
    take_cases();
    conclude();
  }

 private:
  fs::path folder_of(std::size_t number) const { return folder_.path / Cases::name(number); }
  std::size_t repeats() const { return repeated_ ? repeated_->size() : 1; }
  /// The folder of what the runs of one repetition make together.
  std::string set_name(std::size_t set) const {
    return cases_.size() == repeats() ? "" : fmt::format("set_{:04}/", set);
  }

  std::string title(std::size_t number) const {
    std::string text = fmt::format("{} ({})", Cases::name(number), fmt::join(cases_.assignments(number), ", "));
    std::ranges::replace_if(
        text, [](unsigned char c) { return c < ' '; }, ' ');
    return text;
  }

  Case plan(std::size_t number) const {
    return {cases_.document(input_, number), group_, std::nullopt, placement_.seat};
  }

  /// The input of a case, but for the key that picks one of its runs.
  Document unrepeated(std::size_t number) const {
    Document outer = input_;
    const Lines assignments = cases_.assignments(number);
    for (std::size_t n = 0; n + 1 < assignments.size(); ++n) outer.override(assignments[n]);
    return outer;
  }

  void check_repetition(std::size_t number) const {
    const std::optional<Factor> own = repetitions_of(unrepeated(number), group_);
    if (!own || own->columns[0].cells != repeated_->columns[0].cells)
      throw InputError(fmt::format("it has other values of {} than the first case has", repeated_->columns[0].name));
  }

  void validate() {
    Lines faults;
    std::set<std::string> files;
    std::set<std::string> needed;
    std::set<std::string> warnings;
    for (std::size_t n = group_number_; n < mine_.size() && faults.size() <= kMostShown; n += groups_) {
      const std::size_t number = mine_[n];
      try {
        if (repeated_ && number % repeats() == 0) check_repetition(number);
        const Case each = plan(number);
        if (each.input().solver.name != first_input_->solver.name) throw InputError("a sweep has one solver");
        rehearse_state(each);
        group_.agree([&] {
          if (folder_.resume && group_.is_root() && find_finished_run(each, folder_of(number)))
            finished_.push_back(Cases::name(number));
        });
        for (const std::string& name : result_file_names(each)) files.insert(name);
        needed.insert(each.document().files_read().begin(), each.document().files_read().end());
        warnings.insert(each.document().warnings().begin(), each.document().warnings().end());
      } catch (const InputError& error) {
        std::istringstream lines(error.what());
        for (std::string line; std::getline(lines, line);) faults.push_back(title(number) + ": " + line);
      }
    }
    faults = merged(world_, faults);
    if (!faults.empty()) throw InputError(fmt::format("{}", fmt::join(first_few(faults, "errors"), "\n")));
    finished_ = merged(world_, finished_);
    warnings_ = first_few(merged(world_, {warnings.begin(), warnings.end()}), "warnings");
    for (const std::string& path : merged(world_, {needed.begin(), needed.end()})) needed_.insert(path);
    if (options_.table) needed_.insert(fs::weakly_canonical(*options_.table));
    gathered_ = merged(world_, {files.begin(), files.end()});
    std::erase_if(gathered_,
                  [](const std::string& name) { return !name.ends_with(".h5") || name.ends_with(".views.h5"); });
  }

  static Lines first_few(Lines lines, const std::string& things) {
    if (lines.size() <= kMostShown) return lines;
    lines.resize(kMostShown);
    lines.push_back("(further " + things + " are not listed)");
    return lines;
  }

  /// The sets of repeated runs, if the solver combines those.
  void for_each_set(const std::function<void(std::size_t, const Repetition&, const Provenance&)>& use) const {
    for (std::size_t set = 0; repeated_ && set < cases_.size() / repeats(); ++set) {
      Document outer = unrepeated(set * repeats());
      const std::unique_ptr<Input> read = read_input(outer);
      const Repetition repetition = read->model->repetition().value();
      if (!repetition.combine) return;
      Journal journal;
      use(set, repetition, provenance_of(*read, outer, journal));
    }
  }

  void claim_folder() {
    Lines names = gathered_;
    names.insert(names.end(), {"sweep.csv", "sweep.h5", kPlanName});
    std::string plan_text = to_toml_file(input_.root());
    for (std::size_t n = 0; n < cases_.size(); ++n) {
      names.push_back(Cases::name(n) + "/");
      plan_text += "\n" + title(n);
    }
    for_each_set([&](std::size_t set, const Repetition& repetition, const Provenance& /*provenance*/) {
      std::ranges::copy(set_name(set).empty() ? repetition.file_names : Lines{set_name(set)},
                        std::back_inserter(names));
    });
    on_root_in_turn([&] {
      const fs::path path = folder_.path / kPlanName;
      const bool joins = shard_.count > 1 && fs::exists(path) && read_text(path, SIZE_MAX) == plan_text;
      for (std::size_t n = 0; joins && n < mine_.size(); ++n)
        OutputFolder{folder_of(mine_[n]), folder_.overwrite, folder_.resume}.check(Communicator::self(), {}, needed_);
      OutputFolder{folder_.path, folder_.overwrite && !joins, folder_.resume || joins}.claim(Communicator::self(),
                                                                                             names, needed_);
      write_text(path, plan_text);
      for (std::size_t n = 0; joins && folder_.overwrite && n < mine_.size(); ++n)
        fs::remove(folder_of(mine_[n]) / "summary.json");
      fs::remove_all(taken());
      if (groups_ > 1) fs::create_directory(taken());
    });
  }

  /// While no other shard does.
  void on_root_in_turn(const std::function<void()>& work) const {
    world_.agree([&] {
      if (!world_.is_root()) return;
      FolderLock turn;
      if (shard_.count > 1) turn.wait_for_turn(folder_.path);
      work();
    });
  }

  /// A group takes a case by making a folder in here, which needs no answer from a rank that may be busy.
  fs::path taken() const { return folder_.path / fmt::format(".taken-{}", shard_.number); }

  void take_cases() {
    StopWatcher watcher(options_.allowance, std::nullopt, 0);
    for (std::size_t n = 0; n < mine_.size() && stopped_by_.empty(); ++n) {
      const std::string name = Cases::name(mine_[n]);
      if (std::ranges::binary_search(finished_, name)) continue;
      const bool is_ours = group_.is_root() && (groups_ == 1 || fs::create_directory(taken() / name));
      if (group_.max(is_ours ? 1 : 0) == 0) continue;
      take_case(mine_[n]);
      if (stopped_by_.empty()) stopped_by_ = watcher.look(group_).why_stop;
    }
  }

  void take_case(std::size_t number) {
    const Stopwatch watch;
    std::string report;
    Lines warnings;
    try {
      Case each = plan(number);
      warnings = run_case(each, {folder_of(number), folder_.overwrite, folder_.resume},
                          groups_ == 1 ? Voice::progress_only : Voice::silent, options_.allowance)
                     .findings.warnings;
      report = "done in " + format_duration(watch.seconds());
    } catch (const Stopped& stop) {
      stopped_by_ = stop.cause;
      report = "stopped";
    } catch (const RunFailure& error) {
      report = fmt::format("failed: {}", error.what());
    } catch (const InputError& error) {
      report = fmt::format("failed: {}", error.what());
      refusals_.push_back(fmt::format("{} {}", number, error.what()));
      std::ranges::replace(refusals_.back(), '\n', ' ');
    }
    if (!group_.is_root()) return;
    fmt::print("{}: {}\n", title(number), report);
    for (std::string& warning : warnings) warning = fmt::format("{}: {}", Cases::name(number), warning);
    print_warnings(warnings);
  }

  void combine_sets(const Lines& statuses) const {
    for_each_set([&](std::size_t set, const Repetition& repetition, const Provenance& provenance) {
      std::vector<fs::path> runs;
      for (std::size_t n = set * repeats(); n < (set + 1) * repeats(); ++n) {
        if (statuses[n] != "done") return;
        runs.push_back(folder_of(n));
      }
      const fs::path folder = folder_.path / set_name(set);
      if (!set_name(set).empty()) OutputFolder{folder, true}.claim(Communicator::self(), repetition.file_names, {});
      repetition.combine(runs, folder, provenance);
    });
  }

  void conclude() {
    std::map<std::size_t, std::string> failures;
    for (const std::string& line : merged(world_, refusals_))
      failures[std::stoul(line)] = line.substr(line.find(' ') + 1);
    const Lines causes = merged(world_, {stopped_by_});
    std::map<std::string, std::size_t> counts;
    on_root_in_turn([&] {
      fs::remove_all(taken());
      Journal journal;
      const Tally tally =
          write_sweep_files(folder_.path, cases_, gathered_, failures, provenance_of(*first_input_, input_, journal));
      combine_sets(tally.statuses);
      for (const std::size_t number : mine_) ++counts[tally.statuses[number]];
      fmt::print("{} of {} done{}; see {}\n", counts["done"], mine_.size(),
                 finished_.empty() ? "" : fmt::format(", {} of them earlier", finished_.size()),
                 (folder_.path / "sweep.csv").string());
      if (!tally.too_large.empty())
        fmt::print("too large to gather, so only in each case's folder: {}\n", fmt::join(tally.too_large, ", "));
    });
    const double failed = world_.max(static_cast<double>(counts["failed"]));
    if (world_.max(static_cast<double>(counts["pending"] + counts["stopped"])) > 0 && !causes.empty())
      throw Stopped(causes[0], fmt::format("stopped by {}; the same command with --resume does the rest", causes[0]));
    if (failed > 0)
      throw RunFailure(fmt::format("{} of the {} cases failed; sweep.csv has the reasons", failed, mine_.size()));
  }

  const Document& input_;
  const SweepOptions& options_;
  OutputFolder folder_;
  const Communicator& world_;
  int groups_;
  int group_number_;
  Communicator group_;
  Shard shard_;
  Cases cases_;
  std::optional<Factor> repeated_;
  std::vector<std::size_t> mine_;  ///< The cases of this shard.
  std::optional<Document> first_;
  std::unique_ptr<Input> first_input_;
  Placement placement_;

  // From the checks.
  Lines finished_;
  Lines warnings_;
  Lines gathered_;
  std::set<fs::path> needed_;

  Lines refusals_;  ///< Each is a case's number, and why it could not start after all.
  std::string stopped_by_;
};

}  // namespace

std::optional<Factor> repetitions_of(const Document& input, const Communicator& communicator) {
  std::optional<Factor> factor;
  communicator.agree([&] {
    Document copy = input;
    const std::optional<Repetition> repetition = read_input(copy)->model->repetition();
    if (!repetition) return;
    factor = {{{repetition->key, {}}}};
    for (const Node& value : repetition->values) factor->columns[0].cells.push_back(to_toml(value));
  });
  return factor;
}

void sweep(const Document& input, const SweepOptions& options, const OutputFolder& folder, const Communicator& world) {
  Sweep(input, options, folder, world).run();
}

}  // namespace undula
