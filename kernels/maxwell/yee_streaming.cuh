// Two Yee steps for one trip through memory. It knows ε, and either bulk poles and the CPML or smoothed interfaces.
//
// A block takes a tile of the xy plane up along z, a warp to a row and 16 bytes to a thread. Each step is a stage that
// trails the one before by a plane, and keeps the planes of E and H that it still needs in registers. Neighbours along
// x come by shuffle and those along y through shared memory, with one barrier a stage, while the next plane is on its
// way from device memory. Each step spoils a cell at the tile's edges, so tiles overlap. They read one copy of the
// fields and write the other. Cells that anything else can affect are marked busy and are not stored: see
// busy_cells.hpp.
//
// A bulk pole needs only its own cell's E, so the first stage takes its state through both steps, straight from the L2
// cache and back, and hands the second stage what the pole takes from E.
//
// A coupled edge needs the curls on all sides of it, so Ez is complete a plane late, and a pass spoils one more cell at
// the upper ends of a tile.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "kernels/maxwell/tile_edges.cuh"

namespace undula::maxwell {

/// The most planes that a block completes. Longer columns drift apart, and the L2 cache then loses their halos.
inline constexpr int kLongestColumn = 36;
/// The shared memory of an H100 holds 14 with all layers. Over 12 leave too few registers for doubles.
template <class Real>
inline constexpr int kMostRows = sizeof(Real) == 4 ? 14 : 12;
/// Poles need more registers, which a thread gets in steps of four rows.
template <class Real>
inline constexpr int kMostRowsWithPoles = sizeof(Real) == 4 ? 12 : 8;
/// So do coupled edges, whose curls also take shared memory.
inline constexpr int kMostRowsWithEdges = 12;
/// The most cells of a row that may lie in layers.
inline constexpr int kMostLayerSlots = 48;

/// A block's shared memory. A thread holds 16 bytes of a row, and a warp holds a row.
template <class Real>
struct StreamingMemory {
  static constexpr int V = 16 / sizeof(Real);
  using Values = Pack<Real, V>;

  /// The components that the next row along y reads.
  struct Pair {
    Values x[32], z[32];
  };
  /// The coefficients of a row along y, or of a plane along z.
  struct Line {
    Real inverse[2], decay[2], gain[2];
    int slot;
  };
  /// The CPML's state for three planes in turn: the one on its way, and one for each stage.
  template <int kWidth>
  struct Layer {
    Values psi[kPassDepth + 1][4][kWidth];
  };
  using EndLayers = Layer<kMostLayerSlots / V>;
  using CrossLayer = Layer<32>;
  struct Row {
    /// The next plane, on its way from device memory. Each thread reads back only what it requested.
    Values fields[kComponents][32];
    Pack<std::uint32_t, V> materials[32];
    Pair e[kPassDepth], h[kPassDepth];
  };

  Pair beyond;  ///< E of the row after the last.
  Values inverse_x[2][32], decay_x[2][32], gain_x[2][32];
  Line along_y[kMostRows<Real>];
  Line along_z[kLongestColumn + 3 * kPassDepth];

  /// After this come the rows, then their layers along x and across y or z, or else their curls.
  HOST_DEVICE static int bytes(const StreamingShape& shape) {
    return sizeof(StreamingMemory) + shape.rows * (sizeof(Row) + (shape.takes_end_layers ? sizeof(EndLayers) : 0) +
                                                   (shape.takes_cross_layers ? sizeof(CrossLayer) : 0) +
                                                   (shape.takes_edges ? sizeof(typename TileEdges<Real>::Row) : 0));
  }
};

/// A thread's cells, which it takes up along z. Stage s trails the loads by s planes and keeps its state in registers;
/// neighbours along x come by shuffle, and along y through shared memory. Each step spoils a cell at the edges of the
/// block, so blocks overlap.
template <class Real, bool kPoles = false, bool kEdges = false>
class StreamingColumn {
 public:
  using Memory = StreamingMemory<Real>;
  using Values = typename Memory::Values;
  using Line = typename Memory::Line;
  static constexpr int T = kPassDepth;
  static constexpr int V = Memory::V;
  static constexpr int kLag = kEdges ? 1 : 0;
  static constexpr int kHaloX = round_up(T + kLag, V);

