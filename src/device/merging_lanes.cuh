// Threads that take the queues of an ensemble's members, merge their launches, and run them on CUDA streams of their
// own.
//
// A member hands in its queue when it must wait for the GPU anyway. A lane takes all that are waiting, so the busier
// the GPU is, the more members share each launch. No lane waits long for any member, so those that are setting up,
// writing or failing hold up no other.
#pragma once

#include <condition_variable>
#include <thread>

#include "src/device/cuda.cuh"

namespace undula::cuda {

class MergingLanes {
 public:
  /// What a member hands in.
  struct Ticket {
    LaunchQueue queue;
    std::size_t launches = 0;  ///< These two are raised by the lane: its own, and those of all that shared them.
    double merged = 0;
    std::exception_ptr fault;
    std::mutex mutex;
    std::condition_variable ended;
    bool is_done = false;
  };

  MergingLanes(int gpu, int members, int lanes, bool urgent);
  MergingLanes(const MergingLanes&) = delete;
  MergingLanes& operator=(const MergingLanes&) = delete;
  ~MergingLanes();

  /// Returns once the GPU has done the ticket's launches, and clears those.
  void run(Ticket& ticket);

 private:
  void work(const NativeStream& stream);
  void run_round(const NativeStream& stream, cudaEvent_t finished, const std::vector<Ticket*>& round) const;

  int gpu_;
  std::size_t fair_share_;  ///< Of the members, for a lane.
  bool is_urgent_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_share_;
  std::vector<Ticket*> waiting_;
  bool is_gathering_ = false;  ///< A lane is waiting for a few more.
  bool is_over_ = false;
  std::vector<std::unique_ptr<NativeStream>> streams_;
  std::vector<std::thread> threads_;
};

}  // namespace undula::cuda
