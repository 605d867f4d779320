// What a run tells of itself, on the terminal and in summary.json.
#pragma once

#include "src/app/case.hpp"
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

/// As in "400 x 320".
std::string describe_cells(const Grid& grid);
/// As in "1 h 05 min" and "3.2 s".
std::string format_duration(double seconds);

/// Lines on the mesh, the time step, the split, memory and disk; and on the devices.
std::string describe_plan(const Case& plan);
std::string describe_devices(const Placement& placement);
/// On the transport and unequal shares, where there are any.
std::string describe_exchange(const Case& plan);
void print_warnings(const std::vector<std::string>& warnings);

std::string describe_outcome(const Case& plan, const Outcome& outcome);
std::string summary_json(const Case& plan, const Outcome& outcome);
/// The status, steps, errors, results, checksums and files in a folder's summary, if it has one.
std::optional<Outcome> read_outcome(const std::filesystem::path& folder);

}  // namespace undula
