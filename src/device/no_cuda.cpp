// Stands in for the .cu files in a build without the CUDA toolkit.
#include "src/device/sharing.hpp"

namespace undula {
namespace {

[[noreturn]] void lack_cuda() { throw std::logic_error(find_gpus().why_none); }

}  // namespace

const GpuList& find_gpus() {
  static const GpuList kNone{{}, "this build has no CUDA support"};
  return kNone;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param)
std::unique_ptr<Device> open_gpu(const DeviceInfo& /*gpu*/, std::shared_ptr<Commons> /*commons*/) { lack_cuda(); }
std::vector<std::unique_ptr<Device>> open_merging_gpu(const DeviceInfo& /*gpu*/, int /*members*/,
                                                      const std::shared_ptr<Commons>& /*commons*/) {
  lack_cuda();
}
int current_gpu() { lack_cuda(); }
void make_gpu_current(int /*number*/) { lack_cuda(); }
void copy_now(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) { lack_cuda(); }
void wait_for_default_stream() { lack_cuda(); }

namespace cuda {

std::optional<Handle> export_memory(void* /*allocation*/) { lack_cuda(); }
std::shared_ptr<const char> import_memory(const Handle& /*handle*/) { lack_cuda(); }
SharedEvent::SharedEvent() { lack_cuda(); }
SharedEvent::SharedEvent(const Handle& /*handle*/) { lack_cuda(); }
void SharedEvent::record(Stream& /*stream*/) const { lack_cuda(); }
void SharedEvent::hold(Stream& /*stream*/) const { lack_cuda(); }

}  // namespace cuda
}  // namespace undula
