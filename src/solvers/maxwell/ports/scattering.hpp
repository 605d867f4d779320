// The scattering matrix of a device, from the waves of one run for each port.
#pragma once

#include "src/solvers/maxwell/ports/port.hpp"
#include "src/solvers/solver.hpp"

namespace undula::maxwell {

struct PortSet {
  std::string name;  ///< Of the monitor, and so of its files.
  std::vector<const Port*> ports;
  std::vector<double> frequencies;
  const Units* units = nullptr;

  /// NAME.matrix.h5 and the Touchstone file.
  std::vector<std::string> file_names() const;
  /// `s` is by frequency, then the port that the wave leaves, then the one that it enters.
  void write_touchstone(const std::filesystem::path& folder, const std::vector<Phasor>& s) const;
  /// Writes those files from the runs in which each port in turn was driven.
  void combine(const FinishedRuns& runs, Sink& sink) const;
  /// The transpose: from the cotangent of the matrix to those of each run's waves.
  void pull(const FinishedRuns& runs, Cotangents& matrix, std::span<Cotangents> each) const;
};

}  // namespace undula::maxwell
