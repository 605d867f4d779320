// How cells travel from each rank to each other one.
#pragma once

#include <string>
#include <vector>

#include "src/device/device.hpp"
#include "src/mesh/communicator.hpp"

namespace undula {

enum class Route {
  direct,  ///< MPI is given the device's own memory: a CPU's, or a GPU's if it is CUDA-aware.
  staged,  ///< Through pinned memory and MPI.
  ipc      ///< The receiving GPU copies from the sender's memory.
};

inline const std::vector<std::string> kTransportNames{"auto", "ipc", "cuda_aware", "staged"};

struct Transport {
  std::vector<Route> routes;  ///< By the other rank; empty if there is none.
  std::string description;    ///< Of those that any rank uses.
  bool loops_back = false;    ///< A rank sends its own periodic wraps to itself.
  bool is_stressed = false;   ///< What is in transit is poisoned with NaN first, and delayed at random.
};

/// `wanted` is one of kTransportNames. Collective; throws InputError if a GPU cannot have it.
Transport choose_transport(const Communicator& communicator, Device& device, const std::string& wanted);

}  // namespace undula
