// The total-field/scattered-field method: inside a region the grid holds the incident wave and what it scatters,
// outside only the latter. A difference across the region's surface is made good with the incident field there.
#pragma once

#include "src/solvers/maxwell/sources/source.hpp"

namespace undula::maxwell {

class TotalField {
 public:
  /// The region is the nodes nearest to `lower` and `upper` and all between. It is open where it reaches a side of the
  /// mesh, and downstream if it is flat. Throws InputError unless its surface lies in one lossless, isotropic material,
  /// or, if it `takes_layers`, the wave enters through such a one and only layers across its axis lie beyond.
  TotalField(const Structure& structure, const std::vector<double>& lower, const std::vector<double>& upper, int axis,
             int sign, bool takes_layers = false);

  /// Whether the incident wave includes what a layered background does to it.
  bool is_layered() const { return is_layered_; }

  /// What its wave meets.
  Scene background() const;
  /// Whether it has both its faces across an axis, and whether neither.
  bool is_closed(int a) const { return first_[a] > -kOpen && last_[a] < kOpen; }
  bool is_open(int a) const { return first_[a] == -kOpen && last_[a] == kOpen; }
  int axis() const { return axis_; }
  int sign() const { return sign_; }
  /// The axis a or b, which follow the normal in cyclic order.
  int axis_across(int part) const { return (axis_ + 1 + part) % 3; }
  const Grid& grid() const { return structure_->grid(); }
  /// The length of the cell upstream of a node.
  double spacing_before(int node) const { return grid().axes[axis_].spacing(node - (sign_ > 0 ? 1 : 0)); }
  /// Whether the other's wave goes the same way, in the same medium.
  bool runs_with(const TotalField& other) const {
    return axis_ == other.axis_ && sign_ == other.sign_ && index() == other.index();
  }
  int entry_node() const { return sign_ > 0 ? first_[axis_] : last_[axis_]; }
  /// The nodes along the axis between which the incident field is needed.
  std::array<int, 2> node_range() const;
  /// Whether the surface of a box, or a flat one, takes in both the total and the scattered field.
  bool is_straddled(const std::vector<double>& lower, const std::vector<double>& upper) const;
  /// A place that rounds to the nodes of one of the region's faces, but was not given on it, moves to the next node on
  /// its own side. Any other stays.
  double kept_to_its_side(int a, double place) const;
  /// The region's ends along an axis, and its cross-section, within the user's box.
  std::array<double, 2> span(int a) const;
  double area() const;
  /// At infinite frequency.
  double permittivity() const { return medium_->constant_permittivity()[0]; }
  double permeability() const { return medium_->permeability[0]; }
  const std::vector<Susceptibility>& poles() const { return medium_->poles; }
  /// At a frequency in radians per length, and at the run's central one.
  double index(double omega) const;
  double index() const { return index(structure_->central_frequency()); }

  /// Calls `use` for each correction of a cell in `owned`, which is `current.weight` times that incident value.
  using CorrectionUser = std::function<void(const Current& current, int incident_component, const Index& incident_at)>;
  void for_corrections(const Box& owned, const CorrectionUser& use) const;

 private:
  static constexpr int kOpen = 1 << 29;

  bool contains(int component, const Index& at) const;
  bool has_sides() const;
  void find_medium();
  void correct(int component, const Index& at, const CorrectionUser& use) const;
  void correct_row(int component, Index at, int end, const CorrectionUser& use) const;

  const Structure* structure_;
  int axis_;
  int sign_;
  std::array<std::vector<double>, 2> corners_;  ///< As they were given.
  Index first_{-kOpen, -kOpen, -kOpen, -kOpen};
  Index last_{kOpen, kOpen, kOpen, kOpen};
  const Material* medium_ = nullptr;
  bool is_layered_ = false;
};

/// `position` along `axis`, or else `lower` and `upper`, as a box.
struct PlaneOrBox {
  std::optional<double> position;
  std::vector<double> lower;
  std::vector<double> upper;

  /// Fills in the corners of a plane across the whole mesh. Throws InputError if the box is not in the mesh.
  void resolve(const Grid& grid, int axis);
};

}  // namespace undula::maxwell
