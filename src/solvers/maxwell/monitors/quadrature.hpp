#pragma once

#include "src/solvers/maxwell/monitors/huygens_surface.hpp"
#include "src/solvers/maxwell/monitors/radiation.hpp"

namespace undula::maxwell {

std::vector<double> evenly(double first, double step, int count);

/// The bearings, by θ and then φ, whose weighted intensities add up to the radiated power.
class Quadrature {
 public:
  Quadrature(const Radiator& radiator, const HuygensSurface& surface);

  std::vector<double> thetas;
  std::vector<double> phis;
  double widest_step = 0;

  double weight(std::size_t n) const { return of_thetas_[n / phis.size()] * of_phis_[n % phis.size()]; }
  /// Whether it lies on the lobe of a mode that leaks so slowly that it counts as guided. Such lobes are left out.
  bool is_guided(const Bearing& bearing) const;

 private:
  struct Node {
    double angle;  ///< From the stack's axis.
    double weight;
  };

  std::vector<Node> across_layers(const Radiator& radiator, int count);
  bool is_guided(double angle) const;

  int axis_;
  std::vector<double> of_thetas_;
  std::vector<double> of_phis_;
  std::vector<double> guided_;
};

}  // namespace undula::maxwell
