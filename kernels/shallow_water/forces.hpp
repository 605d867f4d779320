// What acts on the water besides gravity and friction: the Earth's shape and spin, the wind, and the air's pressure.
#pragma once

#include "kernels/shallow_water/stage.hpp"

namespace undula::shallow_water {

/// A row of cells. On a flat mesh all are alike.
struct Parallel {
  double area = 1;  ///< Of a cell, over `cell_area`.
  double per_dx = 0;
  std::array<double, 2> faces{1, 1};  ///< The lengths of the south and north faces, over the cell's mean width.
  /// The Coriolis parameter, and tan(latitude) / radius: in the middle of the row, and on its north faces.
  std::array<double, 2> coriolis{};
  std::array<double, 2> curvature{};

  /// The rate at which a current with that eastward velocity turns to its right.
  template <class Real>
  HOST_DEVICE Real turning(int place, Real east) const {
    return std::fma(static_cast<Real>(curvature[place]), east, static_cast<Real>(coriolis[place]));
  }
};

/// A field at two times, between which it is linear.
template <class Real>
struct AirMaps {
  std::array<const Real*, 2> maps{};
  double start = 0;
  double per_span = 0;

  HOST_DEVICE Real operator()(std::int64_t cell, double time) const {
    return std::fma(static_cast<Real>((time - start) * per_span), maps[1][cell] - maps[0][cell], maps[0][cell]);
  }
};

/// The wind's stress fades in water shallower than this, in metres, which lies in the lee of the ground.
inline constexpr double kShelteredDepth = 0.1;

template <class Real>
struct Air {
  std::array<AirMaps<Real>, 2> wind;  ///< At 10 m.
  AirMaps<Real> pressure;             ///< Over the water's density.
  Real density = 0;                   ///< Over the water's.
  Real least_drag = 0;                ///< The coefficient rises from this with the speed, up to the most.
  Real drag_rise = 0;
  Real most_drag = 0;

  HOST_DEVICE bool exists() const { return density > 0; }

  /// Over the water's density.
  HOST_DEVICE std::array<Real, 2> stress(std::int64_t cell, double time, Real depth) const {
    const Real x = wind[0](cell, time);
    const Real y = wind[1](cell, time);
    const Real speed = root(std::fma(x, x, y * y));
    const Real pull = density * lesser(std::fma(drag_rise, speed, least_drag), most_drag) * speed *
                      lesser(depth * Real{1 / kShelteredDepth}, Real{1});
    return {pull * x, pull * y};
  }
};

template <class Real>
struct Forces {
  const Parallel* rows = nullptr;  ///< By the mesh's index. Null if nothing here acts.
  Air<Real> air;

  /// With the spacing of row `j`.
  template <bool kSecond>
  HOST_DEVICE Stage<Real, kSecond> in_row(Stage<Real, kSecond> stage, int j) const {
    if (rows != nullptr) stage.fields.per_spacing[0] = rows[j].per_dx;
    return stage;
  }
};

/// The forces on the cells of one row in a stage of the collocated scheme, as changes to their fluxes.
template <class Real>
struct RowForces {
  Parallel row;
  Air<Real> air;
  double time;
  Real dx;
  Real aspect;  ///< dx / dy

  template <bool kSecond>
  HOST_DEVICE RowForces(const Forces<Real>& forces, const Stage<Real, kSecond>& stage, int j)
      : row(forces.rows[j]),
        air(forces.air),
        time(stage.time_step->time - (kSecond ? 0 : stage.time_step->length)),
        dx(static_cast<Real>(1 / row.per_dx)),
        aspect(static_cast<Real>(stage.fields.per_spacing[1] / row.per_dx)) {}

  /// Through the south face, 0, or the north face.
  HOST_DEVICE Flux<Real> widened(const Flux<Real>& flux, int end) const {
    const auto width = static_cast<Real>(row.faces[end]);
    return {width * flux.mass, width * flux.normal_below, width * flux.normal_above, width * flux.along};
  }

  /// These add to what the cell gains through its east face.
  HOST_DEVICE Flux<Real> with_turning(Flux<Real> east, const Conserved<Real>& in) const {
    const Real turning = dx * row.turning(0, water_of(in, Real{0}).normal);
    east.normal_below -= turning * in.y;
    east.along += turning * in.x;
    return east;
  }
  /// `beside` are the cells across its faces; itself where there is a boundary.
  HOST_DEVICE Flux<Real> with_air(Flux<Real> east, Real depth, std::int64_t cell,
                                  const std::array<std::int64_t, 4>& beside) const {
    const std::array<Real, 2> stress = air.stress(cell, time, depth);
    const Real half = Real{0.5} * depth;
    east.normal_below += half * (air.pressure(beside[1], time) - air.pressure(beside[0], time)) - dx * stress[0];
    east.along += half * aspect * (air.pressure(beside[3], time) - air.pressure(beside[2], time)) - dx * stress[1];
    return east;
  }
};

/// The sea beyond an open face stands lower by as much as the air presses harder than it did at the start.
template <class Real>
struct PressOnSeas {
  struct Sea {
    std::int64_t cell;
    int drive;
    double level;
    double pressure;
  };

  const Sea* seas;
  Drive* drives;
  AirMaps<Real> pressure;
  const TimeStep* time_step;

  HOST_DEVICE void operator()(const Index& n) const {
    if (!time_step->is_running) return;
    const Sea& sea = seas[n[0]];
    Drive& drive = drives[sea.drive];
    const double fall = (pressure(sea.cell, time_step->time - time_step->length / 2) - sea.pressure) / kGravity;
    drive.exterior.level = sea.level;
    if (drive.kind == SideKind::wave) drive.prepare(time_step->time - time_step->length, time_step->time, {});
    drive.exterior.level -= fall;
    for (double& value : drive.values) value -= drive.kind == SideKind::wave ? fall : 0;
  }
};

}  // namespace undula::shallow_water
