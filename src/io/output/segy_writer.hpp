#pragma once

#include <filesystem>
#include <vector>

namespace undula {

struct ShotRecord {
  int number = 1;
  std::vector<double> source;    ///< The last coordinate is depth.
  std::filesystem::path traces;  ///< A probe's file.
};

inline constexpr int kMostSegySamples = 32767;  ///< And as many microseconds between them.

/// SEG-Y revision 1 with IEEE floats, a trace for each receiver of each shot. All have the same sample times.
void write_segy(const std::filesystem::path& path, const std::vector<ShotRecord>& shots, double seconds_apart);

}  // namespace undula
