// What only some cells have: sources, the off-diagonal terms of smoothed interfaces, poles, and Bloch phases.
// Each runs over a list, after HalfStep, and no two entries of a list write the same value.
#pragma once

#include "kernels/core/term.hpp"
#include "kernels/maxwell/yee.hpp"

namespace undula::maxwell {

/// One component of one cell, and its range in a list of terms.
struct Site {
  std::int64_t cell = 0;
  int component = 0;
  int first_term = 0;
  int last_term = 0;
};

/// Adds the cell's coefficient times a weighted sum of signals: −J to E, and −M to H.
template <class Real>
struct Drive {
  Medium<Real> medium;
  View<Real> fields;
  const Site* sites;
  const Term<Real>* terms;
  const Real* signals;

  HOST_DEVICE void operator()(const Index& n) const {
    const Site site = sites[n[0]];
    Real sum = 0;
    for (int t = site.first_term; t < site.last_term; ++t) sum += terms[t].weight * signals[terms[t].index];
    const int kind = site.component % kComponents / 3;
    if (kind == kE && medium.poles.table != nullptr) sum *= medium.poles.of(medium.material.data[site.cell]).scale;
    fields.data[site.cell + site.component * fields.component_stride] +=
        medium.coefficient(kind, site.component % 3, site.cell) * sum;
  }
};

/// An edge's row of ε⁻¹ off the diagonal, times dt: its weights on the edges that meet it at right angles, by
/// [other axis][end of this edge][below or above that node].
template <class Real>
struct Coupling {
  Index at{};
  int component = 0;
  Real weight[2][2][2]{};
};

template <class Real>
struct Couple {
  Medium<Real> medium;
  View<Real> fields;
  const Coupling<Real>* couplings;
  Real* totals;  ///< All that each has added so far, from which the energy recovers D.
  Index axes;    ///< 1 for each axis that the mesh has.

  HOST_DEVICE void operator()(const Index& n) const {
    const Coupling<Real>& coupling = couplings[n[0]];
    const int c = coupling.component;
    Real sum = 0;
    UNROLL
    for (int term = 0; term < 8; ++term) {
      const Real weight = coupling.weight[term / 4][term / 2 % 2][term % 2];
      if (weight == 0) continue;
      const int b = (c + 1 + term / 4) % 3;
      Index at = coupling.at;
      UNROLL
      for (int a = 0; a < 3; ++a) at[a] += axes[a] * (a == c ? term / 2 % 2 : a == b ? term % 2 - 1 : 0);
      sum += weight * medium.curl(kE, b, fields, at);
    }
    fields.component(c)[coupling.at] += sum;
    totals[n[0]] += sum;
  }
};

/// A step changes a polarisation P by ΔP = inertia ΔP − restoring P + before Eⁿ + after Eⁿ⁺¹. Lorentz and Drude poles
/// are central differences; Debye poles and conductivity take the trapezoidal rule.
template <class Real>
struct Pole {
  Real inertia = 0;
  Real restoring = 0;
  Real before = 0;
  Real after = 0;
};

template <class Real>
struct PoleState {
  Real polarisation;
  Real change;
};

/// Takes the poles' ΔP / ε from an edge that has been advanced as if it had none.
template <class Real>
struct Polarise {
  View<Real> fields;  ///< With `data` at the part's first component.
  const Site* sites;
  const Term<Real>* terms;
  const Pole<Real>* poles;
  Real* last_field;         ///< For each site.
  PoleState<Real>* states;  ///< For each term.
  bool only_remembers;      ///< At the start.

  HOST_DEVICE void operator()(const Index& n) const {
    const Site site = sites[n[0]];
    Real& field = fields.data[site.cell + site.component * fields.component_stride];
    if (!only_remembers) field = solve(site, field, last_field[n[0]]);
    last_field[n[0]] = field;
  }

