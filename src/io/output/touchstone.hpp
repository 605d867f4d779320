#pragma once

#include <complex>
#include <filesystem>
#include <string>
#include <vector>

namespace undula {

struct Network {
  struct Port {
    std::string name;  ///< Of letters, digits and marks, on one line.
    double resistance = 50;
  };

  std::vector<Port> ports;
  std::vector<double> frequencies;  ///< In hertz, in any order.
  /// By frequency, then the port that the wave leaves, then the one that it enters. Amplitudes go as exp(−iωt).
  std::vector<std::complex<double>> s;
  std::vector<std::string> comments;
};

/// As in ".s2p".
std::string touchstone_extension(std::size_t ports);

/// In the format's convention, exp(+jωt). It is version 1 unless the ports' resistances differ, which needs version 2.
void write_touchstone(const std::filesystem::path& path, const Network& network);

}  // namespace undula
