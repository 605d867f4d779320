// CUDA IPC: GPU memory and events that other processes of the node can use.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "src/device/device.hpp"

namespace undula::cuda {

using Handle = std::array<char, 64>;

/// A smaller allocation would share its neighbours too.
inline constexpr std::size_t kSharedGrain = 2U << 20U;

/// These give nothing where the system does not allow it. The exporter must keep the memory until it has been closed.
std::optional<Handle> export_memory(void* allocation);
std::shared_ptr<const char> import_memory(const Handle& handle);

class SharedEvent {
 public:
  SharedEvent();
  explicit SharedEvent(const Handle& handle);

  const Handle& handle() const { return handle_; }
  void record(Stream& stream) const;
  /// Later work of `stream` waits for what had been recorded by now.
  void hold(Stream& stream) const;

 private:
  Handle handle_{};
  std::shared_ptr<void> event_;
};

}  // namespace undula::cuda
