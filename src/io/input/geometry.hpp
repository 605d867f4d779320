// The [mesh] table, and checks of positions against it.
#pragma once

#include "src/io/input/section.hpp"
#include "src/mesh/grading.hpp"
#include "src/mesh/grid.hpp"

namespace undula {

inline constexpr int kMostCellsPerAxis = 100'000'000;

/// The meshes that a solver takes.
struct MeshRules {
  std::vector<std::string> axes;
  int fewest_axes = 1;
  bool may_be_graded = false;
  bool may_follow_data = false;  ///< What the table leaves out comes from the cells of a file.
  /// Those of a smaller mesh, where they are not just the first of `axes`.
  std::vector<std::string> short_axes = {};
  /// If the box and the cells may be left to trial runs: the count of axes that the rest of an input asks for.
  std::function<std::size_t(const Node& input)> count_axes = {};

  const std::vector<std::string>& axes_of(std::size_t count) const {
    return short_axes.empty() || count > short_axes.size() ? axes : short_axes;
  }
};

class MeshInput {
 public:
  void describe(Section& section, const MeshRules& rules);

  /// Whether keys were left out, so that it needs `complete`.
  bool follows_data() const { return grid_.axes.empty(); }
  /// Takes the box or the cells from `data`. A box without cells grows to whole ones of those. Throws InputError.
  void complete(const Grid& data, Document& document);
  /// Empty if they were left out.
  const std::vector<double>& lower() const { return lower_; }
  const std::vector<double>& upper() const { return upper_; }
  /// A cell along each axis, or no axes.
  Grid box() const;
  /// Replaces them. With a `spacing`, the box grows or else shrinks to whole cells. Throws InputError.
  void move_box(std::vector<double> lower, std::vector<double> upper, bool may_grow, Document& document);

  /// With the first, the axes are only a stand-in until `regrade`.
  const std::optional<double>& cells_per_wavelength() const { return cells_per_wavelength_; }
  const std::optional<double>& wavelength() const { return wavelength_; }
  /// Makes the axes anew, with one of these for each. Throws InputError.
  void regrade(std::vector<Grading> gradings);

  /// Takes the cells of `fixed` in place of its own. False if they span another box, are too coarse or lack nodes.
  bool adopt(const MeshInput& fixed);

  /// The axes, all with closed ends.
  const Grid& grid() const { return grid_; }
  /// Warns of a spacing that had to shrink.
  void report(Document& document) const;

 private:
  struct ZoneInput {
    std::string axis;
    Zone zone;
  };

  void describe_grading(Section& section, const std::vector<std::string>& axes);
  void record_box(Document& document) const;
  void check_corners() const;
  void require_length(const std::string& name, std::size_t a) const;
  void add_axes();
  Axis make_axis(const std::string& name, std::size_t a) const;
  Axis subdivided(const std::string& name, std::size_t a, const std::vector<double>& nodes) const;

  MeshRules rules_;
  std::vector<double> lower_;
  std::vector<double> upper_;
  std::vector<int> cells_;
  std::vector<double> spacing_;
  std::array<std::vector<double>, kMaxAxes> nodes_;
  std::deque<ZoneInput> zones_;
  double growth_ = 1.15;
  int subdivide_ = 1;
  std::optional<double> cells_per_wavelength_;
  std::optional<double> wavelength_;
  std::vector<Grading> gradings_{kMaxAxes};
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

/// Complains if just one end of the axis is periodic.
void require_both_periodic(const Axis& axis, Document& document);

/// Throw InputError unless `point` has a coordinate for each axis and, for the second, lies in the user's box.
void require_coordinates(const Grid& grid, const std::vector<double>& point);
void require_inside(const Grid& grid, const std::vector<double>& point);
void require_box_inside(const Grid& grid, const std::vector<double>& lower, const std::vector<double>& upper);

}  // namespace undula
