// A plane wave at any angle or of any polarisation. The cells on its region's surface fall into slabs by the time at
// which it reaches them, and each slab has a filter bank, so a cell takes few filters however large the box is.
#pragma once

#include <map>

#include "src/solvers/maxwell/sources/filter_bank.hpp"
#include "src/solvers/maxwell/sources/mesh_wave.hpp"

namespace undula::maxwell {

class ObliqueWave {
 public:
  /// Sets the times and the doubts of its `source`. All but the timeline must outlive it. Throws InputError.
  ObliqueWave(const Structure& structure, const TotalField& region, const WaveShape& shape, const Timeline& timeline,
              const FrequencyRange& monitored, Source& source);

  std::unique_ptr<Emitter> emitter(const Source& source, const Box& cells, const Timeline& timeline) const;

 private:
  /// A component and a cell, whose index is 0 along axes where the wave does not vary.
  using Point = std::pair<int, Index>;

  Point point_of(int component, Index at) const;
  double delay_of(const Point& point) const;
  std::int64_t slab_of(const Point& point) const { return std::llround(delay_of(point) / slab_time_); }
  MeshWave wave_at(double omega) const;
  FilterBank fitted(const Passband& band, std::vector<Point> points) const;

  const Structure& structure_;
  const TotalField& region_;
  const WaveShape& shape_;
  WaveColumn column_;
  double slab_time_ = 0;
  std::map<std::int64_t, std::size_t> slabs_;  ///< The number of each one's bank.
  std::vector<FilterBank> banks_;
};

}  // namespace undula::maxwell
