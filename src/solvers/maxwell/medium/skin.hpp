// The loss of a conductor whose skin is too thin for the mesh.
//
// On its surface E = Z H, with Z = √(μ / ε). In Faraday's law for a face beside it, of height Δ, that adds Z / (−iω Δ)
// to μ. The conductor's own edges still shield, and each side of a foil has its own loss. Z / (−iω) is an integral of
// relaxations 1 / (rate − iω) with positive weights, of which a few, evenly spaced in log(rate), serve a band.
#pragma once

#include "src/solvers/maxwell/input/material.hpp"

namespace undula::maxwell {

class Skin {
 public:
  /// Parts of ε: a constant, and some of `shunt_pole`, by their numbers and weights.
  struct Shunt {
    double permittivity = 0;
    std::vector<std::pair<int, double>> poles = {};
  };

  Skin() = default;
  Skin(const Material& conductor, const FrequencyRange& band);

  bool empty() const { return rates_.empty(); }
  const std::vector<double>& rates() const { return rates_; }
  /// Whether edges that hold the conductor this deep have its loss by themselves.
  bool is_resolved(double depth) const;
  /// One for each rate: those of `factor` times Z, less the resistance that an edge has anyway, in which the conductor
  /// is `depth` thick. None if that resolves the skin.
  std::vector<double> weights(double factor, double depth) const;
  /// The same for each side of a foil on one layer of edges, of which it fills a `share`.
  /// With k² = −iωμσ, the arms of its T network are Z tanh(kt / 2) and its shunt is Z / sinh(kt).
  std::vector<double> foil_weights(double factor, double thickness) const;
  Shunt shunt(double share, double thickness) const;
  int shunt_poles() const;
  Susceptibility shunt_pole(int n) const;
  /// The depth of conductor from which an edge has less resistance than the skin.
  double ample_depth() const;
  /// From 0 for a film that is thick enough to seep, or whose resistance is far above the reactance of a `cell`, to 1.
  double opacity(double thickness, double cell) const;
  /// The loss at the rim of a sheet of no thickness is infinite. It is taken to be this thick there.
  double sheet_thickness() const;

  /// For a pole that is applied to H after E has been advanced from it, and so acts a step late. Sampling the response
  /// from that step on keeps the loss, and keeps it positive up to the Nyquist frequency.
  static Pole<double> discretised(double rate, double step);

 private:
  /// Whether its shunt has poles: it is a few skin depths somewhere in the band.
  bool seeps(double thickness) const;
  double diffusion_time(double thickness) const { return permeability_ * thickness * thickness / resistivity_; }

  std::vector<double> rates_;
  std::vector<double> weights_;
  double resistivity_ = 0;
  double permeability_ = 1;
  double least_depth_ = 0;  ///< Over which a field falls by e, at the top of the band.
  double most_depth_ = 0;   ///< And at its bottom.
  bool is_ohmic_ = false;   ///< Whether its current follows E at once, all through the band.
};

}  // namespace undula::maxwell
