// Stands in for cuda_device.cu in a build without the CUDA toolkit.
#include "src/device/device.hpp"

namespace undula {

GpuList find_gpus() { return {{}, "this build has no CUDA support"}; }

std::unique_ptr<Device> open_gpu(const DeviceInfo& /*gpu*/) { throw std::logic_error(find_gpus().why_none); }

}  // namespace undula
