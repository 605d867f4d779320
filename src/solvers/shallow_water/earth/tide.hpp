#pragma once

#include "src/mesh/timeline.hpp"
#include "src/solvers/shallow_water/input.hpp"

namespace undula::shallow_water {

/// The level of a side at each place along it. It must not outlive what it is given.
class Tide {
 public:
  Tide(const Side& side, const Grid& grid, const Timeline& timeline);

  /// For a side with stations: times between which each is linear, and the levels then at a point.
  const std::vector<double>& times() const { return times_; }
  std::vector<double> levels_at(const Vertex& point) const;

  struct Swing {
    double lowest, highest, fastest_change;
  };
  /// Over the run.
  Swing swing_at(const Vertex& point) const;

 private:
  /// Among the stations, as a fractional number.
  double place_of(const Vertex& point) const;

  const Side& side_;
  const Grid& grid_;
  const Timeline& timeline_;
  std::vector<Vertex> stations_;
  std::vector<double> times_;
  std::vector<std::vector<double>> levels_;
};

}  // namespace undula::shallow_water