  __device__ StreamingColumn(const StreamingPass<Real>& pass, Memory& memory) : pass_(pass), memory_(memory) {
    const StreamedTile tile = pass.tiles[blockIdx.x];
    const Box cells = pass.cells_of(tile);
    const Index& corner = cells.lower;
    const int end_x = cells.upper[0];
    const int end_y = cells.upper[1];
    is_mixed_ = tile.material == 0;
    if (!is_mixed_) rows()[row()].materials[lane()] = Materials{} + (tile.material - 1U);
    // Threads beyond the halo repeat its last cells, which costs no traffic.
    const int own_i = corner[0] - kHaloX + lane() * V;
    i_ = min(own_i, end_x + kHaloX - V);
    j_ = corner[1] - T + row();
    first_ = corner[2];
    end_ = cells.upper[2];
    is_owner_ = i_ >= corner[0] && i_ < end_x && j_ >= corner[1] && j_ < end_y;
    is_last_ = j_ == end_y + T - 2 + kLag;
    cell_ = pass.medium.material.offset({i_, j_, first_ - T, 0});
    request_fields(cell_);
    slot_x_ = !kEdges && pass.shape.takes_end_layers && i_ == own_i ? pass.medium.layer_slot[0][i_] : -1;
  }

  /// Returns whether any of the block's cells lie in a layer across y or z.
  __device__ bool load_tables() const {
    const Medium<Real>& medium = pass_.medium;
    if (row() < 2) {
      const AxisCoefficients<Real>& x = medium.axes[row()][0];
      memory_.inverse_x[row()][lane()] = load<V>(x.inverse_spacing + i_);
      memory_.decay_x[row()][lane()] = load<V>(x.decay + i_);
      memory_.gain_x[row()][lane()] = load<V>(x.gain + i_);
    }
    const auto load_line = [&](Line& line, int a, int index) {
      const auto& [e, h] = medium.axes;
      line = {{e[a].inverse_spacing[index], h[a].inverse_spacing[index]},
              {e[a].decay[index], h[a].decay[index]},
              {e[a].gain[index], h[a].gain[index]},
              pass_.shape.takes_cross_layers ? medium.layer_slot[a][index] : -1};
      return line.slot >= 0;
    };
    bool crosses = lane() == 0 && load_line(memory_.along_y[row()], 1, j_);
    if (const int n = row() * 32 + lane(); lowest() + n < past_last())
      crosses |= load_line(memory_.along_z[n], 2, max(lowest() + n, first_ - T));
    return __syncthreads_or(crosses) != 0;
  }

