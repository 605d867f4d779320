// A step over sub-grid terrain: the boundaries' flows, then each face's current, then each cell's volume. `Fields::now`
// holds the depth over each cell's lowest terrace and that times the velocity, so all that reads it serves here too.
#pragma once

#include "kernels/shallow_water/cell_views.hpp"
#include "kernels/shallow_water/subgrid.hpp"

namespace undula::shallow_water {

/// The members of an `Item` of Reals, each in an array with the layout of Fields.
template <template <class> class Item, class Real>
struct Planes {
  static constexpr std::size_t kMembers = sizeof(Item<Real>) / sizeof(Real);

  Real* data = nullptr;
  std::int64_t stride = 0;

  HOST_DEVICE Item<Real> operator[](std::int64_t cell) const { return get(cell, std::make_index_sequence<kMembers>{}); }
  HOST_DEVICE Real* plane(std::size_t member) const { return data + static_cast<std::int64_t>(member) * stride; }

  HOST_DEVICE void set(std::int64_t cell, const Item<Real>& item) const {
    Real members[kMembers];
    std::memcpy(members, &item, sizeof members);
    for (std::size_t m = 0; m < kMembers; ++m) plane(m)[cell] = members[m];
  }

  template <std::size_t... kEach>
  HOST_DEVICE Item<Real> get(std::int64_t cell, std::index_sequence<kEach...> /*members*/) const {
    return {plane(kEach)[cell]...};
  }
};

/// A cell has its east and north faces. Those on a boundary carry no current.
template <class Real>
struct SubgridFields {
  Planes<Hypsometry, Real> hypsometry;
  std::array<Planes<Profile, Real>, 2> profiles;
  Real* stored = nullptr;  ///< The volume over the cell's area.
  Real* wet = nullptr;
  Real* runway = nullptr;  ///< The share of a cell that running water covers; only where there is soil.
  std::array<Planes<Current, Real>, 2> now;
  std::array<Planes<Current, Real>, 2> next;
  std::array<std::array<Real*, 2>, kMostEnvelopes> peaks{};  ///< The strongest discharges of each envelope.
};

/// In the Courant number, currents count by this and waves by that times √(1 / dx² + 1 / dy²). On square cells a step
/// is then about twice as long as the collocated scheme's.
inline constexpr double kCurrentWeight = 0.75;
inline constexpr double kWaveWeight = 0.7;

/// What lies on the faces of an edge cell that have no water across them.
template <class Real>
struct Shore {
  std::array<Profile<Real>, 4> profiles;
  std::array<double, 4> inward{};  ///< The discharges of the last step, for each metre.
};

/// The water over sub-grid terrain. `per_dx` is always that of a cell's row.
template <class Real>
struct SubgridCells {
  Stage<Real, true> stage;
  Forces<Real> forces;
  SubgridFields<Real> own;
  const Shore<Real>* shores;
  const TimeStep* step_before;

  HOST_DEVICE const Fields<Real>& fields() const { return stage.fields; }
  HOST_DEVICE double stored(std::int64_t cell) const { return own.stored[cell]; }
  HOST_DEVICE double holds(std::int64_t cell, double head) const { return own.hypsometry[cell].depth(head); }
  HOST_DEVICE double wet_share(std::int64_t cell) const { return own.wet[cell]; }
  HOST_DEVICE std::int64_t stride(int axis) const { return axis == 0 ? 1 : fields().dimension == 1 ? 0 : fields().row; }

  HOST_DEVICE Real fastest(const std::array<Planes<Current, Real>, 2>& currents, std::int64_t cell, int axis) const {
    return greater(std::fabs(currents[axis][cell].velocity), std::fabs(currents[axis][cell - stride(axis)].velocity));
  }
  HOST_DEVICE Real rate(std::int64_t cell, const std::array<Planes<Current, Real>, 2>& currents, Real stored, Real wet,
                        Real per_dx) const {
    const auto per_dy = static_cast<Real>(fields().per_spacing[1]);
    const Real spread = Real{kWaveWeight * kWaveWeight * kGravity} * std::fma(per_dx, per_dx, per_dy * per_dy);
    return std::fma(
        Real{kCurrentWeight} * fastest(currents, cell, 0), per_dx,
        std::fma(Real{kCurrentWeight} * fastest(currents, cell, 1), per_dy, root(spread * stored * reciprocal(wet))));
  }
  HOST_DEVICE Real rate(const Index& at) const {
    const std::int64_t cell = fields().cell(at);
    return rate(cell, own.now, own.stored[cell], own.wet[cell], per_dx(at[1]));
  }
  HOST_DEVICE Real per_dx(int j) const { return static_cast<Real>(forces.rows[j].per_dx); }
  HOST_DEVICE double per_spacing(int axis, int j) const {
    return axis == 0 ? forces.rows[j].per_dx : fields().per_spacing[1];
  }
  HOST_DEVICE Step<Real> step(int j) const { return forces.in_row(stage, j).step(); }

