#pragma once

#include <utility>

#include "kernels/shallow_water/cell_views.hpp"
#include "src/solvers/shallow_water/storage.hpp"

namespace undula::shallow_water {

/// The rains on the device. Of a stack, only the maps that the present time needs are there.
template <class Real>
class Rainfall {
 public:
  Rainfall(const Setup& setup, Storage<Real>& storage, const Parallel* rows)
      : rains_(setup.input.rains),
        rows_(rows),
        domain_(setup.domain),
        storage_(storage),
        on_device_(domain_.device(), rains_.size()),
        loaded_(rains_.size(), -1) {
    Fields<Real>& fields = storage.fields;
    for (const Rain& rain : rains_) {
      drives_.push_back({curves_.emplace_back(domain_.stream, rain.rate).curve(),
                         rain.unit,
                         fields.rain_map_count,
                         rain.maps_in_use(),
                         {},
                         {setup.outline.cells}});
      for (int n = 0; n < rain.maps_in_use(); ++n) fields.rain_maps[fields.rain_map_count++] = storage.add_array();
    }
    fields.has_extras = fields.has_extras || fields.rain_map_count > 0;
  }

  const RainDrive* drives() const { return on_device_.data(); }
  int count() const { return static_cast<int>(rains_.size()); }

  /// Lets `prepare` be given an earlier time.
  void rewind() { next_change_ = -std::numeric_limits<double>::infinity(); }

  /// Makes the maps ready for steps from `time` on, and returns when they must next change. Collective.
  double prepare(double time) {
    if (time < next_change_) return next_change_;
    next_change_ = INFINITY;
    for (std::size_t n = 0; n < rains_.size(); ++n) {
      const std::vector<double>& times = rains_[n].times;
      const auto passed = std::ranges::upper_bound(times, time) - times.begin();
      if (passed < std::ssize(times)) next_change_ = std::min(next_change_, times[passed]);
      if (!rains_[n].maps.empty() && std::exchange(loaded_[n], passed) != passed) load(rains_[n], passed, drives_[n]);
    }
    on_device_.copy_from(domain_.stream, drives_.data(), drives_.size());
    domain_.stream.synchronize();
    return next_change_;
  }

 private:
  void load(const Rain& rain, std::ptrdiff_t passed, RainDrive& drive) {
    const bool is_within = passed > 0 && passed < std::ssize(rain.times);
    drive.unit = is_within || rain.times.empty() || rain.outside != "zero" ? rain.unit : 0;
    drive.is_linear = is_within && drive.maps == 2;
    if (is_within) drive.map_times = {rain.times[passed - 1], rain.times[passed]};
    drive.map_peak = 0;
    for (int m = 0; m < (drive.is_linear ? 2 : 1); ++m) {
      Quantity map = rain.maps[std::max<std::ptrdiff_t>(passed - 1, 0) + m];
      map.reopen(domain_.grid);
      Real* array = storage_.fields.rain_maps[drive.map + m];
      storage_.paint(array, Effect::set, map);
      const Fields<Real>& fields = storage_.fields;
      const SumAndPeak total = domain_.communicator.merged(
          rows_ == nullptr ? reduce(domain_.stream, fields.owned, Measure<Real>{fields, array})
                           : reduce(domain_.stream, fields.owned, MeasureByArea<Real>{fields, array, rows_}));
      drive.map_sums[m] = total.sum.value();
      drive.map_peak = std::max(drive.map_peak, total.peak);
    }
  }

  const std::deque<Rain>& rains_;
  const Parallel* rows_;  ///< As in Forces.
  const Domain& domain_;
  const Storage<Real>& storage_;
  std::deque<DeviceCurve> curves_;
  std::vector<RainDrive> drives_;
  Buffer<RainDrive> on_device_;
  std::vector<std::ptrdiff_t> loaded_;  ///< For each rain, how many of its times had passed.
  double next_change_ = -std::numeric_limits<double>::infinity();
};

}  // namespace undula::shallow_water
