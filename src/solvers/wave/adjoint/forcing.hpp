// The sources of an adjoint run, and how often it must meet the forward field.
#pragma once

#include "src/solvers/wave/monitors.hpp"
#include "src/solvers/wave/wave.hpp"

namespace undula::wave {

/// The product of two fields has the sum of their bands. So if the adjoint field is filtered to that of the forward
/// one, of which nothing else counts, their product may be summed from samples at a little over twice that band.
struct Sampling {
  std::int64_t stride = 1;
  std::vector<double> low_pass{1};  ///< Even about its middle.

  /// For the spectra of the sources.
  static Sampling of_band(const Setup& setup);
  std::int64_t reach() const { return std::ssize(low_pass) / 2; }
};

/// The transpose of a probe.
Reception receive_traces(const Setup& setup, const TraceSpec& spec, std::vector<double> cotangent);

/// Owns the memory of a Forcing. Its step j takes what the objective has from step `last` − j of the forward run.
class ForcingTable {
 public:
  /// With `is_transposed`, the run takes the layers' transpose, and else their ordinary steps.
  ForcingTable(const Setup& setup, const std::vector<Reception>& receptions, const Sampling& sampling,
               std::int64_t last, bool is_transposed);

  const Forcing& forcing() const { return forcing_; }
  /// The run's fields are to be multiplied by this, which keeps them well within single precision.
  double scale() const { return scale_; }

 private:
  template <class Real>
  void tabulate(const Setup& setup, const std::vector<Reception>& receptions, const Sampling& sampling, int steps);

  Forcing forcing_;
  double scale_ = 1;
  std::vector<std::pair<int, Index>> in_layers_;  ///< For the last signals: the one that each follows, and its depths.
  Buffer<char> memory_;
};

}  // namespace undula::wave
