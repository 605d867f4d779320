// Gives each rank a device.
#pragma once

#include <optional>

#include "src/device/device.hpp"
#include "src/device/host.hpp"
#include "src/mesh/communicator.hpp"

namespace undula {

struct DeviceRequest {
  enum class Kind { automatic, cpu, gpu, mixed };
  Kind kind = Kind::automatic;
  std::optional<int> number;

  bool operator==(const DeviceRequest&) const = default;

  /// From "auto", "cpu", "gpu", "gpu:N" or "cpu+gpu".
  static std::optional<DeviceRequest> parse(const std::string& text);
};

/// A rank's place on its node, among all the ranks of the program, which may be at work on different runs.
struct LocalRank {
  int index = 0;
  int threads = 1;
  int sharers = 1;  ///< The ranks that use its device's memory.
};

struct Placement {
  std::shared_ptr<Device> device;
  LocalRank local_rank;
  std::vector<std::string> descriptions;  ///< Of each rank's device.
  std::string fallback;                   ///< Why some ranks are on the CPU though none asked to be; else empty.
  DeviceRequest request = {};
  int members = 1;  ///< Of the ensemble that this is the place of one member of.
};

std::string describe(const DeviceInfo& device);

/// Those that the process was given, though OpenMP may have bound the calling thread to fewer.
CoreSet usable_cores();

/// The threads that this rank may run beside the other ranks of `node`. OMP_NUM_THREADS can only lower it.
int thread_share(const Communicator& node);

/// The id of the GPU that `place` would give this rank of `node`; empty for the CPU. It opens no device.
std::string gpu_for(const Communicator& node, const DeviceRequest& request);

/// Ranks take the GPUs of their node in turn; with `mixed`, those left over take the CPU. A `local_rank` is needed if
/// the communicator has only some of the program's ranks. Collective; throws InputError if a GPU that was asked for is
/// missing, or under `automatic` if only some ranks have one.
Placement place(const Communicator& communicator, const DeviceRequest& request,
                const std::optional<LocalRank>& local_rank = {});

}  // namespace undula
