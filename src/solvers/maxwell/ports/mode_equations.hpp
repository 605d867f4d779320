// Maxwell's equations across a guide, on the Yee mesh. With e = (Ea, Eb) = K d and h = (Hb, −Ha), they are
//
//   β e = ω μ h + grad(Kw div h) / ω,    β h = ω d − curl(curl e / μw) / ω,
//
// so  β² K d = ω² μ d − μ curl(curl K d / μw) + grad(Kw div d),  where K is ε⁻¹ with the terms that smoothing gives it.
#pragma once

#include <Eigen/SparseCore>

#include "src/solvers/maxwell/ports/modes.hpp"

namespace undula::maxwell {

using Eigen::VectorXcd;
using Sparse = Eigen::SparseMatrix<Phasor>;

/// The operators on the edges that are free to move.
struct Equations {
  const CrossSection& section;
  double omega;
  std::vector<int> entries;  ///< In the section's arrays.
  VectorXcd areas;
  VectorXcd permeability;
  Sparse inverse_permittivity;  ///< K.
  Sparse divergence;            ///< To the nodes, times Kw.
  Sparse curl;                  ///< To the faces, over μw.
  Sparse gradient;
  Sparse curl_back;
  double highest_index_squared = 0;
  bool has_metal = false;

  Equations(const CrossSection& given, double angular_frequency);

  int size() const { return static_cast<int>(entries.size()); }
  /// The right side, less `shift` K.
  Sparse shifted(Phasor shift) const;

 private:
  void set_medium(const std::vector<int>& unknown_of);
};

/// Scaled so that ∫ e·h = 2.
struct Solution {
  Phasor beta;
  VectorXcd d;
  VectorXcd e;
  VectorXcd h;

  Solution(const Equations& equations, Phasor wave_number, VectorXcd displacement);
};

/// Its sign makes the stronger of Ea and Eb positive where that first reaches half its peak.
GuidedMode completed(const Equations& equations, const Solution& solution);

}  // namespace undula::maxwell
