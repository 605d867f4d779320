// What --resume finds in a folder.
#pragma once

#include "src/app/report.hpp"
#include "src/engine/recorded_input.hpp"
#include "src/io/output/archive.hpp"
#include "src/io/output/folder.hpp"

namespace undula {

inline constexpr const char* kCheckpointName = "checkpoint.h5";
inline constexpr const char* kInputName = "input.toml";

/// The run loop's own part of a checkpoint.
struct Bookmark {
  std::string input;
  double step_length = 0;
  std::int64_t step = 0;
  double time = 0;
  std::vector<std::string> warnings;
  std::map<std::string, std::int64_t> rows;
  std::vector<std::string> data_files = {};  ///< As `fingerprints` gives them.

  void checkpoint(Archive& archive);
};

/// A line for each data file: its checksum, and its key in quotes.
std::vector<std::string> fingerprints(const Case& plan);

/// That of the run in `folder`, if it has one. Throws InputError if it is damaged.
std::optional<RecordedInput> input_in(const std::filesystem::path& folder);

/// Which result of the finished run in `folder` is missing or cut short, and what to do; empty if none is.
std::string find_damage(const Outcome& outcome, const std::filesystem::path& folder);

/// The case of `document`. If it resumes a run in `folder`, the keys that it leaves out keep the values that they had
/// there. Collective; throws InputError.
std::unique_ptr<Case> plan_for(const OutputFolder& folder, Document document, const Communicator& communicator,
                               const Case::Options& options = {});

struct Earlier {
  std::optional<Outcome> finished;
  std::unique_ptr<Archive> checkpoint;  ///< Null if the run must start afresh.
  Bookmark bookmark;
};

/// Throws InputError if the folder has a run of another input or other data, one whose results this run would
/// replace, or a finished one that is damaged. Else returns its outcome, if it is finished. Only the root compares
/// data.
std::optional<Outcome> find_finished_run(const Case& plan, const std::filesystem::path& folder);

/// Changes no file, and gives `plan` the stored step. Collective; throws InputError as `find_finished_run` does, or if
/// the earlier run cannot be continued.
Earlier find_earlier_run(Case& plan, const std::filesystem::path& folder);

}  // namespace undula
