// Fluxes through the faces of the mesh and of its mask. Here the boundary lies below the face and the water above it,
// so a positive velocity points inward.
#pragma once

#include "kernels/shallow_water/pace.hpp"

namespace undula::shallow_water {

template <class Real>
HOST_DEVICE Water<Real> mirrored(const Water<Real>& face) {
  return {face.depth, face.bed, -face.normal, face.along};
}

template <class Real>
HOST_DEVICE Flux<Real> wall_flux(const Water<Real>& face) {
  return {0, 0, flux_of(mirrored(face), face, Real{0}).normal_above, 0};
}

/// The flux of water of `depth` and `velocity` at the face itself.
template <class Real>
HOST_DEVICE Flux<Real> flux_at(Real depth, Real velocity, Real mass, const Water<Real>& face) {
  return {mass, 0, mass * velocity + Real{kGravity / 2} * (depth - face.depth) * (depth + face.depth),
          mass < 0 ? mass * face.along : 0};
}

/// Copying the water inside would let a boundary feed any flow that points inward, so there it is a wall.
template <class Real>
HOST_DEVICE Flux<Real> open_flux(const Water<Real>& face) {
  return face.normal < 0 ? flux_at(face.depth, face.normal, face.depth * face.normal, face) : wall_flux(face);
}

/// Manning's velocity, but no more than a wave's, which is what the step allows.
template <class Real>
HOST_DEVICE Flux<Real> normal_depth_flux(const Water<Real>& face, Real root_slope, Real friction) {
  if (face.depth <= Real{kDryDepth}) return wall_flux(face);
  const Real uniform = face.depth * inverse_cube_root(face.depth) * root_slope * root(Real{kGravity} / friction);
  const Real velocity = -lesser(uniform, greater(-face.normal, Real{0}) + root(Real{kGravity} * face.depth));
  return flux_at(face.depth, velocity, face.depth * velocity, face);
}

/// The water outside has the given depth, and the invariant u − 2c that leaves the mesh. It enters no faster than
/// critical flow.
template <class Real>
HOST_DEVICE Flux<Real> level_flux(const Water<Real>& face, Real depth) {
  const Real inner = root(Real{kGravity} * face.depth);
  const Real outer = root(Real{kGravity} * depth);
  const Real velocity = greater(lesser(face.normal, -inner), lesser(face.normal + 2 * (outer - inner), outer));
  return flux_of<Real>({depth, face.bed, velocity, 0}, face, 0);
}

/// The depth follows from the same invariant R: 2c³ + R c² = g q, unless that is below the critical depth.
template <class Real>
HOST_DEVICE Flux<Real> discharge_flux(const Water<Real>& face, Real discharge) {
  if (discharge < Real{1e-20}) return wall_flux(face);
  const Real invariant = face.normal - 2 * root(Real{kGravity} * face.depth);
  const Real pull = Real{kGravity} * discharge;
  const Real critical = reciprocal(inverse_cube_root(pull));
  Real c = greater(-invariant / 2, Real{0}) + critical;
  for (int n = 0; n < 7 && invariant < -critical; ++n)
    c -= (c * c * (2 * c + invariant) - pull) / (c * (6 * c + 2 * invariant));
  const Real depth = (invariant < -critical ? c * c : critical * critical) / Real{kGravity};
  return flux_at(depth, discharge / depth, discharge, face);
}

HOST_DEVICE double conveyance_of(double depth) { return depth > 1e-12 ? depth * depth * inverse_cube_root(depth) : 0; }

/// `bed` is that of the face's cell.
template <class Real>
HOST_DEVICE Flux<Real> boundary_flux(const Drive& side, int stage, const Water<Real>& face, Real bed, Real friction) {
  switch (side.kind) {
    case SideKind::open: return open_flux(face);
    case SideKind::normal_depth: return normal_depth_flux(face, static_cast<Real>(side.root_slope), friction);
    case SideKind::level: return level_flux(face, non_negative(static_cast<Real>(side.values[stage] - bed) - face.bed));
    case SideKind::discharge: {
      const double share =
          side.shares[0] * conveyance_of(side.levels[0] - bed) + side.shares[1] * conveyance_of(side.levels[1] - bed);
      return discharge_flux(face, static_cast<Real>(side.values[stage] * share));
    }
    default: return wall_flux(face);
  }
}

}  // namespace undula::shallow_water
