// What the scheme keeps of the finer bed within a cell.
#pragma once

#include <vector>

#include "kernels/core/view.hpp"
#include "kernels/shallow_water/subgrid.hpp"

namespace undula::shallow_water {

/// For each sample of `box`, the level at which water from `start` reaches it, without leaving the box. NaN is a wall.
std::vector<double> spill_levels(const View<const double>& bed, const Box& box, const Index& start);
/// The first, if there are several.
Index lowest_sample(const View<const double>& bed, const Box& box);

/// A cell stands for the hollow round its lowest sample. A bank within it therefore moves to the faces beyond that
/// bank, and holds water back there.
class Relief {
 public:
  /// From the samples in `box`, of which NaN are infinitely high.
  Relief(const View<const double>& bed, const View<const double>& manning, const Box& box);

  /// That of its lowest terrace; NaN if it has none.
  double bed() const { return bed_; }
  const Hypsometry<double>& hypsometry() const { return hypsometry_; }
  /// The share of it that water covers as it runs through: all of a plane, but only the channel of a valley.
  double runway() const { return runway_; }
  /// Of its upper face along `axis`, which it shares with `next`.
  Profile<double> profile(int axis, const Relief& next) const;
  /// The ground's slope along an axis, for each sample.
  double slope(int axis) const { return trends_[axis].product / std::max(trends_[axis].places, 1e-9); }
  /// The share of its heights along an axis that a film follows. If the ground `downhill` goes on falling, by its
  /// slope, the film runs off that way and is not held in the cell's lower side.
  double relief(int axis, double downhill) const;
  /// Of a face on a boundary, numbered as in Flags.
  Profile<double> profile(int face) const;

 private:
  /// For each n, the n-th lowest samples of the lines that are parallel to a face.
  struct Rank {
    double height = 0;  ///< In the line at the face.
    double ease = 0;    ///< 1 / n of that.
    double least = 0;   ///< Of all lines.
    double top = 0;     ///< The highest between that and the face.
    double spill = 0;   ///< Of the n-th sample along the face, in order of place.
  };

  /// Sums over the lines along an axis, about each one's means: of 1, of heights squared, of places squared, and of
  /// both.
  struct Trend {
    double samples = 0;
    double heights = 0;
    double places = 0;
    double product = 0;
  };

  void fit_lines(const View<const double>& bed, const Box& box, int axis);
  void rank_lines(const View<const double>& bed, const View<const double>& manning, const Box& box, int axis);

  double bed_ = NAN;
  double runway_;
  Hypsometry<double> hypsometry_{};
  std::array<std::vector<Rank>, 4> sides_;
  std::array<Trend, 2> trends_;
  std::array<double, 3> slopes_{};  ///< Sums of their products: xx, yy and xy.
};

}  // namespace undula::shallow_water
