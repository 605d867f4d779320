// The headwater that a culvert needs for a discharge, as in FHWA's Hydraulic Design of Highway Culverts (HDS-5, 2012).
#pragma once

#include <array>

#include "kernels/shallow_water/scheme.hpp"

namespace undula::shallow_water {

/// K, M, c and Y of HDS-5's table A.1, the factor on the barrel's slope, and the entrance loss of its table C.2.
struct Entrance {
  double k, m, c, y, slope, loss;
};

/// Narrows the range from 0 to `high` round the most that `passes`.
struct Bisection {
  static constexpr int kHalvings = 15;

  template <class Test>
  HOST_DEVICE double operator()(double high, const Test& passes) const {
    double low = 0;
    NO_UNROLL
    for (int n = 0; n < kHalvings; ++n) {
      const double middle = (low + high) / 2;
      (passes(middle) ? low : high) = middle;
    }
    return low;
  }
};

struct Barrel {
  bool is_round = true;
  double span = 0;
  double rise = 0;
  double length = 0;
  double manning = 0;
  Entrance entrance{};

  struct Wetted {
    double area, radius;
  };

  HOST_DEVICE Wetted wetted(double depth) const {
    const double share = greater(lesser(depth / rise, 1.0), 1e-6);
    if (!is_round) {
      // The roof comes into play over the last twentieth.
      const double perimeter = span * (1 + greater(20 * share - 19, 0.0)) + 2 * share * rise;
      return {share * rise * span, share * rise * span / perimeter};
    }
    const double cosine = 1 - 2 * share;
    const double half = std::acos(cosine);
    const double area = rise * rise / 4 * (half - cosine * root(1 - cosine * cosine));
    return {area, area / (half * rise)};
  }

  /// That of a pipe is Swamee's (1993), within 1.5%.
  HOST_DEVICE double critical_depth(double discharge) const {
    const double square = discharge * discharge / kGravity;
    if (!is_round) return lesser(std::cbrt(square / (span * span)), rise);
    const double ratio = rise * rise * rise * rise * rise / square;
    return rise * std::pow(1 + 0.77 * ratio * ratio * ratio, -0.085);
  }

  HOST_DEVICE double velocity_head(double discharge, double area) const {
    return discharge * discharge / (2 * kGravity * area * area);
  }
  HOST_DEVICE double friction(double discharge, const Wetted& part) const {
    const double drag = manning * discharge / part.area;
    return length * drag * drag / (part.radius * std::cbrt(part.radius));
  }

  /// The friction of a profile that runs up the barrel from the depth `last` toward `first`, by the direct step method.
  HOST_DEVICE double backwater_loss(double discharge, double fall, double first, double last) const {
    constexpr int kSteps = 6;
    double left = 1;
    double loss = 0;
    double energy = last + velocity_head(discharge, wetted(last).area);
    double whole = friction(discharge, wetted(last));
    for (int n = kSteps - 1; n >= 0 && left > 0; --n) {
      const double depth = first + (last - first) * (n * n) / (kSteps * kSteps);
      const Wetted part = wetted(depth);
      const double rise_of_energy = depth + velocity_head(discharge, part.area) - energy;
      const double mean = (whole + friction(discharge, part)) / 2;
      const double reach = rise_of_energy * (mean - fall) > 0 ? lesser(rise_of_energy / (mean - fall), left) : left;
      loss += reach * mean;
      left -= reach;
      energy += rise_of_energy;
      whole = 2 * mean - whole;
    }
    return loss + left * whole;
  }

  /// Above the inlet's invert: equations A.1 and A.3, and a straight line between their ranges.
  HOST_DEVICE double inlet_control(double discharge, double fall) const {
    constexpr double kUnsubmerged = 3.5;
    constexpr double kSubmerged = 4;
    const double per_intensity = wetted(rise).area * root(rise) / 1.811;
    const double intensity = discharge / per_intensity;
    const double high = greater(intensity, kSubmerged);
    double ratio = entrance.c * high * high + entrance.y;
    if (const double low = lesser(intensity, kUnsubmerged); intensity < kSubmerged) {
      const double depth = critical_depth(low * per_intensity);
      const double free = (depth + velocity_head(low * per_intensity, wetted(depth).area)) / rise +
                          entrance.k * std::pow(low, entrance.m);
      ratio = free + (ratio - free) * (intensity - low) / (kSubmerged - kUnsubmerged);
    }
    return rise * (ratio + entrance.slope * greater(fall, 0.0) / length);
  }

  /// The same by the losses, where the water stands at `headwater`. `tailwater` is above the outlet's invert. HDS-5's
  /// equation holds for a barrel that runs full, and for one that does not, its backwater takes its place.
  HOST_DEVICE double outlet_control(double discharge, double fall, double headwater, double tailwater) const {
    const double critical = critical_depth(discharge);
    const Wetted whole = wetted(rise);
    const double full = greater(tailwater, (critical + rise) / 2) +
                        (1 + entrance.loss) * velocity_head(discharge, whole.area) + friction(discharge, whole);
    const double filled = greater(lesser(5 * ((headwater + lesser(fall, 0.0)) / rise - 1), 1.0), 0.0);
    if (filled == 1) return full - fall;
    double first = headwater;
    for (int n = 0; n < 4; ++n)
      first = greater(headwater - (1 + entrance.loss) * velocity_head(discharge, wetted(first).area), critical);
    const double last = greater(tailwater, critical);
    const double partial = last + velocity_head(discharge, wetted(last).area) +
                           backwater_loss(discharge, fall, first, last) +
                           entrance.loss * velocity_head(discharge, wetted(first).area);
    return partial + filled * (full - partial) - fall;
  }

  /// Each of the two depths is above its own invert, and moves toward the other by its yield times the discharge.
  template <class Search>
  HOST_DEVICE double discharge(const std::array<double, 2>& depths, const std::array<double, 2>& yields, double fall,
                               const Search& search) const {
    const double drive = lesser(depths[0], depths[0] + fall - greater(depths[1], 0.0));
    if (drive <= 0) return 0;
    return search(wetted(depths[0]).area * root(2 * kGravity * (depths[0] + greater(fall, 0.0))), [&](double trial) {
      const double headwater = depths[0] - yields[0] * trial;
      return headwater > 0 && inlet_control(trial, fall) < headwater &&
             outlet_control(trial, fall, headwater, depths[1] + yields[1] * trial) < headwater;
    });
  }
};

}  // namespace undula::shallow_water
