// Many Yee steps of one polarisation in 2D, for one trip through memory, with all that the plain kernels know.
//
// A block, or a thread of the CPU, holds a window's fields and coefficients in its fast memory, and takes it through
// the plain steps: the two halves, and the window's own lists of sources, interfaces, poles and probes. The state of
// layers and bulk poles is in scratch memory, which stays in the L2 cache. The valid part shrinks with each step, and
// ends as the core, which goes to the other copy of the state. So windows may overlap and run in any order.
#pragma once

#include "kernels/maxwell/window.hpp"

namespace undula::maxwell {

template <class Real, int V, int kWidth, unsigned kElectric>
class WindowSteps {
 public:
  HOST_DEVICE WindowSteps(const WindowPass<Real>& pass, int window, int block, char* memory)
      : pass_(pass),
        window_(pass.windows[window]),
        size_(pass.plane_size()),
        end_(kWindowDepth + window_.core.extent(1) + 1),
        columns_(window_.core.extent(0) + kWindowHalos),
        x_{reinterpret_cast<Real*>(memory), kWidth},
        planes_(reinterpret_cast<Real*>(memory + kWidth * Lines::kBytes)),
        y_{planes_ + (pass.medium.tables[kH] != nullptr ? 6 : 3 + kCountOfE) * size_, pass.rows},
        scratch_(pass.scratch + std::int64_t{block} * WindowPass<Real>::kScratchPlanes * size_),
        materials_(pass.scratch_materials + std::int64_t{block} * size_) {}

  HOST_DEVICE void advance(int lane, int lanes) {
    lane_ = lane;
    lanes_ = lanes;
    load_lines(0, x_);
    load_lines(1, y_);
    barrier();
    for_groups(kWindowDepth - pass_.steps, end_ + pass_.steps, [&](int i, int j) { load_group(i, j); });
    window_.is_bare ? take_steps<true>() : take_steps<false>();
    for_groups(kWindowDepth, end_ - 1, [&](int i, int j) { store_group(i, j); });
  }

 private:
  using Values = Pack<Real, V>;
  using Lines = WindowLines<Real>;
  static constexpr int kCountOfE = kElectric == kInPlane ? 2 : 1;

  /// The couplings that a thread of a GPU keeps in registers.
  static constexpr int kHeld = kElectric == kInPlane ? 4 : 0;

  HOST_DEVICE static constexpr unsigned components(int kind) { return kind == kE ? kElectric : kAll & ~kElectric; }
  HOST_DEVICE static constexpr int component(int c) { return c + 3 * kind_along(kElectric, c); }
  /// Of the CPML's values along an axis, the one for the field of this kind.
  HOST_DEVICE static constexpr int slope_of(int kind, int axis) {
    return need_slope(components(kind), axis, 0) ? 0 : 1;
  }

  HOST_DEVICE static void barrier() {
#ifdef __CUDA_ARCH__
    __syncthreads();
#endif
  }
  HOST_DEVICE static void put(Real* to, const Values& values) {
#ifdef __CUDACC__
    *reinterpret_cast<Values*>(to) = values;
#else
    store<V>(to, values);
#endif
  }

  HOST_DEVICE Real* field(int c) const { return planes_ + c * size_; }
  /// Those of E come first.
  HOST_DEVICE Real* coefficients(int c) const {
    return planes_ + (3 + (kElectric == kInPlane ? c : (c + 1) % 3)) * size_;
  }
  HOST_DEVICE bool has_coefficients(int kind) const { return kind == kE || pass_.medium.tables[kH] != nullptr; }
  HOST_DEVICE Real* psi(int kind, int axis) const { return scratch_ + (2 * axis + kind) * size_; }
  HOST_DEVICE Real* pole_state(int n) const { return scratch_ + (4 + n) * size_; }
  HOST_DEVICE bool has_poles(int j) const { return pass_.medium.poles.has_row(y_.index()[j], 0); }

