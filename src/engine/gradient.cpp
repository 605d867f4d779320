#include "src/engine/gradient.hpp"

#include <fmt/format.h>

#include "src/device/callers_settings.hpp"
#include "src/engine/differences.hpp"
#include "src/engine/unknowns.hpp"

namespace undula {
namespace {

/// Of a device's memory, for the forward field. The rest is left to the caller's own work.
constexpr double kKeptShare = 0.25;
/// An ensemble fills most of the memory by its members' estimates, which count the forward field so many times.
constexpr double kKeptWeight = 3;
constexpr double kGibibyte = 1 << 30;

/// Adds up what the runs find in the order of their numbers, whatever order they end in.
class OrderedSum {
 public:
  void add(std::size_t number, Gradient::Found found) {
    const std::lock_guard lock(mutex_);
    waiting_[number] = std::move(found);
    while (auto next = waiting_.extract(added_)) {
      for (auto& [key, derivative] : next.mapped().derivatives) sum_.derivatives[key].add(std::move(derivative));
      for (const auto& [kernel, share] : next.mapped().kernels) sum_.kernels[kernel] += share;
      for (const auto& [name, value] : next.mapped().results) sum_.results[name] += value;
      for (const std::string& warning : next.mapped().warnings) {
        if (std::ranges::count(sum_.warnings, warning) == 0) sum_.warnings.push_back(warning);
      }
      ++added_;
    }
  }

  Gradient::Found take() {
    sum_.kernels = kernel_shares(sum_.kernels, Communicator::self());
    return std::move(sum_);
  }

