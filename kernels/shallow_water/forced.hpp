// The textbook kernel of the collocated scheme, with barriers and with forces.
#pragma once

#include "kernels/shallow_water/cell_views.hpp"

namespace undula::shallow_water {

/// What the barrier `number` leaves of the `flux` through the face between `cell` and the next along the line.
template <class Real>
HOST_DEVICE Flux<Real> throttled(const Flux<Real>& flux, const Line<Real>& line, std::int64_t cell,
                                 const Barriers& barriers, int number) {
  const std::int64_t other = cell + line.stride();
  const Water<Real> here = line.water(cell);
  const Water<Real> there = line.water(other);
  return barriers.standing(number, here.bed)
      .throttle(flux, face_of(here, line.slope(cell, here), Real{1}),
                face_of(there, line.slope(other, there), Real{-1}), there.bed - here.bed);
}

template <class Real, bool kSecond>
struct ForcedCell {
  const Stage<Real, kSecond>& stage;  ///< With the spacing of the cell's row.
  const Edges& edges;
  const Forces<Real>& forces;
  const Barriers& barriers;

  /// `crossed` has the number of the barrier at each face, or −1.
  HOST_DEVICE_CALLED void advance(const Index& at, EdgeCell* edge, const std::array<int, 4>& crossed) const {
    const PlainCell<Real, kSecond> plain{stage, edges};
    const std::int64_t cell = stage.fields.cell(at);
    const Local<Real> local = plain.read(cell);
    std::array<Passage<Real>, 2> passages;
    std::array<std::int64_t, 4> beside{cell, cell, cell, cell};
    NO_UNROLL
    for (int axis = 0; axis < stage.fields.dimension; ++axis) {
      const Line<Real> line{stage.fields, stage.from(), axis};
      Passage<Real>& passage = passages[axis] = plain.passage(cell, axis, 0, 2, edge, local.friction);
      NO_UNROLL
      for (int end = 0; end < 2; ++end) {
        if (across(stage.fields.flags[cell], axis, end) != kWater) continue;
        beside[2 * axis + end] = cell + (2 * end - 1) * line.stride();
        Flux<Real>& flux = end == 0 ? passage.lower : passage.upper;
        if (const int number = crossed[2 * axis + end]; number >= 0)
          flux = throttled(flux, line, end == 0 ? beside[2L * axis] : cell, barriers, number);
      }
    }
    auto& [x, y] = passages;
    if (forces.rows != nullptr) {
      const RowForces<Real> row(forces, stage, at[1]);
      y = {row.widened(y.lower, 0), row.widened(y.upper, 1), y.level_slope};
      x.upper = row.with_turning(x.upper, stage.from()[cell]);
      if (row.air.exists()) x.upper = row.with_air(x.upper, stage.from().depth[cell], cell, beside);
    }
    plain.finish(at, edge, local, x, y);
  }
};

struct ForcedEdge {
  int number;                  ///< Among the Edges.
  std::array<int, 4> crossed;  ///< The barrier at each face, or −1.
};

/// As AdvanceEdges, for the edges that are `is_forced`.
template <class Real, bool kSecond>
struct AdvanceForcedEdges {
  static constexpr int kResidentBlocks = 2;

  Stage<Real, kSecond> stage;
  Edges edges;
  Forces<Real> forces;
  Barriers barriers;
  const ForcedEdge* forced;
  int count;

  HOST_DEVICE void operator()(const Index& n) const {
    EdgeCell& edge = edges.cells[forced[n[0]].number];
    if (!stage.is_due(edge.at)) return;
    ForcedCell<Real, kSecond>{forces.in_row(stage, edge.at[1]), edges, forces, barriers}.advance(edge.at, &edge,
                                                                                                 forced[n[0]].crossed);
  }
};

/// As AdvanceInner.
template <class Real, bool kSecond>
struct AdvanceForcedInner {
  Stage<Real, kSecond> stage;
  Forces<Real> forces;

  HOST_DEVICE void operator()(const Index& at) const {
    if (stage.time_step->is_running && stage.fields.flags[stage.fields.cell(at)] == 0)
      ForcedCell<Real, kSecond>{forces.in_row(stage, at[1]), {}, forces, {}}.advance(at, nullptr, {-1, -1, -1, -1});
  }
};

/// The water of the collocated scheme, between steps. Depths are volumes over a cell's area.
template <class Real>
struct CollocatedCells {
  Stage<Real, true> stage;
  Forces<Real> forces;
  Barriers barriers;

  HOST_DEVICE const Fields<Real>& fields() const { return stage.fields; }
  HOST_DEVICE double stored(std::int64_t cell) const { return fields().now.depth[cell]; }
  HOST_DEVICE double holds(std::int64_t /*cell*/, double head) const { return greater(head, 0.0); }
  HOST_DEVICE double wet_share(std::int64_t /*cell*/) const { return 1; }

  HOST_DEVICE Real rate(const Index& at) const {
    const Water<Real> water = water_of(fields().now[fields().cell(at)], Real{0});
    return forces.in_row(stage, at[1])
        .stir({.speed_x = std::fabs(water.normal),
               .speed_y = std::fabs(water.along),
               .celerity = root(Real{kGravity} * water.depth)});
  }

  /// Water that is taken takes its momentum along, and water that is given brings none.
  HOST_DEVICE void add(const Index& at, double gain) const {
    const std::int64_t cell = fields().cell(at);
    const State<Real>& now = fields().now;
    const Real depth = with_gain(now.depth[cell], fields().carry[cell], static_cast<Real>(gain));
    const Real kept = depth <= Real{kDryDepth} ? 0 : depth < now.depth[cell] ? depth / now.depth[cell] : 1;
    now.depth[cell] = depth;
    now.x[cell] *= kept;
    now.y[cell] *= kept;
    stage.report(stage.tiles.holding(at, fields().owned), rate(at));
  }

  /// Through the upper face of a cell, at the barrier `number`.
  HOST_DEVICE double flow(const Index& at, int face, int number) const {
    const Line<Real> line{fields(), fields().now, face / 2};
    const std::int64_t cell = fields().cell(at);
    const Water<Real> here = line.water(cell);
    return throttled(line.flux(cell, 1, here, face_of(here, line.slope(cell, here), Real{1})), line, cell, barriers,
                     number)
        .mass;
  }
};

}  // namespace undula::shallow_water