  template <bool kCrosses>
  __device__ void climb() {
    request_layers<kCrosses>(first_ - T);
    const Real* start = pass_.from + cell_;
    Triple e_kept[T] = {
        {load<V>(start), load<V>(start + pass_.component_stride), load<V>(start + 2 * pass_.component_stride)}};
    Triple h_kept[T] = {};
    Materials m_kept[T + kLag] = {};
    [[maybe_unused]] Values last_z{};  // Of the second step, while it waits for the curls above.
    Values taken[T][3] = {};           // By poles, in the second step of this plane and of the one below.
    Row& own = rows()[row()];
    const Row& south = rows()[max(row() - 1, 0)];
    const Row& north = rows()[row() + (is_last_ ? 0 : 1)];
    const Pair& first_north = is_last_ ? memory_.beyond : north.e[0];
    [[maybe_unused]] const auto edges = tile_edges();
    publish(own.e[0], e_kept[0]);
    __syncthreads();

    for (int k = first_ - T; k < past_last(); ++k, cell_ += plane()) {
      __pipeline_wait_prior(0);
      Triple above{own.fields[0][lane()], own.fields[1][lane()], own.fields[2][lane()]};
      Triple h{own.fields[3][lane()], own.fields[4][lane()], own.fields[5][lane()]};
      UNROLL
      for (int s = T + kLag - 1; s > 0; --s) m_kept[s] = m_kept[s - 1];
      m_kept[0] = own.materials[lane()];
      UNROLL
      for (int s = 0; s < T; ++s) {
        const Triple e = e_kept[s];
        const Triple below = h_kept[s];
        Triple e_north = fetch(s == 0 ? first_north : north.e[s]);
        if (s == 0 && k + 1 < past_last()) {
          request_fields(cell_ + plane());
          request_layers<kCrosses>(k + 1);
          if constexpr (kPoles) request_poles(k + 1);
        }
        [[maybe_unused]] typename TileEdges<Real>::Batch batch;
        if constexpr (kEdges) {
          batch = edges.request(s, k - s);
          if (s > 0) e_north.z = edges.coupled_z(row() + (is_last_ ? 0 : 1));
        }
        const Values change_h[3][2] = {{shuffled<1>(e.y) - e.y, shuffled<1>(e.z) - e.z},
                                       {e_north.z - e.z, e_north.x - e.x},
                                       {above.x - e.x, above.y - e.y}};
        const Real magnetic[3] = {pass_.medium.step, pass_.medium.step, pass_.medium.step};
        Values slope[3][2];
        find_slopes<kH, kCrosses>(change_h, k - s, slope);
        h = advance<kH>(h, magnetic, slope);
        publish(own.h[s], h);
        __syncthreads();  // Every stage's arrays are thus read on one side of its barrier, and written on the other.
        publish(own.e[s], above);
        const Triple h_south = fetch(south.h[s]);
        const Values change_e[3][2] = {{h.y - shuffled<-1>(h.y), h.z - shuffled<-1>(h.z)},
                                       {h.z - h_south.z, h.x - h_south.x},
                                       {h.x - below.x, h.y - below.y}};
        Values electric[3];
        look_up<Real, V>(pass_.medium.tables[kE], m_kept[s].cells, electric);
        e_kept[s] = above;
        h_kept[s] = h;
        find_slopes<kE, kCrosses>(change_e, k - s, slope);
        if (!kPoles || !has_poles(k - s)) {
          above = advance<kE>(e, electric, slope);
        } else if (s == 0) {
          above = advance_poles(k, m_kept[s], e, electric, slope, taken[0]);
        } else {
          above = polarise(m_kept[s], e, electric, slope, taken[s]);
        }
        if constexpr (kEdges) edges.couple(s, k - s, batch, slope, above.x, above.y, s == 0 ? e_kept[1].z : last_z);
        if (s < T - 1) h = below;
      }
      UNROLL
      for (int c = 0; c < 3 && kPoles; ++c) taken[1][c] = taken[0][c];
      if constexpr (kEdges) {
        if (is_owner_) store_with_lag(k - T + 1, m_kept, {above.x, above.y, last_z}, h);
        last_z = above.z;
      } else if (is_owner_ && k - T + 1 >= first_) {
        store_plane<kCrosses>(k - T + 1, m_kept[T - 1], above, h);
      }
    }
  }

 private:
  using Row = typename Memory::Row;
  using Pair = typename Memory::Pair;
  using Materials = Pack<std::uint32_t, V>;
  struct Triple {
    Values x, y, z;
  };

  __device__ static int lane() { return threadIdx.x; }
  __device__ static int row() { return threadIdx.y; }
  __device__ std::int64_t plane() const { return pass_.medium.stride[2]; }
  /// The plane of the last stage when the first starts.
  __device__ int lowest() const { return first_ - 2 * T + 1; }
  /// That of the first stage when the last has ended.
  __device__ int past_last() const { return end_ + T - 1 + kLag; }
  __device__ Row* rows() const { return reinterpret_cast<Row*>(&memory_ + 1); }
  __device__ const Line& along_z(int k) const { return memory_.along_z[k - lowest()]; }

