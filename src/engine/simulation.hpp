#pragma once

#include "src/engine/ensemble.hpp"
#include "src/engine/run.hpp"
#include "src/io/output/memory_sink.hpp"
#include "src/io/output/state_copy.hpp"

namespace undula {

/// Thrown by all ranks when the caller has asked a Simulation to stop.
struct Interrupted : std::exception {};

/// Keys by their dotted paths, and the arrays that they name as files.
struct Overrides {
  std::vector<Assignment> keys;
  std::map<std::string, std::shared_ptr<const MemoryArray>> arrays;

  /// Those of `all` that a value names.
  void take_named_arrays(const Node& value, const Overrides& all);
  void apply(Document& document, const std::string& origin) const;
};

/// Collective; throws InputError unless the host has room for the results of so many such cases.
void require_room_for_results(const Case& plan, double count = 1);

/// An input that has been checked and placed on its device, to be run any number of times with other values. It writes
/// no file, prints nothing, and leaves the calling thread's settings as they were. It serves one thread at a time.
/// All ranks must make the same calls. After any exception it can run again.
class Simulation {
 public:
  /// It is told the share of the steps that are done, if they have begun, and returns whether to stop.
  using Observer = std::function<bool(std::optional<double> share)>;

  struct Result {
    Records records;  ///< Those that one rank writes are only on the root.
    std::string summary;
    std::string input;
    std::vector<std::string> warnings;
    undula::Results results = {};
    std::map<std::pair<std::string, std::string>, Shape> shapes = {};  ///< Of the records' arrays, by both names.
  };

  struct Results {
    Records records;            ///< Stacked.
    std::vector<Result> cases;  ///< Without their records. Their summaries tell which have failed.
    std::optional<SeriesLayout::Coordinate> repeated;
  };

  /// Throws InputError or Interrupted.
  Simulation(Document input, const Communicator& communicator, Observer observer);

  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

  /// The `values` hold for this run alone. Throws InputError, RunFailure or Interrupted.
  Result run(const Overrides& values, Observer observer);

  /// Runs each of the `cases`, which fill the `dimensions` with the last running fastest. A `repetition` that their
  /// values leave open is one more dimension. A case that fails holds NaN. Each leaves room for `more_bytes`. Throws
  /// InputError or Interrupted.
  Results run_all(const std::vector<Overrides>& cases, std::vector<SeriesLayout::Coordinate> dimensions,
                  Observer observer, double more_bytes = 0);

  /// The key that picks one of the runs that the input stands for; empty if it is one run.
  const std::string& repetition_key() const { return repetition_key_; }
  const Document& input() const { return input_; }
  const Case& plan() const { return *first_; }
  std::vector<std::string> warnings() const;

 private:
  /// What has been built for one case.
  struct Built {
    explicit Built(std::shared_ptr<const Case> of)
        : plan(std::move(of)),
          stepper(build_stepper(*plan, true)),
          taps(plan->domain()),
          warnings(stepper->take_warnings()) {}

    std::shared_ptr<const Case> plan;
    std::set<std::string> keys;  ///< Those of its values.
    std::unique_ptr<Stepper> stepper;
    TapRecorder taps;
    std::vector<std::string> warnings;  ///< Of its initial state.
    std::optional<StateCopy> initial_state;
    bool has_run = false;
  };

  /// A run for a gradient, which stays after it has ended.
  struct Recording {
    std::unique_ptr<Adjoint> adjoint;
    bool with_monitors = true;
    std::unique_ptr<MemorySink> sink = {};
    std::unique_ptr<Run> run = {};
  };

  /// What is done with one case of a batch, which has been planned from that input. It tells `heed` its progress.
  using Heed = std::function<void(double share)>;
  using Work = std::function<void(std::size_t number, const Document& input, std::shared_ptr<const Case> plan,
                                  const Heed& heed)>;

  class Batch;
  friend class Gradient;

  /// Does `work` for each of the runs that these values stand for. Each needs so many more bytes than a run does.
  void for_each_run(const Overrides& values, double more_bytes, const Work& work);
  /// While it lasts, cases share what they read. No later run may trust that.
  std::shared_ptr<void> start_sharing();
  void take_up(Observer observer);
  bool have_changed(const std::vector<DataFile>& files) const;
  Document document_for(const Overrides& values) const;
  std::shared_ptr<const Case> plan_for(const Overrides& values);
  void make_ready(std::shared_ptr<const Case> plan, const Overrides& values);
  /// A run that fails has that in its summary, and in `failure`.
  Result complete(Built& built, double setup_seconds, const Heed& heed, std::string& failure,
                  Recording* recording = nullptr) const;
  void heed(double share) const;

  Document input_;
  Observer observer_;
  std::string repetition_key_;
  std::shared_ptr<const Case> first_;
  std::vector<Assignment> reservations_;
  std::vector<DataFile> last_files_;
  std::optional<Built> built_;
  std::optional<Ensemble> ensemble_;                ///< The last, whose memory the next may use.
  std::pair<std::size_t, double> ensemble_load_{};  ///< Its cases, and the bytes of each.
};

}  // namespace undula
