// The textbook kernel: each cell finds its own slopes and fluxes. It alone knows boundaries and inflows, so it takes
// the edge cells in every run.
#pragma once

#include "kernels/core/term.hpp"
#include "kernels/shallow_water/boundary.hpp"
#include "kernels/shallow_water/stage.hpp"

namespace undula::shallow_water {

/// The cells of one axis of a state.
template <class Real>
struct Line {
  const Fields<Real>& fields;
  const State<Real>& state;
  int axis;

  HOST_DEVICE std::int64_t stride() const { return axis == 0 ? 1 : fields.row; }

  HOST_DEVICE Water<Real> water(std::int64_t cell) const {
    const Water<Real> found = water_of(state[cell], fields.bed[cell]);
    return axis == 0 ? found : found.turned();
  }

  HOST_DEVICE Slope<Real> slope(std::int64_t cell, const Water<Real>& here) const {
    const Across below = across(fields.flags[cell], axis, 0);
    const Across above = across(fields.flags[cell], axis, 1);
    if (below >= kFree || above >= kFree) {
      if (below != kWater && above != kWater) return {};
      return one_sided(cell, here, below == kWater ? 0 : 1, below == kImposed || above == kImposed);
    }
    return slope_of(here.depth, here - (below == kWater ? water(cell - stride()) : mirrored(here)),
                    (above == kWater ? water(cell + stride()) : mirrored(here)) - here);
  }

  /// From the next two cells toward `end`. Where the boundary imposes nothing, only the bed may tilt the level: else
  /// the water would drive itself out.
  HOST_DEVICE Slope<Real> one_sided(std::int64_t cell, const Water<Real>& here, int end, bool is_imposed) const {
    const std::int64_t inward = end == 1 ? stride() : -stride();
    const Water<Real> next = water(cell + inward);
    if (lesser(here.depth, next.depth) <= Real{kDryDepth}) return {};
    const Water<Real> first = end == 1 ? next - here : here - next;
    Water<Real> second = first;
    if (across(fields.flags[cell + inward], axis, end) == kWater) {
      const Water<Real> far = water(cell + 2 * inward);
      second = end == 1 ? far - next : next - far;
    }
    if (!is_imposed)
      return {0, minmod(slope_of(here.depth, first, second).level, half_slope(first.bed, second.bed)), 0, 0};
    // The difference across the boundary, as those two predict it where they are alike.
    const auto beyond = [](Real near, Real far) { return minmod(2 * near - far, 2 * minmod(near, far)); };
    const Slope<Real> inner = slope_of(here.depth,
                                       {beyond(first.depth, second.depth), beyond(first.bed, second.bed),
                                        beyond(first.normal, second.normal), beyond(first.along, second.along)},
                                       first);
    return {capped(inner.depth, Real{kTheta / 2} * here.depth), inner.level, inner.normal, inner.along};
  }

  /// The slope, across this axis, of the discharge across it.
  HOST_DEVICE double spreading(std::int64_t cell) const {
    const std::int64_t aside = axis == 0 ? fields.row : 1;
    const int below = across(fields.flags[cell], 1 - axis, 0) == kWater ? 1 : 0;
    const int above = across(fields.flags[cell], 1 - axis, 1) == kWater ? 1 : 0;
    const Real* discharge = axis == 0 ? state.y : state.x;
    return (below + above == 2 ? 0.5 : 1) * fields.per_spacing[1 - axis] *
           (discharge[cell + above * aside] - discharge[cell - below * aside]);
  }

  /// Through the face between `cell` and the next toward `end`, which holds water.
  HOST_DEVICE Flux<Real> flux(std::int64_t cell, int end, const Water<Real>& here, const Water<Real>& face) const {
    const std::int64_t other = end == 1 ? cell + stride() : cell - stride();
    const Water<Real> there = water(other);
    const Water<Real> facing = face_of(there, slope(other, there), Real(end == 1 ? -1 : 1));
    return flux_of(end == 1 ? face : facing, end == 1 ? facing : face,
                   end == 1 ? there.bed - here.bed : here.bed - there.bed,
                   FaceSite<Real>{fields, state, end == 1 ? cell : other, axis});
  }
};

struct EdgeCell {
  Index at{};
  std::array<int, 4> sides{};  ///< The Drive at each face that has no water across it.
  int first_inflow = 0;
  int inflows = 0;
  bool is_forced = false;  ///< It meets a barrier or forces, so AdvanceEdges leaves it alone.
  double gained = 0;       ///< Depths from boundaries and inflows, over the run.
  double lost = 0;
};

struct Edges {
  EdgeCell* cells = nullptr;
  int count = 0;
  Drive* drives = nullptr;
  const Term<double>* inflows = nullptr;
};

/// A face's part of its section's wetted area, in kAreaUnits. Faces across x are `aspect` times as wide as the others.
HOST_DEVICE std::uint64_t wetted_area(double depth, int axis, double aspect) {
  return static_cast<std::uint64_t>(std::fmin(depth, 1e4) * (axis == 0 ? aspect : 1) * kAreaUnits);
}

template <class Real>
HOST_DEVICE double aspect_of(const Fields<Real>& fields) {
  return fields.dimension == 1 ? 1 : fields.per_spacing[0] / fields.per_spacing[1];
}

/// What passes a cell along one axis.
template <class Real>
struct Passage {
  Flux<Real> lower{};
  Flux<Real> upper{};
  Real level_slope = 0;
};

template <class Real, bool kSecond>
struct PlainCell {
  const Stage<Real, kSecond>& stage;
  const Edges& edges;

