// The point arithmetic of sub-grid terrain. Cells store water, and faces pass it, by the finer bed within them (Casulli
// 2009). Velocities lie on the faces, and are advected as momentum is (Stelling and Duinmeijer 2003). Uniform flow at
// any angle is then a solution, however the banks cut the cells.
#pragma once

#include <array>

#include "kernels/shallow_water/weir.hpp"

namespace undula::shallow_water {

/// The finer bed is stored as a few terraces.
inline constexpr int kCellTerraces = 6;
inline constexpr int kFaceTerraces = 4;

/// The level of a cell's water above its lowest terrace, and the share of the cell that is wet.
template <class Real>
struct Pool {
  Real head, wet;
};

/// A cell's volume rises with its level along ever steeper lines, one for each terrace that is drowned.
template <class Real>
struct Hypsometry {
  std::array<Real, kCellTerraces> per_area;  ///< Over the share of the cell up to that terrace.
  std::array<Real, kCellTerraces> floor;     ///< The mean height of that share.

  /// `depth` is the volume over the whole cell's area.
  HOST_DEVICE Pool<Real> pool(Real depth) const {
    Real head = depth * per_area[0];
    Real rise = per_area[0];
    UNROLL
    for (int k = 1; k < kCellTerraces; ++k) {
      const Real other = std::fma(depth, per_area[k], floor[k]);
      rise = other <= head ? per_area[k] : rise;
      head = lesser(other, head);
    }
    return {head, reciprocal(rise)};
  }

  HOST_DEVICE double depth(double head) const {
    double most = 0;
    for (int k = 0; k < kCellTerraces; ++k) most = greater(most, (head - floor[k]) / per_area[k]);
    return most;
  }
};

/// The cross-section of a face. Heights are above the bed of the cell below it, and widths are shares of the face.
template <class Real>
struct Profile {
  std::array<Real, kFaceTerraces> height, width;
  std::array<Real, kFaceTerraces> ease;  ///< The width over Manning's n.
  Real crest_length;                     ///< Over the face's, which is more if it is a step of an oblique crest.
  Real relief;                           ///< The share of its heights that is left without the tilt of a hillside.

  HOST_DEVICE Real area(Real level) const {
    Real sum = 0;
    UNROLL
    for (int k = 0; k < kFaceTerraces; ++k) sum = std::fma(width[k], greater(level - height[k], Real{0}), sum);
    return sum;
  }
  HOST_DEVICE Real wet_width(Real level) const {
    Real sum = 0;
    UNROLL
    for (int k = 0; k < kFaceTerraces; ++k) sum += level > height[k] ? width[k] : 0;
    return sum;
  }
  /// Of water that fills this `area`. As far as it is `running` down a slope, it follows the tilt of that.
  HOST_DEVICE Real conveyance(Real area, Real running) const {
    const Real scale = std::fma(running, relief - 1, Real{1});
    std::array<Real, kFaceTerraces> above{};
    Real share = width[0];
    Real level = area * reciprocal(share + Real{1e-20});
    UNROLL
    for (int k = 1; k < kFaceTerraces; ++k) {
      above[k] = scale * (height[k] - height[0]);
      share += width[k];
      area = std::fma(width[k], above[k], area);
      level = lesser(level, area * reciprocal(share + Real{1e-20}));
    }
    Real sum = 0;
    UNROLL
    for (int k = 0; k < kFaceTerraces; ++k) {
      const Real depth = greater(level - above[k], Real{1e-10});
      sum = std::fma(ease[k] * depth, depth * inverse_cube_root(depth), sum);
    }
    return sum;
  }
};

/// What crosses a face. Its area is for each metre of the face.
template <class Real>
struct Current {
  Real velocity, area;

  HOST_DEVICE Real discharge() const { return velocity * area; }
};

template <class Real>
HOST_DEVICE Real mean_velocity(const std::array<std::array<Current<Real>, 2>, 2>& currents) {
  const auto& [low, high] = currents;
  return ((low[0].discharge() + low[1].discharge()) + (high[0].discharge() + high[1].discharge())) *
         reciprocal((low[0].area + low[1].area) + (high[0].area + high[1].area) + Real{1e-20});
}

/// What a face's step reads.
template <class Real>
struct FaceStencil {
  std::array<Real, 2> depth;  ///< Of the cells below and above it.
  std::array<Pool<Real>, 2> pool;
  Real rise;  ///< Of their beds.
  Current<Real> here;
  std::array<Current<Real>, 2> behind_and_ahead;
  std::array<Current<Real>, 2> beside;                    ///< Parallel to it.
  std::array<std::array<Current<Real>, 2>, 2> crosswise;  ///< The two that meet it at each of its ends.

  HOST_DEVICE Real along() const { return mean_velocity(crosswise); }

