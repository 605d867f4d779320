// The cases of a sweep, and the groups of ranks that take them.
#pragma once

#include "src/app/sweep.hpp"
#include "src/app/sweep_folder.hpp"
#include "src/engine/ensemble.hpp"

namespace undula {

using Lines = std::vector<std::string>;

/// The lines of all ranks, sorted and each once.
Lines merged(const Communicator& world, const Lines& mine);

class SweepCases {
 public:
  /// Collective; throws InputError.
  SweepCases(const Document& given, const SweepOptions& options, OutputFolder output, const Communicator& ranks);
  SweepCases(const SweepCases&) = delete;
  SweepCases& operator=(const SweepCases&) = delete;

  OutputFolder output_of(std::size_t number) const {
    return {stored.folder_of(number), folder.overwrite, folder.resume};
  }
  /// On the group, or for a `member` of this rank's ensemble. Collective; throws InputError.
  std::unique_ptr<Case> plan(std::size_t number, const OutputFolder& output, const Placement& member) const;
  /// Collective; throws InputError.
  void take_devices(const DeviceRequest& request);
  /// How many of the group's cases may run at once.
  int members_for(const EnsembleLoad& load) const;

  std::size_t repeats() const { return repeated ? repeated->size() : 1; }
  /// The input of a case, but for the key that picks one of its runs.
  Document unrepeated(std::size_t number) const;
  /// From the input's folder.
  std::string name_of(const DataFile& file) const { return file.path.lexically_relative(input_folder_); }

  const Document& input;
  const OutputFolder folder;
  const Communicator& world;
  Shard shard;
  Cases cases;
  std::optional<Factor> repeated;
  std::vector<std::size_t> mine;  ///< The cases of this shard.
  SweepFolder stored{folder, input, cases, shard, mine};
  std::unique_ptr<Input> first_input;
  Placement placement;  ///< It describes this rank alone.
  std::string devices;  ///< Those of all ranks, as they are printed.
  int groups = 1;
  int group_number = 0;
  Communicator group = world;

 private:
  void form_groups(int ranks_per_case);
  /// The smallest that leave none without a case, and have the memory for one.
  void form_smallest_groups();

  std::optional<Document> first_;
  std::filesystem::path input_folder_ =
      std::filesystem::weakly_canonical(std::filesystem::absolute(input.file())).parent_path();
};

}  // namespace undula
