// A processor with its memory, and queues of work on it.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

namespace undula {

inline constexpr bool kHasCuda = UNDULA_HAS_CUDA != 0;

struct OutOfMemory : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct DeviceInfo {
  bool is_gpu = false;
  std::string name;
  std::string id;  ///< Equal for two ranks of a node exactly when they share the device.
  int number = 0;
  int processors = 0;  ///< Threads of a CPU; multiprocessors of a GPU. A member of an ensemble has its share.
  std::size_t total_bytes = 0;
  int shared_bytes = 0;  ///< The most shared memory that a block on a GPU may have.
  int members = 1;       ///< Of the ensemble, whose launches are merged.
};

/// Pinned memory is host memory that kernels and asynchronous copies can reach.
enum class Space { device, pinned };

class Device;
class Commons;

/// Work given to a stream runs in order. On a GPU it runs later; on the CPU it is done when the call returns.
class Stream {
 public:
  explicit Stream(Device& device) : device_(device) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  Device& device() const { return device_; }
  bool on_gpu() const;

  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void fill(void* to, int byte, std::size_t bytes) = 0;
  virtual void delay(std::chrono::microseconds pause) = 0;
  /// Later work here waits for what `other` has been given so far.
  virtual void wait_for(Stream& other) = 0;
  virtual void synchronize() = 0;
  /// An ensemble keeps its members' long batches of steps apart from the short work round them.
  virtual void set_stepping(bool /*is_stepping*/) {}

 private:
  Device& device_;
};

class Device {
 public:
  explicit Device(DeviceInfo info, std::shared_ptr<Commons> commons = {})
      : info_(std::move(info)), commons_(std::move(commons)) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  const DeviceInfo& info() const { return info_; }
  /// Null unless it serves a member of an ensemble.
  Commons* commons() const { return commons_.get(); }
  void note_borrowed(std::size_t bytes) { borrowed_bytes_ += bytes; }

  // These count from the last `restart_counts`.
  std::size_t peak_bytes() const;
  /// From other members.
  std::size_t borrowed_bytes() const { return borrowed_bytes_; }
  /// Over the launches of the time loop.
  virtual double members_a_launch() const { return 1; }
  virtual void restart_counts();

  /// Zeroed memory, aligned for any vector load. Use it through Buffer. It comes from a pool of the blocks that were
  /// released, so that a run which follows one like it asks the system for none.
  void* allocate(std::size_t bytes, Space space);
  void release(void* memory, std::size_t bytes, Space space) noexcept;

  virtual std::size_t free_bytes() const = 0;
  /// The work of an urgent stream goes ahead of other streams' work that has not started.
  virtual std::unique_ptr<Stream> make_stream(bool urgent) = 0;
  /// With what the pool holds.
  double available_bytes() const;
  /// Gives the pool's blocks back to the system.
  void empty_pool() noexcept;

 private:
  struct Block {
    void* memory;
    std::size_t bytes;
    Space space;
  };

  /// Gives the oldest blocks back, until the pool has at most so many `bytes` and `blocks`.
  void shrink_pool(std::size_t bytes, std::size_t blocks) noexcept;
  /// Null when the memory is not to be had.
  void* take_block(std::size_t bytes, Space space);
  virtual void* system_allocate(std::size_t bytes, Space space) = 0;
  virtual void system_free(void* memory, std::size_t bytes, Space space) noexcept = 0;
  /// After all work that the streams have, and before any that they are given.
  virtual void zero(void* memory, std::size_t bytes, Space space) = 0;

  DeviceInfo info_;
  std::shared_ptr<Commons> commons_;
  mutable std::mutex mutex_;  ///< Another member may be the last to hold what this one has shared.
  std::vector<Block> pool_;   ///< The oldest first.
  std::size_t pooled_bytes_ = 0;
  std::size_t used_bytes_ = 0;
  std::size_t peak_bytes_ = 0;
  std::size_t borrowed_bytes_ = 0;
  std::size_t most_used_bytes_ = 0;  ///< Ever.
};

inline bool Stream::on_gpu() const { return device_.info().is_gpu; }

struct GpuList {
  std::vector<DeviceInfo> gpus;
  std::string why_none;
};

const GpuList& find_gpus();
/// These make it the calling thread's current GPU, and set that thread's count of OpenMP threads.
std::unique_ptr<Device> open_gpu(const DeviceInfo& gpu, std::shared_ptr<Commons> commons = {});
std::unique_ptr<Device> open_cpu(int threads, std::shared_ptr<Commons> commons = {});
/// One GPU, as a device for each member of an ensemble. Each serves a thread, and their launches are merged.
std::vector<std::unique_ptr<Device>> open_merging_gpu(const DeviceInfo& gpu, int members,
                                                      const std::shared_ptr<Commons>& commons);

/// The calling thread's current GPU, by number.
int current_gpu();
void make_gpu_current(int number);
/// Between any two of the host and the GPUs, once the current GPU's default stream has done its work.
void copy_now(void* to, const void* from, std::size_t bytes);
/// Waits for the default stream of the current GPU, where other libraries leave the arrays that they lend.
void wait_for_default_stream();

/// As in "1.5 GiB".
std::string format_bytes(double bytes);

}  // namespace undula
