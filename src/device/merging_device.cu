// A GPU as one member of an ensemble sees it. All its streams are one queue, which is run when the host waits for it.
#include <bit>
#include <deque>
#include <map>
#include <utility>

#include "src/device/kernel.cuh"
#include "src/device/merging_lanes.cuh"

namespace undula {
namespace {

using cuda::check;

/// With more, a member would cut its mesh into too few blocks for the end of an ensemble, when it is nearly alone.
constexpr int kMostSharers = 16;
/// Fewer launches than this are not worth the wait for a round of steps.
constexpr std::size_t kFewestInBatch = 12;
constexpr std::size_t kTinyThreads = 2048;
/// Smaller blocks of memory are carved from slabs, since each call for memory holds up all members.
constexpr std::size_t kLargestCarved = 1 << 20;
constexpr std::size_t kSlabBytes = 8 << 20;
constexpr std::size_t kAlignment = 256;
/// For copies from and to the host's ordinary memory.
constexpr std::size_t kStagingBytes = 1 << 18;

/// Copies words, or without `from` repeats one. Unlike CUDA's own calls for that, it can be merged.
template <class Word>
struct MoveWords {
  static constexpr int kThreads = 256;
  static constexpr int kEach = 4;
  Word* to;
  const Word* from;
  Word value;
  std::size_t count;

  __device__ void operator()(unsigned /*z*/) const {
    const std::size_t first = std::size_t{blockIdx.x} * kThreads * kEach + threadIdx.x;
    for (std::size_t n = first; n < first + kThreads * kEach && n < count; n += kThreads)
      to[n] = from != nullptr ? from[n] : value;
  }
};

/// What all members have together.
class MergingGpu {
 public:
  explicit MergingGpu(int gpu) : steps(gpu, 2, false), tiny_steps(gpu, 1, false), chores(gpu, 1, true) {}
  ~MergingGpu() {
    for (const auto& [slab, space] : slabs_) cuda::release(slab, space);
  }

  void* allocate(std::size_t bytes, Space space) {
    if (bytes > kLargestCarved) return cuda::allocate(bytes, space);
    const std::size_t size = size_for(bytes);
    const std::lock_guard lock(mutex_);
    if (std::vector<void*>& spare = spare_[{size, space}]; !spare.empty()) {
      void* memory = spare.back();
      spare.pop_back();
      return memory;
    }
    std::span<char>& rest = rest_[space];
    if (rest.size() < size) {
      void* slab = cuda::allocate(kSlabBytes, space);
      if (slab == nullptr) return nullptr;
      slabs_.emplace_back(slab, space);
      rest = {static_cast<char*>(slab), kSlabBytes};
    }
    return std::exchange(rest, rest.subspan(size)).data();
  }

  void release(void* memory, std::size_t bytes, Space space) {
    if (bytes > kLargestCarved) return cuda::release(memory, space);
    const std::lock_guard lock(mutex_);
    spare_[{size_for(bytes), space}].push_back(memory);
  }

  /// One lane's kernels fill the ends of the other's. But tiny steps are bound by their launches, and one lane halves
  /// those.
  cuda::MergingLanes steps;
  cuda::MergingLanes tiny_steps;
  cuda::MergingLanes chores;                          ///< For setting up and measuring.
  const std::size_t free_bytes = cuda::free_bytes();  ///< Before any member took some.

 private:
  static std::size_t size_for(std::size_t bytes) { return std::bit_ceil(std::max(bytes, kAlignment)); }

  std::mutex mutex_;
  std::vector<std::pair<void*, Space>> slabs_;
  std::map<Space, std::span<char>> rest_;  ///< Of the last slab.
  std::map<std::pair<std::size_t, Space>, std::vector<void*>> spare_;
};

class MemberDevice final : public Device {
 public:
  MemberDevice(const DeviceInfo& share, std::shared_ptr<Commons> commons, std::shared_ptr<MergingGpu> gpu)
      : Device(share, std::move(commons)),
        gpu_(std::move(gpu)),
        staging_(static_cast<char*>(gpu_->allocate(kStagingBytes, Space::pinned))) {
    if (staging_ == nullptr) throw OutOfMemory("the host is out of pinned memory");
  }
  ~MemberDevice() override {
    empty_pool();
    gpu_->release(staging_, kStagingBytes, Space::pinned);
  }

  std::size_t free_bytes() const override { return gpu_->free_bytes; }
  std::unique_ptr<Stream> make_stream(bool /*urgent*/) override { return std::make_unique<MemberStream>(*this); }
  double members_a_launch() const override { return launches_ > 0 ? merged_ / launches_ : 1; }
  void restart_counts() override {
    Device::restart_counts();
    launches_ = merged_ = 0;
  }

 private:
  using Call = std::function<void(cudaStream_t)>;

  class MemberStream final : public cuda::GpuStream {
   public:
    explicit MemberStream(MemberDevice& member) : GpuStream(member), member_(member) {}

