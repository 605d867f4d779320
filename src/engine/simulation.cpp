#include "src/engine/simulation.hpp"

#include <fmt/format.h>

#include "src/device/callers_settings.hpp"
#include "src/device/host.hpp"

namespace undula {
namespace {

void require_free_key(const std::string& path) {
  const auto holds = [&](const char* table) { return is_under(path, table); };
  if (path == "time" || std::ranges::any_of(std::array{"solver", "mesh", "run", "time.step", "time.courant"}, holds))
    throw InputError(
        fmt::format("values: {}: this is fixed when a Simulation is made; give it in its overrides", path));
}

/// Steps that take a fraction of a second, so that an interrupt is soon heeded.
int slice_steps(const Case& plan) {
  const double cells = plan.domain().grid.cell_count() / plan.partition().ranks();
  const double steps = std::clamp<double>((plan.any_on_cpu() ? 5e7 : 1e10) / cells, kStepMultiple, kLongestBatch);
  return round_down(static_cast<int>(steps), kStepMultiple);
}

}  // namespace

void require_room_for_results(const Case& plan, double count) {
  constexpr double kHarmlessBytes = 1 << 26;
  const double bytes = count * plan.least_disk_bytes();
  if (bytes < kHarmlessBytes) return;
  const double room = static_cast<double>(host_free_bytes()) / plan.domain().communicator.node().size();
  plan.domain().communicator.agree([&] {
    if (bytes > room)
      throw InputError(
          fmt::format("{}: the results take {} of memory, and {} is free; record less, or use undula.run, "
                      "which writes them to files",
                      plan.document().where("monitor"), format_bytes(bytes), format_bytes(room)));
  });
}

void Overrides::take_named_arrays(const Node& value, const Overrides& all) {
  if (const auto named = all.arrays.find(value.text); named != all.arrays.end()) arrays.insert(*named);
  for (const Node& child : value.children) take_named_arrays(child, all);
}

void Overrides::apply(Document& document, const std::string& origin) const {
  for (const auto& [name, array] : arrays) document.add_array(name, array);
  for (const Assignment& key : keys) document.override(key, origin);
}

Simulation::Simulation(Document input, const Communicator& communicator, Observer observer)
    : input_(std::move(input)), observer_(std::move(observer)) {
  const CallersSettings settings(input_.text_of("run.device") != R"("cpu")");
  Case::Options options{};
  if (communicator.size() == 1)
    options.check_interrupt = [this] {
      if (observer_ && observer_({})) throw Interrupted();
    };
  Document first = input_;
  communicator.agree([&] {
    Document read = input_;
    const std::optional<Repetition> runs = read_input(read)->tables->repetition();
    if (runs) first.override({repetition_key_ = runs->key, runs->values.at(0)}, "the Simulation");
  });
  first_ = std::make_shared<Case>(std::move(first), communicator, options);
  reservations_ = first_->input().planner->reservations(first_->document());
  last_files_ = first_->data_files();
  require_room_for_results(*first_);
  if (repetition_key_.empty()) built_.emplace(first_);
}

std::vector<std::string> Simulation::warnings() const {
  std::vector<std::string> all = first_->document().warnings();
  if (built_) std::ranges::copy(built_->warnings, std::back_inserter(all));
  return all;
}

void Simulation::take_up(Observer observer) {
  const Placement& placement = first_->placement();
  omp_set_num_threads(placement.local_rank.threads);
  if (placement.device->info().is_gpu) make_gpu_current(placement.device->info().number);
  observer_ = std::move(observer);
}

Simulation::Result Simulation::run(const Overrides& values, Observer observer) {
  const Stopwatch watch;
  const CallersSettings settings(first_->placement().device->info().is_gpu);
  take_up(std::move(observer));
  ensemble_.reset();
  std::shared_ptr<const Case> plan = plan_for(values);
  try {
    make_ready(std::move(plan), values);
    std::string failure;
    Result result = complete(
        *built_, watch.seconds(), [this](double share) { heed(share); }, failure);
    return failure.empty() ? std::move(result) : throw RunFailure(failure);
  } catch (...) {
    built_.reset();
    throw;
  }
}

bool Simulation::have_changed(const std::vector<DataFile>& files) const {
  return first_->domain().communicator.max(std::ranges::any_of(files, &DataFile::has_changed) ? 1 : 0) > 0;
}

Document Simulation::document_for(const Overrides& values) const {
  Document document = input_;
  for (const Assignment& key : reservations_) document.set(key.path, key.value, "the Simulation");
  first_->domain().communicator.agree([&] {
    for (const Assignment& key : values.keys) require_free_key(key.path);
    values.apply(document, "values");
  });
  return document;
}

std::shared_ptr<const Case> Simulation::plan_for(const Overrides& values) {
  if (values.keys.empty() && !have_changed(first_->data_files())) return first_;
  if (have_changed(last_files_)) input_.renew_memo();
  Document document = document_for(values);
  try {
    auto plan = std::make_shared<Case>(std::move(document), *first_);
    // The memo is trusted only for the files that are watched.
    if (!std::ranges::equal(plan->data_files(), last_files_, {}, &DataFile::path, &DataFile::path)) input_.renew_memo();
    last_files_ = plan->data_files();
    require_room_for_results(*plan);
    return plan;
  } catch (...) {
    input_.renew_memo();
    throw;
  }
}

/// By the cheapest way: as it is, reset to its initial state, renewed with other values, or built anew.
void Simulation::make_ready(std::shared_ptr<const Case> plan, const Overrides& values) {
  std::set<std::string> keys;
  for (const Assignment& key : values.keys) keys.insert(key.path);
  if (built_ && built_->plan == plan && !built_->has_run) return;
  if (built_ && built_->plan == plan && built_->initial_state) {
    built_->initial_state->enter("solver");
    return built_->stepper->checkpoint(*built_->initial_state);
  }
  const auto is_alike = [&](const Case& last) {
    const bool differs =
        last.numerics() != plan->numerics() ||
        !std::ranges::equal(last.data_files(), plan->data_files(), {}, &DataFile::stamp, &DataFile::stamp);
    return plan->domain().communicator.max(differs ? 1 : 0) == 0;
  };
  if (built_ && built_->has_run && is_alike(*built_->plan)) {
    built_->keys.insert(keys.begin(), keys.end());
    if (plan->input().planner->renew(*built_->stepper, plan->timeline(), built_->keys)) {
      built_->initial_state.reset();
      built_->plan = std::move(plan);
      built_->keys = std::move(keys);
      return;
    }
  }
  built_.emplace(std::move(plan)).keys = std::move(keys);
}

Simulation::Result Simulation::complete(Built& built, double setup_seconds, const Heed& heed, std::string& failure,
                                        Recording* recording) const {
  const Case& plan = *built.plan;
  Recording plain;
  Recording& kept = recording != nullptr ? *recording : plain;
  MemorySink& sink = *(kept.sink = std::make_unique<MemorySink>(provenance_of(plan.input(), plan.document())));
  Run& run = *(kept.run = std::make_unique<Run>(plan, *built.stepper, built.taps, sink));
  Outcome& outcome = run.outcome();
  outcome.seconds.setup = setup_seconds;
  outcome.findings.warnings = built.warnings;
  kept.adjoint ? run.open(*kept.adjoint, kept.with_monitors) : run.open();
  built.has_run = true;
  // A copy of the state must leave the device to the caller's own work.
  if (built.plan == first_ && !built.initial_state && !kept.adjoint &&
      plan.domain().communicator.max(plan.memory_bytes() / plan.free_bytes()) < 1.0 / 8) {
    StateCopy& copy = built.initial_state.emplace(plan.domain());
    copy.enter("solver");
    built.stepper->checkpoint(copy);
    copy.seal();
  }
  run.begin();
  for (const int slice = slice_steps(plan); !run.is_over();) {
    run.step(slice);
    run.observe();
    heed(run.clock().share_done());
  }
  failure = outcome.failure;
  if (!failure.empty()) return {{}, summary_json(plan, outcome), sink.provenance().input, {}};
  run.end_loop();
  for (std::size_t n = 0; n < run.monitor_count(); ++n) {
    run.conclude(n);
    heed(1);
  }
  run.close();
  std::vector<std::string> warnings = plan.document().warnings();
  std::ranges::copy(outcome.findings.warnings, std::back_inserter(warnings));
  Result result{sink.take_records(), summary_json(plan, outcome), sink.provenance().input, std::move(warnings),
                outcome.findings.results};
  for (const auto& [monitor, record] : result.records) {
    for (const Record::Variable& array : record.arrays) result.shapes[{monitor, array.name}] = array.shape;
  }
  return result;
}

void Simulation::heed(double share) const {
  if (first_->domain().communicator.max(observer_ && observer_(share) ? 1 : 0) > 0) throw Interrupted();
}

}  // namespace undula
