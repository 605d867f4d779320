// The fast CPU kernel. A thread sweeps a tile a row at a time, in loops that vectorise, and finds each flux once.
#pragma once

#include <tuple>

#include "kernels/shallow_water/forces.hpp"

namespace undula::shallow_water {

inline constexpr int kCpuTileWidth = 64;

/// A row of structs of Reals, stored member by member. Index 0 is kReach cells before the tile.
template <template <class> class Item, class Real>
class Row {
 public:
  HOST_DEVICE Item<Real> operator[](int i) const { return get(i, std::make_index_sequence<kMembers>{}); }
  HOST_DEVICE void set(int i, const Item<Real>& item) {
    const auto members = std::bit_cast<std::array<Real, kMembers>>(item);
    UNROLL
    for (std::size_t m = 0; m < kMembers; ++m) values_[m][i] = members[m];
  }

 private:
  static constexpr std::size_t kMembers = sizeof(Item<Real>) / sizeof(Real);

  template <std::size_t... kEach>
  HOST_DEVICE Item<Real> get(int i, std::index_sequence<kEach...> /*members*/) const {
    return {values_[kEach][i]...};
  }

  alignas(32) Real values_[kMembers][kCpuTileWidth + 16];
};

template <class Real, bool kSecond, bool kSteps>
class CpuTile {
 public:
  CpuTile(const Stage<Real, kSecond>& stage, const Forces<Real>& forces, const Box& tile)
      : stage_(stage), forces_(forces), tile_(tile), width_(round_up(tile.extent(0), kVector)) {}

  /// Returns the highest `stir`.
  Real advance() {
    Real highest = 0;
    const int first = tile_.lower[1];
    load(first - kReach);
    load(first - 1);
    for (int j = first - kReach; j < tile_.upper[1]; ++j) {
      load(j + kReach);
      find_north(j);
      if (j < first) continue;
      find_west(j);
      highest = greater(highest, finish(j));
    }
    return highest;
  }

 private:
  /// Loops run over whole vectors, and so past the end of a row, where the arrays have room.
  static constexpr int kVector = 32 / sizeof(Real);

  /// As wide as a Real, to share its vectors.
  using Mark = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;

  struct Meeting {
    Water<Real> below, above;
    Real rise;
  };

  std::int64_t start_of(int j) const { return stage_.fields.cell(tile_.lower[0] - kReach, j); }

  void load(int j) {
    const State<Real> from = stage_.from();
    const Real* bed = stage_.fields.bed;
    const std::int64_t start = start_of(j);
    auto& waters = waters_[j & 3];
#pragma GCC ivdep
    for (int i = 0; i < width_ + kVector; ++i) waters.set(i, water_of(from[start + i], bed[start + i]));
  }

  /// The slopes along y of row j + 1, and the fluxes between it and row j.
  void find_north(int j) {
    const auto& [here, next, beyond] = std::tie(waters_[j & 3], waters_[(j + 1) & 3], waters_[(j + 2) & 3]);
    const auto& slopes = y_slopes_[j & 1];
    auto& next_slopes = y_slopes_[(j + 1) & 1];
    auto& north = y_fluxes_[j & 1];
#pragma GCC ivdep
    for (int i = kReach; i < kReach + width_; ++i)
      next_slopes.set(i, slope_of(next[i].depth, (next[i] - here[i]).turned(), (beyond[i] - next[i]).turned()));
    if (j < tile_.lower[1] - 1) return;
    find_fluxes(north, start_of(j), 1, width_, [&](int i) {
      return Meeting{face_of(waters_[j & 3][i].turned(), slopes[i], Real{1}),
                     face_of(waters_[(j + 1) & 3][i].turned(), next_slopes[i], Real{-1}),
                     waters_[(j + 1) & 3][i].bed - waters_[j & 3][i].bed};
    });
  }

  void find_west(int j) {
    const auto& here = waters_[j & 3];
#pragma GCC ivdep
    for (int i = 1; i < 1 + width_ + kVector; ++i)
      x_slopes_.set(i, slope_of(here[i].depth, here[i] - here[i - 1], here[i + 1] - here[i]));
    find_fluxes(west_, start_of(j) - 1, 0, width_ + kVector, [&](int i) {
      return Meeting{face_of(here[i - 1], x_slopes_[i - 1], Real{1}), face_of(here[i], x_slopes_[i], Real{-1}),
                     here[i].bed - here[i - 1].bed};
    });
  }

  /// A loop with a branch would not vectorise, so the few weirs are done again. Index 0 is the upper face of the cell
  /// `start`.
  template <class Meet>
  HOST_DEVICE void find_fluxes(Row<Flux, Real>& fluxes, std::int64_t start, int axis, int count, const Meet& meet) {
    Mark any = 0;
#pragma GCC ivdep
    for (int i = kReach; i < kReach + count; ++i) {
      const Meeting face = meet(i);
      bool at_weir = false;
      fluxes.set(i, first_flux<kSteps>(face.below, face.above, face.rise, at_weir));
      if constexpr (kSteps) any |= weirs_[i] = at_weir ? 1 : 0;
    }
    for (int i = kReach; any != 0 && i < kReach + tile_.extent(0) + 1 - axis; ++i) {
      if (weirs_[i] == 0) continue;
      const Meeting face = meet(i);
      fluxes.set(
          i, flux_of(face.below, face.above, face.rise, FaceSite<Real>{stage_.fields, stage_.from(), start + i, axis}));
    }
  }

