// Faces that a breakline, a weir, a gate or a bridge crosses. A barrier only ever throttles the flow that the face
// would else have: to the free flow over its crest or under its soffit, or to what the fall of the level drives through
// it.
#pragma once

#include <array>

#include "kernels/shallow_water/weir.hpp"

namespace undula::shallow_water {

inline constexpr double kSkyHigh = 1e6;
/// Critical flow is this times the energy head to the power 3/2.
inline constexpr double kCriticalFlow = 1.7049;
/// Of the jet under a gate. Under a bridge's deck, FHWA's pressure flow has these for a free and a drowned outlet.
inline constexpr double kGateContraction = 0.61;
inline constexpr double kFreeDeckContraction = 0.5;
inline constexpr double kDrownedDeckContraction = 0.8;

/// Water passes between `crest` and `soffit`, and over `deck`. Heights are above the datum.
struct Barrier {
  double crest = -kSkyHigh;
  double soffit = kSkyHigh;
  double deck = kSkyHigh;
  double length = 1;       ///< For which the face stands, over its own. An oblique line is a longer staircase of faces.
  double clear = 1;        ///< The share of that which is open below the soffit.
  double coefficient = 1;  ///< Its free flow over critical flow.
  double form_loss = 0;    ///< In velocity heads.
  bool is_bridge = false;
  int gate = -1;    ///< The number of the Link whose setting is the height of the soffit over the crest.
  int breach = -1;  ///< That of one whose setting is how far this `gap` of the face has sunk toward the `bottom`.
  double gap = 0;
  double bottom = 0;
};

/// A strip of a face, as seen from the side that the water comes from. Heights are above any one level.
struct Approach {
  double bed;
  std::array<double, 2> level;  ///< Upstream, and downstream.
  std::array<double, 2> depth;
  double velocity;  ///< Toward the barrier.
};

/// A discharge for each metre of the face is the lesser of `free`, and `drowned` times the root of the level's fall.
struct Rating {
  double free = 0;
  double drowned = 0;

  HOST_DEVICE void add(const Rating& other, double share) {
    free += share * other.free;
    drowned += share * other.drowned;
  }

  /// The flow lessens the `fall` by `yield` times itself. So it cannot overshoot as the levels meet.
  HOST_DEVICE double discharge(double fall, double yield) const {
    const double eased = yield * drowned;
    return lesser(free, 2 * fall * drowned * reciprocal(eased + root(eased * eased + 4 * fall) + 1e-30));
  }
};

/// Of one opening, whose heights are measured as those of `from` are. It is `clear` of the barrier's length.
HOST_DEVICE Rating rate_opening(const Barrier& barrier, const Approach& from, double crest, double soffit,
                                double clear) {
  crest = greater(crest, from.bed);
  const double head = from.level[0] - crest;
  const double height = lesser(soffit - crest, kSkyHigh);
  if (lesser(head, height) <= kDryDepth) return {};
  // Only the water above the crest brings its speed along.
  const double toward = greater(from.velocity, 0.0);
  const double energy = head + toward * toward / (2 * kGravity) * lesser(2 * head / from.depth[0], 1.0);
  const double jet = (barrier.is_bridge ? kFreeDeckContraction : kGateContraction) * lesser(height, energy);
  const double over = barrier.coefficient * kCriticalFlow * energy * root(energy);
  const double free = clear * (height < energy ? lesser(over, jet * root(2 * kGravity * (energy - jet))) : over);

  // The level falls by a tenth of the velocity head that the water gains, and by Borda and Carnot's loss behind.
  const auto loss = [&](double area, double form_loss) {
    const double gained = greater(1 / (area * area) - 1 / (from.depth[0] * from.depth[0]), 0.0);
    const double slowing = greater(1 / area - 1 / greater(from.depth[1], area), 0.0);
    return kEntranceLoss * gained + slowing * slowing + form_loss / (area * area);
  };
  double resistance = loss(clear * lesser(height, greater(from.level[1] - crest, 2 * energy / 3)), barrier.form_loss);
  if (const double pressed = lesser((head - height) / (0.1 * height), 1.0); pressed > 0) {
    const double area = clear * height * (barrier.is_bridge ? kDrownedDeckContraction : kGateContraction);
    const double full = barrier.is_bridge ? 1 / (area * area) - 1 / (from.depth[0] * from.depth[0]) : loss(area, 0);
    resistance += pressed * greater(full - resistance, 0.0);
  }
  const double unhindered = free * reciprocal(root(greater(from.level[0] - from.level[1], 1e-12)));
  // Below the crest, the tailwater holds nothing back.
  const double drowned = from.level[1] > crest ? root(2 * kGravity / (resistance + 1e-12)) : unhindered;
  return {barrier.length * free, barrier.length * lesser(drowned, unhindered)};
}

/// A Barrier as it stands in one step, with heights above `datum`.
struct StandingBarrier {
  const Barrier& barrier;
  double datum;
  double opening;  ///< Of its gate.
  double sunk;

