#pragma once

#include <vector>

namespace undula {

struct Mode {
  double frequency = 0;
  double quality = 0;    ///< Its magnitude; beyond 1 / `error` it says only that the mode is lossless.
  double amplitude = 0;  ///< At the first sample, as the root sum of squares over the records.
  double error = 0;      ///< The relative change of the complex frequency when the records are shortened by a fifth.
};

/// The decaying sinusoids between two frequencies that equally long records have in common, by rising frequency.
/// `noise` is the records' relative precision.
std::vector<Mode> find_modes(const std::vector<std::vector<double>>& records, double step, double lowest,
                             double highest, double noise);

}  // namespace undula
