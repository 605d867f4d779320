#include "src/app/bench.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "src/app/bench_jobs.hpp"
#include "src/engine/json.hpp"
#include "src/engine/solvers.hpp"
#include "src/formula/spelling.hpp"
#include "src/io/text_file.hpp"
#include "src/mesh/stopwatch.hpp"

namespace undula {
namespace {

namespace fs = std::filesystem;

/// A folder for the cases' results, gone when the benchmark ends.
class ScratchFolder {
 public:
  explicit ScratchFolder(const Communicator& communicator) : is_owner_(communicator.is_root()) {
    std::string name;
    communicator.agree([&] {
      if (!is_owner_) return;
      name = "undula-bench-XXXXXX";
      if (mkdtemp(name.data()) == nullptr) throw InputError("bench needs a working directory that it can write to");
    });
    path_ = communicator.all_gather(name)[0];
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    if (is_owner_) fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }

 private:
  bool is_owner_;
  fs::path path_;
};

/// Bytes a second: the median of nine copies, after one to warm up.
double copy_rate(Stream& stream, void* to, const void* from, std::size_t bytes) {
  std::vector<double> seconds(10);
  for (double& taken : seconds) {
    const Stopwatch watch;
    stream.copy(to, from, bytes);
    stream.synchronize();
    taken = watch.seconds();
  }
  std::sort(seconds.begin() + 1, seconds.end());
  return static_cast<double>(bytes) / seconds[5];
}

Json measure_copies(Device& device) {
  const std::unique_ptr<Stream> stream = device.make_stream(false);
  const std::size_t bytes = std::min(device.free_bytes() / 4, std::size_t{1} << (device.info().is_gpu ? 31U : 28U));
  const std::size_t moved = std::min(bytes, std::size_t{1} << 26U);
  std::vector<char> pageable(moved);
  for (std::size_t n = 0; n < moved; ++n) pageable[n] = static_cast<char>(n * 2654435761U >> 13U);
  const Buffer<char> from(device, bytes);
  const Buffer<char> to(device, bytes);
  for (std::size_t offset = 0; offset + moved <= bytes; offset += moved)
    stream->copy(from.data() + offset, pageable.data(), moved);

  Json rates{{"device_copy", 2 * copy_rate(*stream, to.data(), from.data(), bytes)}};
  if (!device.info().is_gpu) return rates;
  const Buffer<char> pinned(device, moved, Space::pinned);
  rates["pageable_to_host"] = copy_rate(*stream, pageable.data(), from.data(), moved);
  rates["pageable_to_device"] = copy_rate(*stream, to.data(), pageable.data(), moved);
  rates["pinned_to_host"] = copy_rate(*stream, pinned.data(), from.data(), moved);
  rates["pinned_to_device"] = copy_rate(*stream, to.data(), pinned.data(), moved);
  return rates;
}

class Bench {
 public:
  Bench(const BenchOptions& options, const Communicator& communicator)
      : options_(options), communicator_(communicator), scratch_(communicator) {}

  void run() {
    const bool wants_jobs = options_.only_jobs ||
                            (!options_.input && !options_.solver && std::ranges::all_of(options_.overrides, is_of_run));
    report_device(placement_of(options_.input.value_or(trial())));
    if (!options_.only_jobs) time_cases();
    if (wants_jobs) time_jobs();
    if (options_.json && communicator_.is_root()) write_text(*options_.json, json_text(json_));
  }

 private:
  void print(const std::string& text) const {
    if (communicator_.is_root()) fmt::print("{}", text);
    std::fflush(stdout);
  }

  static bool is_of_run(const std::string& assignment) { return assignment.starts_with("run."); }

  Document overridden(Document document) const {
    for (const std::string& assignment : options_.overrides) document.override(assignment);
    return document;
  }

  /// A small input with the user's [run].
  Document trial() const {
    Document document = bench_document(all_solvers()[0], {}, false);
    for (const std::string& assignment : options_.overrides) {
      if (is_of_run(assignment)) document.override(assignment);
    }
    return document;
  }

  Placement placement_of(Document document) const {
    DeviceRequest request;
    communicator_.agree([&] { request = read_input(document)->run.request; });
    return place(communicator_, request);
  }

  void time_cases() {
    print(fmt::format("\n{:<25}{:>17}{:>7}{:>7}{:>10}{:>10}{:>10}{:>9}{:>12}\n", "case", "cells", "steps", "depth",
                      "Gcell/s", "us/step", "textbook", "gain", "bytes/cell"));
    if (options_.input) return time_case(options_.input->file().filename().string(), *options_.input);
    for (const SolverInfo& solver : all_solvers()) {
      if (options_.solver && options_.solver != solver.name) continue;
      for (const BenchCase& each : solver.bench_cases)
        time_case(solver.name + ", " + each.title, overridden(bench_document(solver, each, on_gpu_)));
    }
  }

  /// From reading the input to closing the last file.
  void time_jobs() {
    print(fmt::format("\n{:<25}{:>17}{:>7}{:>9}{:>9}{:>9}{:>10}{:>12}\n", "job", "cells", "steps", "seconds", "set-up",
                      "finish", "Gcell/s", "bytes/cell"));
    for (const auto& [name, document] : bench_jobs(on_gpu_)) {
      try {
        time_job(name, overridden(document));
      } catch (const InputError& error) {
        print(fmt::format("{:<25}not run: {}\n", name, error.what()));
      }
    }
  }

