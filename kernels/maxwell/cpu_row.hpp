// HalfStep along a row of the CPU's memory, with all that stays the same along the row taken out of the loop.
#pragma once

#include "kernels/maxwell/yee.hpp"

namespace undula::maxwell {

template <class Real>
inline constexpr int kCpuLanes = 32 / sizeof(Real);

template <class Real, int kKind>
using CpuHalfStep = HalfStep<Real, kCpuLanes<Real>, kKind>;

/// The CPML of one axis along a row.
template <class Real>
struct RowLayer {
  static constexpr int V = kCpuLanes<Real>;
  static constexpr int kAhead = 32 * V;
  Real* held = nullptr;  ///< By the index along x.
  std::int64_t second = 0;

  template <int kAxis, unsigned kOf, class Factor>
  HOST_DEVICE void stretch(std::int64_t i, Pack<Real, V> (&slope)[2], const Factor& decay, const Factor& gain) const {
    UNROLL
    for (int n = 0; n < 2; ++n) {
      if (!need_slope(kOf, kAxis, n)) continue;
      Real* psi = held + i + n * second;
      __builtin_prefetch(psi + kAhead);
      store<V>(psi, stretched(slope[n], load<V>(psi), decay, gain));
    }
  }
};

/// The coefficients of groups of cells, which are looked up only where the material changes.
template <class Real>
struct RowCoefficients {
  static constexpr int V = kCpuLanes<Real>;
  Pack<Real, V> of[3];
  std::uint64_t pair = ~0ULL;  ///< The material, twice, if all the cells of the last group had the same.

  /// Returns whether they may have changed.
  HOST_DEVICE bool move_to(const Coefficients<Real>* table, const std::uint32_t* material) {
    const auto differs = [&] {
      std::uint64_t any = 0;
      UNROLL
      for (int v = 0; v < V; v += 2) {
        std::uint64_t two = 0;
        std::memcpy(&two, material + v, sizeof two);
        any |= two ^ pair;
      }
      return any != 0;
    };
    if (!differs()) [[likely]]
      return false;
    look_up<Real, V>(table, material, of);
    pair = material[0] * 0x100000001ULL;
    if (differs()) pair = ~0ULL;
    return true;
  }
};

/// The bulk poles along a row.
template <class Real>
struct RowPoles {
  static constexpr int V = kCpuLanes<Real>;
  using Values = Pack<Real, V>;
  Real* held = nullptr;  ///< By the index along x.
  std::int64_t apart = 0;
  BulkResponse<Values> of{};

  HOST_DEVICE void move_to(const BulkPoles<Real>& poles, const std::uint32_t* material) {
    for (int v = 0; v < V; ++v) {
      const BulkResponse<Real>& own = poles.of(material[v]);
      of.scale[v] = own.scale, of.loss[v] = own.loss, of.weight[v] = own.weight, of.inertia[v] = own.inertia;
      of.restoring[v] = own.restoring, of.before[v] = own.before, of.after[v] = own.after;
    }
  }

