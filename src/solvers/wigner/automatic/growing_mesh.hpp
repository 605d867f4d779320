// A mesh that is widened and refined wherever a state asks for that.
#pragma once

#include "src/solvers/wigner/automatic/first_guess.hpp"
#include "src/solvers/wigner/reading.hpp"

namespace undula::wigner {

/// W integrated over all axes but one, in magnitude.
std::vector<double> density_along(Reading& reading, int axis, int dimension);

class GrowingMesh {
 public:
  /// With `reflects`, the box keeps room for the opposite of each momentum.
  GrowingMesh(const std::vector<AxisGuess>& guess, bool has_free_box, bool reflects);

  int cells(int axis) const;
  double cell_count() const;
  /// `mesh.lower` and `mesh.upper` if the box is free, and `mesh.cells`.
  std::vector<Assignment> keys(bool is_padded = false) const;

  void refine(int axis, double factor) { axes_[axis].spacing = spacing(axis) / factor; }
  /// At both ends, or at those to which a `density` comes nearest.
  void widen(int axis, double factor, std::span<const double> density = {});
  /// Notes where a `density` is above this share of its peak.
  void note_extent(int axis, std::span<const double> density, double share);
  double extent(int axis, std::span<const double> density, double share) const {
    return where(axis, density, share).length();
  }
  double spacing(int axis) const { return axes_[axis].box.length() / cells(axis); }
  /// Drops what lies far from all extents that were noted.
  void tighten();

 private:
  struct Growing {
    Range box;
    double spacing;  ///< The most that it may be.
    Range filled;
  };

  Range where(int axis, std::span<const double> density, double share) const;
  void round_box(int axis);

  std::vector<Growing> axes_;
  bool has_free_box_;
  bool reflects_;
};

}  // namespace undula::wigner
