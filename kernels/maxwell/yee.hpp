// The Yee scheme, in units with c = 1. A step takes H from n − 1/2 to n + 1/2, then E from n to n + 1.
//
// Component c of E lies half way along axis c and on nodes along the others; H lies the other way round.
#pragma once

#include "kernels/maxwell/bulk_poles.hpp"

namespace undula::maxwell {

/// Components are numbered Ex, Ey, Ez, Hx, Hy, Hz. With Bloch sides their imaginary parts follow.
inline constexpr int kComponents = 6;
inline constexpr int kE = 0;
inline constexpr int kH = 1;

/// The components of E or of H that a kernel advances, as bits. With nothing varying along z, Ex, Ey and Hz are apart
/// from the other three, so those stay zero unless something drives them.
inline constexpr unsigned kInPlane = 0b011;
inline constexpr unsigned kAlongZ = 0b100;
inline constexpr unsigned kAll = 0b111;

HOST_DEVICE constexpr bool has(unsigned components, int c) { return (components >> c & 1U) != 0; }
/// Whether they need the derivative along axis a of the other field's component a + 1 + n.
HOST_DEVICE constexpr bool need_slope(unsigned components, int a, int n) {
  return components == kAll || (a < 2 && has(components, (a + 2 - n) % 3));
}

/// Calls `visit` with the `components` as a constant.
template <class Visit>
void with_components(unsigned components, const Visit& visit) {
  if (components == kInPlane) return visit(std::integral_constant<unsigned, kInPlane>());
  if (components == kAlongZ) return visit(std::integral_constant<unsigned, kAlongZ>());
  visit(std::integral_constant<unsigned, kAll>());
}

/// The steps of a pass of the streaming kernel.
inline constexpr int kPassDepth = 2;

/// dt / ε or dt / μ for the three components of a cell; zero in a perfect conductor.
template <class Real>
struct alignas(4 * sizeof(Real)) Coefficients {
  Real of[3];
};

/// An edge's row of ε⁻¹ off the diagonal, times dt: its weights on the edges that meet it at right angles, by
/// [other axis][2 × end of this edge + whether above that node].
template <class Real>
struct alignas(16) CouplingWeights {
  Real of[2][4]{};
};

/// What the update of E or of H needs along one axis, by global index.
template <class Real>
struct AxisCoefficients {
  const Real* inverse_spacing = nullptr;  ///< Zero for cells that do not exist, which therefore stay zero.
  const Real* decay = nullptr;            ///< CPML: ψ ← decay ψ + gain ∂F, and ∂F + ψ replaces ∂F.
  const Real* gain = nullptr;
  const Real* damping = nullptr;  ///< An absorber's factor on a field over half a step.
};

template <class Real>
struct Medium {
  View<std::uint32_t> material;                       ///< Laid out as every field is.
  std::array<const Coefficients<Real>*, 2> tables{};  ///< That of H is null if μ = 1 everywhere.
  Real step = 0;
  std::array<std::int64_t, 3> stride{};  ///< Zero along axes that the mesh lacks.
  std::array<std::array<AxisCoefficients<Real>, 3>, 2> axes;
  std::array<const int*, 3> layer_slot{};  ///< An index's place in the CPML's state; negative outside it.
  bool has_absorber = false;
  BulkPoles<Real> poles{};

  HOST_DEVICE Real coefficient(int kind, int c, std::int64_t cell) const {
    const Coefficients<Real>* table = kind == kE ? tables[kE] : tables[kH];
    return table == nullptr ? step : table[material.data[cell] & ~kBusyBit].of[c];
  }