  Real finish(int j) {
    const std::int64_t start = start_of(j);
    const bool is_forced = forces_.rows != nullptr;
    if (is_forced) apply_forces(j);
    const Step<Real> step = stage_.step();
    const State<Real> from = stage_.from();
    read(start);
    const auto& slopes = y_slopes_[j & 1];
    const auto& south = is_forced ? forced_[0] : y_fluxes_[(j + 1) & 1];
    const auto& north = is_forced ? forced_[1] : y_fluxes_[j & 1];
    const auto& east = is_forced ? forced_[2] : west_;
#pragma GCC ivdep
    for (int i = kReach; i < kReach + width_; ++i) {
      const Conserved<Real> in = from[start + i];
      updated_.set(i, update<kSecond>(in, loss_of(west_[i], east[i + 1], in.depth, x_slopes_[i].level),
                                      loss_of(south[i], north[i], in.depth, slopes[i].level), locals_[i], step));
    }
    return write(start);
  }

  void apply_forces(int j) {
    stage_ = forces_.in_row(stage_, j);
    const RowForces<Real> row(forces_, stage_, j);
    const State<Real> from = stage_.from();
    const std::int64_t start = start_of(j);
    const std::int64_t stride = stage_.fields.row;
    each_cell([&](int i) {
      forced_[0].set(i, row.widened(y_fluxes_[(j + 1) & 1][i], 0));
      forced_[1].set(i, row.widened(y_fluxes_[j & 1][i], 1));
      forced_[2].set(i + 1, row.with_turning(west_[i + 1], from[start + i]));
    });
    if (!row.air.exists()) return;
    each_cell([&](int i) {
      const std::int64_t cell = start + i;
      forced_[2].set(i + 1, row.with_air(forced_[2][i + 1], from.depth[cell], cell,
                                         {cell - 1, cell + 1, cell - stride, cell + stride}));
    });
  }

  /// Stage::read, with a loop for each of its branches.
  void read(std::int64_t start) {
    const Stage<Real, kSecond> stage = stage_;  // No store can change a local copy.
    const Step<Real> step = stage.step();
    const auto rain = static_cast<Real>(stage.time_step->rain);
    each_cell([&](int i) { locals_.set(i, stage.template read<false>(start + i, step, rain)); });
    const auto change = [&](Real Local<Real>::*member, const auto& changed) {
      each_cell([&](int i) {
        Local<Real> local = locals_[i];
        local.*member = changed(local.*member, start + i);
        locals_.set(i, local);
      });
    };
    for (int n = 0; n < stage.fields.rain_map_count; ++n)
      change(&Local<Real>::supply,
             [&](Real supply, std::int64_t cell) { return stage.with_map_rain(supply, n, cell); });
    if (stage.fields.soaked == nullptr) return;
    change(&Local<Real>::capacity, [&](Real /*none*/, std::int64_t cell) { return stage.conducted(cell, step); });
    if (!stage.has_suction()) return;
    change(&Local<Real>::capacity, [&](Real conducted, std::int64_t cell) {
      return green_ampt(conducted, stage.suction(cell), static_cast<Real>(stage.fields.soaked[cell]));
    });
  }

  template <class Work>
  HOST_DEVICE void each_cell(const Work& work) const {
    const int end = kReach + width_;
#pragma GCC ivdep
    for (int i = kReach; i < end; ++i) work(i);
  }

  /// In runs between the cells that have flags.
  Real write(std::int64_t start) {
    const Stage<Real, kSecond> stage = stage_;
    const Flags* flags = stage.fields.flags + start;
    const int last = kReach + tile_.extent(0);
    Mark highest = 0;  // Bits sort as the numbers do, and their maximum vectorises.
    for (int first = kReach, end = first; first < last; first = ++end) {
      while (end < last && flags[end] == 0) ++end;
#pragma GCC ivdep
      for (int i = first; i < end; ++i) {
        stage.template write<false>(start + i, updated_[i]);
        highest = std::max(highest, std::bit_cast<Mark>(greater(stage.stir(updated_[i]), Real{0})));
      }
      for (int i = first; kSecond && stage.fields.has_extras && i < end; ++i)
        stage.write_extras(start + i, updated_[i]);
    }
    return std::bit_cast<Real>(highest);
  }

  Stage<Real, kSecond> stage_;  ///< With the spacing of the row in hand.
  const Forces<Real>& forces_;
  Box tile_;
  int width_;
  std::array<Row<Water, Real>, 4> waters_{};
  std::array<Row<Slope, Real>, 2> y_slopes_;
  std::array<Row<Flux, Real>, 2> y_fluxes_;
  Row<Slope, Real> x_slopes_{};
  Row<Flux, Real> west_;
  std::array<Row<Flux, Real>, 3> forced_;  ///< What the cells of a row feel at their south, north and east faces.
  std::array<Mark, kCpuTileWidth + 16> weirs_;
  Row<Local, Real> locals_;
  Row<Updated, Real> updated_;
};

}  // namespace undula::shallow_water
