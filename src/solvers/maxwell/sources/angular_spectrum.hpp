// A Gaussian beam at one frequency, as a sum of the mesh's own plane waves. So it obeys the mesh's equations at any
// angle and waist, where the paraxial formula does not.
#pragma once

#include "src/solvers/maxwell/sources/free_wave.hpp"

namespace undula::maxwell {

struct BeamShape {
  Vector direction{};  ///< Of unit length.
  Vector electric{};   ///< At the focus, and across the direction.
  Vector focus{};
  double waist = 0;
  Vector origin{};  ///< Where its axis meets the source's plane. Phases are counted from there.
};

class AngularSpectrum {
 public:
  /// For use on the plane of `node`, as far as the mesh reaches. `step` is in length / c, and `omega` in radians per
  /// length.
  AngularSpectrum(const BeamShape& shape, const TotalField& region, int node, double step, double omega);

  Wavefront on(const Lattice& lattice) const;
  /// Through the whole plane, however far it reaches beyond the mesh.
  double power() const;
  /// In the focal plane. It is more than was asked for where diffraction allows no less.
  double waist() const;

  /// The largest wave number along one of the plane's two axes that a beam of wave number `k` holds.
  static double highest_wave_number(const BeamShape& shape, int axis, double k);

 private:
  struct PlaneWave {
    std::array<int, 2> index{};  ///< Into `wave_numbers_`.
    Vector across{};             ///< The part of its wave vector across the beam.
    Vector electric{};
    Vector magnetic{};
    double normal = 0;  ///< Its wave number on the mesh, along the normal and downstream.
  };

  void choose_wave_numbers(int part);
  /// None if it cannot cross the plane.
  std::optional<PlaneWave> plane_wave(double along_a, double along_b) const;
  /// E along the polarization, `radius` from the focus in the focal plane and over that at the focus, for amplitudes
  /// exp(−width² k⊥² / 4); and its derivative by width².
  std::array<double, 2> profile(double radius, double width_squared) const;
  void find_amplitudes();

  BeamShape shape_;
  const TotalField& region_;
  int node_;
  double step_;
  double omega_;
  double wave_number_;
  double rate_;  ///< What a difference in time makes of ω.
  Vector spacing_{};
  std::array<std::vector<double>, 2> wave_numbers_;
  double period_area_ = 1;
  std::vector<PlaneWave> waves_;
  double width_squared_ = 0;
  std::vector<double> amplitudes_;
};

}  // namespace undula::maxwell