  __device__ auto tile_edges() const {
    if constexpr (kEdges) {
      const StreamedTile tile = pass_.tiles[blockIdx.x];
      return TileEdges<Real>(pass_.edges, tile, pass_.cells_of(tile), kHaloX,
                             reinterpret_cast<typename TileEdges<Real>::Row*>(rows() + pass_.shape.rows));
    } else {
      return nullptr;
    }
  }

  __device__ auto* end_layers() const {
    return reinterpret_cast<typename Memory::EndLayers*>(rows() + pass_.shape.rows);
  }
  __device__ Values& psi_x(int k, int n) const {
    return end_layers()[row()]
        .psi[static_cast<unsigned>(k - lowest()) % (T + 1)][n][static_cast<unsigned>(slot_x_) / V];
  }
  __device__ Values& psi_across(int k, int n) const {
    auto* layers = reinterpret_cast<typename Memory::CrossLayer*>(
        end_layers() + (pass_.shape.takes_end_layers ? pass_.shape.rows : 0));
    return layers[row()].psi[static_cast<unsigned>(k - lowest()) % (T + 1)][n][lane()];
  }

  /// The axis, 1 or 2, of the layer that this row of plane `k` lies in; else 0. Cells that lie in both are busy.
  __device__ int crossed(int k) const { return memory_.along_y[row()].slot >= 0 ? 1 : along_z(k).slot >= 0 ? 2 : 0; }
  __device__ std::int64_t offset_across(int axis, int k) const {
    return pass_.memory[axis].offset(
        {i_, axis == 1 ? memory_.along_y[row()].slot : j_, axis == 1 ? k : along_z(k).slot, 0});
  }

  __device__ static void publish(Pair& pair, const Triple& field) {
    pair.x[lane()] = field.x;
    pair.z[lane()] = field.z;
  }
  __device__ static Triple fetch(const Pair& pair) { return {pair.x[lane()], {}, pair.z[lane()]}; }

  /// The cells 1 or -1 along x, from the next lane of the warp where needed.
  template <int kShift>
  __device__ static Values shuffled(const Values& here) {
    const Real edge = kShift > 0 ? __shfl_down_sync(~0U, here[0], 1) : __shfl_up_sync(~0U, here[V - 1], 1);
    Values moved;
    UNROLL
    for (int v = 0; v < V; ++v) moved[v] = v + kShift >= 0 && v + kShift < V ? here[v + kShift] : edge;
    return moved;
  }

