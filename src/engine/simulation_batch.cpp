// Many runs of one Simulation, as an ensemble.
#include <fmt/format.h>

#include <atomic>
#include <utility>

#include "src/device/callers_settings.hpp"
#include "src/engine/cases.hpp"
#include "src/engine/simulation.hpp"
#include "src/io/output/stack.hpp"

namespace undula {

class Simulation::Batch {
 public:
  Batch(Simulation& simulation, const std::vector<Overrides>& cases)
      : simulation_(simulation), communicator_(simulation.first_->domain().communicator), cases_(cases) {
    if (cases.empty()) throw InputError("there is no case to run");
    const std::optional<Repetition> first = read_set(0).repetition;
    if (first) repeated_ = {first->key, first->dimension, first->values};
    if (cases.size() * repeats() > Cases::kMost)
      throw InputError(fmt::format("this makes more than {} cases, which is the limit", Cases::kMost));
    results_.resize(cases.size() * repeats());
    shares_ = std::vector<std::atomic<double>>(results_.size());
  }

  void run(double more_bytes) {
    // They are held twice while they are stacked.
    require_room_for_results(*simulation_.first_, 2 * static_cast<double>(results_.size()));
    run(more_bytes,
        [this](std::size_t number, const Document& /*input*/, std::shared_ptr<const Case> plan, const Heed& heed) {
          const Stopwatch watch;
          Built built(std::move(plan));
          std::string failure;
          results_[number] = simulation_.complete(built, built.plan->setup_seconds() + watch.seconds(), heed, failure);
        });
  }

  void run(double more_bytes, const Work& work) {
    const Case& first = *simulation_.first_;
    EnsembleLoad load = EnsembleLoad::of(first, static_cast<double>(results_.size()));
    load.most_bytes += more_bytes;
    std::optional<Ensemble>& ensemble = simulation_.ensemble_;
    if (!ensemble || simulation_.ensemble_load_ != std::pair(results_.size(), load.most_bytes)) {
      ensemble.reset();
      ensemble.emplace(first.placement(), load,
                       communicator_.size() > 1 ? 1 : Ensemble::members_for(load, first.placement()));
      simulation_.ensemble_load_ = {results_.size(), load.most_bytes};
    }
    // Planned here, the first case has all threads for the data that the members would wait for.
    if (ensemble->size() > 1) name_case_in_errors(0, [&] { const Case plan(document_of(0), first); });
    std::size_t next = 0;
    ensemble->run(
        [&] { return next < results_.size() && !is_stopped_ ? std::optional(next++) : std::nullopt; },
        [&](std::size_t number, const Placement& member) { run_case(number, member, work); },
        [this] { is_stopped_ = is_stopped_ || (simulation_.observer_ && simulation_.observer_(share_done())); });
    if (is_stopped_) throw Interrupted();
  }

  Results stack(std::vector<SeriesLayout::Coordinate> dimensions) {
    Records combined = repeated_ && communicator_.is_root() ? combine(dimensions) : Records();
    if (repeated_) {
      SeriesLayout::Coordinate& own =
          dimensions.emplace_back(SeriesLayout::Coordinate{repeated_->dimension, {}, {}, true});
      for (const Node& value : repeated_->values)
        value.is_number() ? own.values.push_back(value.number) : own.texts.push_back(value.text);
    }
    std::vector<Records> parts;
    for (Result& result : results_) parts.push_back(std::exchange(result.records, {}));
    combined.merge(stack_records(dimensions, std::move(parts)));
    return {std::move(combined), std::move(results_), repeated_ ? std::optional(dimensions.back()) : std::nullopt};
  }

 private:
  /// The input of a case, before one of its runs is picked.
  struct Set {
    std::unique_ptr<Document> document;
    std::unique_ptr<Input> input = {};
    std::optional<Repetition> repetition = {};
  };

  std::size_t repeats() const { return repeated_ ? repeated_->values.size() : 1; }
  double share_done() const {
    return std::accumulate(shares_.begin(), shares_.end(), 0.0) / static_cast<double>(shares_.size());
  }

  Set read_set(std::size_t set) const {
    Set read{std::make_unique<Document>(simulation_.document_for(cases_[set]))};
    communicator_.agree([&] {
      read.input = read_input(*read.document);
      read.repetition = read.input->tables->repetition();
    });
    return read;
  }

