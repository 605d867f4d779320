#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace undula {

/// The thread that writes results while stepping goes on. Between `start` and `stop`, ranks call HDF5 together only in
/// its jobs, which run in order, or after `catch_up`.
class Writer {
 public:
  using Ticket = std::int64_t;

  Writer() = default;
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() { stop(); }

  /// `fail` is called on the thread if a job throws, and must end the program: other ranks may be waiting for that job.
  void start(std::function<void(const std::exception&)> fail);
  void stop();

  /// Unless it has been started, this does the job at once.
  Ticket submit(std::function<void()> job);
  bool has_done(Ticket ticket);
  void wait_for(Ticket ticket);
  void catch_up() { wait_for(submitted_); }

 private:
  void work(const std::function<void(const std::exception&)>& fail);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;  ///< An empty one ends the thread.
  Ticket submitted_ = 0;
  Ticket done_ = 0;
  std::thread thread_;
};

}  // namespace undula
