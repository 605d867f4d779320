// The ground and the first water as the input's fields, land use and regions make them together, on the host.
#pragma once

#include "src/solvers/shallow_water/input.hpp"

namespace undula::shallow_water {

/// Values on a box, x fastest.
struct Samples {
  Box box;
  std::vector<double> values = std::vector<double>(box.size());

  View<double> view() { return View<double>::dense(values.data(), box); }
  View<const double> view() const { return View<const double>::dense(values.data(), box); }
};

/// It gives the `terrain.subgrid` samples along each side of some cells of the mesh, and may do so on many threads at
/// once. It must not outlive the input, whose fields must have been placed.
class Land {
 public:
  Land(const Input& input, const Grid& grid);

  const Grid& fine_grid() const { return fine_; }
  Box samples_of(const Box& cells) const;

  /// Before any fault has slipped. It is NaN on NODATA, and all over a cell whose centre is.
  Samples bed(const Box& cells) const;
  /// Raises the samples of each cell by what the faults lift its centre.
  void lift(const Box& cells, Samples& heights) const;
  Samples manning(const Box& cells) const;
  /// Of the first water. Each sample has one of the two, or neither; the other is NaN.
  struct Water {
    Samples level, depth;
  };
  Water water(const Box& cells, double time) const;

 private:
  Samples sample(const Quantity& quantity, const Box& cells, double time = 0) const;
  /// Calls `change(index, value, is_seam)` wherever a region's key holds.
  template <class Change>
  void paint(const Patch& region, const std::optional<FeatureValue>& key, const Box& box, const Change& change) const;
  template <class Change>
  void each_sample(const Box& cells, const Quantity& at_centres, Samples& samples, const Change& change) const;

  const Input& input_;
  Grid grid_;
  Grid fine_;
};

/// Has the input's roughness and losses follow its land use.
void follow_land_use(Input& input, const Grid& grid);

}  // namespace undula::shallow_water