  HOST_DEVICE void advance(const Index& at, EdgeCell* edge) const {
    const std::int64_t cell = stage.fields.cell(at);
    const Local<Real> local = read(cell);
    Passage<Real> x;
    Passage<Real> y;
    NO_UNROLL
    for (int axis = 0; axis < stage.fields.dimension; ++axis) {
      const Passage<Real> found = passage(cell, axis, 0, 2, edge, local.friction);
      x = axis == 0 ? found : x;
      y = axis == 0 ? y : found;
    }
    finish(at, edge, local, x, y);
  }

  HOST_DEVICE Local<Real> read(std::int64_t cell) const {
    return stage.template read<true>(cell, stage.step(), static_cast<Real>(stage.time_step->rain));
  }

  /// Through the faces from `first_end` up to `last_end`. That through the last of those is its upper one.
  HOST_DEVICE Passage<Real> passage(std::int64_t cell, int axis, int first_end, int last_end, const EdgeCell* edge,
                                    Real friction) const {
    const Line<Real> line{stage.fields, stage.from(), axis};
    const Water<Real> here = line.water(cell);
    const Slope<Real> slope = line.slope(cell, here);
    Flux<Real> lower{};
    Flux<Real> upper{};
    NO_UNROLL
    for (int end = first_end; end < last_end; ++end) {
      const Water<Real> face = face_of(here, slope, Real(end == 1 ? 1 : -1));
      lower = upper;
      if (across(stage.fields.flags[cell], axis, end) == kWater) {
        upper = line.flux(cell, end, here, face);
        continue;
      }
      Drive& side = edges.drives[edge->sides[2 * axis + end]];
      const Water<Real> inside = end == 1 ? mirrored(face) : face;
      if (kSecond && side.exterior.forgetting > 0)
        Sea<Real>(side, 1, inside, here.bed).remember(side.exterior, line.spreading(cell), stage.time_step->length);
      upper = boundary_flux(side, kSecond ? 1 : 0, inside, here.bed, friction);
      if (kSecond && side.kind == SideKind::open && !side.exterior.is_water)
        side.exterior.passed -= stage.time_step->length * upper.mass;
      if (end == 1) upper = mirrored(upper);
    }
    return {lower, upper, slope.level};
  }

  HOST_DEVICE void finish(const Index& at, EdgeCell* edge, Local<Real> local, const Passage<Real>& x,
                          const Passage<Real>& y) const {
    const Fields<Real>& fields = stage.fields;
    const std::int64_t cell = fields.cell(at);
    const Step<Real> step = stage.step();
    const Conserved<Real> in = stage.from()[cell];
    const Flags flags = fields.flags[cell];
    for (int n = 0; edge != nullptr && n < edge->inflows; ++n) {
      const Term<double>& term = edges.inflows[edge->first_inflow + n];
      const auto depth = static_cast<Real>(edges.drives[term.index].values[0] * term.weight * stage.time_step->length);
      local.supply += depth;
      edge->gained += 0.5 * depth;
    }
    const Updated<Real> next = update<kSecond>(
        in, loss_of(x.lower, x.upper, in.depth, x.level_slope),
        fields.dimension == 1 ? Loss<Real>{} : loss_of(y.lower, y.upper, in.depth, y.level_slope), local, step);
    stage.template write<true>(cell, next);
    stage.report(stage.tiles.holding(at, fields.owned), stage.stir(next));
    if (edge == nullptr) return;
    const Real inward[4] = {x.lower.mass, -x.upper.mass, y.lower.mass, -y.upper.mass};
    UNROLL
    for (int face = 0; face < 4; ++face) {
      const Across beyond = across(flags, face / 2, face % 2);
      if (beyond != kWater && inward[face] != 0)
        (inward[face] > 0 ? edge->gained : edge->lost) +=
            0.5 * (face < 2 ? step.over_dx : step.over_dy) * std::fabs(inward[face]);
      const int section = beyond == kImposed ? edges.drives[edge->sides[face]].section : -1;
      if (kSecond && section >= 0)
        add_atomically(stage.time_step->tally.areas[section], wetted_area(next.depth, face / 2, aspect_of(fields)));
    }
  }
};

/// Runs over the list of edge cells.
template <class Real, bool kSecond>
struct AdvanceEdges {
  Stage<Real, kSecond> stage;
  Edges edges;

  HOST_DEVICE bool is_due(const EdgeCell& edge) const { return !edge.is_forced && stage.is_due(edge.at); }

  HOST_DEVICE void operator()(const Index& n) const {
    EdgeCell& edge = edges.cells[n[0]];
    if (is_due(edge)) PlainCell<Real, kSecond>{stage, edges}.advance(edge.at, &edge);
  }
};

/// Runs over a rank's cells, and takes those that are neither edges nor masked.
template <class Real, bool kSecond>
struct AdvanceInner {
  Stage<Real, kSecond> stage;
  Edges edges;

  HOST_DEVICE void operator()(const Index& at) const {
    if (stage.time_step->is_running && stage.fields.flags[stage.fields.cell(at)] == 0)
      PlainCell<Real, kSecond>{stage, edges}.advance(at, nullptr);
  }
};

}  // namespace undula::shallow_water
