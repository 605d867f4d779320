#pragma once

#include "src/engine/result_weights.hpp"
#include "src/engine/simulation.hpp"
#include "src/io/data/memory_array.hpp"

namespace undula {

/// What an objective changes by with each output.
struct Seeds {
  /// By monitor and array, each shaped as the record has it. Their values are on the host.
  std::map<std::pair<std::string, std::string>, MemoryArray> arrays;
  Results results;  ///< Where the input stands for several runs, each is the sum of theirs.
};

/// Numbers whose derivatives are central differences of whole runs.
struct Differenced {
  Unknown unknown;
  Node value;                        ///< As it has been read.
  std::vector<double> reaches = {};  ///< How far each moves either way. Without one, it is as little as serves.
};

/// A run of a Simulation that can be taken back, any number of times, to the derivatives of an objective by some keys.
/// It must not outlive the Simulation, and counts as a use of it. All ranks must make the same calls.
///
/// One run keeps what it needs of its forward field. Several cannot all do so, and each is run again when it is pulled.
class Gradient {
 public:
  struct Found {
    Derivatives derivatives;
    std::vector<std::string> warnings;
    KernelUpdates kernels;  ///< The shares of the adjoint steps.
    Results results = {};   ///< The sums of those among the seeds, for several runs.
  };

  /// The `values` must own their arrays. Throws InputError.
  Gradient(Simulation& simulation, Overrides values, std::vector<std::string> keys, Simulation::Observer observer);

  bool is_repeated() const { return repeated_.has_value(); }
  const std::string& storage() const { return storage_; }

  /// One or the other, once. Several runs need none if only their results are pulled. They throw as Simulation's do.
  Simulation::Result run(Simulation::Observer observer);
  Simulation::Results run_all(Simulation::Observer observer);

  /// Throws InputError for an output that cannot be differentiated, RunFailure or Interrupted.
  Found pull(const Seeds& seeds, const Simulation::Observer& observer);

 private:
  using Shapes = decltype(Simulation::Result::shapes);

  /// One run, and all that it has kept.
  struct Taped {
    std::shared_ptr<const Case> plan;
    std::optional<Simulation::Built> built = {};
    Simulation::Recording recording = {};
    ResultWeights weights = {};
    std::vector<Differenced> by_runs = {};
  };

  std::unique_ptr<Taped> plan_run(const Document& input, std::shared_ptr<const Case> plan) const;
  Simulation::Result record(Taped& taped, const Simulation::Heed& heed) const;
  Found pull_run(Taped& taped, Cotangents cotangents, const Results& results, const Simulation::Heed& heed) const;
  Found pull_runs(const Seeds& seeds);
  Cotangents cotangents_of(const Seeds& seeds, std::size_t run) const;
  std::vector<Cotangents> pull_combined(const Seeds& seeds) const;

  Simulation& simulation_;
  Overrides values_;
  std::vector<std::string> keys_;
  std::optional<Document> whole_document_;  ///< Before one run is picked.
  std::unique_ptr<Input> whole_input_;
  std::optional<Repetition> repeated_;
  std::string storage_;
  double member_bytes_ = 0;
  std::unique_ptr<Taped> taped_;
  std::vector<Differenced> by_runs_;  ///< What adjoints leave to differences.
  std::vector<Shapes> shapes_;        ///< Of each run's arrays.
  Records combined_from_;             ///< The stacked records, if runs are combined into others.
};

}  // namespace undula
