#include <utility>

#include "kernels/core/box.hpp"
#include "src/device/merging_lanes.cuh"
#include "src/device/test_settings.hpp"

namespace undula::cuda {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A lane waits for its share of the members for at most this part of its last round.
constexpr int kRoundsPerWait = 4;
constexpr Clock::duration kLeastWait = 20us;
constexpr Clock::duration kLongestWait = 10ms;

}  // namespace

MergingLanes::MergingLanes(int gpu, int members, int lanes, bool urgent)
    : gpu_(gpu),
      fair_share_(test_setting(urgent ? "SHORT_SHARE" : "SHARE").value_or(ceil_div(members, lanes + 1))),
      is_urgent_(urgent) {
  for (int n = 0; n < lanes; ++n) streams_.push_back(std::make_unique<NativeStream>(urgent));
  for (const auto& stream : streams_) threads_.emplace_back([this, &stream] { work(*stream); });
}

MergingLanes::~MergingLanes() {
  std::unique_lock lock(mutex_);
  is_over_ = true;
  lock.unlock();
  has_work_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void MergingLanes::run(Ticket& ticket) {
  std::unique_lock lock(mutex_);
  waiting_.push_back(&ticket);
  const std::size_t count = waiting_.size();
  lock.unlock();
  if (count == 1) has_work_.notify_one();
  if (count == fair_share_) has_share_.notify_one();
  std::unique_lock own(ticket.mutex);
  ticket.ended.wait(own, [&] { return std::exchange(ticket.is_done, false); });
  ticket.queue.clear();
  if (ticket.fault) std::rethrow_exception(std::exchange(ticket.fault, {}));
}

void MergingLanes::work(const NativeStream& stream) {
  cudaSetDevice(gpu_);  // A fault shows in the first round.
  cudaEvent_t finished{};
  cudaEventCreateWithFlags(&finished, cudaEventDisableTiming | (is_urgent_ ? 0 : cudaEventBlockingSync));
  Clock::duration last_round = kRoundsPerWait * kLeastWait;
  const std::size_t most = is_urgent_ ? 1000 : test_setting("ROUND").value_or(1000);
  for (std::vector<Ticket*> round;; round.clear()) {
    std::unique_lock lock(mutex_);
    has_work_.wait(lock, [&] { return is_over_ || (!waiting_.empty() && !is_gathering_); });
    if (is_over_) break;
    is_gathering_ = true;
    has_share_.wait_for(lock,
                        std::clamp(last_round / kRoundsPerWait, kLeastWait, is_urgent_ ? 5 * kLeastWait : kLongestWait),
                        [&] { return waiting_.size() >= fair_share_; });
    is_gathering_ = false;
    const auto end = waiting_.begin() + std::min(most, waiting_.size());
    round.assign(waiting_.begin(), end);
    waiting_.erase(waiting_.begin(), end);
    if (!waiting_.empty()) has_work_.notify_one();
    lock.unlock();

    const Clock::time_point start = Clock::now();
    try {
      run_round(stream, finished, round);
    } catch (const std::exception&) {
      cudaStreamSynchronize(stream);
      for (Ticket* ticket : round) ticket->fault = std::current_exception();
    }
    last_round = Clock::now() - start;
    for (Ticket* ticket : round) {
      const std::lock_guard own(ticket->mutex);
      ticket->is_done = true;
      ticket->ended.notify_one();
    }
  }
  cudaEventDestroy(finished);
}

void MergingLanes::run_round(const NativeStream& stream, cudaEvent_t finished,
                             const std::vector<Ticket*>& round) const {
  std::vector<const LaunchQueue*> queues;
  for (const Ticket* ticket : round) queues.push_back(&ticket->queue);
  double given = 0;
  double started = 0;
  merge_launches(queues, [&](std::span<const Launch* const> alike) {
    given += static_cast<double>(alike.size());
    started += stream.start(alike);
  });
  check(cudaEventRecord(finished, stream));
  check(cudaEventSynchronize(finished));
  for (Ticket* ticket : is_urgent_ ? std::vector<Ticket*>() : round) {
    ticket->launches += ticket->queue.launches().size();
    ticket->merged += given / started * static_cast<double>(ticket->queue.launches().size());
  }
}

}  // namespace undula::cuda
