// What only some cells have: sources, the off-diagonal terms of smoothed interfaces, and poles. Each runs over
// a list, with the part of a Bloch field as its last index, after HalfStep, and no two entries of a list write the same
// value.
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
  bool is_foil = false;  ///< Its ε stands for the lag of a current, and holds no initial field.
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
    fields.data[site.cell + site.component * fields.component_stride] += amount(site, signals);
  }

  HOST_DEVICE Real amount(const Site& site, const Real* of_step) const {
    Real sum = 0;
    for (int t = site.first_term; t < site.last_term; ++t) sum += terms[t].weight * of_step[terms[t].index];
    const int kind = site.component % kComponents / 3;
    if (kind == kE && medium.poles.table != nullptr) sum *= medium.poles.of(medium.material.data[site.cell]).scale;
    return medium.coefficient(kind, site.component % 3, site.cell) * sum;
  }
};

/// Edges of copies of an object, and of the planes of a prism, share their weights.
struct alignas(16) CoupledEdge {
  std::array<int, 3> cell{};
  std::uint32_t component : 2 = 0;
  std::uint32_t weights : 30 = 0;

  HOST_DEVICE Index at() const { return {cell[0], cell[1], cell[2], 0}; }
};

/// Adds those of four terms that have a weight. The others may read cells that nothing keeps finite.
template <class Real>
HOST_DEVICE Real add_coupled(Real sum, const Real (&weights)[4], const Real (&curls)[4]) {
  UNROLL
  for (int term = 0; term < 4; ++term) sum = weights[term] == 0 ? sum : sum + weights[term] * curls[term];
  return sum;
}

template <class Real>
struct Couple {
  static constexpr int kCost = 8;
  Medium<Real> medium;
  View<Real> fields;
  const CoupledEdge* edges;
  const CouplingWeights<Real>* weights;
  View<Real> totals;  ///< All that each has added so far, from which the energy recovers D.
  Index axes;         ///< 1 for each axis that the mesh has.

  HOST_DEVICE void operator()(const Index& n) const {
    const Real total = totals[n];
    totals[n] = total + add(n);
  }

  /// Returns what it has added to the field.
  HOST_DEVICE Real add(const Index& n) const {
    const CoupledEdge edge = edges[n[0]];
    const View<Real> own = fields.component(n[3] * kComponents);
#ifndef __CUDA_ARCH__
    // Here a branch costs less than an index that is not a constant.
    if (edge.component == 0) return add_along(0, edge, own);
    if (edge.component == 1) return add_along(1, edge, own);
#endif
    return add_along(edge.component, edge, own);
  }

  HOST_DEVICE Real add_along(int c, const CoupledEdge& edge, const View<Real>& own) const {
    const CouplingWeights<Real> row = weights[edge.weights];
    const std::int64_t cell = own.offset(edge.at());
    Real& field = own.data[cell + c * own.component_stride];
    const Real before = field;
    Real sum = 0;
    UNROLL
    for (int other = 0; other < 2; ++other) {
      const Real(&four)[4] = row.of[other];
      if (four[0] == 0 && four[1] == 0 && four[2] == 0 && four[3] == 0) continue;
      const int b = (c + 1 + other) % 3;
      Real curls[4];
      UNROLL
      for (int term = 0; term < 4; ++term) {
        Index at = edge.at();
        UNROLL
        for (int a = 0; a < 3; ++a) at[a] += axes[a] * (a == c ? term / 2 : a == b ? term % 2 - 1 : 0);
        curls[term] =
            medium.curl(kE, b, own, at, cell + term / 2 * medium.stride[c] + (term % 2 - 1) * medium.stride[b]);
      }
      sum = add_coupled(sum, four, curls);
    }
    field = before + sum;
    return sum;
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
  View<Real> fields;
  const Site* sites;
  const Term<Real>* terms;
  const Pole<Real>* poles;
  View<Real> last_fields;            ///< For each site.
  View<PoleState<Real>> all_states;  ///< For each term.
  bool only_remembers;               ///< At the start.

  HOST_DEVICE Real& field_at(const Site& site, int part) const {
    return fields.data[site.cell + (site.component + part * kComponents) * fields.component_stride];
  }
  HOST_DEVICE PoleState<Real>* states_of(int part) const { return all_states.data + part * all_states.stride[3]; }

  HOST_DEVICE void operator()(const Index& n) const {
    const Site site = sites[n[0]];
    Real& field = field_at(site, n[3]);
    if (!only_remembers) field = solve(site, field, last_fields[n], states_of(n[3]));
    last_fields[n] = field;
  }

  HOST_DEVICE Real solve(const Site& site, Real free, Real last, PoleState<Real>* states) const {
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
  bool is_before_start;

  HOST_DEVICE void operator()(const Index& n) const {
    const Site site = lists.sites[n[0]];
    if (site.component >= 3) return;
    Real& field = lists.field_at(site, n[3]);
    const auto add_term = [&](int t, FastRelaxation<Real>& to) {
      const Pole<Real>& pole = lists.poles[lists.terms[t].index];
      if (pole.restoring == 0) to.conduction += lists.terms[t].weight * pole.after;
      return to.add_pole(lists.terms[t].weight, pole.restoring, pole.after);
    };
    FastRelaxation<Real> settling;
    for (int t = site.first_term; t < site.last_term; ++t) add_term(t, settling);
    field = site.is_foil ? 0 : is_before_start ? settling.before_start(field) : settling.settled(field);
    for (int t = site.first_term; t < site.last_term; ++t) {
      const Pole<Real>& pole = lists.poles[lists.terms[t].index];
      lists.states_of(n[3])[t] = {add_term(t, settling) * field, change_before_start(pole.before, pole.after, field)};
    }
  }
};

struct CopyMaterials {
  View<std::uint32_t> from;
  View<std::uint32_t> to;

  HOST_DEVICE void operator()(const Index& at) const { to[at] = from[at]; }
};

/// `rows` has a bit for each cell from x = `first` on, and is indexed by (word, y, z).
struct CellBits {
  View<const std::uint64_t> rows;
  int first;

  HOST_DEVICE bool contains(const Index& at) const {
    const int bit = at[0] - first;
    return (rows[{bit / 64, at[1], at[2], 0}] >> (bit % 64) & 1U) != 0;
  }
};

struct MarkBusy {
  CellBits busy;
  View<std::uint32_t> material;

  HOST_DEVICE void operator()(const Index& at) const {
    if (busy.contains(at)) material[at] |= kBusyBit;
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
