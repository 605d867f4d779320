#include <omp.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "kernels/core/box.hpp"
#include "src/device/device.hpp"
#include "src/device/host.hpp"

namespace undula {
namespace {

/// Calls `action(offset, bytes)` on all threads, which also places fresh pages near the threads that will use them.
template <class Action>
void in_parallel_pieces(std::size_t bytes, const Action& action) {
  constexpr std::size_t kPiece = 1U << 20U;
#pragma omp parallel for schedule(static) if (bytes > kPiece)
  for (std::size_t offset = 0; offset < bytes; offset += kPiece) action(offset, std::min(kPiece, bytes - offset));
}

class CpuStream final : public Stream {
 public:
  using Stream::Stream;

  void copy(void* to, const void* from, std::size_t bytes) override {
    in_parallel_pieces(bytes, [=](std::size_t offset, std::size_t count) {
      std::memcpy(static_cast<char*>(to) + offset, static_cast<const char*>(from) + offset, count);
    });
  }
  void fill(void* to, int byte, std::size_t bytes) override { std::fill_n(static_cast<char*>(to), bytes, byte); }
  void delay(std::chrono::microseconds pause) override { std::this_thread::sleep_for(pause); }
  void wait_for(Stream& /*other*/) override {}
  void synchronize() override {}
};

class CpuDevice final : public Device {
 public:
  using Device::Device;
  ~CpuDevice() override { empty_pool(); }

  std::size_t free_bytes() const override { return host_free_bytes(); }
  std::unique_ptr<Stream> make_stream(bool /*urgent*/) override { return std::make_unique<CpuStream>(*this); }

 private:
  void* system_allocate(std::size_t bytes, Space /*space*/) override {
    constexpr std::size_t kAlignment = 64;
    auto* memory = static_cast<char*>(std::aligned_alloc(kAlignment, ceil_div(bytes, kAlignment) * kAlignment));
    if (memory == nullptr) return nullptr;
    // A stencil reads a dozen streams at once, which small pages slow down.
    constexpr std::size_t kHugePage = 2U << 20U;
    const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(memory) % kHugePage;
    if (bytes > 4 * kHugePage) madvise(memory + skipped, bytes - skipped, MADV_HUGEPAGE);
    return memory;
  }
  void system_free(void* memory, std::size_t /*bytes*/, Space /*space*/) noexcept override { std::free(memory); }
  void zero(void* memory, std::size_t bytes, Space /*space*/) override {
    in_parallel_pieces(bytes, [=](std::size_t offset, std::size_t count) {
      std::memset(static_cast<char*>(memory) + offset, 0, count);
    });
  }
};

}  // namespace

std::unique_ptr<Device> open_cpu(int threads, std::shared_ptr<Commons> commons) {
  omp_set_num_threads(threads);
  static const DeviceInfo kHost{.name = cpu_name(), .id = "cpu", .total_bytes = host_total_bytes()};
  DeviceInfo info = kHost;
  info.processors = threads;
  return std::make_unique<CpuDevice>(info, std::move(commons));
}

}  // namespace undula
