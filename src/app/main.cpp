// The command line.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <numeric>

#include "src/app/bench.hpp"
#include "src/app/converge.hpp"
#include "src/app/gradient.hpp"
#include "src/app/mpi_session.hpp"
#include "src/app/sketch.hpp"
#include "src/app/sweep.hpp"
#include "src/app/working_ranks.hpp"
#include "src/device/host.hpp"
#include "src/engine/json.hpp"
#include "src/engine/solvers.hpp"
#include "src/formula/spelling.hpp"
#include "src/io/dates.hpp"
#include "src/io/input/reference.hpp"
#include "src/io/text_file.hpp"

namespace undula {
namespace {

void mask_stop_signals(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : kStopSignals) sigaddset(&signals, signal);
  sigprocmask(how, &signals, nullptr);
}

/// Signals wait until the command is known. This runs before the libraries start, which takes them a while.
[[gnu::section(".preinit_array"), gnu::used]] void (*const hold_signals)() = [] { mask_stop_signals(SIG_BLOCK); };

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("undula {}{}", kVersion, kHasCuda ? "" : " (built without CUDA)"));
    app_.require_subcommand(1);
    app_.footer(
        "`undula INPUT.toml` is short for `undula run INPUT.toml`. Put mpirun before it to use several ranks.\n"
        "Exit status: 0 done; 2 bad input, nothing run; 3 the run failed or missed --expect-order; "
        "75 stopped, and can be resumed.\n"
        "A word --arguments=FILE stands for the words of that JSON list, which may be more than a command line holds.");
    add_run();
    add_sweep();
    add_converge();
    add_gradient();
    add_check();
    add_bench();
    add_keys();
    app_.add_subcommand("devices", "List the CPU and the GPUs.")->callback([this] { list_devices(); });
  }

  /// Runs the command, and returns the exit status.
  int execute(std::vector<std::string> words) {
    const int status = status_of(std::move(words));
    std::fflush(stdout);
    supervisor_.reset();
    return working_ ? working_->finish(status) : status;
  }

 private:
  int status_of(std::vector<std::string> words) {
    try {
      words = with_listed_words(words);
      name_the_command(words);
      std::ranges::reverse(words);
      app_.parse(words);
      return 0;
    } catch (const CLI::Success& request) {
      return world().is_root() ? app_.exit(request) : 0;
    } catch (const CLI::ParseError& error) {
      return fail(fmt::format("{}; see undula --help", error.what()), kBadInputStatus);
    } catch (const InputError& error) {
      return fail(error.what(), kBadInputStatus);
    } catch (const Stopped& stop) {
      if (world().is_root()) fmt::print("{}\n", stop.what());
      return kStoppedStatus;
    } catch (const RunFailure& error) {
      return fail(error.what(), kFailedStatus);
    } catch (const std::exception& error) {
      abort_with(world(), error);
    }
  }

  /// MPI starts when it is first needed, since the input decides what is asked of it.
  const Communicator& world() {
    if (world_) return *world_;
    mask_stop_signals(SIG_UNBLOCK);
    if (may_have_other_ranks() || loops_back()) mpi_.emplace(takes_snapshots());
    roll_call_ = Communicator::world().group(0);
    return world_.emplace(Communicator::world());
  }

  bool loops_back() const {
    const auto sets_it = [](const std::string& word) { return word.find("loopback") != std::string::npos; };
    try {
      return std::ranges::any_of(overrides_, sets_it) || std::ranges::any_of(sweep_.varied, sets_it) ||
             read().text_of("run.loopback") == "true";
    } catch (const InputError&) {
      return false;  // `load` reports it.
    }
  }

  /// Those are written with the other ranks, from a second thread.
  bool takes_snapshots() const {
    try {
      const Document input = read();
      const Node* monitors = input.root().find("monitor");
      return monitors != nullptr && std::ranges::any_of(monitors->children, [](const Node& monitor) {
               const Node* kind = monitor.find("kind");
               return lower_case((kind != nullptr ? *kind : monitor).text) == "snapshot";
             });
    } catch (const InputError&) {
      return false;  // `load` reports it.
    }
  }

  /// The ranks that run `input`. None if this is not among them.
  std::optional<Communicator> working_ranks(const Document& input) {
    const Node* run = input.root().find("run");
    const auto key = [&](const char* name) { return run != nullptr ? run->find(name) : nullptr; };
    const std::optional<DeviceRequest> request =
        DeviceRequest::parse(key("device") != nullptr ? key("device")->text : "auto");
    const bool shares = key("split") != nullptr || key("weights") != nullptr ||
                        (key("share_gpu") != nullptr && key("share_gpu")->text == "true");
    if (world().size() == 1 || !request || shares) return world();
    working_.emplace(world(), *request);
    const Communicator& ranks = working_->communicator();
    roll_call_ = ranks.group(0);
    if (!working_->has_this_rank()) return {};
    if (ranks.is_root() && ranks.size() < world().size()) {
      fmt::print("{} of the {} ranks take{} the cells: one a GPU, since ranks that share one slow each other down\n",
                 ranks.size(), world().size(), ranks.size() == 1 ? "s" : "");
    }
    return ranks;
  }

  static std::vector<std::string> with_listed_words(const std::vector<std::string>& words) {
    constexpr std::string_view kOption = "--arguments=";
    constexpr std::size_t kLargestList = 64U << 20U;
    std::vector<std::string> all;
    for (const std::string& word : words) {
      if (!word.starts_with(kOption)) {
        all.push_back(word);
        continue;
      }
      const Json list = Json::parse(read_text(word.substr(kOption.size()), kLargestList), nullptr, false);
      if (!list.is_array() || !std::all_of(list.begin(), list.end(), [](const Json& item) { return item.is_string(); }))
        throw InputError(fmt::format("{}: expected a JSON list of strings", word));
      for (const Json& item : list) all.push_back(item);
    }
    return all;
  }

  void name_the_command(std::vector<std::string>& words) {
    if (words.empty() || words[0] == "-h" || words[0] == "--help" || words[0] == "--version") return;
    std::vector<std::string> commands;
    for (const CLI::App* command : app_.get_subcommands({})) commands.push_back(command->get_name());
    if (std::ranges::count(commands, words[0]) > 0) return;
    if (words[0].find_first_of("./-") == std::string::npos && !is_there(words[0])) {
      throw InputError(
          fmt::format("{} is neither a file nor a command{}", quote(words[0]), suggest(words[0], commands)));
    }
    words.insert(words.begin(), "run");
  }

  int fail(const std::string& message, int status) {
    std::fflush(stdout);
    // A fault that should have been agreed on, but that the other ranks know nothing of, must still end them.
    if (world().size() > 1 && !all_arrive(*roll_call_)) abort_with(world(), std::runtime_error(message));
    std::istringstream lines(message);
    for (std::string line; world().is_root() && std::getline(lines, line);) fmt::print(stderr, "error: {}\n", line);
    return status;
  }

  CLI::App* add_input_command(const std::string& name, const std::string& help) {
    CLI::App* command = app_.add_subcommand(name, help);
    command->add_option("input", input_, "The input file.")->required();
    command->add_option("overrides", overrides_, "KEY=VALUE sets any key by its dotted path, as in run.device=cpu.");
    return command;
  }

  /// Returns the flag --overwrite.
  CLI::Option* add_folder_options(CLI::App* command) {
    command->add_option("--output", output_, "The folder for results. By default INPUT.out in the working directory.");
    return command->add_flag("--overwrite", overwrite_, "Replace earlier results in that folder.");
  }

  void add_output_options(CLI::App* command) {
    CLI::Option* overwrite = add_folder_options(command);
    command->add_flag("--resume", resume_, "Go on from the checkpoint there, or start afresh if there is none.")
        ->excludes(overwrite);
    command->add_option("--wall-time", wall_time_,
                        "Stop with a checkpoint before this much has passed: 1h30m or 01:30:00.");
  }

  void add_run() {
    CLI::App* command = add_input_command("run", "Run an input file.");
    add_output_options(command);
    command->callback([this] {
      const Document input = begin();
      const std::optional<Communicator> ranks = working_ranks(input);
      if (!ranks) return;
      supervisor_->enter("checks");
      if (repetitions_of(input, *ranks))
        return sweep(input, {.ranks_per_case = std::nullopt}, folder(), *ranks, *supervisor_);
      supervisor_->enter("set-up");
      const Case::Options options{.note = [this](std::string detail) { supervisor_->note(std::move(detail)); }};
      run_case(*plan_for(folder(), input, *ranks, options), folder(), Voice::full, *supervisor_);
    });
  }

  void add_sweep() {
    CLI::App* command = add_input_command("sweep", "Run an input for every combination of some keys' values.");
    add_output_options(command);
    command
        ->add_option_function<std::string>(
            "--vary", [this](const std::string& option) { sweep_.varied.push_back(option); },
            "KEY=A,B,C or KEY=FROM:TO:COUNT; it may be repeated.")
        ->trigger_on_parse();
    command->add_option("--cases", table_, "A CSV file with a key above each column, and a case in each row.");
    command->add_option("--ranks-per-case", ranks_per_case_, "The size of the groups that take cases side by side.")
        ->check(CLI::Range(1, 1'000'000))
        ->capture_default_str();
    command->add_option("--shard", sweep_.shard, "I/N: take every Nth case, beside other jobs that share the folder.");
    command->callback([this] {
      const Document input = begin(sweep_.shard.has_value());
      const bool divides = world().size() % ranks_per_case_ == 0;
      const std::optional<Communicator> ranks = divides ? working_ranks(input) : world();
      if (!ranks) return;
      sweep_.ranks_per_case = divides ? std::gcd(ranks_per_case_, ranks->size()) : ranks_per_case_;
      sweep_.table = table_;
      supervisor_->enter("checks");
      sweep(input, sweep_, folder(), *ranks, *supervisor_);
    });
  }

  void add_converge() {
    CLI::App* command = add_input_command("converge", "Measure errors and observed orders on finer and finer levels.");
    add_output_options(command);
    command->add_option("--levels", study_.levels, "The number of levels.")
        ->check(CLI::Range(2, 16))
        ->capture_default_str();
    command->add_option("--refine", study_.refine, "What each level halves.")
        ->check(CLI::IsMember({"both", "space", "time"}))
        ->capture_default_str();
    command->add_option("--result", study_.result, "Study this scalar result in place of the final fields.");
    command->add_option("--expect-order", study_.expected_order, "Fail if the last order is more than 0.2 below this.")
        ->check(CLI::Range(0.0, 100.0));
    command->callback([this] {
      const Document input = begin();
      const std::optional<Communicator> ranks = working_ranks(input);
      if (!ranks) return;
      supervisor_->enter("checks");
      converge(input, study_, folder(), *ranks, *supervisor_);
    });
  }

  void add_gradient() {
    CLI::App* command = add_input_command("gradient", "Differentiate a scalar result by numbers, fields and signals.");
    command->add_option("--of", gradient_.result, "A name among the summary's results.")->required();
    command
        ->add_option("--by", gradient_.keys,
                     "KEY[,KEY...]: the dotted paths of numbers, fields and signals, or the names of parameters.")
        ->required()
        ->delimiter(',')
        ->allow_extra_args(false);
    add_folder_options(command);
    command->callback([this] {
      const Document input = begin();
      const std::optional<Communicator> ranks = working_ranks(input);
      if (!ranks) return;
      supervisor_->enter("checks");
      gradient(input, gradient_, folder(), *ranks, *supervisor_);
    });
  }

  void add_check() {
    CLI::App* command = add_input_command("check", "Validate an input and print its step, split, memory and disk.");
    command->add_option("--ranks", ranks_, "The number of ranks to plan for.")->check(CLI::Range(1, 1'000'000));
    command->add_option("--sketch", sketch_, "Also write the set-up to this HDF5 file, for undula-plot.");
    command->add_option("--output", output_, "The folder whose disk must have room for the results.");
    command->callback([this] {
      const Document input = load();
      supervisor_.emplace(world().is_root()).enter("checks");
      Cases runs;
      if (const std::optional<Factor> repeated = repetitions_of(input, world())) runs.add(*repeated);
      if (runs.size() > 1) share_reading(input, world());
      const auto rehearse = [&](std::size_t n) {
        return Case(runs.document(input, n), world(), {.rehearsed_ranks = ranks_.value_or(world().size())});
      };
      double disk_bytes = 0;
      for (std::size_t n = 1; n < runs.size(); ++n) disk_bytes += rehearse(n).least_disk_bytes();
      const Case plan = rehearse(0);
      const std::vector<std::string> doubts = rehearse_state(plan);
      world().agree([&] {
        if (world().is_root() && !sketch_) folder().require_room(disk_bytes + plan.least_disk_bytes());
        if (world().is_root() && sketch_) write_sketch(plan, *sketch_);
      });
      supervisor_->leave();
      if (!world().is_root()) return;
      fmt::print("{}", describe_plan(plan));
      print_warnings(plan.document().warnings());
      print_warnings(doubts);
      fmt::print("The input is valid{}.\n",
                 runs.size() > 1 ? fmt::format(", and stands for {} such runs", runs.size()) : "");
    });
  }

  void add_bench() {
    CLI::App* command =
        app_.add_subcommand("bench", "Time the device, the standard cases beside the textbook kernel, and whole jobs.");
    command->add_option("overrides", overrides_,
                        "A solver, an input or `jobs`, to time in place of everything; then any KEY=VALUE.");
    command->add_option("--repeats", bench_.repeats, "Runs of each case, of which the median counts.")
        ->check(CLI::Range(1, 1000))
        ->capture_default_str();
    command->add_option("--json", json_, "Also write the figures to this file.");
    command->add_flag("--overwrite", bench_.overwrite, "Replace that file.");
    command->callback([this] {
      if (!overrides_.empty() && overrides_[0].find('=') == std::string::npos) {
        input_ = overrides_[0];
        overrides_.erase(overrides_.begin());
        if (input_ == "jobs") {
          bench_.only_jobs = true;
        } else if (std::ranges::count(solver_names(), input_) > 0) {
          bench_.solver = input_;
        } else {
          bench_.input = load();
        }
      }
      bench_.overrides = overrides_;
      bench_.json = json_;
      Document settings = bench_.input.value_or(Document("", "bench"));
      for (const std::string& assignment : overrides_) {
        if (assignment.starts_with("run.")) settings.override(assignment);
      }
      require_joined_tasks(world());
      if (const std::optional<Communicator> ranks = working_ranks(settings)) bench(bench_, *ranks);
    });
  }

  void add_keys() {
    CLI::App* command = app_.add_subcommand("keys", "List the input keys.");
    command->add_option("solver", solver_, "The solver. By default all.");
    command->add_flag("--markdown", markdown_, "Write the reference page.");
    command->callback([this] {
      for (const std::string& name : solver_ ? std::vector{*solver_} : solver_names()) {
        Input input(solver_named(name));
        const std::string text = key_reference(
            "Input keys of the " + name + " solver", [&](Section& section) { input.describe(section); },
            markdown_ ? Markup::markdown : Markup::plain);
        if (world().is_root()) fmt::print("{}", text);
      }
    });
  }

  void list_devices() {
    const Placement placement = place(world(), {DeviceRequest::Kind::cpu, {}});
    if (!world().is_root()) return;
    const auto memory = [](const DeviceInfo& device) { return format_bytes(static_cast<double>(device.total_bytes)); };
    fmt::print("{}, {}\n", placement.descriptions[0], memory(placement.device->info()));
    const GpuList& list = find_gpus();
    for (const DeviceInfo& gpu : list.gpus) {
      fmt::print("GPU {}: {}, {} multiprocessors, {}\n", gpu.number, gpu.name, gpu.processors, memory(gpu));
    }
    if (list.gpus.empty()) fmt::print("no GPU: {}\n", list.why_none);
  }

  Document read() const {
    Document document = Document::load(input_);
    for (const std::string& assignment : overrides_) document.override(assignment);
    return document;
  }

  Document load() {
    std::optional<Document> document;
    world().agree([&] { document = read(); });
    return *document;
  }

  /// Starts a command that writes results, and returns its input. Each task of a launcher may be a shard.
  Document begin(bool is_shard = false) {
    catch_stop_signals();  // Before `world` lets them through.
    if (!is_shard) require_joined_tasks(world());
    std::optional<double> seconds;
    try {
      if (wall_time_) seconds = parse_duration(*wall_time_);
    } catch (const InputError& error) {
      throw InputError(fmt::format("--wall-time: {}", error.what()));
    }
    supervisor_.emplace(world().is_root(), seconds, used_);
    return load();
  }

  OutputFolder folder() const {
    return {output_.value_or(std::filesystem::path(input_).stem().string() + ".out"), overwrite_, resume_};
  }

  Stopwatch used_;
  std::optional<MpiSession> mpi_;
  std::optional<Communicator> world_;
  std::optional<Communicator> roll_call_;  ///< The ranks that fail together. Nothing else uses it.
  std::optional<WorkingRanks> working_;
  std::optional<Supervisor> supervisor_;
  CLI::App app_{"Undula: wave solvers for GPUs and clusters.", "undula"};
  std::string input_;
  std::vector<std::string> overrides_;
  std::optional<std::string> output_;
  bool overwrite_ = false;
  bool resume_ = false;
  std::optional<std::string> wall_time_;
  std::optional<int> ranks_;
  StudyOptions study_;
  GradientRequest gradient_;
  SweepOptions sweep_;
  int ranks_per_case_ = 1;
  std::optional<std::string> table_;
  std::optional<std::string> sketch_;
  BenchOptions bench_;
  std::optional<std::string> json_;
  std::optional<std::string> solver_;
  bool markdown_ = false;
};

}  // namespace
}  // namespace undula

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): `execute` catches all that a command throws.
  // MPICH's abort runs the exit handlers, and HDF5's would close files together with ranks that are still writing.
  H5dont_atexit();
  std::signal(SIGXFSZ, SIG_IGN);  // A write past `ulimit -f` then fails as any other does.
  return undula::CommandLine().execute({argv + 1, argv + argc});
}
