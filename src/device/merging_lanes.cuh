// Threads that take the queues of an ensemble's members, merge their launches, and run them on CUDA streams of their
// own.
//
// A member hands in its queue when it must wait for the GPU anyway. A lane gives the GPU a slice of launches at a time,
// and between slices lets queues join and leave. So it waits for no member, and those that are setting up, writing or
// failing hold up no other. The busier the GPU is, the more members share each launch.
#pragma once

#include <condition_variable>
#include <thread>

#include "src/device/cuda.cuh"

namespace undula::cuda {

class MergingLanes {
 public:
  /// What a member hands in.
  struct Ticket : LaunchCursor {
    LaunchQueue queue;
    double members = 1;  ///< In each launch, on average, while it was served.
    std::exception_ptr fault;
    std::mutex mutex;
    std::condition_variable ended;
    bool is_done = false;
  };

  MergingLanes(int gpu, int lanes, bool urgent);
  MergingLanes(const MergingLanes&) = delete;
  MergingLanes& operator=(const MergingLanes&) = delete;
  ~MergingLanes();

  /// Returns once the GPU has done the ticket's launches, and clears those.
  void run(Ticket& ticket);

 private:
  class Lane;

  /// Gives a lane that `holds` so many its share of those that wait. One that `is_idle` waits for some. False at the
  /// end.
  bool admit(std::vector<Ticket*>& holds, bool is_idle);

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::vector<Ticket*> waiting_;
  std::size_t handed_in_ = 0;  ///< Those and the lanes' own.
  bool is_over_ = false;
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::vector<std::thread> threads_;
};

}  // namespace undula::cuda
