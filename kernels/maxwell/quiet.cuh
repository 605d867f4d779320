// The lean multi-step kernel. It knows only ε and the CPML along x, and stores only the cells that are not marked busy.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "kernels/maxwell/yee.hpp"

namespace undula::maxwell {

/// The most planes that a block completes. Longer columns waste fewer planes, but were measured slower on an H100.
inline constexpr int kLongestColumn = 20;

/// The most cells of a row that may lie in layers.
inline constexpr int kMostLayerSlots = 48;

/// The cells 1 or -1 along x, from the next lane of the warp where needed.
template <int kShift, class Real, int V>
__device__ __forceinline__ Pack<Real, V> shuffled(const Pack<Real, V>& here) {
  const Real edge = kShift > 0 ? __shfl_down_sync(~0U, here[0], 1) : __shfl_up_sync(~0U, here[V - 1], 1);
  Pack<Real, V> moved;
  UNROLL
  for (int v = 0; v < V; ++v) moved[v] = v + kShift >= 0 && v + kShift < V ? here[v + kShift] : edge;
  return moved;
}

template <class Real, int V>
struct Triple {
  Pack<Real, V> x, y, z;
};

template <class Real, int V, int kRows>
struct QuietMemory {
  using Values = Pack<Real, V>;

  /// The next plane, on its way from device memory. Each thread reads back only what it requested.
  Values fields[kComponents][kRows][32];
  Pack<std::uint32_t, V> materials[kRows][32];
  /// For neighbours along y.
  Values ex[kRows + 1][32], ez[kRows + 1][32], hx[kRows + 1][32], hz[kRows + 1][32];
  Values inverse_x[2][32];
  Real inverse_z[2][kLongestColumn + 3 * kPassDepth];
};

/// The CPML's state along x for three planes in turn: the one on its way, and one for each stage.
template <class Real, int V, int kRows>
struct LayerMemory {
  static constexpr int kSlots = kMostLayerSlots / V;
  Pack<Real, V> values[kPassDepth + 1][4][kRows][kSlots];
  Pack<Real, V> decay[2][kSlots];
  Pack<Real, V> gain[2][kSlots];
};

/// Stores `count` arrays' values of the cells that are not busy.
template <int kCount, class Real, int V>
__device__ __forceinline__ void store_quiet(const Pack<std::uint32_t, V>& material,
                                            const Pack<Real, V> (&values)[kCount], Real* to, std::int64_t stride) {
  std::uint32_t any = 0;
  UNROLL
  for (int v = 0; v < V; ++v) any |= material[v];
  if ((any & kBusyBit) == 0) {
    UNROLL
    for (int c = 0; c < kCount; ++c) store<V>(to + c * stride, values[c]);
    return;
  }
  UNROLL
  for (int v = 0; v < V; ++v) {
    if ((material[v] & kBusyBit) != 0) continue;
    UNROLL
    for (int c = 0; c < kCount; ++c) to[c * stride + v] = values[c][v];
  }
}

/// A block holds (32 V) x kRows columns and streams along z. Stage s trails the loads by s planes and keeps its state
/// in registers; neighbours along x come by shuffle, and along y through shared memory. Each step spoils one cell at
/// every edge of the block, so blocks overlap.
template <class Real, int V, int kRows>
__global__ __launch_bounds__(32 * kRows) void advance_quiet(const __grid_constant__ QuietPass<Real> pass) {
  constexpr int T = kPassDepth;
  constexpr int kHaloX = round_up(T, V);
  using Values = Pack<Real, V>;
  using Fields = Triple<Real, V>;
  using Materials = Pack<std::uint32_t, V>;
  extern __shared__ __align__(16) char memory[];
  auto& [fields, materials, ex, ez, hx, hz, inverse_x, inverse_z] =
      *reinterpret_cast<QuietMemory<Real, V, kRows>*>(memory);

  const Medium<Real>& medium = pass.medium;
  const int tx = threadIdx.x;
  const int ty = threadIdx.y;
  const Group tile = pass.tiles[blockIdx.x];
  const Index corner{pass.box.lower[0] + tile.x * pass.tile[0], pass.box.lower[1] + tile.y * pass.tile[1],
                     pass.box.lower[2] + tile.z * pass.tile[2]};
  const int end_x = min(corner[0] + pass.tile[0], pass.box.upper[0]);
  const int end_y = min(corner[1] + pass.tile[1], pass.box.upper[1]);
  const int end_z = min(corner[2] + pass.tile[2], pass.box.upper[2]);
  // Threads beyond the halo repeat its last cells, which costs no traffic.
  const int i = min(corner[0] - kHaloX + tx * V, end_x + kHaloX - V);
  const int j = min(corner[1] - T + ty, end_y + T - 1);
  const bool owner = i >= corner[0] && i < end_x && j >= corner[1] && j < end_y;

  if (ty < 2) inverse_x[ty][tx] = load<V>(medium.axes[ty][0].inverse_spacing + i);
  const int lowest = corner[2] - 2 * T + 1;  // The plane of the last stage when the first starts.
  for (int k = lowest + tx; k < end_z + T && ty < 2; k += 32) {
    inverse_z[ty][k - lowest] = medium.axes[ty][2].inverse_spacing[k];
  }
  const Real inverse_y[2] = {medium.axes[kE][1].inverse_spacing[j], medium.axes[kH][1].inverse_spacing[j]};
  const std::int64_t plane = medium.stride[2];

  auto& layer = *reinterpret_cast<LayerMemory<Real, V, kRows>*>(memory + sizeof(QuietMemory<Real, V, kRows>));
  const int first_slot = pass.takes_layers && i == corner[0] - kHaloX + tx * V ? medium.layer_slot[0][i] : -1;
  const bool in_layer = first_slot >= 0;
  const int slot = static_cast<unsigned>(first_slot) / V;
  if (in_layer && ty < 2) {
    layer.decay[ty][slot] = load<V>(medium.axes[ty][0].decay + i);
    layer.gain[ty][slot] = load<V>(medium.axes[ty][0].gain + i);
  }
  const auto psi = [&](int k, int n) -> Values& {
    return layer.values[static_cast<unsigned>(k - lowest) % (T + 1)][n][ty][slot];
  };
  const auto stretch = [&](int kind, int k, Values& of_y, Values& of_z) {
    if (!in_layer) return;
    psi(k, 2 * kind) = stretched(of_y, psi(k, 2 * kind), layer.decay[kind][slot], layer.gain[kind][slot]);
    psi(k, 2 * kind + 1) = stretched(of_z, psi(k, 2 * kind + 1), layer.decay[kind][slot], layer.gain[kind][slot]);
  };

  std::int64_t cell = medium.material.offset({i, j, corner[2] - T, 0});
  const auto request = [&, to = &fields[0][ty][tx], material = &materials[ty][tx]](std::int64_t at, int k) {
    UNROLL
    for (int c = 0; c < kComponents; ++c) {
      __pipeline_memcpy_async(to + c * kRows * 32, pass.from + c * pass.component_stride + at + (c < 3 ? plane : 0),
                              sizeof(Values));
    }
    __pipeline_memcpy_async(material, medium.material.data + at, sizeof(Materials));
    if (in_layer) {
      UNROLL
      for (int n = 0; n < 4; ++n)
        __pipeline_memcpy_async(&psi(k, n), &pass.memory_x.component(n)[{first_slot, j, k, 0}], sizeof(Values));
    }
    __pipeline_commit();
  };

  request(cell, corner[2] - T);
  const Real* first = pass.from + cell;
  Fields e_kept[T] = {
      {load<V>(first), load<V>(first + pass.component_stride), load<V>(first + 2 * pass.component_stride)}};
  Fields h_kept[T] = {};
  Materials m_kept[T] = {};

  for (int k = corner[2] - T; k < end_z + T - 1; ++k, cell += plane) {
    __pipeline_wait_prior(0);
    Fields above{fields[0][ty][tx], fields[1][ty][tx], fields[2][ty][tx]};
    Fields h{fields[3][ty][tx], fields[4][ty][tx], fields[5][ty][tx]};
    UNROLL
    for (int s = T - 1; s > 0; --s) m_kept[s] = m_kept[s - 1];
    m_kept[0] = materials[ty][tx];
    UNROLL
    for (int s = 0; s < T; ++s) {
      Fields e = e_kept[s];
      const Fields below = h_kept[s];
      ex[ty][tx] = e.x;
      ez[ty][tx] = e.z;
      __syncthreads();
      if (s == 0 && k + 1 < end_z + T - 1) request(cell + plane, k + 1);
      {
        Values y_along_x = (shuffled<1>(e.y) - e.y) * inverse_x[kH][tx];
        Values z_along_x = (shuffled<1>(e.z) - e.z) * inverse_x[kH][tx];
        stretch(kH, k - s, y_along_x, z_along_x);
        const Real dy = inverse_y[kH];
        const Real dz = inverse_z[kH][k - s - lowest];
        h.x = advanced<kH>(h.x, medium.step, (ez[ty + 1][tx] - e.z) * dy, (above.y - e.y) * dz);
        h.y = advanced<kH>(h.y, medium.step, (above.x - e.x) * dz, z_along_x);
        h.z = advanced<kH>(h.z, medium.step, y_along_x, (ex[ty + 1][tx] - e.x) * dy);
      }
      hx[ty + 1][tx] = h.x;
      hz[ty + 1][tx] = h.z;
      __syncthreads();
      {
        Values y_along_x = (h.y - shuffled<-1>(h.y)) * inverse_x[kE][tx];
        Values z_along_x = (h.z - shuffled<-1>(h.z)) * inverse_x[kE][tx];
        stretch(kE, k - s, y_along_x, z_along_x);
        Values coefficient[3];
        look_up<Real, V>(medium.tables[kE], m_kept[s].cells, coefficient);
        const Real dy = inverse_y[kE];
        const Real dz = inverse_z[kE][k - s - lowest];
        e.x = advanced<kE>(e.x, coefficient[0], (h.z - hz[ty][tx]) * dy, (h.y - below.y) * dz);
        e.y = advanced<kE>(e.y, coefficient[1], (h.x - below.x) * dz, z_along_x);
        e.z = advanced<kE>(e.z, coefficient[2], y_along_x, (h.x - hx[ty][tx]) * dy);
      }
      e_kept[s] = above;
      h_kept[s] = h;
      above = e;
      if (s < T - 1) h = below;
    }

    const int done = k - T + 1;
    if (!owner || done < corner[2]) continue;
    store_quiet<kComponents, Real, V>(m_kept[T - 1], {above.x, above.y, above.z, h.x, h.y, h.z},
                                      pass.to + cell - (T - 1) * plane, pass.component_stride);
    if (!in_layer) continue;
    store_quiet<4, Real, V>(m_kept[T - 1], {psi(done, 0), psi(done, 1), psi(done, 2), psi(done, 3)},
                            pass.next_memory_x + pass.memory_x.offset({first_slot, j, done, 0}),
                            pass.memory_x.component_stride);
  }
}

}  // namespace undula::maxwell
