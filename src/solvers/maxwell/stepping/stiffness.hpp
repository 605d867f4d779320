#pragma once

#include <fmt/format.h>

#include "src/solvers/maxwell/input/material.hpp"

namespace undula::maxwell {

/// What the fastest wave of a mesh asks of the permittivity: a polynomial in the step, which is in lengths.
class Stiffness {
 public:
  Stiffness(const Grid& grid, const Vector& slowness, double least_permeability) {
    terms_[0] = dot(slowness, slowness);
    for (int a = 0; a < grid.dimension(); ++a) {
      terms_[1] += std::abs(slowness[a]) / grid.axes[a].spacing_range()[0];
      terms_[2] += std::pow(grid.axes[a].spacing_range()[0], -2);
    }
    for (double& term : terms_) term /= least_permeability;
  }

  /// Throws InputError if no step would be stable.
  void require_passage(const Material& material, double permittivity) const {
    if (permittivity > (1 + 1e-4) * terms_[0]) return;
    throw InputError(fmt::format(
        "source: a wave at a fixed angle needs (n sin angle)², which is {:.4g}, to be below the permittivity "
        "of {} at infinite frequency, {:.4g}; use Bloch sides or, if there is no critical angle, a constant index",
        terms_[0], material.name, permittivity));
  }

  /// The step at which the shortest wave reaches the Nyquist frequency, where poles lower the permittivity.
  double stable_step(const std::vector<Susceptibility>& poles, double permittivity) const {
    double stable = 0;
    double unstable = std::sqrt(permittivity / terms_[2]);
    if (poles.empty() && terms_[0] == 0) return unstable;
    for (int halving = 0; halving < 200; ++halving) {
      const double step = (stable + unstable) / 2;
      double left = permittivity - terms_[0] - step * terms_[1];
      for (const Susceptibility& pole : poles) left -= pole.loss_at_nyquist(step);
      (left >= step * step * terms_[2] ? stable : unstable) = step;
    }
    return stable;
  }

 private:
  std::array<double, 3> terms_{};
};

}  // namespace undula::maxwell
