// Owning handles and checked calls for the HDF5 C library.
#pragma once

#include <hdf5.h>

#include <exception>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace undula::hdf5 {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws the library's innermost message for the call that just failed.
[[noreturn]] void fail();

template <class Status>
Status check(Status status) {
  if (status < 0) fail();
  return status;
}

/// The library serves one thread at a time. All that a run calls holds this; see Writer too.
std::unique_lock<std::recursive_mutex> lock();

class Handle {
 public:
  Handle() = default;
  explicit Handle(hid_t id) : id_(check(id)) {}
  Handle(Handle&& other) noexcept
      : id_(std::exchange(other.id_, H5I_INVALID_HID)), closes_on_failure_(other.closes_on_failure_) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(id_, other.id_);
    std::swap(closes_on_failure_, other.closes_on_failure_);
    return *this;
  }
  ~Handle() {
    if (id_ < 0 || (!closes_on_failure_ && std::uncaught_exceptions() > 0)) return;
    const auto library = lock();
    H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }

  /// For a file that is being written. To close it while an exception passes would flush half a change, and wait for
  /// ranks that know nothing of the failure.
  void leave_open_on_failure() { closes_on_failure_ = false; }

 private:
  hid_t id_ = H5I_INVALID_HID;
  bool closes_on_failure_ = true;
};

using Shape = std::vector<hsize_t>;

/// File access with no locking, so that results can be read while they are written, and no messages of HDF5's own.
Handle file_access();

Handle space(const Shape& shape);
Shape shape_of(hid_t dataset);
/// The dataset's space with `count` elements selected from `start` on.
Handle selection(hid_t dataset, const Shape& start, const Shape& count);

void set_attribute(hid_t object, const char* name, const std::string& text);
void set_attribute(hid_t object, const char* name, int number);
/// Empty if there is none.
std::string text_attribute(hid_t object, const char* name);
/// Of a file's datasets and groups, in the order of their making.
std::vector<std::string> names_in(hid_t file);
template <class Real = double>
std::vector<Real> read_whole(hid_t dataset);

}  // namespace undula::hdf5