  /// Component c of the curl that updates `kind`, without the CPML's share. `fields` has one part's six components.
  HOST_DEVICE Real curl(int kind, int c, const View<Real>& fields, const Index& at) const {
    return curl(kind, c, fields, at, fields.offset(at));
  }
  HOST_DEVICE Real curl(int kind, int c, const View<Real>& fields, const Index& at, std::int64_t cell) const {
    const auto derivative = [&](int a, int of) {
      const Real* other = fields.data + cell + (3 * (1 - kind) + of) * fields.component_stride;
      const Real change = kind == kE ? other[0] - other[-stride[a]] : other[stride[a]] - other[0];
      return change * axes[kind][a].inverse_spacing[a == 0 ? at[0] : a == 1 ? at[1] : at[2]];
    };
    return derivative((c + 1) % 3, (c + 2) % 3) - derivative((c + 2) % 3, (c + 1) % 3);
  }
};

/// The coefficients of V cells. Most have one material, and so one entry to fetch.
template <class Real, int V>
HOST_DEVICE void look_up(const Coefficients<Real>* table, const std::uint32_t* material, Pack<Real, V> (&out)[3]) {
  std::uint32_t differs = 0;
  UNROLL
  for (int v = 0; v < V; ++v) differs |= material[v] ^ material[0];
  if ((differs & ~kBusyBit) == 0) {
    const Coefficients<Real> entry = table[material[0] & ~kBusyBit];
    UNROLL
    for (int c = 0; c < 3; ++c) out[c] = Pack<Real, V>{} + entry.of[c];
    return;
  }
  UNROLL
  for (int v = 0; v < V; ++v) {
    const Coefficients<Real> entry = table[material[v] & ~kBusyBit];
    UNROLL
    for (int c = 0; c < 3; ++c) out[c][v] = entry.of[c];
  }
}

/// ∂E/∂t = ∇×H / ε and ∂H/∂t = −∇×E / μ for one component, whose curl is `first` − `second`.
template <int kKind, class Values, class Factor>
HOST_DEVICE Values advanced(const Values& field, const Factor& coefficient, const Values& first, const Values& second) {
  return kKind == kE ? field + (first - second) * coefficient : field - (first - second) * coefficient;
}

/// Adds the CPML's ψ to `slope`, and returns it.
template <class Values, class Factor>
HOST_DEVICE Values stretched(Values& slope, const Values& last_psi, const Factor& decay, const Factor& gain) {
  const Values psi = last_psi * decay + slope * gain;
  slope = slope + psi;
  return psi;
}

/// Half a step of V cells from `at` on, with everything that is not sparse. `from` and `to` may be the same. The last
/// index counts the parts of a Bloch field, from the one that it is given.
template <class Real, int V, int kKind>
struct HalfStep {
  using Values = Pack<Real, V>;

  Medium<Real> medium;
  const Real* other;  ///< The first component of the field whose curl is taken.
  const Real* from;
  Real* to;
  std::int64_t component_stride;
  std::array<View<Real>, 3> memory;  ///< The CPML's two values for each axis, with the slot for that axis's index.
  std::array<Real*, 3> next_memory;  ///< In place of their `data`, for writing.
  View<Real> pole_states{};
  Real* next_pole_states = nullptr;
  unsigned components = kAll;
  bool is_textbook = false;  ///< On the CPU: rows are to go through this, and not their own kernel.
  bool is_alone = false;     ///< On the CPU: it has a sweep to itself, so H fetches its own rows.

  /// Without `kPoles`, the medium must have no bulk poles.
  template <bool kPoles, unsigned kOf = kAll>
  HOST_DEVICE void advance(const Index& at) const {
    const std::int64_t cell = place_in_fields(at);
    Values field[3] = {};
    Values coefficient[3] = {};
    Values slope[3][2] = {};  // Along axis a, of the components a + 1 and a + 2.
    UNROLL
    for (int c = 0; c < 3; ++c) {
      if (has(kOf, c)) field[c] = load<V>(from + cell + c * component_stride);
    }
    differentiate<0, kOf>(cell, at, slope[0]);
    differentiate<1, kOf>(cell, at, slope[1]);
    differentiate<2, kOf>(cell, at, slope[2]);
    find_coefficients(place_in_medium(at), coefficient);
    stretch<0, kOf>(at, slope[0]);
    stretch<1, kOf>(at, slope[1]);
    stretch<2, kOf>(at, slope[2]);
    const Values undamped[3] = {field[0], field[1], field[2]};
    if (medium.has_absorber) {
      const Values damping = along<0>(axis(0).damping, at) * (axis(1).damping[at[1]] * axis(2).damping[at[2]]);
      UNROLL
      for (int c = 0; c < 3; ++c) {
        field[c] = field[c] * (damping * damping);
        coefficient[c] = coefficient[c] * damping;
      }
    }
    if (kPoles && medium.poles.has_row(at[1], at[2])) return polarise<kOf>(at, undamped, field, coefficient, slope);
    UNROLL
    for (int c = 0; c < 3; ++c) {
      if (!has(kOf, c)) continue;
      store<V>(to + cell + c * component_stride,
               advanced<kKind>(field[c], coefficient[c], slope[(c + 1) % 3][0], slope[(c + 2) % 3][1]));
    }
  }

