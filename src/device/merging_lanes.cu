#include <algorithm>
#include <utility>

#include "kernels/core/box.hpp"
#include "src/device/host.hpp"
#include "src/device/merging_lanes.cuh"

namespace undula::cuda {

class MergingLanes::Lane {
 public:
  explicit Lane(bool urgent) : stream_(urgent, false) {
    // To spin answers sooner, but takes a core.
    const unsigned waiting = allowed_cores().count() < kCoresWorthSpinning ? cudaEventBlockingSync : 0;
    for (Slice& slice : slices_) check(cudaEventCreateWithFlags(&slice.done, cudaEventDisableTiming | waiting));
  }
  ~Lane() {
    for (const Slice& slice : slices_) cudaEventDestroy(slice.done);
  }

  /// The GPU works on one slice while the next is given to it.
  void work(MergingLanes& all) {
    for (std::size_t held = 0; all.admit(tickets_, tickets_.empty() && slices_[0].ended.empty());) {
      try {
        for (; held < tickets_.size(); ++held) marks_.push_back({given_, started_});
        launch(slices_[1]);
        held = tickets_.size();
        check(cudaEventSynchronize(slices_[0].done));
      } catch (const std::exception&) {
        fail_all();
        held = 0;
      }
      for (Ticket* ticket : std::exchange(slices_[0].ended, {})) {
        const std::lock_guard lock(ticket->mutex);
        ticket->is_done = true;
        ticket->ended.notify_one();
      }
      std::swap(slices_[0], slices_[1]);
    }
  }

 private:
  static constexpr std::size_t kCoresWorthSpinning = 8;
  static constexpr int kLaunchesInSlice = 12;

  struct Slice {
    cudaEvent_t done{};
    std::vector<Ticket*> ended;  ///< Those whose last launches it has.
  };

  void launch(Slice& slice) {
    const std::vector<LaunchCursor*> cursors(tickets_.begin(), tickets_.end());
    const auto has_ended = [](const LaunchCursor* each) { return each->rest.empty(); };
    for (int n = 0; n < kLaunchesInSlice && !std::ranges::all_of(cursors, has_ended); ++n) {
      const std::span<const Launch* const> alike = merger_.next(cursors);
      given_ += static_cast<double>(alike.size());
      started_ += stream_.start(alike);
    }
    if (!tickets_.empty()) check(cudaEventRecord(slice.done, stream_));
    for (std::size_t n = tickets_.size(); n-- > 0;) {
      if (!has_ended(tickets_[n])) continue;
      tickets_[n]->members = (given_ - marks_[n][0]) / (started_ - marks_[n][1]);
      slice.ended.push_back(tickets_[n]);
      tickets_.erase(tickets_.begin() + n);
      marks_.erase(marks_.begin() + n);
    }
  }

  void fail_all() {
    cudaStreamSynchronize(stream_);
    for (std::vector<Ticket*>* some : {&tickets_, &slices_[1].ended}) {
      for (Ticket* ticket : std::exchange(*some, {})) slices_[0].ended.push_back(ticket);
    }
    for (Ticket* ticket : slices_[0].ended) ticket->fault = std::current_exception();
    marks_.clear();
  }

  NativeStream stream_;
  LaunchMerger merger_;
  std::vector<Ticket*> tickets_;
  std::array<Slice, 2> slices_;  ///< The older first.
  // The launches of members, those of the GPU, and both when each ticket joined.
  double given_ = 0;
  double started_ = 0;
  std::vector<std::array<double, 2>> marks_;
};

MergingLanes::MergingLanes(int gpu, int lanes, bool urgent) {
  for (int n = 0; n < lanes; ++n) lanes_.push_back(std::make_unique<Lane>(urgent));
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    threads_.emplace_back([this, gpu, &lane] {
      cudaSetDevice(gpu);  // A fault shows in the first launch.
      lane->work(*this);
    });
  }
}

MergingLanes::~MergingLanes() {
  std::unique_lock lock(mutex_);
  is_over_ = true;
  lock.unlock();
  has_work_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void MergingLanes::run(Ticket& ticket) {
  static_cast<LaunchCursor&>(ticket) = {ticket.queue.launches()};
  std::unique_lock lock(mutex_);
  waiting_.push_back(&ticket);
  ++handed_in_;
  lock.unlock();
  has_work_.notify_one();
  std::unique_lock own(ticket.mutex);
  ticket.ended.wait(own, [&] { return std::exchange(ticket.is_done, false); });
  lock.lock();
  --handed_in_;
  lock.unlock();
  ticket.queue.clear();
  if (ticket.fault) std::rethrow_exception(std::exchange(ticket.fault, {}));
}

bool MergingLanes::admit(std::vector<Ticket*>& holds, bool is_idle) {
  std::unique_lock lock(mutex_);
  if (is_idle) has_work_.wait(lock, [&] { return is_over_ || !waiting_.empty(); });
  const std::size_t share = ceil_div(handed_in_, lanes_.size());
  const auto end = waiting_.begin() + std::min(waiting_.size(), share - std::min(share, holds.size()));
  holds.insert(holds.end(), waiting_.begin(), end);
  waiting_.erase(waiting_.begin(), end);
  if (!waiting_.empty()) has_work_.notify_one();
  return !is_over_;
}

}  // namespace undula::cuda