  /// Calls `use(i, j)` for each group of those rows, and waits for all.
  template <class Use>
  HOST_DEVICE void for_groups(int first_row, int end_row, const Use& use) const {
    for (int j = first_row + lane_ / (kWidth / V); j < end_row; j += ceil_div(lanes_, kWidth / V)) {
      for (int i = lane_ % (kWidth / V) * V; i < columns_; i += lanes_ * V) use(i, j);
    }
    barrier();
  }

  template <class Use>
  HOST_DEVICE void for_entries(const ListRange& range, const Use& use) const {
    if (range.empty()) return;
    for (int n = range.first + lane_; n < range.last; n += lanes_) use(n);
    barrier();
  }

  template <bool kBare>
  HOST_DEVICE void take_steps() const {
    constexpr int kKept = kBare ? kHeld : 0;
    const ListRange couplings = window_.couplings;
    std::array<Placed<WindowCoupling<Real>>, kKept> held{};
    std::array<Real, kKept> totals{};
    const auto for_held = [&](const auto& use) {
      UNROLL
      for (int n = 0; n != kKept; ++n) {
        if (const int entry = couplings.first + lane_ + n * lanes_; entry < couplings.last) use(n, entry);
      }
    };
    for_held([&](int n, int entry) { held[n] = pass_.couplings[entry]; });
    for_held(
        [&](int n, int /*entry*/) { totals[n] = held[n].entry.total >= 0 ? pass_.coupled[held[n].entry.total] : 0; });
    for (int step = 0; step < pass_.steps; ++step) {
      const int left = pass_.steps - 1 - step;
      if (!kBare) drive(kH, step);
      for_groups(kWindowDepth - 1 - left, end_ + left, [&](int i, int j) { half_step<kH, kBare>(i, j); });
      if (!kBare) fill_walls();
      for_groups(kWindowDepth - left, end_ + left, [&](int i, int j) { half_step<kE, kBare>(i, j); });
      if (kElectric == kInPlane && !couplings.empty()) {
        for_held([&](int n, int /*entry*/) { totals[n] += couple(held[n]); });
        for (int n = couplings.first + lane_ + kKept * lanes_; n < couplings.last; n += lanes_) {
          const Placed<WindowCoupling<Real>> coupling = pass_.couplings[n];
          add_to_total(coupling.entry.total, couple(coupling));
        }
        barrier();
      }
      if (kBare) continue;
      drive(kE, step);
      for_entries(window_.pole_sites, [&](int n) { polarise(n); });
      for_entries(window_.taps, [&](int n) { record(pass_.taps[n], step); });
    }
    for_held([&](int n, int /*entry*/) {
      if (held[n].entry.total >= 0) pass_.coupled[held[n].entry.total] = totals[n];
    });
  }

  HOST_DEVICE void load_lines(int a, const Lines& lines) const {
    const int period = pass_.period[a];
    for (int n = lane_; n < lines.count; n += lanes_) {
      int index = window_.core.lower[a] - kWindowDepth + n;
      if (period > 0) index -= round_down(index, period);
      const bool exists = index >= pass_.cells.lower[a] && index < pass_.cells.upper[a];
      lines.index()[n] = exists ? index : Lines::kAbsent;
      lines.slot()[n] = exists ? pass_.medium.layer_slot[a][index] : -1;
      UNROLL
      for (int kind = 0; kind < 2; ++kind) {
        const AxisCoefficients<Real>& axis = pass_.medium.axes[kind][a];
        lines.inverse_spacing(kind)[n] = exists ? axis.inverse_spacing[index] : 0;
        lines.decay(kind)[n] = exists ? axis.decay[index] : 0;
        lines.gain(kind)[n] = exists ? axis.gain[index] : 0;
        lines.damping(kind)[n] = exists ? axis.damping[index] : 1;
      }
    }
  }

  /// A group of a row of the mesh, which may wrap.
  template <class T>
  HOST_DEVICE Pack<T, V> gather(const T* row, int i) const {
    const int* index = x_.index() + i;
    if (index[0] % V == 0 && index[V - 1] == index[0] + V - 1) return load<V>(row + index[0]);
    Pack<T, V> values{};
    UNROLL
    for (int v = 0; v < V; ++v) values[v] = row[index[v]];
    return values;
  }

