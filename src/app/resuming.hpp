// What --resume finds in a folder.
#pragma once

#include "src/app/report.hpp"
#include "src/io/output/archive.hpp"
#include "src/io/output/journal.hpp"

namespace undula {

inline constexpr const char* kCheckpointName = "checkpoint.h5";

/// The run loop's own part of a checkpoint.
struct Bookmark {
  std::string input;
  double step_length = 0;
  std::int64_t step = 0;
  double time = 0;
  std::vector<std::string> warnings;
  std::map<std::string, std::int64_t> rows;
  std::vector<std::string> data_files = {};

  void keep(Archive& archive);
};

/// A checksum of each data file that the input names.
std::vector<std::string> fingerprint_data(const Document& document);

struct Earlier {
  std::optional<Outcome> finished;
  std::unique_ptr<Archive> checkpoint;  ///< Null if the run must start afresh.
  Bookmark bookmark;
};

/// Throws InputError if the folder has a run of another input. Else returns its outcome, if it is finished.
std::optional<Outcome> find_finished_run(const Case& plan, const std::filesystem::path& folder);

/// Changes no file, and gives `plan` the stored step. Collective; throws InputError if the earlier run is of another
/// input, or cannot be continued.
Earlier find_earlier_run(Case& plan, const std::filesystem::path& folder);

}  // namespace undula