 private:
  std::mutex mutex_;
  std::map<std::size_t, Gradient::Found> waiting_;
  std::size_t added_ = 0;
  Gradient::Found sum_;
};

std::vector<double> read(const MemoryArray& array, const ArrayIndex& start, const ArrayIndex& count) {
  std::vector<double> values(std::accumulate(count.begin(), count.end(), std::int64_t{1}, std::multiplies()));
  array.read(start, count, values.data());
  return values;
}

}  // namespace

Gradient::Gradient(Simulation& simulation, Overrides values, std::vector<std::string> keys,
                   Simulation::Observer observer)
    : simulation_(simulation), values_(std::move(values)), keys_(std::move(keys)) {
  const CallersSettings settings(simulation_.first_->placement().device->info().is_gpu);
  simulation_.take_up(std::move(observer));
  simulation_.built_.reset();
  Overrides one = values_;
  if (!simulation_.repetition_key().empty()) {
    whole_document_ = simulation_.document_for(values_);
    simulation_.first_->domain().communicator.agree([&] {
      whole_input_ = read_input(*whole_document_);
      repeated_ = whole_input_->tables->repetition();
    });
    if (repeated_) one.keys.push_back({repeated_->key, repeated_->values.at(0)});
  }
  // A case of its own, since a planner serves one stepper at a time.
  const Document input = simulation_.document_for(one);
  taped_ = plan_run(input,
                    one.keys.empty() ? std::make_shared<Case>(input, *simulation_.first_) : simulation_.plan_for(one));
  storage_ = taped_->recording.adjoint->storage() + (repeated_ ? " for each run, as it is taken back" : "");
  member_bytes_ = taped_->plan->memory_bytes() + kKeptWeight * taped_->recording.adjoint->kept_bytes();
  by_runs_ = taped_->by_runs;
  if (!by_runs_.empty()) storage_ += "; some numbers take two more runs each";
  repeated_ ? taped_.reset() : simulation_.ensemble_.reset();
}

std::unique_ptr<Gradient::Taped> Gradient::plan_run(const Document& input, std::shared_ptr<const Case> plan) const {
  auto taped = std::make_unique<Taped>();
  taped->plan = std::move(plan);
  const Case& own = *taped->plan;
  const RunInput& run = own.input().run;
  const double free =
      std::max(0.0, std::min(own.free_bytes(), own.domain().device().available_bytes()) - 2 * own.memory_bytes());
  std::vector<Unknown> unknowns;
  for (const Unknown& unknown : find_unknowns(keys_, input, own)) {
    if (unknown.is_array() || !own.input().planner->differentiable_tables().empty()) {
      unknowns.push_back(unknown);
      continue;
    }
    unknown.refuse_moved_jumps("round it off, as with tanh");
    taped->by_runs.push_back({unknown, *own.document().find(unknown.path)});
  }
  taped->recording.adjoint =
      own.input().planner->make_adjoint({own.domain(), own.timeline(), own.numerics(), own.input().monitors, unknowns,
                                         run.gradient_storage == "every_step",
                                         run.gradient_memory ? *run.gradient_memory * kGibibyte : kKeptShare * free});
  for (const auto& [key, reaches] : taped->recording.adjoint->left_to_runs()) {
    const Unknown& unknown = *std::ranges::find(unknowns, key, &Unknown::key);
    taped->by_runs.push_back({unknown, *own.document().find(unknown.path), reaches});
  }
  return taped;
}

Simulation::Result Gradient::record(Taped& taped, const Simulation::Heed& heed) const {
  const Stopwatch watch;
  taped.built.emplace(taped.plan);
  std::string failure;
  Simulation::Result result = simulation_.complete(*taped.built, taped.plan->setup_seconds() + watch.seconds(), heed,
                                                   failure, &taped.recording);
  if (!failure.empty()) throw RunFailure(failure);
  if (taped.recording.with_monitors)
    taped.weights = {*taped.plan, taped.recording.run->outcome().findings.results, result.records};
  return result;
}

Simulation::Result Gradient::run(Simulation::Observer observer) {
  const CallersSettings settings(simulation_.first_->placement().device->info().is_gpu);
  simulation_.take_up(std::move(observer));
  Simulation::Result result = record(*taped_, [this](double share) { simulation_.heed(share); });
  shapes_ = {result.shapes};
  return result;
}

Simulation::Results Gradient::run_all(Simulation::Observer observer) {
  Simulation::Results results = simulation_.run_all({values_}, {}, std::move(observer), member_bytes_);
  for (const Simulation::Result& result : results.cases) shapes_.push_back(result.shapes);
  for (const auto& [name, record] : results.records) {
    if (repeated_->pull && repeated_->key.starts_with("monitor." + name + ".")) combined_from_[name] = record;
  }
  return results;
}

Cotangents Gradient::cotangents_of(const Seeds& seeds, std::size_t run) const {
  Cotangents cotangents;
  for (const auto& [name, array] : seeds.arrays) {
    ArrayIndex start(array.shape.size());
    ArrayIndex count = array.shape;
    if (repeated_) {
      // Only the root has seen the shapes of traces, which may differ from run to run.
      const auto own = shapes_.at(run).find(name);
      std::array<std::int64_t, 8> shape{};
      if (own != shapes_[run].end()) std::ranges::copy(own->second, shape.begin());
      shape = simulation_.first_->domain().communicator.all_gather(shape)[0];
      if (shape[0] == 0) continue;
      start[0] = static_cast<std::int64_t>(run);
      count[0] = 1;
      std::copy_n(shape.begin(), count.size() - 1, count.begin() + 1);
    }
    cotangents.add(name.first, name.second, read(array, start, count));
  }
  return cotangents;
}

std::vector<Cotangents> Gradient::pull_combined(const Seeds& seeds) const {
  std::vector<Cotangents> each(repeated_->values.size());
  Cotangents combined;
  for (const auto& [name, array] : seeds.arrays) {
    if (name.first.find('.') != std::string::npos)
      combined.add(name.first, name.second, read(array, ArrayIndex(array.shape.size()), array.shape));
  }
  const Communicator& communicator = simulation_.first_->domain().communicator;
  const auto read_run = [&](std::size_t run, const std::string& monitor, const std::string& array) {
    std::vector<double> all;
    if (communicator.is_root())
      all = std::ranges::find(combined_from_.at(monitor).arrays, array, &Record::Variable::name)->as_doubles();
    all.resize(communicator.all_gather(all.size())[0]);
    communicator.sum(all);
    const auto length = std::ssize(all) / std::ssize(each);
    return std::vector(all.begin() + length * static_cast<std::ptrdiff_t>(run),
                       all.begin() + length * static_cast<std::ptrdiff_t>(run + 1));
  };
  if (repeated_->pull && !combined.empty()) repeated_->pull({{}, read_run}, combined, each);
  combined.require_all_taken("the scattering matrix");
  return each;
}

Gradient::Found Gradient::pull_run(Taped& taped, Cotangents cotangents, const Results& results,
                                   const Simulation::Heed& heed) const {
  for (const auto& [name, factor] : results) taped.weights.add(name, factor, cotangents);
  Pulled pulled = taped.recording.adjoint->pull(taped.recording.run->monitors(), std::move(cotangents), heed);
  Found found{std::move(pulled.derivatives), std::move(pulled.warnings),
              kernel_shares(pulled.kernels, taped.plan->domain().communicator)};
  for (const auto& [name, factor] : results)
    found.results[name] = taped.recording.run->outcome().findings.results[name];
  for (const auto& [key, derivative] : found.derivatives) {
    if (!std::ranges::all_of(derivative.values, [](double value) { return std::isfinite(value); }))
      throw RunFailure(fmt::format("the gradient by {} is not finite", key));
  }
  return found;
}

Gradient::Found Gradient::pull_runs(const Seeds& seeds) {
  const std::vector<Cotangents> from_combined = pull_combined(seeds);
  OrderedSum sum;
  const auto work = [&](std::size_t number, const Document& input, std::shared_ptr<const Case> plan,
                        const Simulation::Heed& heed) {
    Cotangents cotangents = cotangents_of(seeds, number);
    cotangents.add(from_combined[number]);
    // The first gives the derivatives their shapes.
    if (number > 0 && cotangents.empty() && seeds.results.empty()) return sum.add(number, {});
    const std::unique_ptr<Taped> taped = plan_run(input, std::move(plan));
    taped->recording.with_monitors = !seeds.results.empty() || taped->recording.adjoint->needs_monitors(cotangents);
    record(*taped, [&](double share) { heed(share / 2); });
    sum.add(number,
            pull_run(*taped, std::move(cotangents), seeds.results, [&](double share) { heed((1 + share) / 2); }));
  };
  simulation_.for_each_run(values_, member_bytes_, work);
  return sum.take();
}

Gradient::Found Gradient::pull(const Seeds& seeds, const Simulation::Observer& observer) {
  const CallersSettings settings(simulation_.first_->placement().device->info().is_gpu);
  simulation_.take_up(observer);
  Found found;
  if (repeated_) {
    if (by_runs_.size() < keys_.size() || !seeds.results.empty()) found = pull_runs(seeds);
  } else if (by_runs_.size() < keys_.size()) {
    found =
        pull_run(*taped_, cotangents_of(seeds, 0), seeds.results, [this](double share) { simulation_.heed(share); });
  }
  std::optional<Simulation> exact;
  for (const Differenced& numbers : by_runs_) {
    const bool is_wide = !numbers.reaches.empty() && std::ranges::min(numbers.reaches) > 0;
    if (!is_wide && !exact) {
      Document in_double = simulation_.input_;
      in_double.override({"run.precision", Node::of(std::string("double"))}, "the gradient");
      exact.emplace(std::move(in_double), simulation_.first_->domain().communicator, observer);
    }
    found.derivatives[numbers.unknown.key] =
        difference_of_runs(is_wide ? simulation_ : *exact, values_, numbers, is_repeated(), seeds, observer);
  }
  return found;
}

}  // namespace undula
