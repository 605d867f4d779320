#pragma once

#include "src/solvers/shallow_water/crossings.hpp"
#include "src/solvers/shallow_water/land.hpp"

namespace undula::shallow_water {

/// How a barrier's line meets the finer bed. A channel may be narrower than a cell, or straddle two.
class LineSurvey {
 public:
  /// All must outlive it.
  LineSurvey(const Land& land, const Grid& grid, const Ring& line);

  bool is_fine() const { return is_fine_; }
  /// The faces that it crosses. Where it spans a channel up to a bank, also those beyond its end that carry that
  /// channel.
  std::vector<FaceCrossing> faces() const;
  double lowest() const;
  /// The length of the line that lies over ground below a height.
  double length_below(double height) const;
  /// The same for some faces, as the scheme sees them.
  double width_below(const std::vector<FaceCrossing>& faces, double height) const;

 private:
  /// Calls `use` with the bed under each short piece from one point to another, and that piece's length.
  void walk(const Vertex& from, const Vertex& to, const std::function<void(double, double)>& use) const;
  std::vector<FaceCrossing> faces_beyond(int end) const;

  const Land& land_;
  const Grid& grid_;
  const Ring& line_;
  bool is_fine_;
};

}  // namespace undula::shallow_water