  template <class To>
  __device__ static void request(To& to, const void* from) {
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof to == 16) {  // Neighbouring blocks need the rest of the line.
      const auto place = static_cast<unsigned>(__cvta_generic_to_shared(&to));
      asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(place), "l"(from) : "memory");
      return;
    }
#endif
    __pipeline_memcpy_async(&to, from, sizeof to);
  }

  __device__ void request_fields(std::int64_t cell) const {
    Row& own = rows()[row()];
    const Real* from = pass_.from + cell;
    UNROLL
    for (int c = 0; c < kComponents; ++c)
      request(own.fields[c][lane()], from + c * pass_.component_stride + (c < 3 ? plane() : 0));
    if (is_mixed_) request(own.materials[lane()], pass_.medium.material.data + cell);
    if (!is_last_) return;
    request(memory_.beyond.x[lane()], from + pass_.medium.stride[1]);
    request(memory_.beyond.z[lane()], from + pass_.medium.stride[1] + 2 * pass_.component_stride);
  }

  /// This ends the plane's requests.
  template <bool kCrosses>
  __device__ void request_layers(int k) const {
    if (slot_x_ >= 0) {
      UNROLL
      for (int n = 0; n < 4; ++n) request(psi_x(k, n), &pass_.memory[0].component(n)[{slot_x_, j_, k, 0}]);
    }
    if (const int axis = kCrosses ? crossed(k) : 0; axis > 0) {
      const Real* from = pass_.memory[axis].data + offset_across(axis, k);
      UNROLL
      for (int n = 0; n < 4; ++n) request(psi_across(k, n), from + n * pass_.memory[axis].component_stride);
    }
    __pipeline_commit();
  }

  /// `change` has, for each axis a, the differences of the other field's components a + 1 and a + 2.
  template <int kKind, bool kCrosses>
  __device__ void find_slopes(const Values (&change)[3][2], int k, Values (&slope)[3][2]) const {
    const Line& y = memory_.along_y[row()];
    const Line& z = along_z(k);
    UNROLL
    for (int n = 0; n < 2; ++n) {
      slope[0][n] = change[0][n] * memory_.inverse_x[kKind][lane()];
      slope[1][n] = change[1][n] * y.inverse[kKind];
      slope[2][n] = change[2][n] * z.inverse[kKind];
    }
    const auto stretch = [](Values(&pair)[2], Values& first, Values& second, const auto& decay, const auto& gain) {
      first = stretched(pair[0], first, decay, gain);
      second = stretched(pair[1], second, decay, gain);
    };
    constexpr int n = 2 * kKind;
    if (slot_x_ >= 0)
      stretch(slope[0], psi_x(k, n), psi_x(k, n + 1), memory_.decay_x[kKind][lane()], memory_.gain_x[kKind][lane()]);
    if (const int axis = kCrosses ? crossed(k) : 0; axis == 1) {
      stretch(slope[1], psi_across(k, n), psi_across(k, n + 1), y.decay[kKind], y.gain[kKind]);
    } else if (axis == 2) {
      stretch(slope[2], psi_across(k, n), psi_across(k, n + 1), z.decay[kKind], z.gain[kKind]);
    }
  }

  template <int kKind, class Factor>
  __device__ static Triple advance(const Triple& field, const Factor (&coefficient)[3], const Values (&slope)[3][2]) {
    return {advanced<kKind>(field.x, coefficient[0], slope[1][0], slope[2][1]),
            advanced<kKind>(field.y, coefficient[1], slope[2][0], slope[0][1]),
            advanced<kKind>(field.z, coefficient[2], slope[0][0], slope[1][1])};
  }

  __device__ bool has_poles(int k) const { return pass_.medium.poles.has_row(j_, k); }

  __device__ void request_poles(int k) const {
    if (!has_poles(k)) return;
    const View<Real>& states = pass_.pole_states;
    const Real* from = states.data + states.offset({i_, j_, k, 0});
    for (int n = 0; n < 3 * pass_.medium.poles.states; ++n) prefetch(from + n * states.component_stride);
  }

  __device__ Triple polarise(const Materials& material, const Triple& field, const Values (&coefficient)[3],
                             const Values (&slope)[3][2], const Values (&taken)[3]) const {
    const Values scale = BulkCells<Real, V>::scales(pass_.medium.poles, material.cells);
    return {polarised(field.x, coefficient[0], slope[1][0], slope[2][1], taken[0], scale),
            polarised(field.y, coefficient[1], slope[2][0], slope[0][1], taken[1], scale),
            polarised(field.z, coefficient[2], slope[0][0], slope[1][1], taken[2], scale)};
  }

  /// Returns E after the first step, and leaves in `taken` what the second step needs.
  __device__ Triple advance_poles(int k, const Materials& material, const Triple& field, const Values (&coefficient)[3],
                                  const Values (&slope)[3][2], Values (&taken)[3]) const {
    static_assert(T == 2);
    const BulkPoles<Real>& poles = pass_.medium.poles;
    const std::int64_t held = pass_.pole_states.offset({i_, j_, k, 0});
    const std::int64_t stride = pass_.pole_states.component_stride;
    BulkCells<Real, V> cells(poles, pass_.pole_states.data + held, stride);
    const Values before[3] = {field.x, field.y, field.z};
    cells.take(poles, material.cells, before, before, taken);
    const Triple next = polarise(material, field, coefficient, slope, taken);
    const Values after[3] = {next.x, next.y, next.z};
    cells.take(poles, material.cells, after, after, taken);
    UNROLL
    for (int n = 0; n < 2; ++n) {
      if (n < poles.states && is_owner_ && k >= first_ && k < end_)
        store_streamed(material, cells.state[n], pass_.next_pole_states + held + 3 * n * stride, stride);
    }
    return next;
  }

  template <bool kCrosses>
  __device__ void store_plane(int k, const Materials& material, const Triple& e, const Triple& h) const {
    store_streamed(material, {e.x, e.y, e.z, h.x, h.y, h.z}, pass_.to + cell_ - (T - 1) * plane(),
                   pass_.component_stride);
    if (slot_x_ >= 0) {
      store_streamed(material, {psi_x(k, 0), psi_x(k, 1), psi_x(k, 2), psi_x(k, 3)},
                     pass_.next_memory[0] + pass_.memory[0].offset({slot_x_, j_, k, 0}),
                     pass_.memory[0].component_stride);
    }
    if (const int axis = kCrosses ? crossed(k) : 0; axis > 0) {
      store_streamed(material, {psi_across(k, 0), psi_across(k, 1), psi_across(k, 2), psi_across(k, 3)},
                     pass_.next_memory[axis] + offset_across(axis, k), pass_.memory[axis].component_stride);
    }
  }

  /// Ez is that of the plane below.
  __device__ void store_with_lag(int k, const Materials (&material)[T + kLag], const Triple& e, const Triple& h) const {
    Real* to = pass_.to + cell_ - (T - 1) * plane();
    const std::int64_t stride = pass_.component_stride;
    if (k > first_) store_streamed(material[T + kLag - 1], {e.z}, to + 2 * stride - plane(), stride);
    if (k < first_ || k >= end_) return;
    store_streamed(material[T - 1], {e.x, e.y}, to, stride);
    store_streamed(material[T - 1], {h.x, h.y, h.z}, to + 3 * stride, stride);
  }

  /// Stores some arrays' values of the cells that are not busy.
  template <int kCount>
  __device__ static void store_streamed(const Materials& material, const Values (&values)[kCount], Real* to,
                                        std::int64_t stride) {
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

  const StreamingPass<Real>& pass_;
  Memory& memory_;
  int i_;
  int j_;
  int first_;  ///< The planes that the block completes.
  int end_;
  int slot_x_;
  bool is_owner_;
  bool is_last_;
  bool is_mixed_;
  std::int64_t cell_;
};

template <class Real>
constexpr int most_rows(bool takes_poles, bool takes_edges) {
  return takes_edges ? kMostRowsWithEdges : takes_poles ? kMostRowsWithPoles<Real> : kMostRows<Real>;
}

template <class Real, bool kPoles, bool kEdges>
struct AdvanceStreaming {
  static constexpr int kThreads = 32 * most_rows<Real>(kPoles, kEdges);
  static constexpr bool kIsMerged = false;
  StreamingPass<Real> pass;

  __device__ __forceinline__ void operator()(unsigned /*z*/) const {
    extern __shared__ __align__(16) char memory[];
    // The last tile along y may need fewer rows.
    if (static_cast<int>(threadIdx.y) >= pass.cells_of(pass.tiles[blockIdx.x]).extent(1) + pass.shape.halo_rows())
      return;
    StreamingColumn<Real, kPoles, kEdges> column(pass, *reinterpret_cast<StreamingMemory<Real>*>(memory));
    const bool crosses = column.load_tables();
    if constexpr (!kEdges) {
      if (crosses) return column.template climb<true>();
    }
    column.template climb<false>();
  }
};

}  // namespace undula::maxwell
