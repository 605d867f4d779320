// What the mesh is filled with, and what its sides are: all that sources and monitors are checked against.
#pragma once

#include <complex>
#include <deque>

#include "src/io/input/boundaries.hpp"
#include "src/solvers/maxwell/components.hpp"
#include "src/solvers/maxwell/geometry/object.hpp"
#include "src/solvers/maxwell/geometry/scene.hpp"
#include "src/solvers/maxwell/input/material.hpp"
#include "src/solvers/maxwell/medium/layers.hpp"
#include "src/solvers/maxwell/medium/skin.hpp"
#include "src/solvers/maxwell/meshing/metal_bodies.hpp"

namespace undula::maxwell {

/// For a wavelength.
inline constexpr double kUsualCells = 20;

struct Side {
  static constexpr const char* kTypeName = "side";

  std::string kind;
  int cells = 0;
  double k = 0;
  LayerGrowth growth = {};  ///< Its cells come before the others.

  void describe(Section& section);
  bool wraps() const { return kind == "periodic" || kind == "bloch"; }
};

/// A lumped circuit, as poles on a box of edges.
struct Load {
  std::string path;
  int component = 0;
  Box edges;
  std::vector<Susceptibility> poles;
  bool is_element = false;  ///< Else it belongs to a port.

  bool covers(int c, const Index& at) const { return component == c && edges.contains(at); }
};

/// Under a plane wave at a fixed angle, the fields at r are held as they are at the time t + slowness · r / c. That
/// makes them periodic.
struct Slant {
  Vector slowness{};
  int normal = 0;  ///< The slowness has no part along it.
};

inline constexpr double kConductorIndex = 30;
/// Whether |n + ik| is above that at a frequency, so that no ordinary mesh resolves its skin.
bool is_good_conductor(const Material& material, double omega);

class Structure {
 public:
  /// Its number among the materials.
  static constexpr int kPerfectConductor = 1;

  /// How far from a cell, in cells, an object may bear on its medium.
  static constexpr int kReach = 4;

  Structure();

  /// Declares `units` first, which the rest of the input is read in.
  void describe(Section& section);
  void keep_all_poles() { reduces_poles_ = false; }
  /// Finds the materials and the objects' shapes, for a mesh with this box and a run at these frequencies.
  /// A run that names none may have any that the mesh carries; `wavelength` is the one that an automatic mesh is for.
  /// `is_band_limited` says that the fields have nothing far outside them.
  void settle(const Grid& box, const FrequencyRange& used, bool is_band_limited, double centre,
              std::optional<double> wavelength, Document& document);
  /// Each shape, followed by those of its periodic images that reach into the box.
  std::vector<Solid> shapes(const Grid& box) const;
  /// Sets the ends of the axes, and folds those with a symmetry. What follows needs this to have passed.
  void lay_out(Grid& grid, Document& document);
  void add_load(const Load& load) { loads_.push_back(load); }
  void set_slant(const Slant& slant) { slant_ = slant; }

