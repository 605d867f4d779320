// Gives each rank a device.
#pragma once

#include <optional>

#include "src/device/device.hpp"
#include "src/mesh/communicator.hpp"

namespace undula {

struct DeviceRequest {
  enum class Kind { automatic, cpu, gpu };
  Kind kind = Kind::automatic;
  std::optional<int> number;

  /// From "auto", "cpu", "gpu" or "gpu:N".
  static std::optional<DeviceRequest> parse(const std::string& text);
};

struct Placement {
  std::unique_ptr<Device> device;
  int sharers = 1;                        ///< The ranks that use this device's memory.
  std::vector<std::string> descriptions;  ///< Of each rank's device.
  std::string fallback;                   ///< Why some ranks are on the CPU though none asked to be; else empty.
};

/// The threads that this rank may run beside the other ranks of `node`. OMP_NUM_THREADS can only lower it.
int thread_share(const Communicator& node);

/// Ranks take the GPUs of their node in turn. Collective; throws InputError if a GPU that was asked for is missing.
Placement place(const Communicator& communicator, const DeviceRequest& request);

}  // namespace undula