  /// Calls `use(axis, kind, offset)` for each value of the CPML that a group has, with that of its row along x, or of
  /// the group itself.
  template <class Use>
  HOST_DEVICE void for_layers(int i, int j, const Use& use) const {
    UNROLL
    for (int n = 0; n < 4; ++n) {
      const int axis = n / 2;
      const int slot = axis == 0 ? x_.slot()[i] : y_.slot()[j];
      const View<Real> memory = pass_.memory[axis].component(2 * (n % 2) + slope_of(n % 2, axis));
      if (slot >= 0)
        use(axis, n % 2, axis == 0 ? memory.offset({slot, y_.index()[j], 0, 0}) : memory.offset({0, slot, 0, 0}));
    }
  }

  /// Calls `use(n, offset)` for each plane of the bulk poles' state, with that of its row.
  template <class Use>
  HOST_DEVICE void for_poles(int j, const Use& use) const {
    UNROLL
    for (int n = 0; n < 6; ++n) {
      if (has(kElectric, n % 3) && n / 3 < pass_.medium.poles.states)
        use(n, pass_.pole_states.component(n).offset({0, y_.index()[j], 0, 0}));
    }
  }

  HOST_DEVICE void load_group(int i, int j) const {
    const int own = j * kWidth + i;
    if (x_.index()[i] == Lines::kAbsent || y_.index()[j] == Lines::kAbsent) {
      UNROLL
      for (int c = 0; c < 3; ++c) {
        put(field(c) + own, Values{});
        if (has_coefficients(kind_along(kElectric, c))) put(coefficients(c) + own, Values{});
      }
      return;
    }
    const Medium<Real>& medium = pass_.medium;
    const std::int64_t row = medium.material.offset({0, y_.index()[j], 0, 0});
    const Pack<std::uint32_t, V> indices = gather(medium.material.data + row, i);
    std::uint32_t material[V];
    Values found[3];
    UNROLL
    for (int v = 0; v < V; ++v) material[v] = indices[v];
    UNROLL
    for (int c = 0; c < 3; ++c)
      found[c] = gather(pass_.from.data + row + component(c) * pass_.from.component_stride, i);
    UNROLL
    for (int c = 0; c < 3; ++c) put(field(c) + own, found[c]);
    UNROLL
    for (int kind = 0; kind < 2; ++kind) {
      if (!has_coefficients(kind)) continue;
      look_up<Real, V>(medium.tables[kind], material, found);
      UNROLL
      for (int c = 0; c < 3; ++c) {
        if (has(components(kind), c)) put(coefficients(c) + own, found[c]);
      }
    }
    for_layers(i, j, [&](int axis, int kind, std::int64_t offset) {
      const Real* held = pass_.memory[axis].data + offset;
      put(psi(kind, axis) + own, axis == 0 ? load<V>(held) : gather(held, i));
    });
    if (!has_poles(j)) return;
    UNROLL
    for (int v = 0; v < V; ++v) materials_[own + v] = material[v];
    for_poles(
        j, [&](int n, std::int64_t offset) { put(pole_state(n) + own, gather(pass_.pole_states.data + offset, i)); });
  }

  HOST_DEVICE void store_group(int i, int j) const {
    const int column = window_.core.lower[0] - kWindowDepth + i;
    if (column < window_.core.lower[0] || column >= window_.core.upper[0]) return;
    const int own = j * kWidth + i;
    Real* to = pass_.to + pass_.from.offset({column, y_.index()[j], 0, 0});
    UNROLL
    for (int c = 0; c < 3; ++c) store<V>(to + component(c) * pass_.from.component_stride, load<V>(field(c) + own));
    for_layers(i, j, [&](int axis, int kind, std::int64_t offset) {
      store<V>(pass_.next_memory[axis] + offset + (axis == 0 ? 0 : column), load<V>(psi(kind, axis) + own));
    });
    if (!has_poles(j)) return;
    for_poles(j, [&](int n, std::int64_t offset) {
      store<V>(pass_.next_pole_states + offset + column, load<V>(pole_state(n) + own));
    });
  }

