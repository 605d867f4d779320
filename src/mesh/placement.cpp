#include "src/mesh/placement.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <charconv>
#include <limits>

namespace undula {
namespace {

std::optional<DeviceInfo> choose_gpu(const GpuList& list, const DeviceRequest& request, int node_rank) {
  if (list.gpus.empty()) {
    if (request.kind != DeviceRequest::Kind::gpu) return std::nullopt;
    throw InputError(fmt::format(R"(run.device asks for a GPU, but {}; "auto" or "cpu" would work)", list.why_none));
  }
  if (request.kind == DeviceRequest::Kind::mixed && node_rank >= std::ssize(list.gpus)) return std::nullopt;
  if (!request.number) return list.gpus[node_rank % list.gpus.size()];
  const auto found = std::ranges::find(list.gpus, *request.number, &DeviceInfo::number);
  if (found != list.gpus.end()) return *found;
  throw InputError(
      fmt::format("run.device asks for GPU {}, which this node lacks; `undula devices` lists the {} it has",
                  *request.number, list.gpus.size()));
}

}  // namespace

std::string describe(const DeviceInfo& device) {
  if (device.is_gpu) return fmt::format("GPU {}: {}", device.number, device.name);
  return fmt::format("CPU: {}, {} thread{}", device.name, device.processors, device.processors > 1 ? "s" : "");
}

std::optional<DeviceRequest> DeviceRequest::parse(const std::string& text) {
  if (text == "auto") return DeviceRequest{};
  if (text == "cpu") return DeviceRequest{Kind::cpu, {}};
  if (text == "gpu") return DeviceRequest{Kind::gpu, {}};
  if (text == "cpu+gpu") return DeviceRequest{Kind::mixed, {}};
  if (!text.starts_with("gpu:")) return std::nullopt;
  int number = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data() + 4, end, number).ptr != end || number < 0) return std::nullopt;
  return DeviceRequest{Kind::gpu, number};
}

CoreSet usable_cores() {
  // With OMP_PROC_BIND, OpenMP has narrowed this thread's own cores before main, and only its places still tell.
  CoreSet mine = allowed_cores();
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> cores(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data());
    for (const int core : cores) mine.set(core % mine.size());
  }
  return mine;
}

int thread_share(const Communicator& node) {
  // Read once, since opening a CPU device sets the count.
  static const int kMost =
      getenv("OMP_NUM_THREADS") != nullptr ? omp_get_max_threads() : std::numeric_limits<int>::max();
  const CoreSet mine = usable_cores();
  const double fair = fair_thread_count(mine, node.all_gather(mine));
  return std::clamp(static_cast<int>(std::min(fair, core_quota() / node.size())), 1, kMost);
}

std::string gpu_for(const Communicator& node, const DeviceRequest& request) {
  if (request.kind == DeviceRequest::Kind::cpu) return {};
  try {
    return choose_gpu(find_gpus(), request, node.rank()).value_or(DeviceInfo{}).id;
  } catch (const InputError&) {
    return {};  // `place` reports it.
  }
}

Placement place(const Communicator& communicator, const DeviceRequest& request,
                const std::optional<LocalRank>& local_rank) {
  const Communicator node = communicator.node();
  Placement placement{nullptr, local_rank ? *local_rank : LocalRank{node.rank(), thread_share(node)}, {}, {}, request};
  placement.device = open_cpu(placement.local_rank.threads);  // A GPU rank's host work uses these threads too.
  std::string fallback;
  communicator.agree([&] {
    if (request.kind == DeviceRequest::Kind::cpu) return;
    const GpuList& list = find_gpus();
    if (const std::optional<DeviceInfo> gpu = choose_gpu(list, request, placement.local_rank.index)) {
      placement.device = open_gpu(*gpu);
    } else if (list.gpus.empty()) {
      fallback = list.why_none;
    }
  });
  const DeviceInfo& device = placement.device->info();
  if (!local_rank)
    placement.local_rank.sharers = static_cast<int>(std::ranges::count(node.all_gather(device.id), device.id));
  placement.descriptions = communicator.all_gather(describe(device));
  const std::vector<std::string> fallbacks = communicator.all_gather(fallback);
  const auto lacking = std::ranges::max_element(fallbacks);
  placement.fallback = *lacking;
  if (request.kind == DeviceRequest::Kind::automatic && !lacking->empty() && std::ranges::min(fallbacks).empty()) {
    throw InputError(fmt::format(
        R"(rank {} on {} has no GPU ({}), and would hold up the ranks that have one; leave out that node, or set run.device = "cpu+gpu")",
        lacking - fallbacks.begin(), communicator.all_gather(host_name())[lacking - fallbacks.begin()], *lacking));
  }
  return placement;
}

}  // namespace undula
