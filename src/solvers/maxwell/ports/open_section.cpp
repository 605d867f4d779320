// A cross-section that light may leave. A bend and a matched layer are both changes of coordinates, so both become
// factors on ε and μ.
#include <numbers>

#include "src/solvers/maxwell/ports/cross_section.hpp"

namespace undula::maxwell {
namespace {

// A layer's cells lengthen along a ray of the complex plane, so that it takes steep, grazing and evanescent waves.
constexpr double kGrowthPerCell = 0.25;
constexpr double kDepthInWavelengths = 12;
constexpr int kMostLayerCells = 48;
const Phasor kRay = std::polar(2.0, std::numbers::pi / 3);

Phasor stretch_at(double cells) { return 1.0 + kRay * (std::cosh(kGrowthPerCell * cells) - 1); }
Phasor depth_at(double cells) { return cells + kRay * (std::sinh(kGrowthPerCell * cells) / kGrowthPerCell - cells); }

}  // namespace

double CrossSection::highest_permittivity(const Box& slice) const {
  double highest = 0;
  for (int n = 0; n < size(); ++n) {
    for (int part = 0; part < 3 && slice.contains(nodes_.index(n)); ++part) {
      if (is_free(part, n))
        highest = std::max(highest, (1.0 / inverse_permittivity(part, n, structure_->central_frequency())).real());
    }
  }
  return highest;
}

CrossSection CrossSection::without_substrates() const {
  CrossSection inner = *this;
  for (int side = 0; side < 4 && !has_conductor_; ++side) {
    const int a = axis_of(side / 2);
    const int inward = side % 2 == 0 ? 1 : -1;
    if (ends_[side / 2][side % 2] != End::open) continue;
    const int edge = inward > 0 ? nodes_.lower[a] : nodes_.upper[a] - 1;
    int end = edge;
    double least = highest_permittivity(nodes_.with(a, edge + inward, edge + inward + 1));
    for (int at = edge + 2 * inward; at > inner.nodes_.lower[a] && at < inner.nodes_.upper[a] - 1; at += inward) {
      const double here = highest_permittivity(nodes_.with(a, at, at + 1));
      if (here > least * (1 + 1e-9)) {
        (inward > 0 ? inner.nodes_.lower : inner.nodes_.upper)[a] = end + (inward > 0 ? 0 : 1);
        break;
      }
      if (here < least * (1 - 1e-9)) end = at;
      least = here;
    }
  }
  if (inner.nodes_ != nodes_) inner.sample();
  return inner;
}

void CrossSection::add_matched_layers(int part, const std::optional<Bend>& bend) {
  const int a = axis_of(part);
  const Axis& axis = structure_->grid().axes[a];
  const std::array edges{nodes_.lower[a], nodes_.upper[a] - 1};
  const std::array spacings{axis.spacing(edges[0]), axis.spacing(edges[1] - 1)};
  const bool is_bent = bend && bend->part == part;
  std::array cells{0, 0};
  for (const int end : {0, 1}) {
    double depth = kDepthInWavelengths * 2 * std::numbers::pi / structure_->central_frequency();
    // The equations are singular at the bend's centre.
    if (is_bent && (end == 0) == (bend->radius > 0))
      depth = std::min(depth, std::abs(axis.coordinate(Place::node, edges[end]) - bend->centre) / 2);
    while (ends_[part][end] == End::open && cells[end] < kMostLayerCells &&
           spacings[end] * std::abs(depth_at(cells[end] + 1)) < depth)
      ++cells[end];
  }
  nodes_ = nodes_.with(a, edges[0] - cells[0], edges[1] + 1 + cells[1]);
  for (int half = 2 * nodes_.lower[a]; half < 2 * nodes_.upper[a]; ++half) {
    const int within = std::clamp(half, 2 * edges[0], 2 * edges[1]);
    const double beyond = std::abs(half - within) / 2.0;
    const Phasor place = axis.coordinate(within % 2 == 0 ? Place::node : Place::half, within / 2) +
                         (half < within ? -spacings[0] : spacings[1]) * depth_at(beyond);
    stretches_[part].push_back({stretch_at(beyond), is_bent ? (place - bend->centre) / bend->radius : 1});
  }
}

CrossSection CrossSection::unbounded(const std::optional<Bend>& bend) const {
  CrossSection open = *this;
  open.window_ = nodes_;
  for (const int part : {0, 1}) {
    if (!is_flat(part)) open.add_matched_layers(part, bend);
  }
  open.sample();
  return open;
}

CrossSection::Stretch CrossSection::stretch(int part, int n, Place place) const {
  if (stretches_[part].empty()) return {};
  const int a = axis_of(part);
  return stretches_[part][2 * (nodes_.index(n)[a] - nodes_.lower[a]) + (place == Place::half ? 1 : 0)];
}

Phasor CrossSection::bend_scale(int n, Place along_a, Place along_b) const {
  return stretch(0, n, along_a).along * stretch(1, n, along_b).along;
}

Phasor CrossSection::bend_scale(const Link& link) const {
  const auto at = [&](int entry) {
    return entry < size() ? bend_scale(entry, Place::half, Place::node)
                          : bend_scale(entry - size(), Place::node, Place::half);
  };
  return (at(link.row) + at(link.column)) / 2.0;
}

Phasor CrossSection::metric(int part, int n, Place along_a, Place along_b) const {
  const std::array scales{stretch(0, n, along_a).across, stretch(1, n, along_b).across,
                          bend_scale(n, along_a, along_b)};
  return scales[(part + 1) % 3] * scales[(part + 2) % 3] / scales[part];
}

}  // namespace undula::maxwell
