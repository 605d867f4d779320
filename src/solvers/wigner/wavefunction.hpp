#pragma once

#include "src/io/data/raster_input.hpp"
#include "src/solvers/wigner/spline_table.hpp"

namespace undula::wigner {

/// (real + i imaginary) exp(i phase)
struct Wavefunction {
  Formula real;
  Formula imaginary;
  Formula phase;
};

/// A function of the positions: a formula, or an array through which a cubic spline runs.
struct Amplitude {
  static constexpr const char* kTypeName = "amplitude";

  Formula formula;
  std::optional<RasterInput> file;

  void read_plain(const Value& value) { formula = value.formula(true, false); }
  void describe(Section& section);
};

/// A wavefunction that the user gives.
class GivenWavefunction {
 public:
  void describe(Section& section);
  /// Reads its arrays, and complains to `document` of the keys under `table`. On a ring it repeats with the box.
  void place(const Grid& grid, bool is_on_ring, const std::string& table, Document& document);

  const Wavefunction& formulas() const { return formulas_; }
  /// What those look up.
  SplineTable table(Stream& stream) const { return {stream, samples_}; }
  HostSplines host_table() const { return HostSplines(samples_); }

 private:
  std::array<std::optional<Amplitude>, 3> parts_;
  Wavefunction formulas_;
  std::vector<Samples> samples_;
};

}  // namespace undula::wigner
