// A medium that is given more finely than the mesh, or has steps inside its cells.
#pragma once

#include <map>

#include "src/solvers/wave/given_field.hpp"

namespace undula::wave {

/// What waves longer than a cell see of the medium in it: the mean density, and the mean compressibility 1 / ρc², whose
/// imaginary part is the loss. A node's cell reaches half way to its neighbours, and a sample's likewise.
class CellMeans {
 public:
  explicit CellMeans(std::shared_ptr<const GivenMedium> medium);

  /// Whether any file is finer than the mesh, or a flat step lies inside a cell.
  bool is_needed() const;
  /// A sample that is out of range takes the place of its cell's mean, so that it is found.
  void sample(Property property, const Box& box, const View<double>& out) const;

 private:
  struct Share {
    int sample = 0;
    double weight = 1;
  };
  /// Along one axis: where the medium is sampled, and the shares of those samples in each node's cell.
  struct Overlaps {
    std::vector<double> coordinates;
    std::vector<std::vector<Share>> shares;
  };
  struct Sums;

  void find_steps(int a);
  Overlaps overlaps(int a, int from, int to) const;

  std::shared_ptr<const GivenMedium> medium_;
  const Grid& grid_;
  std::array<std::optional<Lattice>, 3> finest_;             ///< Where one is finer than the mesh.
  std::array<std::map<int, std::vector<double>>, 3> steps_;  ///< Along other axes: by node, those in its cell, rising.
};

}  // namespace undula::wave
