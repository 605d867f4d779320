#include "src/io/output/writer.hpp"

#include "src/io/hdf5.hpp"

namespace undula {

void Writer::start(std::function<void(const std::exception&)> fail) {
  thread_ = std::thread([this, fail = std::move(fail)] { work(fail); });
}

void Writer::stop() {
  if (!thread_.joinable()) return;
  submit({});
  thread_.join();
}

Writer::Ticket Writer::submit(std::function<void()> job) {
  if (!thread_.joinable()) {
    job();
    return done_ = ++submitted_;
  }
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  changed_.notify_all();
  return ++submitted_;
}

bool Writer::has_done(Ticket ticket) {
  const std::lock_guard lock(mutex_);
  return done_ >= ticket;
}

void Writer::wait_for(Ticket ticket) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return done_ >= ticket; });
}

void Writer::work(const std::function<void(const std::exception&)>& fail) {
  std::unique_lock lock(mutex_);
  for (bool goes_on = true; goes_on; ++done_, changed_.notify_all()) {
    changed_.wait(lock, [&] { return !jobs_.empty(); });
    const std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    goes_on = static_cast<bool>(job);
    lock.unlock();
    try {
      const auto library = hdf5::lock();
      if (job) job();
    } catch (const std::exception& error) {
      fail(error);
    }
    lock.lock();
  }
}

}  // namespace undula