  /// As HalfStep. Cells outside the mesh are left at zero.
  template <int kKind, bool kBare>
  HOST_DEVICE void half_step(int i, int j) const {
    if (!kBare && (x_.index()[i] == Lines::kAbsent || y_.index()[j] == Lines::kAbsent)) return;
    constexpr unsigned kOf = components(kKind);
    constexpr int kShift = kKind == kE ? -1 : 1;
    const int own = j * kWidth + i;
    Values slope[3][2] = {};
    UNROLL
    for (int a = 0; a < 2; ++a) {
      const int n = slope_of(kKind, a);
      const Real* source = field((a + 1 + n) % 3) + own;
      const Values here = load<V>(source);
      const Values next = a == 0 ? load_shifted<V, kShift>(source, here) : load<V>(source + kShift * kWidth);
      const auto along = [&](const Real* x, const Real* y) { return a == 0 ? load<V>(x + i) : Values{} + y[j]; };
      slope[a][n] =
          (kKind == kE ? here - next : next - here) * along(x_.inverse_spacing(kKind), y_.inverse_spacing(kKind));
      if (kBare || (a == 0 ? x_.slot()[i] : y_.slot()[j]) < 0) continue;
      Real* held = psi(kKind, a) + own;
      put(held, stretched(slope[a][n], load<V>(held), along(x_.decay(kKind), y_.decay(kKind)),
                          along(x_.gain(kKind), y_.gain(kKind))));
    }
    Values undamped[3] = {};
    Values value[3] = {};
    Values coefficient[3] = {};
    UNROLL
    for (int c = 0; c < 3; ++c) {
      if (!has(kOf, c)) continue;
      value[c] = undamped[c] = load<V>(field(c) + own);
      coefficient[c] = has_coefficients(kKind) ? load<V>(coefficients(c) + own) : Values{} + pass_.medium.step;
      if (kBare || !pass_.medium.has_absorber) continue;
      const Values damping = load<V>(x_.damping(kKind) + i) * y_.damping(kKind)[j];
      value[c] = value[c] * (damping * damping);
      coefficient[c] = coefficient[c] * damping;
    }
    if (!kBare && kKind == kE && has_poles(j)) return polarise_group(own, undamped, value, coefficient, slope);
    UNROLL
    for (int c = 0; c < 3; ++c) {
      if (has(kOf, c))
        put(field(c) + own, advanced<kKind>(value[c], coefficient[c], slope[(c + 1) % 3][0], slope[(c + 2) % 3][1]));
    }
  }

  HOST_DEVICE void polarise_group(int own, const Values (&undamped)[3], const Values (&value)[3],
                                  const Values (&coefficient)[3], const Values (&slope)[3][2]) const {
    const BulkPoles<Real>& poles = pass_.medium.poles;
    BulkCells<Real, V> cells(poles, pole_state(0) + own, size_);
    Values taken[3] = {};
    cells.take(poles, materials_ + own, undamped, value, taken);
    const Values scale = cells.scales(poles, materials_ + own);
    UNROLL
    for (int c = 0; c < 3; ++c) {
      if (!has(kElectric, c)) continue;
      put(field(c) + own,
          polarised(value[c], coefficient[c], slope[(c + 1) % 3][0], slope[(c + 2) % 3][1], taken[c], scale));
      UNROLL
      for (int n = 0; n < 2; ++n) {
        if (n < poles.states) put(pole_state(3 * n + c) + own, cells.state[n][c]);
      }
    }
  }

