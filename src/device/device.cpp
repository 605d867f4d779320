#include "src/device/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "src/device/test_settings.hpp"

namespace undula {

void* Device::allocate(std::size_t bytes, Space space) {
  if (bytes == 0) return nullptr;
  static std::atomic<int> until_failure = test_setting("FAILED_ALLOCATION").value_or(0);
  const std::lock_guard lock(mutex_);
  void* memory = until_failure > 0 && --until_failure == 0 ? nullptr : take_block(bytes, space);
  if (memory == nullptr) {
    throw OutOfMemory(fmt::format("out of memory: {} more could not be had on {}, where this rank holds {}",
                                  format_bytes(static_cast<double>(bytes)),
                                  space == Space::device ? info_.name : "the host",
                                  format_bytes(static_cast<double>(used_bytes_))));
  }
  zero(memory, bytes, space);
  if (space == Space::device) used_bytes_ += bytes;
  peak_bytes_ = std::max(peak_bytes_, used_bytes_);
  most_used_bytes_ = std::max(most_used_bytes_, used_bytes_);
  return memory;
}

std::size_t Device::peak_bytes() const {
  const std::lock_guard lock(mutex_);
  return peak_bytes_;
}

double Device::available_bytes() const {
  if (const std::optional<int> pretended = test_setting("FREE_MEBIBYTES")) return *pretended * double{1 << 20};
  const std::lock_guard lock(mutex_);
  return static_cast<double>(free_bytes() + pooled_bytes_);
}

void Device::restart_counts() {
  const std::lock_guard lock(mutex_);
  peak_bytes_ = used_bytes_;
  borrowed_bytes_ = 0;
}

void Device::release(void* memory, std::size_t bytes, Space space) noexcept {
  if (memory == nullptr) return;
  const std::lock_guard lock(mutex_);
  pool_.push_back({memory, bytes, space});
  pooled_bytes_ += bytes;
  if (space == Space::device) used_bytes_ -= bytes;
}

void* Device::take_block(std::size_t bytes, Space space) {
  const auto fits = [&](const Block& block) { return block.bytes == bytes && block.space == space; };
  if (const auto found = std::find_if(pool_.rbegin(), pool_.rend(), fits); found != pool_.rend()) {
    void* memory = found->memory;
    pool_.erase(std::next(found).base());
    pooled_bytes_ -= bytes;
    return memory;
  }
  // With the pool, the device never holds much more than it has had in use at one time.
  const std::size_t slack = (64U << 20U) / std::min(info_.members, 8);
  constexpr std::size_t kMostBlocks = 512;
  shrink_pool(std::max(most_used_bytes_, used_bytes_ + bytes) - used_bytes_ - bytes + slack, kMostBlocks);
  if (void* memory = system_allocate(bytes, space)) return memory;
  shrink_pool(0, 0);
  return system_allocate(bytes, space);
}

void Device::empty_pool() noexcept {
  const std::lock_guard lock(mutex_);
  shrink_pool(0, 0);
}

void Device::shrink_pool(std::size_t bytes, std::size_t blocks) noexcept {
  std::size_t gone = 0;
  for (; pooled_bytes_ > bytes || pool_.size() - gone > blocks; pooled_bytes_ -= pool_[gone++].bytes)
    system_free(pool_[gone].memory, pool_[gone].bytes, pool_[gone].space);
  pool_.erase(pool_.begin(), pool_.begin() + static_cast<std::ptrdiff_t>(gone));
}

std::string format_bytes(double bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 1000 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.3g} {}", bytes, kUnits[unit]);
}

}  // namespace undula
