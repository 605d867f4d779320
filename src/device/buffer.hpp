#pragma once

#include <span>
#include <type_traits>
#include <vector>

#include "src/device/commons.hpp"

namespace undula {

/// An array that owns its memory and starts as zeros. It must not outlive its device.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  Buffer(Device& device, std::size_t size, Space space = Space::device)
      : data_(static_cast<T*>(device.allocate(size * sizeof(T), space)), Release{&device, size, space}) {}

  /// A device copy of `values`, complete on return.
  Buffer(Stream& stream, const std::vector<T>& values) : Buffer(stream.device(), values.size()) {
    copy_from(stream, values.data(), values.size());
    stream.synchronize();
  }

  T* data() const { return data_.get(); }
  std::size_t size() const { return data_ ? data_.get_deleter().size : 0; }

  /// For scratch memory: makes room for at least `count` entries, and may lose those that it held.
  T* reserve(Device& device, std::size_t count, Space space = Space::device) {
    if (count <= size()) return data();
    data_.reset();
    return (*this = Buffer(device, count, space)).data();
  }

  /// `values` must stay as they are until the stream has done the copy.
  void copy_from(Stream& stream, const T* values, std::size_t count) {
    if (count > 0) stream.copy(data(), values, count * sizeof(T));
  }

  /// From here on it is only read. In an ensemble it may move to another member's copy of the same values.
  void share(Stream& stream) {
    Commons* commons = stream.device().commons();
    if (commons == nullptr || size() == 0 || data_.get_deleter().shared) return;
    static_assert(sizeof(T) % sizeof(std::uint32_t) == 0);
    Release release = data_.get_deleter();
    release.shared = commons->share(stream, std::shared_ptr<T>(std::move(data_)), release.size * sizeof(T));
    data_ = {static_cast<T*>(release.shared.get()), release};
  }

  void clear(Stream& stream) const { stream.fill(data(), 0, size() * sizeof(T)); }

  std::vector<T> to_host(Stream& stream) const {
    std::vector<T> values(size());
    if (size() > 0) stream.copy(values.data(), data(), size() * sizeof(T));
    stream.synchronize();
    return values;
  }

 private:
  struct Release {
    Device* device;
    std::size_t size;
    Space space;
    std::shared_ptr<void> shared = {};

    void operator()(T* memory) { shared ? shared.reset() : device->release(memory, size * sizeof(T), space); }
  };

  std::unique_ptr<T, Release> data_{nullptr, Release{nullptr, 0, Space::device}};
};

}  // namespace undula