  HOST_DEVICE std::array<Real, 2> widths(int j) const {
    return {static_cast<Real>(forces.rows[j].faces[0]), static_cast<Real>(forces.rows[j].faces[1])};
  }
  /// The depth that the currents take from a cell in a step. `widths` are those of its row.
  HOST_DEVICE Real loss(const std::array<Planes<Current, Real>, 2>& currents, std::int64_t cell, const Step<Real>& step,
                        const std::array<Real, 2>& widths) const {
    const auto& [x, y] = currents;
    return std::fma(step.over_dx, x[cell].discharge() - x[cell - 1].discharge(),
                    step.over_dy * (widths[1] * y[cell].discharge() - widths[0] * y[cell - stride(1)].discharge()));
  }

  /// The currents of the step must have reached `next`.
  HOST_DEVICE void add(const Index& at, double gain) const {
    const std::int64_t cell = fields().cell(at);
    const Real rate =
        settle(cell, with_gain(own.stored[cell], fields().carry[cell], static_cast<Real>(gain)), per_dx(at[1]));
    stage.report(stage.tiles.holding(at, fields().owned), rate);
  }

  /// Stores a cell's volume and all that follows from it. Gives the Courant number of a unit step, which is zero only
  /// if nothing is left there.
  HOST_DEVICE Real settle(std::int64_t cell, Real stored, Real per_dx) const {
    const Pool<Real> pool = own.hypsometry[cell].pool(stored);
    const auto discharge = [&](int axis) {
      const Current<Real> lower = own.next[axis][cell - stride(axis)];
      const Current<Real> upper = own.next[axis][cell];
      return pool.head * ((lower.discharge() + upper.discharge()) * reciprocal(lower.area + upper.area + Real{1e-20}));
    };
    const Real rate = this->rate(cell, own.next, stored, pool.wet, per_dx);
    const std::array<Real, 2> discharges{discharge(0), discharge(1)};
    own.stored[cell] = stored;
    own.wet[cell] = pool.wet;
    fields().now.depth[cell] = pool.head;
    fields().now.x[cell] = discharges[0];
    fields().now.y[cell] = discharges[1];
    return rate;
  }

  /// Through a face, toward higher coordinates. `edge` is the number of the cell's Shore.
  HOST_DEVICE double flow(const Index& at, int face, int edge) const {
    const std::int64_t cell = fields().cell(at);
    if (across(fields().flags[cell], face / 2, face % 2) != kWater)
      return face % 2 == 0 ? shores[edge].inward[face] : -shores[edge].inward[face];
    return face % 2 == 0 ? 0 : own.now[face / 2][cell].discharge();
  }
};

/// Which Forces act.
enum class Pushes { none, turning, turning_and_air };

/// The faces of one row of cells, across `kAxis`. With any Pushes, those across y need the new currents across x, which
/// keeps a turning current from growing or fading.
template <class Real, int kAxis, Pushes kPushes>
struct FaceRow {
  const SubgridCells<Real>& cells;
  Parallel row;
  Step<Real> step;  ///< With the axis as its x.
  Real drain;
  double time;

  HOST_DEVICE FaceRow(const SubgridCells<Real>& all, int j) : cells(all), row(all.forces.rows[j]) {
    const TimeStep& in_hand = *all.stage.time_step;
    const std::array<double, 2> per_spacing{row.per_dx, cells.fields().per_spacing[1]};
    const double length = (all.step_before->length + in_hand.length) / 2;
    step = {static_cast<Real>(length), static_cast<Real>(length * per_spacing[kAxis]),
            static_cast<Real>(length * per_spacing[1 - kAxis])};
    drain = static_cast<Real>(in_hand.uncut * per_spacing[kAxis]);
    time = in_hand.time - in_hand.length;
  }

  HOST_DEVICE void operator()(std::int64_t cell) const { store(cell, next(cell)); }

  HOST_DEVICE void store(std::int64_t cell, const Current<Real>& current) const {
    cells.own.next[kAxis].plane(0)[cell] = current.velocity;
    cells.own.next[kAxis].plane(1)[cell] = current.area;
  }

