// The medium on a window of a plane of nodes, as the Yee scheme sees it.
#pragma once

#include "src/solvers/maxwell/medium/cell_block.hpp"

namespace undula::maxwell {

/// A guide's curve, whose centre lies along the axis a or b.
struct Bend {
  int part = 0;
  double centre = 0;
  double radius = 0;  ///< At which lengths along the guide are measured; negative if that is below the centre.
};

/// The normal and the two axes across it, a and b, are in cyclic order. Every array holds a value for each of `nodes`,
/// x fastest; that of a component that lies half way along an axis belongs to the cell above the node.
///
/// The window's edges are electric walls, but where it reaches a magnetic wall of the mesh or spans a periodic axis.
class CrossSection {
 public:
  struct Link {
    int row = 0;
    int column = 0;
    double weight = 0;
  };

  /// `structure` must outlive it. Throws InputError unless the corners are those of a flat box in the mesh.
  CrossSection(const Structure& structure, const std::vector<double>& lower, const std::vector<double>& upper);
  /// The same window on the plane `by` nodes along. Throws InputError unless that is inside the mesh.
  CrossSection shifted(int by) const;
  /// The medium along each edge that is no wall of the mesh, continued without end away from the window.
  std::vector<CrossSection> open_edges() const;
  /// Less what lies between an open edge and a layer of lower index, as a substrate does below its oxide.
  CrossSection without_substrates() const;
  /// With a perfectly matched layer beyond each open edge. With a `bend`, the normal curves round its centre.
  CrossSection unbounded(const std::optional<Bend>& bend) const;

  const Structure& structure() const { return *structure_; }
  int normal() const { return normal_; }
  /// The axis of part 0, 1 or 2: a, b or the normal.
  int axis_of(int part) const { return (normal_ + 1 + part) % 3; }
  const Box& nodes() const { return nodes_; }
  int size() const { return static_cast<int>(nodes_.size()); }
  int node() const { return nodes_.lower[normal_]; }
  /// How far the plane that was asked for lies above the nodes.
  double offset() const { return offset_; }
  bool has_conductor() const { return has_conductor_; }

  /// The area that entry `n` stands for, if it lies at these places along a and b.
  double area(int n, Place along_a, Place along_b) const;
  /// That of Ea, and then of Eb, for an entry of an array that holds the two one after the other.
  double edge_area(int entry) const;
  /// The forward difference along a or b, at entry `n`.
  std::vector<std::pair<int, double>> difference(int part, int n) const;

  /// 1 / ε for that part of E at an angular frequency; zero where the field is held at zero.
  Phasor inverse_permittivity(int part, int n, double omega) const;
  bool is_free(int part, int n) const { return edges_[part][n].inverse != 0; }
  /// Whether its ε is that of a foil's shunt or of a cut edge, which says nothing of the indices that modes may have.
  bool is_foil(int part, int n) const { return edges_[part][n].is_foil; }
  /// 1 / μ for Hb, Ha or the normal H: the first two lie with Ea and Eb.
  Phasor inverse_permeability(int part, int n, double omega) const;
  /// The terms of ε⁻¹ off its diagonal, between entries of (Ea, Eb).
  const std::vector<Link>& couplings() const { return couplings_; }
  /// The length of the guide at an entry that lies at these places, over that at the bend's radius.
  Phasor bend_scale(int n, Place along_a, Place along_b) const;
  Phasor bend_scale(const Link& link) const;

 private:
  enum class End { open, electric, magnetic, joined };

  struct Edge {
    double inverse = 0;
    std::vector<CellBlock::PoleShare> poles;
    std::vector<SkinSurface::Share> shunt;
    double conductivity = 0;  ///< What varies in space, over ε.
    bool is_foil = false;
  };

  struct MagneticFace {
    double inverse = 1;
    std::vector<SkinSurface::Share> skins;
  };

  /// Of the coordinate, and of the length along the guide. Both are complex in a matched layer.
  struct Stretch {
    Phasor across = 1;
    Phasor along = 1;
  };

  void add_matched_layers(int part, const std::optional<Bend>& bend);
  /// What the stretches multiply a part of ε or μ by.
  Phasor metric(int part, int n, Place along_a, Place along_b) const;
  Stretch stretch(int part, int n, Place place) const;
  double highest_permittivity(const Box& slice) const;
  void set_span(int part, double lower, double upper);
  void sample();
  void hold_walls_at_zero();
  void add_couplings(const CellBlock& block, int part, int n);
  bool is_flat(int part) const { return nodes_.extent(axis_of(part)) == 1; }
  double width(int part, int index, Place place) const;
  /// The entry at `at`, wrapped; none if that is outside the window.
  std::optional<int> entry_at(Index at) const;

  const Structure* structure_;
  int normal_ = 0;
  double offset_ = 0;
  Box nodes_ = Box::line(1);
  std::optional<Box> window_;                      ///< The nodes within the matched layers, if it has any.
  std::array<std::vector<Stretch>, 2> stretches_;  ///< Along a and b, by half cells; empty if there are none.
  std::array<std::array<End, 2>, 2> ends_{{{End::joined, End::joined}, {End::joined, End::joined}}};
  bool has_conductor_ = false;
  std::array<std::vector<Edge>, 3> edges_;
  std::array<std::vector<MagneticFace>, 3> faces_;
  std::vector<Link> couplings_;
};

}  // namespace undula::maxwell