  Document document_of(std::size_t number) const {
    Document document = simulation_.document_for(cases_[number / repeats()]);
    if (!repeated_) return document;
    if (number > 0 && number % repeats() == 0) {
      const std::optional<Repetition> own = read_set(number / repeats()).repetition;
      const auto text = [](const Node& value) { return to_toml(value); };
      if (!own || !std::ranges::equal(own->values, repeated_->values, {}, text, text))
        throw InputError(fmt::format("it has other values of {} than the first case has", repeated_->key));
    }
    document.override({repeated_->key, repeated_->values[number % repeats()]}, "the Simulation");
    return document;
  }

  void run_case(std::size_t number, const Placement& member, const Work& work) {
    const bool is_alone = member.members == 1;
    const auto heed = [&](double share) {
      shares_[number] = share;
      if (is_alone) simulation_.heed((static_cast<double>(number) + share) / static_cast<double>(shares_.size()));
      if (is_stopped_) throw Interrupted();
    };
    name_case_in_errors(
        number,
        [&] {
          const Document input = document_of(number);
          const auto plan = std::make_shared<Case>(input, *simulation_.first_, is_alone ? nullptr : &member);
          require_room_for_results(*plan);
          work(number, input, plan, heed);
          shares_[number] = 1;
        },
        is_alone);
  }

  /// A member that is short of memory leaves its case to be run alone.
  void name_case_in_errors(std::size_t number, const std::function<void()>& work, bool is_alone = true) {
    try {
      work();
    } catch (const InputError& error) {
      if (!is_alone && dynamic_cast<const MemoryShortage*>(&error) != nullptr) throw;
      is_stopped_ = true;
      if (cases_.size() == 1) throw;
      throw InputError(fmt::format("case {}: {}", number, error.what()));
    }
  }

  /// What the runs of each set make together.
  Records combine(const std::vector<SeriesLayout::Coordinate>& dimensions) const {
    std::vector<Records> sets(cases_.size());
    for (std::size_t set = 0; set < sets.size(); ++set) {
      const std::span runs = std::span(results_).subspan(set * repeats(), repeats());
      if (std::ranges::any_of(runs, [](const Result& run) { return run.records.empty(); })) continue;
      Document document = simulation_.input_;
      cases_[set].apply(document, "values");
      const std::unique_ptr<Input> input = read_input(document);
      MemorySink sink(provenance_of(*input, document));
      const auto read = [&](std::size_t run, const std::string& monitor, const std::string& array) {
        return std::ranges::find(runs[run].records.at(monitor).arrays, array, &Record::Variable::name)->as_doubles();
      };
      if (const Repetition repetition = input->tables->repetition().value(); repetition.combine)
        repetition.combine({{}, read}, sink);
      sets[set] = sink.take_records();
    }
    return stack_records(dimensions, std::move(sets));
  }

  Simulation& simulation_;
  const Communicator& communicator_;
  const std::vector<Overrides>& cases_;
  std::optional<Repetition> repeated_;
  std::vector<Result> results_;
  std::vector<std::atomic<double>> shares_;  ///< Of each case's steps.
  std::atomic<bool> is_stopped_ = false;
};

Simulation::Results Simulation::run_all(const std::vector<Overrides>& cases,
                                        std::vector<SeriesLayout::Coordinate> dimensions, Observer observer,
                                        double more_bytes) {
  const CallersSettings settings(first_->placement().device->info().is_gpu);
  take_up(std::move(observer));
  const std::shared_ptr<void> sharing = start_sharing();
  Batch batch(*this, cases);
  batch.run(more_bytes);
  return batch.stack(std::move(dimensions));
}

void Simulation::for_each_run(const Overrides& values, double more_bytes, const Work& work) {
  const std::shared_ptr<void> sharing = start_sharing();
  const std::vector cases{values};
  Batch(*this, cases).run(more_bytes, work);
}

std::shared_ptr<void> Simulation::start_sharing() {
  built_.reset();
  input_.renew_memo();
  share_reading(input_, first_->domain().communicator);
  return {&input_, [](Document* input) { input->renew_memo(); }};
}

}  // namespace undula