  HOST_DEVICE Current<Real> next(std::int64_t cell) const {
    const Fields<Real>& fields = cells.fields();
    const SubgridFields<Real>& own = cells.own;
    const std::int64_t ahead = kAxis == 0 ? 1 : fields.row;
    const std::int64_t aside = cells.stride(1 - kAxis);
    const std::int64_t other = cell + ahead;
    const Planes<Current, Real>& u = own.now[kAxis];
    const Planes<Current, Real>& v = own.now[1 - kAxis];
    const FaceStencil<Real> face{{own.stored[cell], own.stored[other]},
                                 {{{fields.now.depth[cell], own.wet[cell]}, {fields.now.depth[other], own.wet[other]}}},
                                 fields.bed[other] - fields.bed[cell],
                                 u[cell],
                                 {u[cell - ahead], u[other]},
                                 {u[cell - aside], u[cell + aside]},
                                 {{{v[cell - aside], v[other - aside]}, {v[cell], v[other]}}}};
    Real push = 0;
    if constexpr (kPushes != Pushes::none && kAxis == 0)
      push = step.length * row.turning(0, face.here.velocity) * face.along();
    if constexpr (kPushes != Pushes::none && kAxis == 1) {
      const Planes<Current, Real>& east = own.next[0];
      const Real along = mean_velocity<Real>({{{east[cell - 1], east[other - 1]}, {east[cell], east[other]}}});
      push = -step.length * row.turning(1, along) * along;
    }
    if constexpr (kPushes == Pushes::turning_and_air) {
      const Air<Real>& air = cells.forces.air;
      const Real depth =
          (face.depth[0] + face.depth[1]) * reciprocal(face.pool[0].wet + face.pool[1].wet + Real{1e-20});
      const Real stress = air.stress(cell, time, depth)[kAxis] + air.stress(other, time, depth)[kAxis];
      push += Real{0.5} * step.length * stress * reciprocal(depth + Real{1e-20}) -
              step.over_dx * (air.pressure(other, time) - air.pressure(cell, time));
    }
    return next_current(face, own.profiles[kAxis][cell], push, step, drain);
  }
};

/// The upper face of a cell along an axis, at a barrier.
struct CrossedFace {
  Index at{};
  int axis = 0;
  int barrier = 0;
};

template <class Real>
struct ThrottleFaces {
  static constexpr int kCost = 16;

  SubgridCells<Real> cells;
  Barriers barriers;
  const CrossedFace* faces;

  HOST_DEVICE void operator()(const Index& n) const {
    const auto& [at, axis, number] = faces[n[0]];
    const Fields<Real>& fields = cells.fields();
    const std::array<std::int64_t, 2> pair{fields.cell(at), fields.cell(at) + cells.stride(axis)};
    const Current<Real> current = cells.own.next[axis][pair[0]];
    const Profile<Real> profile = cells.own.profiles[axis][pair[0]];
    const StandingBarrier barrier = barriers.standing(number, fields.bed[pair[0]]);
    if (!cells.stage.time_step->is_running || current.discharge() == 0 || barrier.is_buried(profile.height[0])) return;
    const int up = current.velocity > 0 ? 0 : 1;
    const double sign = up == 0 ? 1 : -1;
    const auto level = [&](int side) {
      return double{fields.bed[pair[side]]} - fields.bed[pair[0]] + fields.now.depth[pair[side]];
    };
    const Current<Real> before = cells.own.now[axis][pair[0]];
    Rating rating;
    for (int k = 0; k < kFaceTerraces && profile.width[k] > 0; ++k) {
      const double bed = profile.height[k];
      const Approach from{bed,
                          {level(up), level(1 - up)},
                          {greater(level(up) - bed, 0.0), greater(level(1 - up) - bed, 0.0)},
                          sign * before.velocity};
      rating.add(barrier.rate(from), profile.width[k]);
    }
    const double yield = cells.stage.time_step->length * cells.per_spacing(axis, at[1]) *
                         (1 / cells.own.wet[pair[0]] + 1 / cells.own.wet[pair[1]]);
    const double fall = level(up) - level(1 - up) + yield * sign * before.discharge();
    const double allowed = rating.discharge(greater(fall, 0.0), yield);
    if (allowed < sign * current.discharge())
      cells.own.next[axis].plane(0)[pair[0]] = static_cast<Real>(sign * allowed / current.area);
  }
};

/// The cells of one row. `kExtras` may be false unless there are rain maps or soil.
template <class Real, bool kExtras>
struct CellRow {
  const SubgridCells<Real>& cells;
  Real per_dx;
  std::array<Real, 2> widths;
  Step<Real> step;
  Real rain;

  HOST_DEVICE CellRow(const SubgridCells<Real>& all, int j)
      : cells(all),
        per_dx(all.per_dx(j)),
        widths(all.widths(j)),
        step(all.step(j)),
        rain(static_cast<Real>(all.stage.time_step->rain)) {}

