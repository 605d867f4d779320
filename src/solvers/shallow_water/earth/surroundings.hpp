#pragma once

#include <numbers>
#include <utility>

#include "kernels/shallow_water/cell_views.hpp"
#include "src/solvers/shallow_water/drives.hpp"
#include "src/solvers/shallow_water/storage.hpp"

namespace undula::shallow_water {

/// Owns a rank's Forces. Of the wind and the pressure, only the maps round the present time are on the device.
template <class Real>
class Surroundings {
 public:
  Surroundings(const Setup& setup, Storage<Real>& storage)
      : domain_(setup.domain), storage_(storage), atmosphere_(setup.input.atmosphere) {
    if (!setup.input.has_forces() && setup.input.subgrid == 1) return;
    std::vector<Parallel> rows(domain_.grid.interior(kCentres).extent(1));
    for (int j = 0; j < std::ssize(rows); ++j) rows[j] = parallel(setup.input.earth, j);
    rows_ = {domain_.stream, rows};
    forces_.rows = rows_.data();
    if (!atmosphere_) return;
    constexpr std::array<Real, 3> kGarratt{0.75e-3, 0.067e-3, 3.5e-3};
    const auto drag = [&](int n) {
      return atmosphere_->drag ? static_cast<Real>(n == 1 ? 0 : *atmosphere_->drag) : kGarratt[n];
    };
    forces_.air = {{},      {},      static_cast<Real>(atmosphere_->air_density / atmosphere_->water_density),
                   drag(0), drag(1), drag(2)};
    for (int n = 0; n < 3; ++n) {
      Real* first = storage.add_array();
      arrays_[n] = {first, atmosphere_->fields[n].times.empty() ? first : storage.add_array()};
    }
  }

  const Forces<Real>& forces() const { return forces_; }

  /// Makes the maps ready for steps from `time` on, and returns when they must next change.
  double prepare(double time) {
    double next = INFINITY;
    for (int n = 0; n < 3 && atmosphere_; ++n) {
      const MapStack& field = atmosphere_->fields[n];
      AirMaps<Real>& maps = n < 2 ? forces_.air.wind[n] : forces_.air.pressure;
      const std::ptrdiff_t passed = std::ranges::upper_bound(field.times, time) - field.times.begin();
      const std::ptrdiff_t first = std::max<std::ptrdiff_t>(std::min(passed, std::ssize(field.times) - 1) - 1, 0);
      if (passed < std::ssize(field.times)) next = std::min(next, field.times[passed]);
      const std::ptrdiff_t before = std::exchange(loaded_[n], first);
      if (before == first) continue;
      before + 1 == first ? std::swap(arrays_[n][0], arrays_[n][1]) : load(n, first, arrays_[n][0]);
      maps = {{arrays_[n][0], arrays_[n][1]}};
      if (field.times.size() < 2) continue;
      load(n, first + 1, arrays_[n][1]);
      maps.start = field.times[first];
      maps.per_span = 1 / (field.times[first + 1] - field.times[first]);
    }
    return next;
  }

  /// Finds the open seas that the pressure acts on.
  void find_seas(const Drives& drives, double start) {
    if (!atmosphere_ || !atmosphere_->ambient_pressure) return;
    const auto ambient = static_cast<Real>(*atmosphere_->ambient_pressure * (1 / atmosphere_->water_density));
    prepare(start);
    Stream& stream = domain_.stream;
    const std::vector<Drive> all = drives.on_host();
    std::vector<typename PressOnSeas<Real>::Sea> seas;
    for (const EdgeCell& edge : drives.edges()) {
      const std::int64_t cell = storage_.fields.cell(edge.at);
      for (const int side : edge.sides) {
        if (all[side].exterior.is_water) seas.push_back({cell, side, all[side].exterior.level, ambient});
      }
    }
    seas_ = {stream, seas};
  }

  /// Once the Drives have been prepared for the step in hand.
  void press_on_seas(Drive* drives, const TimeStep* time_step) const {
    for_each(domain_.stream, Box::line(static_cast<int>(seas_.size())),
             PressOnSeas<Real>{seas_.data(), drives, forces_.air.pressure, time_step});
  }

 private:
  Parallel parallel(const Earth& earth, int j) const {
    const Grid& grid = domain_.grid;
    const double share = area_share(grid, j);
    const double width = grid.axes[0].spacing() * grid.scale(0, 0) * share;
    Parallel row{share, 1 / width};
    for (int n = 0; n < 2; ++n) {
      row.faces[n] = grid.cell_length(0, j + n - 0.5) / width;
      const double degrees = earth.is_sphere ? grid.axes[1].lower() + (j + 0.5 + 0.5 * n) * grid.axes[1].spacing()
                                             : earth.latitude.value_or(0);
      row.coriolis[n] = 2 * earth.rotation * std::sin(degrees * std::numbers::pi / 180);
      row.curvature[n] = earth.is_sphere ? std::tan(degrees * std::numbers::pi / 180) / earth.radius : 0;
    }
    return row;
  }

  void load(int n, std::ptrdiff_t slice, Real* array) const {
    const MapStack& field = atmosphere_->fields[n];
    if (field.maps.empty()) return;
    Quantity map = field.maps[std::min(slice, std::ssize(field.maps) - 1)];
    map.reopen(domain_.grid);
    storage_.paint(array, Effect::set, map, n < 2 ? 1 : 1 / atmosphere_->water_density,
                   storage_.fields.owned.grown(1, domain_.grid.dimension()),
                   field.times.empty() ? 0 : field.times[slice]);
  }

  const Domain& domain_;
  const Storage<Real>& storage_;
  const std::optional<Atmosphere>& atmosphere_;
  Buffer<Parallel> rows_;
  Forces<Real> forces_;
  std::array<std::array<Real*, 2>, 3> arrays_{};
  std::array<std::ptrdiff_t, 3> loaded_{-2, -2, -2};  ///< The earlier slice of each.
  Buffer<typename PressOnSeas<Real>::Sea> seas_;
};

}  // namespace undula::shallow_water
