// The absorbing layers' extent and coefficients. docs/methods/wave.md gives the equations.
#pragma once

#include <vector>

#include "kernels/wave/pass.hpp"
#include "src/mesh/halo_plan.hpp"

namespace undula::wave {

/// The nodes of the layer at one end of an axis, with the mesh's end node, and all indices along other axes. It is
/// empty along `axis` where there is no layer.
inline Box layer_box(const Grid& grid, int axis, int end) {
  if (axis >= grid.dimension()) return {};
  const int cells = grid.axes[axis].ends[end].layer;
  const int first = end == 0 ? -cells : grid.axes[axis].cells();
  return FieldShape{}.support.with(axis, first, first + (cells > 0 ? cells + 1 : 0));
}

/// A round trip through a layer damps a wave by exp(−this times the cosine of its angle to the normal). Thin layers
/// cannot resolve a steep profile. Thick ones start no more steeply than one of 20 cells, and waves that reach their
/// depths are those that graze them, and so vary slowly across them.
inline double layer_attenuation(double cells) {
  return cells <= 20 ? 4 + 0.7 * cells : std::min(18 * std::pow(cells / 20, 3), 5 * cells);
}

/// The fewest cells, from `least` on, at which the layer at one end of an axis returns under 0.5% of the wave from
/// `source` to any point on that side.
inline int cells_for_grazing(const Grid& grid, int axis, int end, const std::vector<double>& source, int least) {
  constexpr double kNepers = 5.3;
  double along = 0;
  for (int a = 0; a < grid.dimension(); ++a) {
    if (a != axis)
      along = std::hypot(along, std::max(source[a] - grid.axes[a].lower(), grid.axes[a].upper() - source[a]));
  }
  const Axis& normal = grid.axes[axis];
  const double distance = std::abs(source[axis] - (end == 0 ? normal.lower() : normal.upper()));
  const auto nepers = [&](int cells) {
    const double across = distance + 2 * cells * normal.spacing();
    return layer_attenuation(cells) * across / std::hypot(across, along);
  };
  int cells = least;
  while (cells < 10 * least && nepers(cells) < kNepers) ++cells;
  return cells;
}

/// The layer at one end of an axis stretches it by 1 + σ / (α + d/dt), for waves no faster than `speed`.
struct LayerProfile {
  double cells;
  double outward;
  double edge;
  double peak;   ///< σ = peak * depth³
  double shift;  ///< α. Thin layers need more of it, or slow modes grow.

  LayerProfile(const Axis& axis, int end, double speed)
      : cells(axis.ends[end].layer), outward(end == 0 ? -1 : 1), edge(end == 0 ? 0 : axis.cells()) {
    const double crossing_rate = speed / (cells * axis.spacing());
    peak = 2 * layer_attenuation(cells) * crossing_rate;
    shift = (0.05 + 16 / (cells * cells)) * crossing_rate;
  }

  double depth(double node) const { return std::max(0.0, outward * (node - edge) / cells); }
  double sigma(double node) const { return peak * std::pow(depth(node), 3); }
  double slope(double node) const { return outward * 3 * peak * std::pow(depth(node), 2) / cells; }

  /// gain / (σ + α + d/dt)
  template <class Real>
  Filter<Real> filter(double node, double gain, double step) const {
    const double half = (sigma(node) + shift) * step / 2;
    return {static_cast<Real>((1 - half) / (1 + half)), static_cast<Real>(gain * step / 2 / (1 + half))};
  }
};

/// The filters of each node of that layer.
template <class Real, int R>
std::vector<Stretch<Real>> layer_filters(const Grid& grid, int axis, int end, double speed, double step) {
  const LayerProfile layer(grid.axes[axis], end, speed);
  const auto inverse_stretch = [&](double node) { return layer.filter<Real>(node, layer.sigma(node), step); };
  std::vector<Stretch<Real>> filters;
  const Box box = layer_box(grid, axis, end);
  for (int node = box.lower[axis]; node < box.upper[axis]; ++node) {
    filters.push_back({R == 1 ? inverse_stretch(node + 0.5) : layer.filter<Real>(node, layer.slope(node), step),
                       inverse_stretch(R == 1 ? node - 0.5 : node), inverse_stretch(node)});
  }
  return filters;
}

}  // namespace undula::wave