    void launch(const Launch& launch) override { member_.ticket_.queue.add(launch); }
    void call(Call work) override {
      static constexpr KernelType kCall{
          sizeof(const Call*), [](void* native, bool, std::span<const Launch* const> calls) {
            for (const Launch* each : calls)
              (**static_cast<const Call* const*>(each->functor))(static_cast<cudaStream_t>(native));
            return static_cast<int>(calls.size());
          }};
      const Call* kept = &member_.calls_.emplace_back(std::move(work));
      launch({.type = &kCall, .functor = &kept});
    }

    void copy(void* to, const void* from, std::size_t bytes) override {
      const bool reaches_to = is_reached(to);
      const bool reaches_from = is_reached(from);
      if (reaches_to && reaches_from) return move(to, from, 0, bytes);
      if (bytes > kStagingBytes || reaches_to == reaches_from) {
        call([=](cudaStream_t native) { check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, native)); });
        return synchronize();
      }
      char* staged = member_.stage(bytes);
      if (reaches_to) return move(to, std::memcpy(staged, from, bytes), 0, bytes);
      move(staged, from, 0, bytes);
      synchronize();
      std::memcpy(to, staged, bytes);
    }
    void fill(void* to, int byte, std::size_t bytes) override { move(to, nullptr, byte, bytes); }
    void delay(std::chrono::microseconds /*pause*/) override {}
    void wait_for(Stream& /*other*/) override {}
    void synchronize() override { member_.flush(); }
    void set_stepping(bool is_stepping) override { member_.is_stepping_ = is_stepping; }

   private:
    /// By this GPU's kernels.
    bool is_reached(const void* memory) const {
      cudaPointerAttributes attributes{};
      check(cudaPointerGetAttributes(&attributes, memory));
      return attributes.type == cudaMemoryTypeHost ||
             (attributes.type == cudaMemoryTypeDevice && attributes.device == device().info().number);
    }

    void move(void* to, const void* from, int byte, std::size_t bytes) {
      const auto in_words = [&]<class Word>(Word value) {
        std::memset(&value, byte, sizeof value);
        using Move = MoveWords<Word>;
        const Move kernel{static_cast<Word*>(to), static_cast<const Word*>(from), value, bytes / sizeof(Word)};
        cuda::launch(*this, kernel, ceil_div<std::size_t>(kernel.count, Move::kThreads * Move::kEach));
      };
      const std::size_t bits = reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from) | bytes;
      if (bytes > 0) bits % sizeof(int) == 0 ? in_words(0) : in_words('\0');
    }

    MemberDevice& member_;
  };

  cuda::MergingLanes& lanes_for_steps() const {
    const auto is_tiny = [](const Launch& each) {
      return std::size_t{each.blocks[0]} * each.blocks[1] * each.blocks[2] * each.threads[0] * each.threads[1] <=
             kTinyThreads;
    };
    return std::ranges::all_of(ticket_.queue.launches().last(kFewestInBatch), is_tiny) ? gpu_->tiny_steps : gpu_->steps;
  }

  void flush() {
    const std::size_t launches = ticket_.queue.launches().size();
    if (is_stepping_ && launches >= kFewestInBatch) {
      lanes_for_steps().run(ticket_);
      launches_ += static_cast<double>(launches);
      merged_ += static_cast<double>(launches) * ticket_.members;
    } else if (launches > 0) {
      gpu_->chores.run(ticket_);
    }
    calls_.clear();
    staged_ = 0;
  }

  char* stage(std::size_t bytes) {
    if (staged_ + bytes > kStagingBytes) flush();
    return staging_ + std::exchange(staged_, staged_ + ceil_div(bytes, kAlignment) * kAlignment);
  }

  void* system_allocate(std::size_t bytes, Space space) override { return gpu_->allocate(bytes, space); }
  void system_free(void* memory, std::size_t bytes, Space space) noexcept override {
    try {
      flush();
      gpu_->release(memory, bytes, space);
    } catch (const std::exception&) {
      // A GPU that has failed says so again.
    }
  }
  void zero(void* memory, std::size_t bytes, Space space) override {
    if (space == Space::device) return MemberStream(*this).fill(memory, 0, bytes);
    flush();
    std::memset(memory, 0, bytes);
  }

  std::shared_ptr<MergingGpu> gpu_;
  cuda::MergingLanes::Ticket ticket_;
  std::deque<Call> calls_;  ///< Those that the queue points to.
  char* staging_;
  std::size_t staged_ = 0;
  bool is_stepping_ = false;
  double launches_ = 0;  ///< Of steps.
  double merged_ = 0;    ///< Those, times the members that shared them.
};

}  // namespace

std::vector<std::unique_ptr<Device>> open_merging_gpu(const DeviceInfo& gpu, int members,
                                                      const std::shared_ptr<Commons>& commons) {
  make_gpu_current(gpu.number);
  const auto shared = std::make_shared<MergingGpu>(gpu.number);
  DeviceInfo share = gpu;
  share.members = members;
  share.processors = ceil_div(gpu.processors, std::min(members, kMostSharers));
  std::vector<std::unique_ptr<Device>> devices;
  for (int n = 0; n < members; ++n) devices.push_back(std::make_unique<MemberDevice>(share, commons, shared));
  return devices;
}

}  // namespace undula
