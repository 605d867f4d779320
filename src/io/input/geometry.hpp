// The [mesh] table, and checks of positions against it.
#pragma once

#include "src/io/input/section.hpp"
#include "src/mesh/grid.hpp"

namespace undula {

class MeshInput {
 public:
  /// The mesh must have one entry for each of `axes`.
  void describe(Section& section, const std::vector<std::string>& axes);

  /// The axes, all with closed ends.
  const Grid& grid() const { return grid_; }
  /// Warns of a spacing that had to shrink.
  void report(Document& document) const;

 private:
  void add_axis(const std::string& name, std::size_t a);

  std::vector<double> lower_;
  std::vector<double> upper_;
  std::vector<int> cells_;
  std::vector<double> spacing_;
  Grid grid_;
};

/// Gives `values` one entry an axis, repeating a single one. Throws InputError for any other length.
template <class T>
void fit_to_axes(std::vector<T>& values, const std::string& key, std::size_t axes) {
  if (values.size() == 1) values.resize(axes, values[0]);
  if (values.empty() || values.size() == axes) return;
  throw InputError(key + " has " + std::to_string(values.size()) + " entries; expected one, or one for each of the " +
                   std::to_string(axes) + " axes");
}

/// Throw InputError unless `point` has a coordinate for each axis and, for the second, lies in the user's box.
void require_coordinates(const Grid& grid, const std::vector<double>& point);
void require_inside(const Grid& grid, const std::vector<double>& point);

}  // namespace undula
