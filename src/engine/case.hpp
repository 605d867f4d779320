#pragma once

#include "src/engine/data_files.hpp"
#include "src/engine/input.hpp"

namespace undula {

/// An input that has passed every check, with its split, devices and time step. It has allocated no field and touched
/// no output.
class Case {
 public:
  struct Options {
    /// It is planned for that many ranks, and is only for looking at: the checks run on the CPU.
    std::optional<int> rehearsed_ranks;
    std::optional<LocalRank> local_rank;  ///< Needed if the communicator has only some of the program's ranks.
    std::function<void()> check_interrupt;
    /// For a lone rank: the device that it has open already, which serves unless the input asks for another.
    const Placement* placed;
    std::function<void(std::string)> note;  ///< Of how far trial runs have come.
  };

  /// Collective; throws InputError.
  Case(Document document, const Communicator& communicator, const Options& options = {});
  /// Other values for the `first` case of a Simulation, with its devices, mesh, layers and step. Collective; throws
  /// InputError if those cannot serve them. A `member` of an ensemble has a stream of its own on that device.
  Case(Document document, const Case& first, const Placement* member = nullptr);

  /// Other values for that case, laid out on its mesh and no more. Throws InputError.
  struct LaidOut {};
  Case(Document document, const Case& base, LaidOut /*only*/);

  /// For a lone rank's case that has no stepper: it lets go of its device until it is given one of the same kind.
  void put_aside();
  void move_to(const Placement& member);

  /// The resolved input.
  const Document& document() const { return document_; }
  const Input& input() const { return *input_; }
  /// Of the input as it was given.
  const std::string& checksum() const { return checksum_; }
  /// For an input to which the defaults of an earlier run have been added.
  void set_checksum(std::string checksum) { checksum_ = std::move(checksum); }
  /// Only the root has their checksums, and none in a rehearsal.
  const std::vector<DataFile>& data_files() const { return data_files_; }
  const Domain& domain() const { return *hardware_->domain; }
  const Placement& placement() const { return hardware_->placement; }
  const Partition& partition() const { return *partition_; }
  const Timeline& timeline() const { return timeline_; }
  const Numerics& numerics() const { return numerics_; }
  const StepLimit& step_limit() const { return step_limit_; }
  const std::vector<FieldInfo>& fields() const { return fields_; }
  const Needs& needs() const { return needs_; }
  /// The results that no monitor of the input gives.
  std::vector<std::string> solver_results() const;
  bool any_on_cpu() const { return any_on_cpu_; }
  /// Whether memory did not force a leaner path.
  bool has_room_for_passes() const { return has_room_for_passes_; }
  double setup_seconds() const { return setup_seconds_; }

  /// This rank's share of its device's memory, before the first case took any.
  double free_bytes() const { return hardware_->free_bytes; }

  /// For a run that has reached `time` in steps of `step`. Throws InputError if it should have ended before.
  void continue_from(double time, double step);

  /// Estimates: the device memory of one rank, and the size of all results.
  double memory_bytes() const { return memory_bytes(partition_->largest()); }
  double disk_bytes() const;
  /// What its results and checkpoints are sure to take, which leaves out what is compressed or may end early.
  double least_disk_bytes() const;

 private:
  /// What the cases of one Simulation share.
  struct Hardware {
    Placement placement;
    std::unique_ptr<Stream> stream;
    std::optional<Domain> domain;
    double free_bytes = 0;
  };

  std::shared_ptr<Hardware> hardware_on(const Placement& member) const;
  void choose_by_trials(const Communicator& communicator, Options options);
  void read(int ranks, bool with_checksums, const Case* first);
  void lay_out(int ranks, const Case* first);
  void require_same_grid(const Grid& fixed);
  void choose_numerics(bool on_cpu);
  void find_timeline(const Communicator& communicator, const Case* first);
  void keep_step(const Timeline& fixed);
  void take_whole_steps(double step, double least_end, const char* whose);
  void split(int ranks, int least);
  void split_by_weight(int ranks, const std::vector<double>& weights);
  void split_by_speed(const Communicator& communicator);
  void balance(const Workload& work);
  void connect(const Communicator& communicator, bool is_rehearsal);
  double memory_bytes(const Box& owned) const;
  void fit_memory(const Communicator& communicator);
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

  std::shared_ptr<Hardware> hardware_;
  Document document_;
  std::string checksum_;
  std::unique_ptr<Input> input_;
  std::vector<DataFile> data_files_;
  Grid grid_;
  std::vector<FieldInfo> fields_;
  Needs needs_;
  bool any_on_cpu_ = false;
  bool has_room_for_passes_ = true;
  Numerics numerics_;
  std::optional<Partition> partition_;
  StepLimit step_limit_;
  Timeline timeline_;
  double setup_seconds_ = 0;
};

/// Gives an input that has not been read the keys that it would leave to trial runs, from an `earlier`, resolved one.
void keep_choices(Document& document, const Node& earlier);

}  // namespace undula
