#include "src/engine/case.hpp"

#include <fmt/format.h>

#include "src/engine/recorded_input.hpp"
#include "src/io/geo/georeference.hpp"
#include "src/mesh/stopwatch.hpp"

namespace undula {
namespace {

constexpr double kMostSamples = 1e9;

}  // namespace

Case::Case(Document document, const Communicator& communicator, const Options& options)
    : hardware_(std::make_shared<Hardware>()), document_(std::move(document)), checksum_(input_checksum(document_)) {
  const Stopwatch watch;
  const bool is_rehearsal = options.rehearsed_ranks.has_value();
  choose_by_trials(communicator, options);
  communicator.agree([&] {
    read(options.rehearsed_ranks.value_or(communicator.size()), communicator.is_root() && !is_rehearsal, nullptr);
  });

  const RunInput& run = input_->run;
  const DeviceRequest request = is_rehearsal ? DeviceRequest{DeviceRequest::Kind::cpu, {}} : run.request;
  hardware_->placement = options.placed != nullptr && options.placed->request == request
                             ? *options.placed
                             : place(communicator, request, options.local_rank);
  Device& device = *placement().device;
  bool on_cpu = !device.info().is_gpu;
  if (is_rehearsal && run.request.kind != DeviceRequest::Kind::cpu)
    on_cpu = run.request.kind == DeviceRequest::Kind::automatic && find_gpus().gpus.empty();
  any_on_cpu_ = communicator.max(on_cpu ? 1 : 0) > 0;
  choose_numerics(on_cpu);
  const bool is_timed = run.request.kind == DeviceRequest::Kind::mixed && !is_rehearsal && communicator.size() > 1 &&
                        run.weights.empty() && run.split.empty();
  if (is_timed) split_by_speed(communicator);
  const auto free = device.available_bytes();
  // Other runs may already hold their shares.
  hardware_->free_bytes = std::min(free, (options.local_rank ? static_cast<double>(device.info().total_bytes) : free) /
                                             placement().local_rank.sharers);
  const auto fit = [&] {
    is_rehearsal ? communicator.agree([&] { fit_rehearsed_memory(); }) : fit_memory(communicator);
  };
  fit();

  hardware_->stream = device.make_stream(false);
  Domain& domain =
      hardware_->domain.emplace(Domain{grid_, is_rehearsal ? Partition(grid_.whole(), {1, 1, 1, 1}) : *partition_,
                                       is_rehearsal ? Communicator::self() : communicator, *hardware_->stream});
  if (options.check_interrupt) domain.check_interrupt = options.check_interrupt;
  connect(domain.communicator, is_rehearsal);
  const bool may_balance = partition_->ranks() > 1 && run.weights.empty() && !is_timed;
  if (const auto work = may_balance ? input_->planner->workload(domain) : std::nullopt) {
    balance(*work);
    if (!is_rehearsal) domain.partition = *partition_;
    fit();
  }
  find_timeline(communicator, nullptr);
  setup_seconds_ = watch.seconds();
}

Case::Case(Document document, const Case& first, const Placement* member)
    : hardware_(member != nullptr ? first.hardware_on(*member) : first.hardware_),
      document_(std::move(document)),
      checksum_(input_checksum(document_)) {
  const Stopwatch watch;
  const Communicator& communicator = domain().communicator;
  communicator.agree([&] { read(communicator.size(), communicator.is_root(), &first); });
  partition_ = first.partition_;
  any_on_cpu_ = first.any_on_cpu_;
  choose_numerics(first.numerics_.is_on_cpu);
  fit_memory(communicator);
  find_timeline(communicator, &first);
  setup_seconds_ = watch.seconds();
}

Case::Case(Document document, const Case& base, LaidOut /*only*/)
    : hardware_(base.hardware_), document_(std::move(document)), timeline_(base.timeline_) {
  read(domain().communicator.size(), false, &base);
}

std::shared_ptr<Case::Hardware> Case::hardware_on(const Placement& member) const {
  auto moved = std::make_shared<Hardware>(Hardware{member, member.device->make_stream(false), {}, free_bytes()});
  moved->domain.emplace(
      Domain{domain().grid, domain().partition, domain().communicator, *moved->stream, domain().transport});
  return moved;
}

void Case::put_aside() { move_to({.device = open_cpu(placement().local_rank.threads)}); }

void Case::move_to(const Placement& member) { hardware_ = hardware_on(member); }

void Case::read(int ranks, bool with_checksums, const Case* first) {
  if (first != nullptr) keep_choices(document_, first->document_.root());
  input_ = read_input(document_);
  if (const std::optional<Repetition> runs = input_->tables->repetition()) {
    throw InputError(fmt::format("{}: this input stands for {} runs; choose one, as in {}={}",
                                 document_.where(runs->key), runs->values.size(), runs->key,
                                 to_toml(runs->values.at(0))));
  }
  lay_out(ranks, first);
  data_files_ = list_data_files(document_, with_checksums);
}

void Case::choose_numerics(bool on_cpu) {
  const int deepest = on_cpu ? needs_.deepest_pass_on_cpu : needs_.deepest_pass;
  numerics_.pass_depth = std::min(deepest, input_->run.pass_depth.value_or(deepest));
  numerics_.is_textbook = input_->run.pass_depth == 1;
  numerics_.is_on_cpu = on_cpu;
}

void Case::find_timeline(const Communicator& communicator, const Case* first) {
  step_limit_ = input_->planner->step_limit(domain(), {input_->time.start, input_->time.end}, numerics_);
  for (const std::optional<Quantity>& exact : input_->exact) {
    if (exact) exact->checked_range(domain(), input_->time.end, kFinite<double>);
  }
  communicator.agree([&] {
    if (input_->solver.stepping == Stepping::adaptive) {
      guess_steps();
    } else {
      first != nullptr && first->timeline_.steps > 0 ? keep_step(first->timeline_) : choose_step();
    }
    document_.raise_complaints();
    input_->planner->review(grid_, timeline_, document_);
    for (const std::unique_ptr<MonitorSpec>& monitor : input_->monitors) monitor->review(timeline_, document_);
    document_.raise_complaints();
  });
}

void Case::require_same_grid(const Grid& fixed) {
  const auto system = [](const Grid& grid) { return grid.georeference ? grid.georeference->mesh.definition : ""; };
  if (grid_.axes == fixed.axes && system(grid_) == system(fixed) && grid_.length_unit == fixed.length_unit) return;
  for (int a = 0; a < grid_.dimension(); ++a) {
    for (int end = 0; end < 2; ++end) {
      const int held = fixed.axes[a].ends[end].layer;
      if (const int needed = grid_.axes[a].ends[end].layer; needed > held && held > 0)
        throw InputError(
            fmt::format("{0}: these values need an absorbing layer of {1} cells, and the Simulation's has {2}; "
                        "boundary.{3}_{4} = {{ kind = \"pml\", cells = {1} }} reserves room when it is made",
                        document_.where("boundary"), needed, held, grid_.axes[a].name(), end == 0 ? "lower" : "upper"));
    }
  }
  throw InputError(
      fmt::format("{}: these values change the sides or the coordinates of the mesh, which are fixed; make "
                  "a new Simulation",
                  document_.where("boundary")));
}

void Case::lay_out(int ranks, const Case* first) {
  input_->planner->shape_mesh(input_->mesh, document_);
  if (first != nullptr && !input_->mesh.adopt(first->input_->mesh)) {
    double finest = INFINITY;
    for (const Axis& axis : input_->mesh.grid().axes) finest = std::min(finest, axis.spacing_range()[0]);
    throw InputError(
        fmt::format("values: they need another mesh than the Simulation has, with cells down to {:.3g}; when it is "
                    "made, mesh.spacing or mesh.zone reserves cells that do not follow the values",
                    finest));
  }
  grid_ = input_->mesh.grid();
  grid_.length_unit = input_->tables->unit_of(grid_.axes[0].name());
  input_->mesh.report(document_);
  for (int a = 0; a < grid_.dimension() && first != nullptr; ++a) {
    for (int end = 0; end < 2; ++end) grid_.axes[a].ends[end].layer = first->grid_.axes[a].ends[end].layer;
  }
  needs_ = input_->planner->lay_out(grid_, input_->run.precision == "double", document_);
  if (first != nullptr) require_same_grid(first->grid_);
  // The planner may have raised the default.
  input_->run.precision = document_.root().find("run")->find("precision")->text;
  numerics_.is_double = input_->run.precision == "double";
  fields_ = input_->planner->fields();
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
  std::ranges::copy(input_->planner->own_monitors().result_names, std::back_inserter(names));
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
        std::ranges::count(input_->planner->own_monitors().file_names, monitor->name + ".h5") > 0) {
      document_.complain(path, "this name is that of one of the solver's results; choose another");
    }
    if (monitor->every && (input_->time.end - input_->time.start) / *monitor->every > kMostSamples) {
      document_.complain(path + ".every",
                         fmt::format("{} makes more than {:g} samples", *monitor->every, kMostSamples));
    }
  }
}

void Case::connect(const Communicator& communicator, bool is_rehearsal) {
  Transport& transport = hardware_->domain->transport;
  if (input_->run.loopback && !communicator.has_mpi() && !is_rehearsal)
    document_.complain("run.loopback", "it needs MPI, which one rank starts only if the input itself sets this key");
  document_.attempt("run.transport",
                    [&] { transport = choose_transport(communicator, *placement().device, input_->run.transport); });
  document_.raise_complaints();
  transport.loops_back = input_->run.loopback && !is_rehearsal;
  transport.is_stressed = input_->run.stress;
}

}  // namespace undula