 private:
  HOST_DEVICE const AxisCoefficients<Real>& axis(int a) const { return medium.axes[kKind][a]; }
  HOST_DEVICE std::int64_t place_in_medium(const Index& at) const {
    return medium.material.offset({at[0], at[1], at[2], 0});
  }
  HOST_DEVICE std::int64_t place_in_fields(const Index& at) const {
    return place_in_medium(at) + at[3] * kComponents * component_stride;
  }

  template <unsigned kOf>
  HOST_DEVICE void polarise(const Index& at, const Values (&undamped)[3], const Values (&field)[3],
                            const Values (&coefficient)[3], const Values (&slope)[3][2]) const {
    const std::int64_t cell = place_in_fields(at);
    const std::uint32_t* material = medium.material.data + place_in_medium(at);
    const std::int64_t held = pole_states.offset(at);
    BulkCells<Real, V> cells(medium.poles, pole_states.data + held, pole_states.component_stride);
    Values taken[3] = {};
    cells.take(medium.poles, material, undamped, field, taken);
    const Values scale = cells.scales(medium.poles, material);
    UNROLL
    for (int c = 0; c < 3; ++c) {
      if (!has(kOf, c)) continue;
      store<V>(to + cell + c * component_stride,
               polarised(field[c], coefficient[c], slope[(c + 1) % 3][0], slope[(c + 2) % 3][1], taken[c], scale));
    }
    UNROLL
    for (int n = 0; n < 6; ++n) {
      if (n / 3 < medium.poles.states && has(kOf, n % 3))
        store<V>(next_pole_states + held + n * pole_states.component_stride, cells.state[n / 3][n % 3]);
    }
  }

  template <int kAxis>
  HOST_DEVICE static auto along(const Real* table, const Index& at) {
    if constexpr (kAxis == 0) {
      return load<V>(table + at[0]);
    } else {
      return table[at[kAxis]];
    }
  }

  template <int kAxis, unsigned kOf>
  HOST_DEVICE void differentiate(std::int64_t cell, const Index& at, Values (&slope)[2]) const {
    constexpr int kShift = kKind == kE ? -1 : 1;
    UNROLL
    for (int n = 0; n < 2; ++n) {
      if (!need_slope(kOf, kAxis, n)) continue;
      const Real* source = other + cell + (kAxis + 1 + n) % 3 * component_stride;
      const Values here = load<V>(source);
      const Values next =
          kAxis == 0 ? load_shifted<V, kShift>(source, here) : load<V>(source + kShift * medium.stride[kAxis]);
      slope[n] = (kKind == kE ? here - next : next - here) * along<kAxis>(axis(kAxis).inverse_spacing, at);
    }
  }

  template <int kAxis, unsigned kOf>
  HOST_DEVICE void stretch(const Index& at, Values (&slope)[2]) const {
    Index slot = at;
    slot[kAxis] = medium.layer_slot[kAxis][at[kAxis]];
    if (slot[kAxis] < 0 || (kAxis == 2 && kOf != kAll)) return;
    const Real* held = &memory[kAxis][slot];
    const std::int64_t second = memory[kAxis].component_stride;
    const Values before[2] = {load<V>(held), load<V>(held + second)};
    const auto decay = along<kAxis>(axis(kAxis).decay, at);
    const auto gain = along<kAxis>(axis(kAxis).gain, at);
    UNROLL
    for (int n = 0; n < 2; ++n) {
      if (!need_slope(kOf, kAxis, n)) continue;
      store<V>(next_memory[kAxis] + (held - memory[kAxis].data) + n * second,
               stretched(slope[n], before[n], decay, gain));
    }
  }

