// The whole jobs of `undula bench`: inputs of inputs/bench/jobs/, of the kinds that users run.
#pragma once

#include "src/io/input/document.hpp"

namespace undula {

/// With their names. For a CPU they are coarser or shorter.
std::vector<std::pair<std::string, Document>> bench_jobs(bool on_gpu);

}  // namespace undula