  HOST_DEVICE double lowest() const {
    return barrier.crest + sunk * lesser(barrier.bottom - barrier.crest, 0.0) - datum;
  }
  HOST_DEVICE bool is_buried(double bed) const {
    return barrier.crest - datum <= bed && barrier.soffit == kSkyHigh && barrier.gate < 0 && barrier.clear >= 1;
  }

  HOST_DEVICE Rating rate(const Approach& from) const {
    const double crest = barrier.crest - datum;
    const double soffit = barrier.gate >= 0 ? crest + opening : barrier.soffit - datum;
    const double gap = sunk > 0 ? barrier.gap : 0;
    Rating rating;
    rating.add(rate_opening(barrier, from, crest, soffit, barrier.clear), 1 - gap);
    if (gap > 0) rating.add(rate_opening(barrier, from, lowest(), kSkyHigh, 1), gap);
    rating.add(rate_opening(barrier, from, greater(barrier.deck - datum, soffit), kSkyHigh, 1), 1);
    return rating;
  }

  /// In place of the `flux` of the collocated scheme, between two face states. `datum` is the bed of the cell below,
  /// and `rise` that of the cell above over it.
  template <class Real>
  HOST_DEVICE Flux<Real> throttle(const Flux<Real>& flux, const Water<Real>& below, const Water<Real>& above,
                                  Real rise) const {
    const std::array<double, 2> beds{below.bed, double{rise} + above.bed};
    if (is_buried(greater(beds[0], beds[1]))) return flux;
    const std::array<double, 2> depths{greater(double{below.depth}, 0.0), greater(double{above.depth}, 0.0)};
    const std::array<double, 2> speeds{below.normal, above.normal};
    const int up = flux.mass >= 0 ? 0 : 1;
    const int down = 1 - up;
    const double sign = up == 0 ? 1 : -1;
    const Approach from{greater(beds[0], beds[1]),
                        {beds[up] + depths[up], beds[down] + depths[down]},
                        {depths[up], depths[down]},
                        sign * speeds[up]};
    // A wave leaves each side of the face, which changes its level by the change of its discharge over its speed.
    const double least = greater(2 * (from.level[0] - lowest()) / 3, kDryDepth);
    const std::array<double, 2> yields{
        reciprocal(root(kGravity * greater(depths[up], kDryDepth))),
        reciprocal(root(kGravity * greater(depths[down], lesser(least, depths[up]) + kDryDepth)))};
    const double fall = from.level[0] - from.level[1] +
                        sign * (yields[0] * depths[up] * speeds[up] + yields[1] * depths[down] * speeds[down]);
    const Rating rating = rate(from);
    const double allowed =
        from.level[1] <= lowest() ? rating.free : rating.discharge(greater(fall, 0.0), yields[0] + yields[1]);
    if (allowed > sign * flux.mass) return flux;

    const double mass = sign * allowed;
    const double jet = root(2 * kGravity * greater(from.level[0] - from.level[1], 0.0) + speeds[up] * speeds[up]);
    const auto momentum = [&](int side) {
      const double wave = root(kGravity * depths[side]) + std::fabs(speeds[side]);
      return static_cast<Real>(mass * capped(speeds[side], jet) +
                               (side == 0 ? wave : -wave) * (depths[side] * speeds[side] - mass));
    };
    return {static_cast<Real>(mass), momentum(0), momentum(1),
            static_cast<Real>(mass * (up == 0 ? below.along : above.along))};
  }
};

}  // namespace undula::shallow_water
