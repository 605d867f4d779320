// The flux between two cells. Hydrostatic face states keep the velocity of water that meets a step in the bed, and so
// hide the discharge that runs below the step's top: a levee would pass a dam break's flow, 0.93 H^1.5, where a weir
// passes up to 1.70 H^1.5, and a shelf would swallow a long wave. Where a step matters, the flux keeps that discharge.
//
// The step's low side is the pool, and its high side the crest. The head is the pool's depth over the crest's bed.
#pragma once

#include "kernels/shallow_water/scheme.hpp"

namespace undula::shallow_water {

/// The share of its gain in velocity head that water loses in climbing a step.
inline constexpr double kEntranceLoss = 0.1;
/// A step starts to matter when it is higher than this, in metres, which is above a survey's noise, and than this share
/// of the head; and does so fully at twice those. So smooth beds and films of rain never meet this file's arithmetic.
inline constexpr double kLowestStep = 0.05;
inline constexpr double kLeastShare = 0.05;
/// Up to this Froude number, and this share of the head in the jump of the level, the flow over a step is linear.
inline constexpr double kLinear = 0.05;
/// Below this Froude number, water has no direction.
inline constexpr double kStill = 0.01;

/// `rise` is the bed of the cell above the face less that of the cell below.
template <class Real>
HOST_DEVICE Real step_between(const Water<Real>& below, const Water<Real>& above, Real rise) {
  return rise + (above.bed - below.bed);
}

template <class Real>
HOST_DEVICE Real least_step(Real head) {
  return greater(Real{kLowestStep}, Real{kLeastShare} * head);
}

/// Whether the pool stands over the top of a step that matters.
template <class Real>
HOST_DEVICE bool is_weir(const Water<Real>& below, const Water<Real>& above, Real rise) {
  const Real step = step_between(below, above, rise);
  const Real head = (step > 0 ? below.depth : above.depth) - std::fabs(step);
  // One comparison, so that it vectorises.
  return lesser(lesser(head - Real{kDryDepth}, std::fabs(rise) - Real{kLowestStep}),
                std::fabs(step) - least_step(head)) > 0;
}

/// The true line of the step on a face.
template <class Real>
struct CrestLine {
  Real length;  ///< Over the face's own.
  Real slant;   ///< The bed's slope along the face, over that across it.
};

/// With the pool below the face, and the crest above it.
template <class Real>
struct Weir {
  Water<Real> pool, crest;
  Real head;
  /// Of the two cells. Velocities jump at a step, so their slopes would make false discharges, and feed oscillations.
  Real q_pool, q_crest;

  /// A speed u costs this times u² of head.
  static constexpr Real kFall = (1 + kEntranceLoss) / (2 * kGravity);

  HOST_DEVICE Real energy() const { return std::fma(kFall * pool.normal, greater(pool.normal, Real{0}), head); }
  HOST_DEVICE Real critical_speed() const { return root(energy() * Real{1 / (kFall + 1 / kGravity)}); }

  /// The pool's water on top of the step. It climbs by Bernoulli's law, up to critical flow. Water that comes down
  /// keeps its level, and loses its speed in the pool.
  HOST_DEVICE Water<Real> top() const {
    const Real discharge = minmod(pool.depth * pool.normal, q_pool);
    if (discharge <= 0)
      return {head, 0, lesser(pool.normal, greater(crest.normal, discharge * reciprocal(head))), pool.along};
    Water<Real> climbed{head, 0, 0, pool.along};
    for (int n = 0; n < 3; ++n) {
      climbed.normal = lesser(critical_speed(), discharge * reciprocal(climbed.depth));
      climbed.depth = std::fma(-kFall * climbed.normal, climbed.normal, energy());
    }
    return climbed;
  }

  HOST_DEVICE Flux<Real> running_flux() const {
    const Water<Real> water = top();
    Flux<Real> flux = hydrostatic_flux(water, crest, Real{0});
    // The step, and not the pool, gives the water its gain in speed.
    flux.normal_below -= water.depth * water.normal * (water.normal - pool.normal);
    return flux;
  }

  /// The exact Riemann solution for small waves: level and discharge are continuous, and each side has its own speed.
  HOST_DEVICE Flux<Real> linear_flux() const {
    const Real deep = root(Real{kGravity} * pool.depth);
    const Real shallow = root(Real{kGravity} * crest.depth);
    const Real jump = crest.depth - head;
    const Real mass = (shallow * q_pool + deep * q_crest - deep * shallow * jump) * reciprocal(deep + shallow);
    return {mass, mass * pool.normal + deep * (q_pool - mass), mass * crest.normal + shallow * (mass - q_crest), 0};
  }

