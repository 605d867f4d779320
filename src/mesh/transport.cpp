#include "src/mesh/transport.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include "src/device/buffer.hpp"
#include "src/device/sharing.hpp"

namespace undula {
namespace {

bool mpi_is_cuda_aware() {
#if defined(MPIX_CUDA_AWARE_SUPPORT) || defined(MPIX_GPU_SUPPORT_CUDA)
  return MPIX_Query_cuda_support() != 0;
#else
  return false;
#endif
}

/// The other ranks of this node that have GPUs, if all of those can open each other's memory. A scheduler that hides
/// GPUs from each other prevents that, and so does a lack of peer access.
std::vector<int> ipc_peers(const Communicator& communicator, Device& device) {
  struct Offer {
    int rank = 0;
    bool has_gpu = false;
    std::optional<cuda::Handle> memory;
  };
  const Communicator node = communicator.node();
  const bool takes_part = device.info().is_gpu && node.size() > 1;
  const Buffer<char> sample(device, takes_part ? cuda::kSharedGrain : 0);
  const Offer mine{communicator.rank(), takes_part, takes_part ? cuda::export_memory(sample.data()) : std::nullopt};
  std::vector<int> peers;
  bool works = true;
  for (const Offer& offer : node.all_gather(mine)) {
    if (!takes_part || !offer.has_gpu || offer.rank == mine.rank) continue;
    works = works && offer.memory && cuda::import_memory(*offer.memory) != nullptr;
    peers.push_back(offer.rank);
  }
  return node.max(works ? 0 : 1) == 0 ? peers : std::vector<int>();
}

}  // namespace

Transport choose_transport(const Communicator& communicator, Device& device, const std::string& wanted) {
  const bool on_gpu = device.info().is_gpu;
  const bool is_aware = on_gpu && wanted != "staged" && mpi_is_cuda_aware();
  const Route by_mpi = on_gpu && !is_aware ? Route::staged : Route::direct;
  const bool may_use_ipc = (wanted == "auto" || wanted == "ipc") && communicator.size() > 1;
  const std::vector<int> peers = may_use_ipc ? ipc_peers(communicator, device) : std::vector<int>();
  const bool any_uses_ipc = communicator.max(peers.empty() ? 0 : 1) > 0;
  communicator.agree([&] {
    if (on_gpu && wanted == "cuda_aware" && !is_aware)
      throw InputError(R"(this MPI library does not say that it is CUDA-aware; "auto" or "staged" would work)");
    if (on_gpu && wanted == "ipc" && communicator.size() > 1 && !any_uses_ipc)
      throw InputError(R"(no two ranks of a node can open each other's GPU memory; "auto" or "staged" would work)");
  });

  Transport transport{std::vector(communicator.size(), by_mpi)};
  for (const int peer : peers) transport.routes[peer] = Route::ipc;
  std::string mine = !on_gpu ? "MPI" : is_aware ? "CUDA-aware MPI" : "MPI, staged in pinned memory";
  if (!peers.empty() && std::ssize(peers) + 1 == communicator.size()) mine.clear();
  const std::vector<std::string> all = communicator.all_gather(mine);
  std::set<std::string> used(all.begin(), all.end());
  used.erase("");
  if (any_uses_ipc) used.insert(used.empty() ? "CUDA IPC" : "CUDA IPC within a node");
  transport.description = fmt::format("{}", fmt::join(used, "; "));
  return transport;
}

}  // namespace undula
