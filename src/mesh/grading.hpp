#pragma once

#include <vector>

namespace undula {

/// A stretch of an axis whose cells are no longer than `spacing`.
struct Zone {
  double lower = 0;
  double upper = 0;
  double spacing = 0;
};

/// Nodes from `whole.lower` to `whole.upper`, with one at each end of every zone. Away from a zone, cells grow by
/// about `growth` each until they reach `whole.spacing`.
std::vector<double> graded_nodes(const Zone& whole, const std::vector<Zone>& zones, double growth);

}  // namespace undula
