#include "src/app/case.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "src/app/recorded_input.hpp"
#include "src/app/shares.hpp"
#include "src/device/host.hpp"
#include "src/mesh/stopwatch.hpp"

namespace undula {
namespace {

/// At the limit itself the shortest wave grows linearly.
constexpr double kShareOfStableStep = 0.99;
constexpr double kMostSteps = 1e12;
constexpr double kMostSamples = 1e9;
/// What `undula check` allows a GPU that it cannot see.
constexpr double kUnseenGpuBytes = 256.0 * (1U << 30U);

}  // namespace

Case::Case(Document document, const Communicator& communicator, std::optional<int> rehearsed_ranks,
           const std::optional<Seat>& seat)
    : document_(std::move(document)), checksum_(input_checksum(document_)) {
  const Stopwatch watch;
  communicator.agree([&] {
    input_ = read_input(document_);
    if (const std::optional<Repetition> runs = input_->model->repetition()) {
      throw InputError(fmt::format("{}: this input stands for {} runs; choose one, as in {}={}",
                                   document_.where(runs->key), runs->values.size(), runs->key,
                                   to_toml(runs->values.at(0))));
    }
    lay_out(rehearsed_ranks.value_or(communicator.size()));
    data_files_ = list_data_files(document_, communicator.is_root() && !rehearsed_ranks);
  });

  const RunInput& run = input_->run;
  placement_ = place(communicator, rehearsed_ranks ? DeviceRequest{DeviceRequest::Kind::cpu, {}} : run.request, seat);
  bool on_cpu = !placement_.device->info().is_gpu;
  if (rehearsed_ranks && run.request.kind != DeviceRequest::Kind::cpu)
    on_cpu = run.request.kind == DeviceRequest::Kind::automatic && find_gpus().gpus.empty();
  any_on_cpu_ = communicator.max(on_cpu ? 1 : 0) > 0;
  const int deepest = on_cpu ? needs_.deepest_pass_on_cpu : needs_.deepest_pass;
  numerics_.pass_depth = std::min(deepest, run.pass_depth.value_or(deepest));
  numerics_.is_textbook = run.pass_depth == 1;
  numerics_.is_on_cpu = on_cpu;
  const bool is_timed = run.request.kind == DeviceRequest::Kind::mixed && !rehearsed_ranks && communicator.size() > 1 &&
                        run.weights.empty() && run.split.empty();
  if (is_timed) split_by_speed(communicator);
  const auto fit = [&] {
    rehearsed_ranks ? communicator.agree([&] { fit_rehearsed_memory(); }) : fit_memory(communicator, seat.has_value());
  };
  fit();

  stream_ = placement_.device->make_stream(false);
  domain_.emplace(Domain{grid_, rehearsed_ranks ? Partition(grid_.whole(), {1, 1, 1, 1}) : *partition_,
                         rehearsed_ranks ? Communicator::self() : communicator, *stream_});
  connect(domain_->communicator);
  const bool may_balance = partition_->ranks() > 1 && run.weights.empty() && !is_timed;
  if (const auto work = may_balance ? input_->model->workload(*domain_) : std::nullopt) {
    balance(*work);
    if (!rehearsed_ranks) domain_->partition = *partition_;
    fit();
  }
  step_limit_ = input_->model->survey(*domain_, {input_->time.start, input_->time.end}, numerics_);
  for (const std::optional<Quantity>& exact : input_->exact) {
    if (exact) exact->survey(*domain_, input_->time.end, kFinite<double>);
  }
  communicator.agree([&] {
    input_->solver.stepping == Stepping::adaptive ? guess_steps() : choose_step();
    document_.raise_complaints();
    input_->model->review(grid_, timeline_, document_);
    for (const std::unique_ptr<MonitorSpec>& monitor : input_->monitors) monitor->review(timeline_, document_);
    document_.raise_complaints();
  });
  setup_seconds_ = watch.seconds();
}

void Case::lay_out(int ranks) {
  input_->model->shape_mesh(input_->mesh, document_);
  grid_ = input_->mesh.grid();
  grid_.length_unit = input_->model->unit_of(grid_.axes[0].name());
  input_->mesh.report(document_);
  needs_ = input_->model->lay_out(grid_, input_->run.precision == "double", document_);
  // The model may have raised the default.
  input_->run.precision = document_.root().find("run")->find("precision")->text;
  numerics_.is_double = input_->run.precision == "double";
  fields_ = input_->model->fields();
  for (std::size_t n = 0; n < fields_.size(); ++n) {
    if (!input_->exact[n]) continue;
    input_->exact[n]->place(grid_, fields_[n].location, document_);
    if (!fields_[n].refusal.empty()) document_.complain(input_->exact[n]->path(), fields_[n].refusal);
  }
  resolve_monitors();
  if (input_->run.weights.empty()) {
    document_.attempt(input_->run.split.empty() ? "mesh" : "run.split",
                      [&] { split(ranks, needs_.least_nodes_per_rank); });
  } else {
    document_.attempt("run.weights", [&] { split_by_weight(ranks, input_->run.weights); });
  }
  document_.raise_complaints();
}

std::vector<std::string> Case::solver_results() const {
  std::vector<std::string> names = input_->solver.results;
  std::ranges::copy(input_->model->own_result_names(), std::back_inserter(names));
  return names;
}

void Case::resolve_monitors() {
  for (const std::unique_ptr<MonitorSpec>& monitor : input_->monitors) {
    const std::string path = "monitor." + monitor->name;
    monitor->resolve({grid_, fields_, numerics_.is_double}, document_);
    for (const FieldInfo& field : monitor->fields()) {
      if (!field.refusal.empty()) document_.complain(path + ".fields", field.refusal);
    }
    if ((std::ranges::count(solver_results(), monitor->name) > 0 && !monitor->result_names().empty()) ||
        std::ranges::count(input_->model->own_file_names(), monitor->name + ".h5") > 0) {
      document_.complain(path, "this name is that of one of the solver's results; choose another");
    }
    if (monitor->every && (input_->time.end - input_->time.start) / *monitor->every > kMostSamples) {
      document_.complain(path + ".every",
                         fmt::format("{} makes more than {:g} samples", *monitor->every, kMostSamples));
    }
  }
}

void Case::split(int ranks, int least) {
  const Box whole = grid_.whole();
  std::vector<int> given = input_->run.split;
  if (needs_.cuts_only_last_axis) {
    std::vector<int> slabs(grid_.axes.size(), 1);
    slabs.back() = ranks;
    if (!given.empty() && given != slabs) {
      throw InputError(fmt::format("this solver cuts only its last axis: expected [{}], found [{}]",
                                   fmt::join(slabs, ", "), fmt::join(given, ", ")));
    }
    given = slabs;
  }
  if (given.empty()) {
    partition_ = Partition::best(whole, ranks, least);
  } else {
    double product = 1;
    for (const int count : given) product *= count;
    if (given.size() != grid_.axes.size() || product != ranks) {
      throw InputError(fmt::format("expected {} counts whose product is the number of ranks, {}; found [{}]",
                                   grid_.dimension(), ranks, fmt::join(given, ", ")));
    }
    Index counts{1, 1, 1, 1};
    std::ranges::copy(given, counts.begin());
    partition_.emplace(whole, counts);
  }
  if (partition_ && partition_->leaves_each(least)) return;
  std::vector<int> nodes(grid_.axes.size());
  for (int a = 0; a < grid_.dimension(); ++a) nodes[a] = whole.extent(a);
  throw InputError(
      fmt::format("a mesh of {} nodes is too small for {} ranks, each of which needs {} along every axis "
                  "that is cut; use fewer ranks or more cells",
                  fmt::join(nodes, " x "), ranks, least));
}

void Case::split_by_weight(int ranks, const std::vector<double>& weights) {
  if (std::ssize(weights) != ranks)
    throw InputError(fmt::format("expected one for each of the {} ranks, found {}", ranks, weights.size()));
  const int axis = grid_.dimension() - 1;
  partition_.emplace(grid_.whole(), axis, weights);
  for (int rank = 0; rank < ranks; ++rank) {
    if (ranks == 1 || partition_->owned(rank).extent(axis) >= needs_.least_nodes_per_rank) continue;
    throw InputError(fmt::format("they leave rank {} too few cells: it needs {} along {}", rank,
                                 needs_.least_nodes_per_rank, grid_.axes[axis].name()));
  }
}

void Case::split_by_speed(const Communicator& communicator) {
  std::vector<double> speeds = measure_speeds(*input_, placement_, communicator);
  const int count = grid_.whole().extent(grid_.dimension() - 1);
  // A CPU rank that lags holds up every GPU, while one that idles costs little. So it is given a margin, and is charged
  // for its halos and for an absorbing layer, which in a thin slab are most of the work.
  const double overhead =
      2 * (grid_.axes.back().ends[1].layer + needs_.least_nodes_per_rank * needs_.deepest_pass_on_cpu);
  const double total = std::accumulate(speeds.begin(), speeds.end(), 0.0);
  const std::vector<int> gpus = communicator.all_gather(placement_.device->info().is_gpu ? 1 : 0);
  bool helps = true;
  for (std::size_t rank = 0; rank < speeds.size() && std::ranges::max(gpus) > 0; ++rank) {
    if (gpus[rank] != 0) continue;
    const double left = 0.8 * speeds[rank] - overhead * total / count;
    helps = helps && left > 0;
    speeds[rank] = std::max(left, 1e-6 * speeds[rank]);
  }
  if (!helps)
    document_.warn("run.device",
                   R"(on this mesh a CPU rank costs more than it gives; "gpu" with a rank for each card is faster)");
  document_.attempt("run.device", [&] {
    split_by_weight(communicator.size(), share_out(count, speeds, needs_.least_nodes_per_rank));
  });
  document_.raise_complaints();
}

void Case::connect(const Communicator& communicator) {
  Transport& transport = domain_->transport;
  document_.attempt("run.transport",
                    [&] { transport = choose_transport(communicator, *placement_.device, input_->run.transport); });
  document_.raise_complaints();
  transport.loops_back = input_->run.loopback;
  transport.is_stressed = input_->run.stress;
}

void Case::balance(const Workload& work) {
  const int least = needs_.least_nodes_per_rank;
  partition_ = input_->run.split.empty() ? Partition::best(grid_.whole(), partition_->ranks(), least, &work)
                                         : Partition(grid_.whole(), partition_->split(), work, least);
}

void Case::fit_memory(const Communicator& communicator, bool shares_with_other_runs) {
  const auto free = static_cast<double>(placement_.device->free_bytes());
  const auto total = static_cast<double>(placement_.device->info().total_bytes);
  // Other runs may already hold their shares.
  const double mine = std::min(free, (shares_with_other_runs ? total : free) / placement_.seat.sharers);
  // The tightest rank decides for all, since all must take the same passes.
  fit_memory([&] {
    const auto all = communicator.all_gather(std::array{memory_bytes(partition_->owned(communicator.rank())), mine});
    const auto tightest = std::ranges::max_element(all, {}, [](const auto& rank) { return rank[0] / rank[1]; });
    return Room{(*tightest)[0], (*tightest)[1], placement_.descriptions[tightest - all.begin()]};
  });
}

void Case::fit_rehearsed_memory() {
  const auto within = [&](double bytes, const std::string& where) {
    fit_memory([&] { return Room{memory_bytes(), bytes, where}; });
  };
  const auto host = static_cast<double>(host_total_bytes());
  if (input_->run.request.kind == DeviceRequest::Kind::cpu) return within(host, "this machine");
  const GpuList& list = find_gpus();
  if (!list.gpus.empty()) return within(static_cast<double>(list.gpus[0].total_bytes), list.gpus[0].name);
  if (input_->run.request.kind != DeviceRequest::Kind::automatic) return within(kUnseenGpuBytes, "any GPU");
  within(host, "this machine, which has no GPU; run.device = \"gpu\" plans for one");
}

void Case::fit_memory(const std::function<Room()>& tightest) {
  const Room fastest = tightest();
  if (fastest.wanted <= fastest.available) return;
  if (!input_->run.pass_depth) numerics_.pass_depth = 1;
  const Room leanest = tightest();
  if (leanest.wanted <= leanest.available) {
    return document_.warn("mesh", fmt::format("the fastest path needs {} a rank and {} is free, so this run takes a "
                                              "leaner one, which is slower",
                                              format_bytes(fastest.wanted), format_bytes(fastest.available)));
  }
  throw InputError(
      fmt::format("{}: {:.3g} cells are too many for memory: each rank needs {} and can have {} ({}); use "
                  "fewer cells, or more ranks on more devices",
                  document_.where("mesh"), grid_.cell_count(), format_bytes(leanest.wanted),
                  format_bytes(leanest.available), leanest.where));
}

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
  if (time.step || time.courant) intervals.clear();
  timeline_ = Timeline::dividing(time.start, time.end, longest, intervals);
  if (time.step && timeline_.step < *time.step * (1 - 1e-9)) {
    document_.warn(path, fmt::format("{} does not divide the run, so the step is {:.9g}", *time.step, timeline_.step));
  }
  if (is_limited && !time.step && !time.courant) document_.root().find("time")->set("step", Node::of(timeline_.step));
}