  HOST_DEVICE void fill_walls() const {
    UNROLL
    for (int side = 0; side < 4; ++side) {
      const int a = side / 2;
      const WallImage& wall = pass_.walls[a][side % 2];
      const int ghost = wall.ghost - window_.core.lower[a] + kWindowDepth;
      const int source = ghost + wall.source - wall.ghost;
      if (wall.sign == 0 || std::min(ghost, source) < 0 || std::max(ghost, source) >= (a == 0 ? kWidth : pass_.rows))
        continue;
      Real* h = field(kElectric == kInPlane ? 2 : 1 - a);
      for_entries({0, a == 0 ? pass_.rows : kWidth}, [&](int n) {
        const Real value = h[a == 0 ? n * kWidth + source : source * kWidth + n];
        h[a == 0 ? n * kWidth + ghost : ghost * kWidth + n] = wall.sign < 0 ? -value : value;
      });
    }
  }

  HOST_DEVICE void drive(int kind, int step) const {
    for_entries(window_.drives[kind], [&](int n) {
      const auto& [place, site] = pass_.drives[n];
      planes_[place] += pass_.drive.amount(site, pass_.drive.signals + step * pass_.signal_count);
    });
  }

  /// Of the other field's component `of` along axis a, for this `kind` at a cell.
  HOST_DEVICE Real derivative(int kind, int a, int of, int own) const {
    if (a == 2) return 0;
    const Real* other = field(of) + own;
    const int stride = a == 0 ? 1 : kWidth;
    const Real change = kind == kE ? other[0] - other[-stride] : other[stride] - other[0];
    const auto cell = static_cast<unsigned>(own);
    return change * (a == 0 ? x_.inverse_spacing(kind)[cell % kWidth] : y_.inverse_spacing(kind)[cell / kWidth]);
  }
  HOST_DEVICE Real curl(int kind, int c, int own) const {
    return derivative(kind, (c + 1) % 3, (c + 2) % 3, own) - derivative(kind, (c + 2) % 3, (c + 1) % 3, own);
  }

  /// Returns what it added.
  HOST_DEVICE Real couple(const Placed<WindowCoupling<Real>>& coupling) const {
    Real curls[4];
    if (const int own = coupling.place; own < size_) {
      UNROLL
      for (int term = 0; term < 4; ++term) curls[term] = curl(kE, 1, own + term / 2 + (term % 2 - 1) * kWidth);
    } else {
      UNROLL
      for (int term = 0; term < 4; ++term) curls[term] = curl(kE, 0, own - size_ + term / 2 * kWidth + term % 2 - 1);
    }
    const Real sum = add_coupled(Real{0}, coupling.entry.weights, curls);
    planes_[coupling.place] += sum;
    return sum;
  }

  HOST_DEVICE void add_to_total(int total, Real sum) const {
    if (total < 0) return;
#ifdef __CUDA_ARCH__
    atomicAdd(pass_.coupled + total, sum);  // Unlike a plain sum, it waits for no load.
#else
    pass_.coupled[total] += sum;
#endif
  }

  HOST_DEVICE void polarise(int n) const {
    const Polarise<Real>& lists = pass_.polarise;
    const Site site = lists.sites[n];
    Real& last = lists.last_fields.data[n];
    last = planes_[site.cell] = lists.solve(site, planes_[site.cell], last, lists.all_states.data);
  }

  /// As `synchronised`. What is not of this polarisation does not change.
  HOST_DEVICE void record(const Placed<PhasedTap<Real>>& placed, int step) const {
    const auto& [place, tap] = placed;
    const int c = tap.field % 3;
    Real value = tap.field == component(c) ? planes_[place] : synchronised(pass_.medium, pass_.from, tap.field, tap.at);
    if (tap.field == component(c) && tap.field >= 3) {
      const int own = place - c * size_;
      value -= (has_coefficients(kH) ? coefficients(c)[own] : pass_.medium.step) / 2 * curl(kH, c, own);
    }
    pass_.samples(tap.slot, step) = tap.cosine * value;
  }

  const WindowPass<Real>& pass_;
  const Window& window_;
  int size_;
  int end_;  ///< Past the last row of E that the core needs.
  int columns_;
  Lines x_;
  Real* planes_;
  Lines y_;
  Real* scratch_;
  std::uint32_t* materials_;
  int lane_ = 0;
  int lanes_ = 1;
};

}  // namespace undula::maxwell
