// Splits the fields on a guide's cross-section into its modes.
#pragma once

#include "src/solvers/maxwell/monitors/spectrum.hpp"
#include "src/solvers/maxwell/ports/modes.hpp"

namespace undula::maxwell {

/// Of one mode at one frequency. The amplitudes' squares are powers.
struct ModeReading {
  Phasor index;
  Phasor forward;  ///< Toward higher coordinates.
  Phasor backward;
  double group_index = 0;
  double share_along_a = 0;
};

class ModeMonitor : public SpectralMonitor {
 public:
  using SpectralMonitor::SpectralMonitor;

 protected:
  struct Plane {
    const Guide* guide = nullptr;
    std::array<const Patch*, 4> patches{};  ///< Ea, Eb, Hb and Ha.
    int count = 0;                          ///< Of the modes that are wanted.
  };

  Plane add_plane(const Guide& guide, int count);
  /// By frequency and then mode, on all ranks; NaN for a mode that is not guided there. Collective.
  std::vector<ModeReading> read_modes(const Plane& plane) const;
  /// The transpose, for the weights of each reading's forward and backward amplitude. Collective.
  void spread_modes(const Plane& plane, const std::vector<std::array<Phasor, 2>>& weights, Readings& readings) const;
};

}  // namespace undula::maxwell