  const Units& units() const { return units_; }
  /// The whole mesh, with no axis folded. Its indices are the run's.
  const Grid& grid() const { return grid_; }
  const Side& given_side(int axis, int end) const { return boundaries_.at(axis, end); }
  bool is_mirrored(int axis) const { return mirrors_[axis].has_value(); }
  /// Of the part that is run: a plane of symmetry is a wall.
  const Side& side(int axis, int end) const { return sides_[axis][end]; }
  const std::vector<Load>& loads() const { return loads_; }
  bool is_loaded(int c, const Index& at) const {
    return std::ranges::any_of(loads_, [&](const Load& load) { return load.covers(c, at); });
  }
  /// In radians per length; zero if the input names none.
  double central_frequency() const { return central_frequency_; }
  bool is_smoothed() const { return is_smoothed_; }
  /// Whether curved or slanting perfect conductors may cut cells, which are then conformal.
  bool has_cut_cells() const { return has_cut_cells_ && !slant_; }
  /// Whether the permeability of any cell may differ from 1.
  bool is_magnetic() const { return has_cut_cells() || uses(&Material::is_magnetic); }
  bool is_nonlinear() const { return uses(&Material::is_nonlinear); }
  /// Whether Ez is coupled to Ex and Ey even where nothing varies along z.
  bool mixes_polarisations() const;
  const std::optional<Slant>& slant() const { return slant_; }
  Vector slowness() const { return slant_ ? slant_->slowness : Vector{}; }
  /// Whether poles may be in the main update, where their material fills cells.
  bool has_bulk_poles() const { return has_bulk_poles_; }
  const std::deque<Material>& materials() const { return materials_; }
  /// For each material, whether it is a good conductor or its permittivity is negative at some frequency of the run. A
  /// perfect conductor is not among them.
  const std::vector<bool>& metals() const { return metals_; }
  /// The frequency at which good conductors are told from other materials.
  double conducts_at() const { return conducts_at_; }
  bool is_good_conductor(int material) const { return maxwell::is_good_conductor(materials_[material], conducts_at_); }
  /// For each material; empty unless it is a good conductor with loss.
  const std::vector<Skin>& skins() const { return skins_; }
  const std::vector<MetalBody>& metal_bodies() const { return metal_bodies_; }
  /// Whether any of those has a curved wall, a coat or a sharp tip.
  bool has_metal_layers() const { return has_metal_layers_; }
  const Scene& scene() const { return scene_; }
  /// The materials that the scene uses.
  std::vector<const Material*> used_materials() const;

  /// In radians per length; zero along axes that are not Bloch. With any, fields have two parts, real and imaginary.
  const Vector& bloch_vector() const { return bloch_vector_; }
  int parts() const { return length(bloch_vector_) > 0 ? 2 : 1; }
  /// Moves `at` into the grid along periodic axes, and returns the factor from the field there to where it was.
  std::complex<double> fold(Index& at) const;

  /// With the walls of the part that is run, and with those of the whole mesh.
  FieldInfo field(int number) const { return field_between(number, &Structure::side); }
  FieldInfo given_field(int number) const { return field_between(number, &Structure::given_side); }
  Vector position(int component, const Index& at) const;

  /// The voxels of the indices in `box` at `location`, as one. Past the user's box they shrink onto its edge, so the
  /// medium continues through absorbing layers.
  Voxel voxel(const Box& box, const Location& location) const;
  /// The one material around these nodes, if there is only one.
  const Material* sole_material(const Box& nodes) const;

 private:
  bool uses(bool (Material::*has)() const) const { return std::ranges::any_of(used_materials(), has); }
  /// Adds a built-in one on first use.
  int material_named(const std::string& name, Document& document);
  void add_solids(const Object& object, const Grid& box, std::vector<Solid>& solids, Document& document);
  void fold_axis(Axis& axis, int a);
  FieldInfo field_between(int number, const Side& (Structure::*side_at)(int, int) const) const;
  LayerGrowth growth_of(const Grid& grid, int a, int end) const;
  void set_ends(Grid& grid, Document& document);
  void add_with_images(const Solid& solid, int axis);

  std::string unit_name_ = "natural";
  Units units_;
  std::string background_ = "vacuum";
  bool is_smoothed_ = true;
  bool has_cut_cells_ = true;
  bool stretches_layers_ = true;
  bool has_bulk_poles_ = true;
  bool reduces_poles_ = true;
  Boundaries<Side> boundaries_;
  std::deque<Material> materials_;
  std::deque<Object> objects_;
  std::array<std::optional<std::string>, 3> mirrors_;
  std::vector<std::vector<Solid>> shapes_;  ///< Of each object.

  FrequencyRange band_{};
  double central_frequency_ = 0;
  double conducts_at_ = 0;
  std::vector<bool> metals_;
  std::vector<Vector> optics_;
  std::vector<Skin> skins_;
  std::vector<MetalBody> metal_bodies_;
  bool has_metal_layers_ = false;
  Grid grid_;
  std::array<std::array<Side, 2>, 3> sides_;
  std::vector<Load> loads_;
  Vector bloch_vector_{};
  std::optional<Slant> slant_;
  std::deque<Solid> solids_;
  Scene scene_;
};

}  // namespace undula::maxwell