void Case::continue_from(double time, double step) {
  const TimeInput& span = input_->time;
  if (span.end < time - step)
    throw InputError(
        fmt::format("{}: it is {}, but the run has reached {:.9g}", document_.where("time.end"), span.end, time));
  if (timeline_.adaptive || time == span.start) return;
  const double steps = parts_needed((std::max(span.end, time) - span.start) / step);
  const double end = span.start + steps * step;
  const bool divides = std::abs(end - span.end) < 1e-6 * step;
  if (!divides)
    document_.warn("time.end",
                   fmt::format("the stored step of {:.9g} does not divide the run, so it ends at {:.9g}", step, end));
  timeline_ = {span.start, divides ? span.end : end, step, static_cast<std::int64_t>(steps)};
}

double Case::memory_bytes(const Box& owned) const {
  double bytes = input_->model->memory_bytes(grid_, owned, numerics_);
  for (const std::unique_ptr<MonitorSpec>& monitor : input_->monitors)
    bytes += monitor->memory_bytes() * static_cast<double>(owned.size()) / static_cast<double>(grid_.whole().size());
  return bytes;
}

double Case::disk_bytes() const {
  double bytes = 0;
  for (const std::unique_ptr<MonitorSpec>& monitor : input_->monitors) bytes += monitor->disk_bytes(timeline_);
  return bytes;
}

double Case::least_disk_bytes() const {
  // A run that ends on a condition may well have no more than its first samples.
  const bool may_end_early = document_.root().find("time")->find("decay") != nullptr;
  const Timeline sure = may_end_early ? Timeline{timeline_.start, timeline_.start, timeline_.step, 0} : timeline_;
  double bytes = 0;
  for (const std::unique_ptr<MonitorSpec>& monitor : input_->monitors)
    bytes += monitor->compresses() ? 0 : monitor->disk_bytes(sure);
  for (const FieldInfo& field : fields_) {
    if (input_->run.checkpoint_seconds && !field.is_derived)
      bytes += grid_.cell_count() * (numerics_.is_double ? 8 : 4);
  }
  return bytes;
}

}  // namespace undula