  HOST_DEVICE Real solve(const Site& site, Real free, Real last) const {
    const auto known_part = [&](int t) {
      const Pole<Real>& pole = poles[terms[t].index];
      return pole.inertia * states[t].change - pole.restoring * states[t].polarisation + pole.before * last;
    };
    Real known = 0;
    Real implicit = 0;
    for (int t = site.first_term; t < site.last_term; ++t) {
      known += terms[t].weight * known_part(t);
      implicit += terms[t].weight * poles[terms[t].index].after;
    }
    const Real field = (free - known) / (1 + implicit);
    for (int t = site.first_term; t < site.last_term; ++t) {
      const Real change = known_part(t) + poles[terms[t].index].after * field;
      states[t] = {states[t].polarisation + change, change};
    }
    return field;
  }
};

/// As StartBulkPoles.
template <class Real>
struct StartPoles {
  Polarise<Real> lists;

  HOST_DEVICE void operator()(const Index& n) const {
    const Site site = lists.sites[n[0]];
    if (site.component >= 3) return;
    Real& field = lists.fields.data[site.cell + site.component * lists.fields.component_stride];
    const auto settled = [&](int t) {
      const Pole<Real>& pole = lists.poles[lists.terms[t].index];
      return settled_at_start(lists.terms[t].weight, pole.restoring, pole.after);
    };
    Real conduction = 0;
    Real screening = 1;
    for (int t = site.first_term; t < site.last_term; ++t) {
      const Pole<Real>& pole = lists.poles[lists.terms[t].index];
      if (pole.restoring == 0) conduction += lists.terms[t].weight * pole.after;
      screening += lists.terms[t].weight * settled(t);
    }
    field = conduction > kMostInitialConduction ? 0 : field / screening;
    for (int t = site.first_term; t < site.last_term; ++t) {
      const Pole<Real>& pole = lists.poles[lists.terms[t].index];
      lists.states[t] = {settled(t) * field, change_before_start(pole.before, pole.after, field)};
    }
  }
};

/// Multiplies three components of ghost cells, which hold their periodic images, by a Bloch factor.
template <class Real>
struct TurnPhase {
  View<Real> first_component;
  Real cosine;
  Real sine;

  HOST_DEVICE void operator()(const Index& at) const {
    for (int c = 0; c < 3; ++c) {
      Real& real = first_component.component(c)[at];
      Real& imaginary = first_component.component(c + kComponents)[at];
      const Real turned = cosine * real - sine * imaginary;
      imaginary = sine * real + cosine * imaginary;
      real = turned;
    }
  }
};

struct CopyMaterials {
  View<std::uint32_t> from;
  View<std::uint32_t> to;

  HOST_DEVICE void operator()(const Index& at) const { to[at] = from[at]; }
};

/// `rows` has a bit for each cell from x = `first` on, and is indexed by (word, y, z).
struct MarkBusy {
  View<const std::uint64_t> rows;
  int first;
  View<std::uint32_t> material;

  HOST_DEVICE void operator()(const Index& at) const {
    const int bit = at[0] - first;
    if ((rows[{bit / 64, at[1], at[2], 0}] >> (bit % 64) & 1U) != 0) material[at] |= kBusyBit;
  }
};

/// Finds the tiles whose cells, and the `owned` ones round them, are all quiet and of one material.
template <class Real>
struct MarkUnmixed {
  StreamingPass<Real> pass;
  Box owned;
  StreamedTile* tiles;

  HOST_DEVICE void operator()(const Index& n) const {
    const Box near = pass.cells_of(tiles[n[0]]).grown(kPassDepth, 3) & owned;
    if (near.empty()) return;
    const std::uint32_t first = pass.medium.material[near.lower];
    std::uint32_t differs = first >= 0xffff ? 1 : 0;
    for (std::int64_t row = 0; row < near.rows() && differs == 0; ++row) {
      const std::uint32_t* materials = &pass.medium.material[near.row_start(row)];
      for (int i = 0; i < near.extent(0); ++i) differs |= materials[i] ^ first;
    }
    if (differs == 0) tiles[n[0]].material = static_cast<std::uint16_t>(first + 1);
  }
};

}  // namespace undula::maxwell
