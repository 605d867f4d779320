#pragma once

#include "src/app/supervisor.hpp"
#include "src/io/input/document.hpp"
#include "src/io/output/folder.hpp"

namespace undula {

struct GradientRequest {
  std::string result;
  std::vector<std::string> keys;
};

/// Writes the derivatives of one result to the summary, and those by fields and signals to gradient.h5.
void gradient(const Document& input, const GradientRequest& request, const OutputFolder& folder,
              const Communicator& communicator, Supervisor& supervisor);

}  // namespace undula
