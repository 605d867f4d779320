#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace undula {

/// That of an objective by each number of one key, in the order of C.
struct Derivative {
  struct Dimension {
    std::string name;
    std::vector<double> coordinates;
  };

  std::vector<Dimension> dimensions;  ///< None for a single number.
  std::vector<double> values;

  /// An empty one counts as zeros.
  void add(Derivative other) {
    if (values.empty()) {
      *this = std::move(other);
    } else {
      std::ranges::transform(other.values, values, values.begin(), std::plus());
    }
  }
};

/// By key.
using Derivatives = std::map<std::string, Derivative>;

}  // namespace undula