  HOST_DEVICE void find_coefficients(std::int64_t cell, Values (&coefficient)[3]) const {
    if (kKind == kH && medium.tables[kH] == nullptr) {
      coefficient[0] = coefficient[1] = coefficient[2] = Values{} + medium.step;
      return;
    }
#ifdef __CUDACC__
    look_up<Real, V>(medium.tables[kKind], load<V>(medium.material.data + cell).cells, coefficient);
#else
    look_up<Real, V>(medium.tables[kKind], medium.material.data + cell, coefficient);
#endif
  }
};

/// kLanes cells of a row, counted from a corner.
struct alignas(8) Group {
  std::uint16_t x, y, z;
};

/// What a block of the streaming kernel completes. Along x and y it counts tiles from a corner, and along z planes.
struct StreamedTile {
  std::uint16_t x, y, z;
  std::uint16_t planes;
  std::uint16_t material = 0;  ///< If it reads only one, 1 + its index.
};

/// How much a block of the streaming kernel holds. Layers that it does not take are busy.
struct StreamingShape {
  int rows = 0;
  bool takes_end_layers = false;    ///< Those at the ends of rows.
  bool takes_cross_layers = false;  ///< Those across y and z.
  bool takes_poles = false;
  bool takes_edges = false;  ///< The coupled edges of smoothed interfaces; and then no layers or poles.

  /// Those of its rows that complete no cell.
  HOST_DEVICE int halo_rows() const { return 2 * kPassDepth - (takes_edges ? 0 : 1); }
};

/// A coupled edge, as a block of the streaming kernel takes it.
struct StreamedEdge {
  int number;  ///< Its place among the totals; negative if another column of tiles or the plain kernels keep that.
  std::uint32_t weights;
  int x : 16;  ///< From the tile's corner.
  int y : 8;
  int component : 8;
};

/// The planes of bins below and above the tiles, so that every block finds the ends of those that it passes.
inline constexpr int kBinsRoundTiles = 2 * kPassDepth;

template <class Real>
struct StreamedEdges {
  View<int> ends;  ///< Of the bins: see SortEdges.
  const StreamedEdge* sorted = nullptr;
  const CouplingWeights<Real>* weights = nullptr;
  Real* totals = nullptr;
};

/// What the streaming kernel is handed for one part.
template <class Real>
struct StreamingPass {
  Medium<Real> medium;
  const Real* from;  ///< The first of six components.
  Real* to;
  std::int64_t component_stride;
  std::array<View<Real>, 3> memory;
  std::array<Real*, 3> next_memory;
  View<Real> pole_states{};
  Real* next_pole_states = nullptr;
  Box box{};     ///< Holds every quiet cell. Its x range starts and ends on multiples of kLanes.
  Index tile{};  ///< The most cells that a block completes.
  StreamingShape shape{};
  const StreamedTile* tiles = nullptr;  ///< One for each block.
  StreamedEdges<Real> edges{};

  HOST_DEVICE Box cells_of(const StreamedTile& own) const {
    const Index corner{box.lower[0] + own.x * tile[0], box.lower[1] + own.y * tile[1], box.lower[2] + own.z, 0};
    return box & Box{corner, {corner[0] + tile[0], corner[1] + tile[1], corner[2] + own.planes, 1}};
  }
};

/// HalfStep on the GPU, over a box whose x counts groups, or over a list of them.
template <class Real, int kKind, bool kPoles = false, unsigned kOf = kAll>
struct HalfStepOnBox {
  static constexpr int kResidentBlocks = (sizeof(Real) == 4 ? 3 : 2) - (kPoles ? 1 : 0);
  HalfStep<Real, kLanes, kKind> step;

  HOST_DEVICE void operator()(const Index& at) const {
    step.template advance<kPoles, kOf>({at[0] * kLanes, at[1], at[2], at[3]});
  }
};

template <class Real, int kKind, bool kPoles = false>
struct HalfStepOnList {
  static constexpr int kResidentBlocks = (sizeof(Real) == 4 ? 3 : 2) - (kPoles ? 1 : 0);
  HalfStep<Real, kLanes, kKind> step;
  const Group* groups;
  Index corner;

  HOST_DEVICE void operator()(const Index& n) const {
    const Group group = groups[n[0]];
    step.template advance<kPoles>({corner[0] + group.x * kLanes, corner[1] + group.y, corner[2] + group.z, n[3]});
  }
};

}  // namespace undula::maxwell
