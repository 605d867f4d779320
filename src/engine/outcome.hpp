// How a run went.
#pragma once

#include "src/engine/case.hpp"
#include "src/io/monitors/field_checks.hpp"

namespace undula {

/// The root's wall time. `halo_wait` is a part of `stepping`.
struct PhaseSeconds {
  double setup = 0;
  double stepping = 0;
  double halo_wait = 0;
  double monitors = 0;
  double diagnostics = 0;
  double checkpoints = 0;
  double finish = 0;
};

struct Outcome {
  std::string failure;          ///< Empty if the run reached its end.
  std::string stopped_by;       ///< What ended it early with a checkpoint, if anything.
  std::int64_t first_step = 0;  ///< Where it was resumed. Times and speeds are of the steps since.
  std::int64_t steps = 0;
  double time = 0;
  double step_seconds = 0;  ///< Of the whole time loop.
  double cell_updates_per_second = 0;
  PhaseSeconds seconds;
  std::size_t device_bytes = 0;  ///< The ranks' peaks, summed.
  std::size_t largest_rank_device_bytes = 0;
  std::size_t largest_rank_host_bytes = 0;
  std::size_t borrowed_bytes = 0;  ///< From other members of an ensemble.
  double members_a_launch = 1;
  std::map<std::string, FieldError> errors;
  Findings findings;
  KernelUpdates kernels;                          ///< As shares of all ranks' cell updates.
  std::map<std::string, std::string> data_files;  ///< The checksums that a summary holds, by key.
  std::string input_checksum;
  std::map<std::string, std::uintmax_t> files;  ///< The sizes of a finished run's results.

  std::string status() const { return !failure.empty() ? "failed" : stopped_by.empty() ? "done" : "stopped"; }
};

/// The step, or the mean of adaptive ones.
double mean_step(const Timeline& timeline, const Outcome& outcome);

std::string summary_json(const Case& plan, const Outcome& outcome);

}  // namespace undula