  void time_job(const std::string& name, const Document& document) {
    const Stopwatch watch;
    Case plan(document, communicator_);
    const Outcome outcome = run_case(plan, {scratch_.path() / name, true}, Voice::silent, supervisor_);
    const double seconds = communicator_.max(watch.seconds());
    if (communicator_.is_root()) fs::remove_all(scratch_.path() / name);
    const Grid& grid = plan.domain().grid;
    const double bytes_per_cell = static_cast<double>(outcome.device_bytes) / grid.cell_count();
    print(fmt::format("{:<25}{:>17}{:>7}{:>9.2f}{:>9.2f}{:>9.2f}{:>10.4g}{:>12.1f}\n", name, describe_cells(grid),
                      outcome.steps, seconds, outcome.seconds.setup, outcome.seconds.finish,
                      outcome.cell_updates_per_second / 1e9, bytes_per_cell));
    json_["jobs"].push_back({{"job", name},
                             {"cells", static_cast<std::int64_t>(grid.cell_count())},
                             {"steps", outcome.steps},
                             {"seconds", seconds},
                             {"setup_seconds", outcome.seconds.setup},
                             {"finish_seconds", outcome.seconds.finish},
                             {"kernels", Json(outcome.kernels)},
                             {"cell_updates_per_second", outcome.cell_updates_per_second},
                             {"device_bytes_per_cell", bytes_per_cell}});
  }

  void report_device(const Placement& placement) {
    on_gpu_ = communicator_.all_gather(placement.device->info().is_gpu ? 1 : 0)[0] != 0;
    json_["devices"] = placement.descriptions;
    if (!communicator_.is_root()) return;
    print(describe_devices(placement));
    json_["bytes_per_second"] = measure_copies(*placement.device);
    for (const auto& [name, rate] : json_["bytes_per_second"].items()) {
      std::string label = name;
      std::ranges::replace(label, '_', ' ');
      print(fmt::format("  {:<20}{:7.1f} GB/s{}\n", label, rate.get<double>() / 1e9,
                        name == "device_copy" ? " (read and written)" : ""));
    }
  }

  Outcome run_once(Case& plan) { return run_case(plan, {scratch_.path(), true}, Voice::silent, supervisor_); }

  void time_case(const std::string& title, Document document) {
    Case plan(document, communicator_);
    std::vector<Outcome> outcomes(options_.repeats);
    for (Outcome& outcome : outcomes) outcome = run_once(plan);
    std::ranges::sort(outcomes, {}, &Outcome::step_seconds);
    const Outcome& median = outcomes[outcomes.size() / 2];
    document.override("run.pass_depth=1");
    Case plain(document, communicator_);
    const Outcome textbook = run_once(plain);

    const Grid& grid = plan.domain().grid;
    const double step_seconds = median.step_seconds / static_cast<double>(median.steps);
    const double bytes_per_cell = static_cast<double>(median.device_bytes) / grid.cell_count();
    print(fmt::format("{:<25}{:>17}{:>7}{:>7}{:>10.4g}{:>10.5g}{:>10.4g}{:>8.1f}x{:>12.1f}\n", title,
                      describe_cells(grid), median.steps, plan.numerics().pass_depth,
                      median.cell_updates_per_second / 1e9, 1e6 * step_seconds, textbook.cell_updates_per_second / 1e9,
                      textbook.step_seconds / median.step_seconds, bytes_per_cell));
    Json entry{{"case", title},
               {"mesh", describe_cells(grid)},
               {"cells", static_cast<std::int64_t>(grid.cell_count())},
               {"steps", median.steps},
               {"precision", plan.input().run.precision},
               {"pass_depth", plan.numerics().pass_depth},
               {"kernels", Json(median.kernels)},
               {"cell_updates_per_second", median.cell_updates_per_second},
               {"seconds_per_step", step_seconds},
               {"textbook_cell_updates_per_second", textbook.cell_updates_per_second},
               {"device_bytes_per_cell", bytes_per_cell}};
    for (const Outcome& outcome : outcomes) entry["step_seconds"].push_back(outcome.step_seconds);
    json_["cases"].push_back(entry);
  }

  const BenchOptions& options_;
  const Communicator& communicator_;
  ScratchFolder scratch_;
  Supervisor supervisor_{false};
  bool on_gpu_ = false;
  Json json_ = json_header();
};

}  // namespace

void bench(const BenchOptions& options, const Communicator& communicator) {
  communicator.agree([&] {
    if (!options.json || !communicator.is_root()) return;
    if (fs::is_regular_file(*options.json) && !options.overwrite) {
      throw InputError(fmt::format("--json: {} exists; replace it with --overwrite, or choose another name",
                                   quote(options.json->string())));
    }
    if (access(fs::absolute(*options.json).parent_path().c_str(), W_OK) == 0 && !fs::is_directory(*options.json))
      return;
    throw InputError(fmt::format("--json: cannot write {}", quote(options.json->string())));
  });
  Bench(options, communicator).run();
}

}  // namespace undula
