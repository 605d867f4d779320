#pragma once

#include "src/app/data_files.hpp"
#include "src/app/input.hpp"

namespace undula {

/// An input that has passed every check, with its split, devices and time step. It has allocated no field and touched
/// no output.
class Case {
 public:
  /// Collective; throws InputError. With `rehearsed_ranks` it plans for that many ranks and is only for looking at:
  /// the checks run on the CPU. A `seat` is needed if the communicator has only some of the ranks.
  Case(Document document, const Communicator& communicator, std::optional<int> rehearsed_ranks = {},
       const std::optional<Seat>& seat = {});

  /// The resolved input.
  const Document& document() const { return document_; }
  const Input& input() const { return *input_; }
  /// Of the input as it was given.
  const std::string& checksum() const { return checksum_; }
  /// For an input to which the defaults of an earlier run have been added.
  void set_checksum(std::string checksum) { checksum_ = std::move(checksum); }
  /// Only the root has their checksums, and none in a rehearsal.
  const std::vector<DataFile>& data_files() const { return data_files_; }
  const Domain& domain() const { return *domain_; }
  const Placement& placement() const { return placement_; }
  const Partition& partition() const { return *partition_; }
  const Timeline& timeline() const { return timeline_; }
  const Numerics& numerics() const { return numerics_; }
  const StepLimit& step_limit() const { return step_limit_; }
  const std::vector<FieldInfo>& fields() const { return fields_; }
  const Needs& needs() const { return needs_; }
  /// The results that no monitor of the input gives.
  std::vector<std::string> solver_results() const;
  bool any_on_cpu() const { return any_on_cpu_; }
  double setup_seconds() const { return setup_seconds_; }

  /// For a run that has reached `time` in steps of `step`. Throws InputError if it should have ended before.
  void continue_from(double time, double step);

  /// Estimates: the device memory of one rank, and the size of all results.
  double memory_bytes() const { return memory_bytes(partition_->largest()); }
  double disk_bytes() const;
  /// What its results and checkpoints are sure to take, which leaves out what is compressed or may end early.
  double least_disk_bytes() const;

 private:
  void lay_out(int ranks);
  void split(int ranks, int least);
  void split_by_weight(int ranks, const std::vector<double>& weights);
  void split_by_speed(const Communicator& communicator);
  void balance(const Workload& work);
  void connect(const Communicator& communicator);
  double memory_bytes(const Box& owned) const;
  void fit_memory(const Communicator& communicator, bool shares_with_other_runs);
  void fit_rehearsed_memory();
  struct Room {
    double wanted;
    double available;
    std::string where;
  };
  void fit_memory(const std::function<Room()>& tightest);
  void resolve_monitors();
  void guess_steps();
  void choose_step();

  Document document_;
  std::string checksum_;
  std::unique_ptr<Input> input_;
  std::vector<DataFile> data_files_;
  Grid grid_;
  std::vector<FieldInfo> fields_;
  Needs needs_;
  bool any_on_cpu_ = false;
  Numerics numerics_;
  std::optional<Partition> partition_;
  Placement placement_;
  std::unique_ptr<Stream> stream_;
  std::optional<Domain> domain_;
  StepLimit step_limit_;
  Timeline timeline_;
  double setup_seconds_ = 0;
};

}  // namespace undula