  template <int kStates>
  HOST_DEVICE Values take(std::int64_t i, int c, const Values& field) const {
    Values state[2] = {};
    UNROLL
    for (int n = 0; n < kStates; ++n) state[n] = load<V>(held + i + (3 * n + c) * apart);
    const Values taken = taken_by_pole<kStates>(of, field, field, state[0], state[1]);
    UNROLL
    for (int n = 0; n < kStates; ++n) {
      __builtin_prefetch(held + i + (3 * n + c) * apart + RowLayer<Real>::kAhead);
      store<V>(held + i + (3 * n + c) * apart, state[n]);
    }
    return taken;
  }
};

/// In place. `kY` and `kZ` tell whether the row lies in a layer across that axis, and `kPoles` whether it may have bulk
/// poles.
template <class Real, int kKind, bool kY, bool kZ, bool kPoles, unsigned kOf>
[[gnu::noinline]] void advance_plain_row(const CpuHalfStep<Real, kKind>& step, const Index& first, int end) {
  constexpr int V = kCpuLanes<Real>;
  constexpr int kShift = kKind == kE ? -1 : 1;
  using Values = Pack<Real, V>;
  const Medium<Real>& medium = step.medium;
  const auto [x, y, z] = medium.axes[kKind];
  const int j = first[1];
  const int k = first[2];
  const std::int64_t row = medium.material.offset({0, j, k, 0});
  const std::int64_t apart = step.component_stride;
  const std::int64_t along_y = kShift * medium.stride[1];
  const std::int64_t along_z = kShift * medium.stride[2];
  const Real* other = step.other + row;
  Real* field = step.to + row;
  const std::uint32_t* material = medium.material.data + row;
  const Coefficients<Real>* table = medium.tables[kKind];
  const int* slots_x = medium.layer_slot[0];
  const auto layer = [&](int a, const Index& at) {
    return RowLayer<Real>{step.memory[a].data + step.memory[a].offset(at), step.memory[a].component_stride};
  };
  const RowLayer<Real> layer_x = layer(0, {0, j, k, 0});
  const RowLayer<Real> layer_y = kY ? layer(1, {0, medium.layer_slot[1][j], k, 0}) : RowLayer<Real>{};
  const RowLayer<Real> layer_z = kZ ? layer(2, {0, j, medium.layer_slot[2][k], 0}) : RowLayer<Real>{};
  const std::array<Real, 3> of_y{y.inverse_spacing[j], y.decay[j], y.gain[j]};
  const std::array<Real, 3> of_z{z.inverse_spacing[k], z.decay[k], z.gain[k]};
  const Values vacuum = Values{} + medium.step;
  RowCoefficients<Real> coefficients{{vacuum, vacuum, vacuum}};
  RowPoles<Real> poles{kPoles ? step.pole_states.data + step.pole_states.offset({0, j, k, 0}) : nullptr,
                       step.pole_states.component_stride};
  const int states = medium.poles.states;
  const bool is_alone = step.is_alone;

  for (std::int64_t i = first[0]; i < end; i += V) {
    const auto change = [&](int c, std::int64_t shift) {
      const Values here = load<V>(other + i + c * apart);
      const Values next = load<V>(other + i + c * apart + shift);
      return kKind == kE ? here - next : next - here;
    };
    // E reads little that is not in the cache, so it fetches what the next row's H will.
    if constexpr (kKind == kE && kOf == kAll) {
      UNROLL
      for (int c = 0; c < 3; ++c) {
        __builtin_prefetch(other + i + c * apart - 2 * along_y);
        __builtin_prefetch(field + i + c * apart - 2 * along_y - along_z);
      }
      __builtin_prefetch(material + i - along_y);
    }
    if (kKind == kH && is_alone) {
      UNROLL
      for (int c = 0; c < 3; ++c) {
        __builtin_prefetch(other + i + c * apart + 3 * along_y + along_z);
        __builtin_prefetch(field + i + c * apart + 3 * along_y);
      }
    }
    const Values inverse_x = load<V>(x.inverse_spacing + i);
    Values slope[3][2] = {{change(1, kShift) * inverse_x, change(2, kShift) * inverse_x},
                          {change(2, along_y) * of_y[0], change(0, along_y) * of_y[0]},
                          {change(0, along_z) * of_z[0], change(1, along_z) * of_z[0]}};
    if constexpr (kOf != kAll) slope[2][0] = slope[2][1] = Values{};
    if (slots_x[i] >= 0)
      layer_x.template stretch<0, kOf>(slots_x[i], slope[0], load<V>(x.decay + i), load<V>(x.gain + i));
    if constexpr (kY) layer_y.template stretch<1, kOf>(i, slope[1], of_y[1], of_y[2]);
    if constexpr (kZ) layer_z.template stretch<2, kOf>(i, slope[2], of_z[1], of_z[2]);
    if (table != nullptr && coefficients.move_to(table, material + i) && kPoles)
      poles.move_to(medium.poles, material + i);
    UNROLL
    for (int c = 0; c < 3; ++c) {
      if (!has(kOf, c)) continue;
      Real* own = field + i + c * apart;
      const Values before = load<V>(own);
      const Values& first_slope = slope[(c + 1) % 3][0];
      const Values& second_slope = slope[(c + 2) % 3][1];
      if constexpr (kPoles) {
        const Values taken = states == 2   ? poles.template take<2>(i, c, before)
                             : states == 1 ? poles.template take<1>(i, c, before)
                                           : poles.template take<0>(i, c, before);
        store<V>(own, polarised(before, coefficients.of[c], first_slope, second_slope, taken, poles.of.scale));
      } else {
        store<V>(own, advanced<kKind>(before, coefficients.of[c], first_slope, second_slope));
      }
    }
  }
}

template <class Real, int kKind>
[[gnu::noinline]] void advance_any_row(const CpuHalfStep<Real, kKind>& __restrict step, Index at, int end) {
  for (; at[0] < end; at[0] += kCpuLanes<Real>) step.template advance<kKind == kE>(at);
}

template <class Real, int kKind, bool kPoles>
void advance_row_by_layers(const CpuHalfStep<Real, kKind>& step, const Index& first, int end) {
  const bool in_y = step.medium.layer_slot[1][first[1]] >= 0;
  const bool in_z = step.medium.layer_slot[2][first[2]] >= 0;
  if (in_y && in_z) return advance_plain_row<Real, kKind, true, true, kPoles, kAll>(step, first, end);
  if (in_z) return advance_plain_row<Real, kKind, false, true, kPoles, kAll>(step, first, end);
  with_components(step.components, [&](auto of) {
    if (in_y) return advance_plain_row<Real, kKind, true, false, kPoles, of>(step, first, end);
    advance_plain_row<Real, kKind, false, false, kPoles, of>(step, first, end);
  });
}

/// From `first` up to x = `end`, which are multiples of the lanes.
template <class Real, int kKind>
void advance_row(const CpuHalfStep<Real, kKind>& step, const Index& first, int end) {
  if (step.medium.has_absorber || step.is_textbook) return advance_any_row(step, first, end);
  if (kKind == kE && step.medium.poles.has_row(first[1], first[2]))
    return advance_row_by_layers<Real, kKind, kKind == kE>(step, first, end);
  advance_row_by_layers<Real, kKind, false>(step, first, end);
}

}  // namespace undula::maxwell