  /// In place of the hydrostatic `flux`, into which it fades wherever the step stops mattering.
  HOST_DEVICE Flux<Real> flux_from(Flux<Real> flux, Real height, const CrestLine<Real>& line) const {
    const auto ramp = [](Real value) { return greater(Real{0}, lesser(value, Real{1})); };
    const auto blend = [&](const Flux<Real>& other, Real share) {
      flux = {std::fma(share, other.mass - flux.mass, flux.mass),
              std::fma(share, other.normal_below - flux.normal_below, flux.normal_below),
              std::fma(share, other.normal_above - flux.normal_above, flux.normal_above), 0};
    };
    const Real per_head = reciprocal(head);
    const Real per_celerity = reciprocal(root(Real{kGravity} * head));
    const Real froude = std::fabs(pool.normal) * per_celerity;
    // Water that is supercritical over the top already has all the speed that a weir could give it.
    Real matters = ramp(4 * (1 - froude)) * ramp(height * reciprocal(least_step(head)) - 1);
    // A current along a drowned, oblique bank crosses its steps, but does not climb it.
    const Real jump = std::fabs(crest.depth * per_head - 1);
    const Real climbing =
        std::fma(std::fabs(std::fma(line.slant, pool.along, pool.normal)), per_celerity, Real{kStill}) *
        reciprocal(froude + Real{kStill});
    matters *= ramp(greater(std::fma(Real{3}, climbing, Real{-1.5}), std::fma(jump, Real{1 / kLinear}, Real{-1})));
    if (matters == 0) return flux;
    const Real unrest = greater(jump, greater(std::fabs(crest.normal) * per_celerity, froude));
    const Real linear = matters * ramp(2 - unrest * Real{1 / kLinear});
    // A drop behind the crest speeds its cell up, but cannot draw more than critical flow.
    const Real speed = critical_speed();
    const Real most = greater(line.length * speed * speed * speed * Real{1 / kGravity}, head * pool.normal);

    if (linear < 1) blend(running_flux(), matters);
    // What the pool brings and the crest does not take meets a wall, as it does in the linear flux.
    const Real refused = greater(Real{0}, q_pool - greater(Real{0}, lesser(flux.mass, most)));
    flux.normal_below += matters * height * root(Real{kGravity} * reciprocal(pool.depth)) * refused;
    if (linear > 0) blend(linear_flux(), linear);
    const Real excess = matters * greater(Real{0}, flux.mass - most);
    const Real mass = flux.mass - excess;
    return {mass, flux.normal_below - excess * pool.normal, flux.normal_above - excess * speed,
            mass * (mass > 0 ? pool.along : crest.along)};
  }
};

/// For the fast kernels, which find the hydrostatic flux everywhere and come back to the weirs. A tile without steps
/// has none.
template <bool kSteps, class Real>
HOST_DEVICE Flux<Real> first_flux(const Water<Real>& below, const Water<Real>& above, Real rise, bool& at_weir) {
  at_weir = kSteps && is_weir(below, above, rise);
  return hydrostatic_flux(below, above, step_between(below, above, rise));
}

/// `rise` is as above. Only weirs ask the `site` for more: see FaceSite.
template <class Real, class Site>
HOST_DEVICE Flux<Real> flux_of(const Water<Real>& below, const Water<Real>& above, Real rise, const Site& site) {
  const Real step = step_between(below, above, rise);
  const Flux<Real> flux = hydrostatic_flux(below, above, step);
  if (!is_weir(below, above, rise)) return flux;
  const Real height = std::fabs(step);
  const bool rises = step > 0;
  const Water<Real> pool = rises ? below : mirrored(above);
  const Weir<Real> weir{pool, rises ? above : mirrored(below), pool.depth - height,
                        rises ? site.discharge(0) : -site.discharge(1), rises ? site.discharge(1) : -site.discharge(0)};
  const CrestLine<Real> line = site.crest_line();
  const Flux<Real> found =
      weir.flux_from(rises ? flux : mirrored(flux), height, {line.length, rises ? line.slant : -line.slant});
  return rises ? found : mirrored(found);
}

}  // namespace undula::shallow_water