  /// Its velocity, mixed with what flows in from the four faces round it. Water slips past one that is closed.
  HOST_DEVICE Real advected(const Step<Real>& step) const {
    Real volume = 0;
    Real change = 0;
    const auto take = [&](const Current<Real>& from, Real inflow) {
      const Real entering = from.area > 0 ? greater(inflow, Real{0}) : 0;
      volume += entering;
      change = std::fma(entering, from.velocity - here.velocity, change);
    };
    take(behind_and_ahead[0], step.over_dx * (behind_and_ahead[0].discharge() + here.discharge()));
    take(behind_and_ahead[1], -step.over_dx * (behind_and_ahead[1].discharge() + here.discharge()));
    take(beside[0], step.over_dy * (crosswise[0][0].discharge() + crosswise[0][1].discharge()));
    take(beside[1], -step.over_dy * (crosswise[1][0].discharge() + crosswise[1][1].discharge()));
    return std::fma(change, reciprocal(greater(depth[0] + depth[1], volume) + Real{1e-20}), here.velocity);
  }
};

/// The u for which u (1 + drag √(u² + v²)) is `free`: the lesser of that for v = 0, and a Newton step from `guess`.
/// Both lie above it, and a steady flow is exact.
template <class Real>
HOST_DEVICE Real slowed(Real free, Real drag, Real v, Real guess) {
  const Real alone = free * reciprocal(Real{0.5} + root(std::fma(drag, free, Real{0.25})));
  const Real speed = root(std::fma(guess, guess, v * v)) + Real{1e-15};
  const Real slope = drag * guess * guess * reciprocal(speed);
  return lesser(alone, std::fma(slope, guess, free) * reciprocal(std::fma(drag, speed, 1 + slope)));
}

/// From 0 to 1, as the `drop` of the surface across a face goes from a quarter to a half of its depth.
template <class Real>
HOST_DEVICE Real steepness(Real drop, Real depth) {
  return lesser(greater(4 * drop * reciprocal(depth + Real{1e-20}) - 1, Real{0}), Real{1});
}

/// The most of its water that a cell gives through one face in a step.
inline constexpr double kMostDrained = 0.7;

/// The axis of the face is the step's x. `push` is the change of velocity by forces other than gravity and friction.
/// The `step` runs between the middles of two of the cells', of which the later has `drain` as its ratio to the
/// spacing, or would have if it were not cut short.
template <class Real>
HOST_DEVICE Current<Real> next_current(const FaceStencil<Real>& face, const Profile<Real>& profile, Real push,
                                       const Step<Real>& step, Real drain) {
  constexpr Real kZero = 0;
  const Real jump = face.rise + (face.pool[1].head - face.pool[0].head);
  const Real free = std::fma(-Real{kGravity} * step.over_dx, jump, face.advected(step)) + push;
  const bool rises = free > 0;
  const Real sign = rises ? 1 : -1;
  const Real level = rises ? face.pool[0].head : face.rise + face.pool[1].head;
  const Real stored = rises ? face.depth[0] : face.depth[1];

  // Running water is no level pool at the foot of its cell, but lies all along it. So the face is as deep as the cell's
  // mean, as far as the fall of the surface allows. Where that is steep the bed's fall stands in for it, or a rise
  // downstream would draw more water, and the stream would surge.
  const Real pooled = profile.area(level);
  const Real width = profile.wet_width(level);
  const Real head = pooled * reciprocal(width + Real{1e-20});
  const Real drop = greater(-sign * jump, kZero);
  const Real steep = steepness(drop, head);
  const Real fall = std::fma(steep, lesser(greater(-sign * face.rise, kZero), 2 * drop) - drop, drop);
  const Real area = greater(profile.area(std::fma(Real{-0.5}, fall, level)), lesser(pooled, stored));
  const bool is_wet = area > Real{kDryDepth};
  const Real per_area = reciprocal(greater(area, Real{kDryDepth}));
  const Real roughness = area * reciprocal(profile.conveyance(area, steep) + Real{1e-30});
  const Real before = sign * face.here.velocity;
  Real speed = slowed(std::fabs(free), Real{kGravity} * step.length * roughness * roughness, face.along(),
                      greater(before, kZero));

  // A sill passes no more than critical flow.
  const Real sill = profile.height[0] - (rises ? kZero : face.rise);
  const Real matters =
      greater(kZero, lesser(sill * reciprocal(greater(Real{kLowestStep}, Real{0.25} * head)) - 1, Real{1}));
  const Real approach = greater(rises ? face.behind_and_ahead[0].velocity : -face.behind_and_ahead[1].velocity, kZero);
  const Real critical = Weir<Real>{{0, 0, approach, 0}, {}, head}.critical_speed();
  const Real most = profile.crest_length * width * critical * critical * critical * Real{1 / kGravity} * per_area;
  speed = lesser(speed, most * reciprocal(matters + Real{1e-6}));

  // A wide face between cells that are barely wet would swing faster than their waves. It gets more inertia, which no
  // steady flow feels. A steep one does not swing, and would pile up a front.
  const Real deepest =
      greater(face.depth[0] * reciprocal(face.pool[0].wet), face.depth[1] * reciprocal(face.pool[1].wet));
  const Real lightness = lesser(2 * deepest * lesser(face.pool[0].wet, face.pool[1].wet) * per_area, Real{1});
  speed = greater(std::fma(greater(lightness, steep), speed - before, before), kZero);
  const Real allowed = Real{kMostDrained} * stored * reciprocal(speed * drain + Real{1e-20});
  return {is_wet ? sign * speed : 0, is_wet ? lesser(area, allowed) : 0};
}

}  // namespace undula::shallow_water
