#pragma once

#include <map>

#include "src/app/run.hpp"

namespace undula {

struct BenchOptions {
  std::vector<std::string> overrides;
  std::optional<Document> input;      ///< In place of the standard cases.
  std::optional<std::string> solver;  ///< The only one whose standard cases run.
  bool only_jobs = false;
  int repeats = 3;
  std::optional<std::filesystem::path> json;
  bool overwrite = false;
};

/// Times the device's copies, and inputs through the ordinary run loop beside the textbook kernel. Unless
/// the options choose or change those, it then times whole jobs. Collective.
void bench(const BenchOptions& options, const Communicator& communicator);

}  // namespace undula
