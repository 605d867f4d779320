#pragma once

#include "src/app/run.hpp"
#include "src/engine/cases.hpp"

namespace undula {

struct SweepOptions {
  std::vector<std::string> varied;
  std::optional<std::filesystem::path> table;
  std::optional<int> ranks_per_case = 1;  ///< None for as few as give each group a case that fits.
  std::optional<std::string> shard;
};

/// Checks every case, runs them on groups of ranks that each take the next free ones, and gathers their results.
/// Collective. Throws InputError before any has run, and RunFailure or Stopped once the files are written.
void sweep(const Document& input, const SweepOptions& options, const OutputFolder& folder, const Communicator& world,
           Supervisor& supervisor);

/// The runs that an input stands for, if there are several. Collective; throws InputError.
std::optional<Factor> repetitions_of(const Document& input, const Communicator& communicator);

}  // namespace undula
