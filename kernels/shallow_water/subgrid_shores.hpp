// The boundaries of sub-grid terrain.
#pragma once

#include "kernels/shallow_water/subgrid_step.hpp"

namespace undula::shallow_water {

/// Puts what boundaries and inflows bring in a step into the carry of each edge cell. Each terrace of a face is a
/// boundary of its own.
template <class Real>
struct FeedShores {
  static constexpr int kCost = 16;
  static constexpr double kStiffest = 0.7;

  SubgridCells<Real> cells;
  Edges edges;
  Shore<Real>* shores;
  bool only_looks;  ///< For the taps of the initial state.

  HOST_DEVICE void operator()(const Index& n) const {
    EdgeCell& edge = edges.cells[n[0]];
    const Stage<Real, true>& stage = cells.stage;
    if (!stage.time_step->is_running && !only_looks) return;
    const std::int64_t cell = stage.fields.cell(edge.at);
    const double length = only_looks ? 0 : stage.time_step->length;
    double gained = 0;
    double lost = 0;
    for (int m = 0; m < edge.inflows; ++m) {
      const Term<double>& term = edges.inflows[edge.first_inflow + m];
      gained += edges.drives[term.index].values[0] * term.weight * length;
    }
    for (int face = 0; face < 2 * stage.fields.dimension; ++face) {
      if (across(stage.fields.flags[cell], face / 2, face % 2) <= kWall) continue;
      Drive& side = edges.drives[edge.sides[face]];
      const double reach = length * cells.per_spacing(face / 2, edge.at[1]) *
                           (face < 2 ? 1 : cells.forces.rows[edge.at[1]].faces[face % 2]);
      const Profile<Real>& profile = shores[n[0]].profiles[face];
      double inward = flow(side, profile, edge.at, face, length);
      if (side.kind != SideKind::discharge && !only_looks) {
        // A cell that is barely wet would overshoot the level outside, so its face passes what its others bring.
        const Real head = stage.fields.now.depth[cell];
        const double uncut = reach * stage.time_step->uncut / length;
        const double stiffness =
            uncut * root(kGravity * profile.area(head) * profile.wet_width(head)) / cells.own.wet[cell];
        const double balance =
            cells.loss(cells.own.now, cell, cells.step(edge.at[1]), cells.widths(edge.at[1])) / reach;
        if (stiffness > kStiffest) inward = balance + (inward - balance) * kStiffest / stiffness;
        inward = greater(inward, -greater(kMostDrained * cells.stored(cell) - lost, 0.0) / uncut);
      }
      shores[n[0]].inward[face] = inward;
      (inward > 0 ? gained : lost) += std::fabs(inward) * reach;
      if (side.kind == SideKind::open && !side.exterior.is_water) side.exterior.passed -= length * inward;
    }
    if (gained == 0 && lost == 0) return;
    const auto gain = static_cast<Real>(gained - lost);
    stage.fields.carry[cell] += gain;
    (gain > 0 ? gained : lost) += std::fabs(gain) - std::fabs(gained - lost);
    edge.gained += gained;
    edge.lost += lost;
    stage.tiles.wet_at[stage.tiles.holding(edge.at, stage.fields.owned)] = stage.time_step->step;
  }

  HOST_DEVICE double flow(Drive& side, const Profile<Real>& profile, const Index& at, int face, double length) const {
    const Stage<Real, true> stage = cells.forces.in_row(cells.stage, at[1]);
    const std::int64_t cell = stage.fields.cell(at);
    const Line<Real> line{stage.fields, stage.fields.now, face / 2};
    Water<Real> water = line.water(cell);
    if (face % 2 == 1) water = mirrored(water);
    // A film on a slope has pooled at the foot of its cell, as in `next_current`.
    const bool runs_off = side.kind <= SideKind::normal_depth && !side.exterior.is_water;
    const double slope = side.kind == SideKind::normal_depth ? side.root_slope * side.root_slope : side.exterior.slope;
    const auto fall = static_cast<Real>(runs_off ? greater(slope, 0.0) / stage.fields.per_spacing[face / 2] : 0);
    const Real pooled = profile.area(water.depth);
    const Real thinning =
        greater(profile.area(water.depth - fall / 2), lesser(cells.own.stored[cell], pooled)) / (pooled + Real{1e-30});
    // The cell's velocity is that of its other face, which neither holds back what runs off here, nor brings more
    // water than it has room for.
    const Real opposite = cells.own.now[face / 2][cell - face % 2 * line.stride()].area;
    water.normal =
        runs_off ? lesser(water.normal, Real{0}) : water.normal * lesser(opposite / (pooled + Real{1e-30}), Real{1});
    double sum = 0;
    for (int k = 0; k < kFaceTerraces && profile.width[k] > 0 && !(runs_off && water.depth <= profile.height[k]); ++k) {
      const Real depth = non_negative(water.depth - profile.height[k]) * (runs_off ? thinning : 1);
      const Water<Real> strip{depth, 0, depth > 0 ? water.normal : 0, depth > 0 ? water.along : 0};
      const Real bed = water.bed + profile.height[k];
      const Real manning = profile.width[k] / profile.ease[k];
      if (k == 0 && side.exterior.forgetting > 0)
        Sea<Real>(side, 1, strip, bed).remember(side.exterior, line.spreading(cell), length);
      // The level is of the step's start, so the boundary's must be too.
      sum += profile.width[k] * boundary_flux(side, 0, strip, bed, Real{kGravity} * manning * manning).mass;
      if (side.section >= 0 && length > 0)
        add_atomically(stage.time_step->tally.areas[side.section],
                       wetted_area(profile.width[k] * depth, face / 2, aspect_of(stage.fields)));
    }
    return sum;
  }
};

}  // namespace undula::shallow_water
