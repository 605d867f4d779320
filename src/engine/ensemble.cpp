#include "src/engine/ensemble.hpp"

#include <omp.h>

#include <condition_variable>
#include <thread>

#include "src/device/test_settings.hpp"

namespace undula {
namespace {

using namespace std::chrono_literals;

/// A GPU is full with so many cells, though some members are always setting up or writing.
constexpr double kCellsInFlight = 48e6;
constexpr double kMostMembers = 128;
/// A larger member fills a GPU alone, and only overlaps its set-up and its writing with another's steps.
constexpr double kMostMergedCells = 8e6;
/// A CPU's thread gains less from joining a member with fewer cells than from taking one of its own.
constexpr double kCellsPerThread = 2e5;

/// Of the free memory, since the estimates leave out small things.
constexpr double kShareOfMemory = 0.7;
constexpr double kBytesPerMember = 8 << 20;
/// For setting up and for writing.
constexpr double kHostBytesPerCell = 24;

/// Hands cases to the members' threads, and waits for those.
class Dispatcher {
 public:
  Dispatcher(const Ensemble::Next& next, const Ensemble::Work& work) : next_(next), work_(work) {}

  void start(const Placement& member) {
    const std::lock_guard lock(mutex_);
    try {
      threads_.emplace_back([this, &member] { serve(member); });
      ++running_;
    } catch (const std::system_error&) {
      // The system has no more threads, so the ensemble is smaller.
    }
  }

  void join(const std::function<void()>& meanwhile) {
    for (std::unique_lock lock(mutex_); !ended_.wait_for(lock, 50ms, [&] { return running_ == 0; }); lock.lock()) {
      lock.unlock();
      meanwhile();
    }
    for (std::thread& thread : threads_) thread.join();
    if (fault_) std::rethrow_exception(fault_);
  }

  std::optional<std::size_t> take() {
    const std::lock_guard lock(mutex_);
    if (fault_) return {};
    if (left_.empty()) return next_();
    return left_.extract(left_.begin()).value();
  }

 private:
  void serve(const Placement& member) {
    std::optional<std::size_t> number;
    try {
      settle_on(member);
      while ((number = take())) {
        member.device->restart_counts();
        work_(*number, member);
      }
    } catch (const MemoryShortage&) {
      leave(member, number.value());
    } catch (const OutOfMemory&) {
      leave(member, number.value());
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!fault_) fault_ = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    if (--running_ == 0) ended_.notify_one();
  }

  void leave(const Placement& member, std::size_t number) {
    member.device->empty_pool();
    const std::lock_guard lock(mutex_);
    left_.insert(number);
  }

  void settle_on(const Placement& member) const {
    omp_set_num_threads(member.local_rank.threads);
    if (member.device->info().is_gpu) make_gpu_current(member.device->info().number);
    if (omp_get_proc_bind() == omp_proc_bind_false) return;
      // OpenMP would bind every member to the same few cores.
#pragma omp parallel
    allow_cores(cores_);
  }

  const Ensemble::Next& next_;
  const Ensemble::Work& work_;
  CoreSet cores_ = usable_cores();
  std::mutex mutex_;
  std::condition_variable ended_;
  std::vector<std::thread> threads_;
  int running_ = 0;
  std::set<std::size_t> left_;  ///< For lack of memory.
  std::exception_ptr fault_;
};

}  // namespace

EnsembleLoad EnsembleLoad::of(const Case& plan, double count) {
  const double cells = plan.domain().grid.cell_count();
  const double updates = cells * static_cast<double>(plan.timeline().steps + 1);
  return {count,
          count * updates,
          updates,
          cells,
          plan.memory_bytes(),
          cells * kHostBytesPerCell,
          plan.input().run.loopback};
}

void EnsembleLoad::merge(const EnsembleLoad& other) {
  cases += other.cases;
  updates += other.updates;
  needs_mpi = needs_mpi || other.needs_mpi;
  for (const auto most : {&EnsembleLoad::most_updates, &EnsembleLoad::most_cells, &EnsembleLoad::most_bytes,
                          &EnsembleLoad::most_host_bytes})
    this->*most = std::max(this->*most, other.*most);
}

EnsembleLoad EnsembleLoad::share(int ranks) const {
  EnsembleLoad part = *this;
  part.cases = std::ceil(cases / ranks);
  part.updates = cases > 0 ? updates * part.cases / cases : 0;
  return part;
}

int Ensemble::members_for(const EnsembleLoad& load, const Placement& rank) {
  if (load.cases < 2 || load.needs_mpi) return 1;
  const Device& device = *rank.device;
  const bool on_gpu = device.info().is_gpu;
  const double threads = rank.local_rank.threads;
  // With more, the largest case would outlast all the others on its small share of the device.
  const double balanced = std::ceil(1.25 * load.updates / load.most_updates - 0.75);
  const double paying =
      on_gpu ? std::clamp(std::min(kCellsInFlight / load.most_cells, balanced), 2.0, kMostMembers)
             : std::min(threads / std::clamp(std::floor(load.most_cells / kCellsPerThread), 1.0, threads), balanced);

  const double free = device.available_bytes();
  const double on_host = load.most_host_bytes + kBytesPerMember;
  const double fitting = kShareOfMemory / rank.local_rank.sharers *
                         std::min(free / (load.most_bytes + (on_gpu ? kBytesPerMember : on_host)),
                                  static_cast<double>(host_free_bytes()) / on_host);
  const std::optional<int> given = test_setting("MEMBERS");
  const double most = std::floor(std::max(1.0, std::min({given ? *given : paying, fitting, load.cases})));
  // Alike cases end together, and a few that were left over would have a GPU to themselves.
  return static_cast<int>(on_gpu && !given ? std::ceil(load.cases / std::ceil(load.cases / most)) : most);
}

Ensemble::Ensemble(const Placement& rank, const EnsembleLoad& load, int members) : rank_(rank) {
  if (members == 1) return;
  const DeviceInfo& info = rank.device->info();
  const auto commons = std::make_shared<Commons>();
  const int threads = std::max(1, rank.local_rank.threads / members);
  std::vector<std::unique_ptr<Device>> devices;
  if (info.is_gpu && load.most_cells <= kMostMergedCells) devices = open_merging_gpu(info, members, commons);
  while (std::ssize(devices) < members)
    devices.push_back(info.is_gpu ? open_gpu(info, commons) : open_cpu(threads, commons));
  omp_set_num_threads(rank.local_rank.threads);
  for (std::unique_ptr<Device>& device : devices) {
    Placement& member = members_.emplace_back(rank);
    member.device = std::move(device);
    member.local_rank.threads = threads;
    member.members = members;
    member.descriptions = {describe(member.device->info())};
  }
}

void Ensemble::run(const Next& next, const Work& work, const std::function<void()>& meanwhile) const {
  Dispatcher dispatcher(next, work);
  if (!members_.empty()) rank_.device->empty_pool();
  for (const Placement& member : members_) dispatcher.start(member);
  dispatcher.join(meanwhile);
  while (const std::optional<std::size_t> number = dispatcher.take()) {
    for (const Placement& member : members_) member.device->empty_pool();
    rank_.device->restart_counts();
    work(*number, rank_);
  }
}

}  // namespace undula