  /// The share of a cell that is under its pool or, from a Froude number of 0.03 on, under running water.
  HOST_DEVICE Real covered(std::int64_t cell) const {
    const SubgridFields<Real>& own = cells.own;
    const Real speed = greater(cells.fastest(own.next, cell, 0), cells.fastest(own.next, cell, 1));
    const Real running = speed * speed * reciprocal(std::fma(Real{1e-3 * kGravity}, own.stored[cell], Real{1e-20}));
    return greater(own.wet[cell], own.runway[cell] * lesser(running, Real{1}));
  }

  /// Gives what `settle` does.
  HOST_DEVICE Real operator()(std::int64_t cell) const {
    const Fields<Real>& fields = cells.fields();
    const SubgridFields<Real>& own = cells.own;
    const std::array<Current<Real>, 2> upper{own.next[0][cell], own.next[1][cell]};
    const Real loss = cells.loss(own.next, cell, step, widths);
    Local<Real> local{.supply = rain};
    if constexpr (kExtras) local = cells.stage.template read<true>(cell, step, rain);
    const Real supply = (fields.flags[cell] & kMasked) != 0 ? 0 : local.supply;
    Real carry = fields.carry[cell];
    Real stored = with_gain(own.stored[cell], carry, supply - loss);
    if (kExtras && local.capacity > 0) {
      // Where the cell is not under water, only the rain soaks in.
      const Real soaked = lesser(lesser(local.capacity, std::fma(local.capacity, covered(cell), supply)), stored);
      stored = with_gain(stored, carry, -soaked);
      fields.soaked[cell] += soaked;
    }
    const Real rate = cells.settle(cell, stored, per_dx);
    fields.carry[cell] = carry;
    UNROLL
    for (int axis = 0; axis < 2; ++axis) {
      own.now[axis].plane(0)[cell] = upper[axis].velocity;
      own.now[axis].plane(1)[cell] = upper[axis].area;
    }
    return rate;
  }
};

/// The faces of the initial state get the mean velocity of their two cells.
template <class Real>
struct StartCurrents {
  SubgridCells<Real> cells;

  HOST_DEVICE void operator()(const Index& at) const {
    const Fields<Real>& fields = cells.fields();
    const std::int64_t cell = fields.cell(at);
    for (int axis = 0; axis < fields.dimension; ++axis) {
      const Line<Real> line{fields, fields.now, axis};
      const Water<Real> below = line.water(cell);
      const Water<Real> above = line.water(cell + line.stride());
      const Real level = lesser(below.depth, above.bed - below.bed + above.depth);
      const Real area = cells.own.profiles[axis][cell].area(level);
      cells.own.now[axis].plane(0)[cell] = area > Real{kDryDepth} ? (below.normal + above.normal) / 2 : 0;
      cells.own.now[axis].plane(1)[cell] = area > Real{kDryDepth} ? area : 0;
    }
  }
};

/// Raises the envelopes of a cell, and for each the strongest discharges through its upper faces.
template <class Real>
HOST_DEVICE void note_envelopes(const SubgridCells<Real>& cells, std::int64_t cell) {
  const Fields<Real>& fields = cells.fields();
  const Water<Real> water = water_of(fields.now[cell], Real{0});
  for (int n = 0; n < fields.envelope_count; ++n) {
    fields.envelopes[n].note(cell, water.depth, water.normal, water.along,
                             static_cast<Real>(cells.stage.time_step->time - fields.start));
    for (int axis = 0; axis < 2; ++axis) {
      const Real discharge = cells.own.now[axis][cell].discharge();
      Real& peak = cells.own.peaks[n][axis][cell];
      if (std::fabs(discharge) > std::fabs(peak)) peak = discharge;
    }
  }
}

/// The textbook kernels, which run over all of a rank's cells.
template <class Real, int kAxis, Pushes kPushes>
struct AdvanceFaces {
  SubgridCells<Real> cells;

  HOST_DEVICE void operator()(const Index& at) const {
    if (cells.stage.time_step->is_running) FaceRow<Real, kAxis, kPushes>(cells, at[1])(cells.fields().cell(at));
  }
};

template <class Real>
struct AdvanceVolumes {
  SubgridCells<Real> cells;

  HOST_DEVICE void operator()(const Index& at) const {
    if (!cells.stage.time_step->is_running) return;
    const std::int64_t cell = cells.fields().cell(at);
    cells.stage.report(cells.stage.tiles.holding(at, cells.fields().owned), CellRow<Real, true>(cells, at[1])(cell));
    note_envelopes(cells, cell);
  }
};

}  // namespace undula::shallow_water
