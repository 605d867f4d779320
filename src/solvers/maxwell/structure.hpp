// What the mesh is filled with, and what its sides are: all that sources and monitors are checked against.
#pragma once

#include <complex>
#include <deque>

#include "src/io/input/boundaries.hpp"
#include "src/solvers/maxwell/components.hpp"
#include "src/solvers/maxwell/geometry/object.hpp"
#include "src/solvers/maxwell/geometry/scene.hpp"
#include "src/solvers/maxwell/material.hpp"

namespace undula::maxwell {

struct Side {
  static constexpr const char* kTypeName = "side";

  std::string kind;
  int cells = 0;
  double k = 0;

  void describe(Section& section);
};

class Structure {
 public:
  Structure();

  /// Declares `units` first, which the rest of the input is read in.
  void describe(Section& section);
  /// Sets the ends of the axes, and finds the objects' materials. What follows needs this to have passed.
  void lay_out(Grid& grid, Document& document);

  const Units& units() const { return units_; }
  const Grid& grid() const { return grid_; }
  const Side& side(int axis, int end) const { return boundaries_.at(axis, end); }
  bool is_smoothed() const { return is_smoothed_; }
  const std::deque<Material>& materials() const { return materials_; }
  const Scene& scene() const { return scene_; }
  /// The materials that the scene uses.
  std::vector<const Material*> used_materials() const;

  /// In radians per length; zero along axes that are not Bloch. With any, fields have two parts, real and imaginary.
  const Vector& bloch_vector() const { return bloch_vector_; }
  int parts() const { return length(bloch_vector_) > 0 ? 2 : 1; }
  /// Moves `at` into the grid along periodic axes, and returns the factor from the field there to where it was.
  std::complex<double> fold(Index& at) const;

  FieldInfo field(int number) const;
  Vector position(int component, const Index& at) const;

  /// The voxels of the indices in `box` at `location`, as one. Past the user's box they shrink onto its edge, so the
  /// medium continues through absorbing layers.
  Voxel voxel(const Box& box, const Location& location) const;
  /// The one material around these nodes, if there is only one.
  const Material* sole_material(const Box& nodes) const;

 private:
  int material_named(const std::string& name) const;
  void set_ends(Grid& grid, Document& document);
  void add_with_images(const Solid& solid, int axis);

  std::string unit_name_ = "natural";
  Units units_;
  std::string background_ = "vacuum";
  bool is_smoothed_ = true;
  Boundaries<Side> boundaries_;
  std::deque<Material> materials_;
  std::deque<Object> objects_;

  Grid grid_;
  Vector bloch_vector_{};
  std::deque<Solid> solids_;
  Scene scene_;
};

}  // namespace undula::maxwell
