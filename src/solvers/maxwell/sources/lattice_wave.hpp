// A wave whose fields are found on a coarse lattice over its plane, at many frequencies. A filter bank turns them into
// signals and weights, which are interpolated onto the mesh.
#pragma once

#include "src/solvers/maxwell/sources/filter_bank.hpp"
#include "src/solvers/maxwell/sources/free_wave.hpp"

namespace undula::maxwell {

class LatticeWave {
 public:
  /// On the plane of a node, at a frequency in radians per length. It may be called from several threads.
  using Front = std::function<Wavefront(double omega, int node, const Lattice& lattice)>;

  /// The lattice covers the mesh and its layers, with a point in line with `centre`, so that it keeps the wave's
  /// symmetries. It carries these `wave_numbers` along its two axes.
  LatticeWave(const TotalField& region, const Vector& centre, const std::array<double, 2>& wave_numbers,
              double light_speed, Front front);

  const Lattice& lattice() const { return lattice_; }
  /// `delays` are as a FilterBank takes them. The rest need this.
  void fit(const Passband& band, const std::array<double, 2>& delays);
  const FilterBank& bank() const { return *bank_; }
  std::unique_ptr<Emitter> emitter(const Source& source, const Structure& structure, const Box& cells,
                                   const Timeline& timeline) const;

 private:
  /// Of each filter, in a tangential component of the incident wave.
  std::vector<double> weights_at(int component, const Vector& point) const;

  const TotalField& region_;
  double light_speed_;
  Front front_;
  Lattice lattice_;
  std::optional<FilterBank> bank_;
};

}  // namespace undula::maxwell
