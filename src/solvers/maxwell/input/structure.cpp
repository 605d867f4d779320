#include "src/solvers/maxwell/input/structure.hpp"

#include <fmt/format.h>

#include <numbers>
#include <utility>

#include "src/formula/spelling.hpp"
#include "src/solvers/maxwell/materials/library.hpp"
#include "src/solvers/maxwell/medium/cut_cells.hpp"
#include "src/solvers/maxwell/meshing/cavity_walls.hpp"
#include "src/solvers/maxwell/meshing/foil_cells.hpp"
#include "src/solvers/maxwell/meshing/slanting_strips.hpp"

namespace undula::maxwell {
namespace {

/// What is no good conductor this far below the frequency that a mesh carries has its skin resolved wherever it is one.
constexpr double kLowFrequencyShare = 1.0 / 8;

// A PML's cells grow to this share of a radian of the longest wave, where the mesh is shorter than the next and that
// stretches them enough to matter. The numbers come from the layer's discrete reflection of a dipole's plane waves.
constexpr double kLayerCellRadians = 0.4;
constexpr double kNearFieldRadians = 2.4;
constexpr double kLeastStretch = 8;
constexpr double kMostStretch = 1e6;

bool has_negative_permittivity(const Material& material, const FrequencyRange& band) {
  if (!std::isfinite(band[1])) {
    const auto is_drude = [](const Susceptibility& pole) { return pole.has_inertia && pole.resonance_squared == 0; };
    return std::ranges::any_of(material.poles, is_drude);
  }
  constexpr int kSamples = 256;
  const double least = std::ranges::min(material.constant_permittivity());
  for (int n = band[0] > 0 ? 0 : 1; n <= kSamples && !material.poles.empty(); ++n) {
    if (least + susceptibility(material.poles, std::lerp(band[0], band[1], 1.0 * n / kSamples)).real() < 0) return true;
  }
  return false;
}

/// The highest frequency that has the usual count of cells in a wavelength.
double carried_by(const Grid& box) {
  double cell = INFINITY;
  for (const Axis& axis : box.axes) cell = std::min(cell, axis.spacing_range()[1]);
  return 2 * std::numbers::pi / (kUsualCells * cell);
}

/// Whether it has no thickness along some direction that the mesh has.
bool is_sheet(const Solid& solid, int dimension) {
  for (int n = 0; n < 3; ++n) {
    const Vector& across = solid.axes[n];
    if (solid.lower[n] == solid.upper[n] && std::count(across.begin(), across.begin() + dimension, 0.0) < dimension)
      return true;
  }
  return false;
}

}  // namespace

bool is_good_conductor(const Material& material, double omega) {
  if (material.is_conductor || !std::isfinite(omega)) return material.is_conductor;
  const double permittivity = std::ranges::max(material.constant_permittivity());
  return std::abs(permittivity + susceptibility(material.poles, omega)) >
         kConductorIndex * kConductorIndex + permittivity;
}

void Side::describe(Section& section) {
  kind = section.kind({"pml", "absorber", "pec", "pmc", "periodic", "bloch"}, section.has("cells") ? "pml" : "");
  if (kind == "pml")
    section.about(
        "A perfectly matched layer, added outside the mesh. For any kind, `\"pml\"` is short for `{ kind = \"pml\" "
        "}`.");
  if (kind == "absorber")
    section.about("A lossy layer, for where a PML is unstable: dispersive or periodic media. It needs to be thick.");
  if (kind == "pec") section.about("A perfect electric conductor.");
  if (kind == "pmc") section.about("A perfect magnetic conductor.");
  if (kind == "periodic") section.about("Joined to the other end of the axis, which must be periodic too.");
  if (kind == "bloch") {
    section.about("Periodic but for a factor exp(2πi k x). Both ends of the axis must be the same.");
    section.required("k", k, "The wave vector along this axis, in cycles per length.");
  }
  if (kind != "pml" && kind != "absorber") return;
  cells = kind == "pml" ? 10 : 40;
  section.optional("cells", cells, "The layer's thickness.").at_least(4).at_most(100'000);
}

Structure::Structure() {
  for (const char* name : {"vacuum", "pec"}) {
    materials_.push_back({.name = name,
                          .is_conductor = name == std::string("pec"),
                          .permittivity = std::vector(3, Quantity(1)),
                          .permeability = {1, 1, 1}});
  }
}

void Structure::describe(Section& section) {
  Key& units = section.optional(
      "units", unit_name_, "`natural`: any length, time in length / c. `um`, `nm`: fs and THz. `si`: m, s and Hz.");
  units.one_of({"natural", "um", "nm", "si"}).read = [this](const Value& value) {
    units_ = Units::named(value.text());
  };
  const auto has_si_currents = std::make_shared<bool>(true);
  section.optional("si_currents", *has_si_currents,
                   "With false, `si` units take ε₀ = μ₀ = 1 for currents, powers and energies, as the others do.");
  section.then([this, has_si_currents] {
    if (!*has_si_currents) units_.impedance = 1;
  });
  section.optional("background", background_, "The material where there is no object.");
  section.table("scheme", "The Yee scheme.", [this](Section& table) {
    table.optional("smoothing", is_smoothed_, "Average materials over the cells that interfaces cut.");
    table.optional("conformal", has_cut_cells_,
                   "With smoothing, fit the cells to the curved and slanting faces of perfect conductors.");
    table.optional("stretch_layers", stretches_layers_,
                   "Round a mesh that is small against the wavelength, begin each PML with cells that grow, so that it "
                   "takes no power from near fields.");
    table.optional("reduce_poles", reduces_poles_,
                   "Give a built-in dielectric one pole, where that has its index within 1e-4 over the run's band.");
    table.optional(
        "bulk_poles", has_bulk_poles_,
        "With false, all poles are kept on lists, as at surfaces. That is slower, and the same but for rounding.");
  });
  section.table("boundary", "The more specific key wins.",
                [this](Section& table) { boundaries_.describe(table, kAxes, "pml"); });
  section.table("symmetry", "Mirror planes through the middle of the mesh. Each halves the work; outputs stay whole.",
                [this](Section& table) {
                  for (int a = 0; a < 3; ++a) {
                    table
                        .optional(
                            kAxes[a], mirrors_[a],
                            "The plane across " + kAxes[a] + ": `pec` if E is normal to it, `pmc` if E lies in it.")
                        .one_of({"pec", "pmc"});
                  }
                });
  section.named_tables("material",
                       "`vacuum` and `pec`, a perfect conductor, are built in, and so are those of `library`.",
                       [this](const std::string& name, Section& table) {
                         if (name == "vacuum" || name == "pec")
                           throw InputError("this material is built in; choose another name");
                         materials_.emplace_back(Material{.name = name}).describe(table, units_);
                       });
  section.table_list("object", "Later objects cover earlier ones. Along periodic axes they wrap round.",
                     [this](Section& table) { objects_.emplace_back().describe(table); });
}

int Structure::material_named(const std::string& name, Document& document) {
  std::vector<std::string> names;
  for (const Material& material : materials_) names.push_back(material.name);
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<int>(found - names.begin());
  std::ranges::copy(library_names(), std::back_inserter(names));
  if (std::ranges::count(names, name) == 0)
    throw InputError(fmt::format("unknown material {}{}", quote(name), suggest(name, names)));
  Material material{.name = name, .path = name, .permeability = {1, 1, 1}, .library = name};
  material.settle(units_, band_, central_frequency_, reduces_poles_, document);
  materials_.push_back(std::move(material));
  return static_cast<int>(materials_.size()) - 1;
}

void Structure::settle(const Grid& box, const FrequencyRange& used, bool is_band_limited, double centre,
                       std::optional<double> wavelength, Document& document) {
  band_ = used;
  is_band_limited = is_band_limited && std::ranges::none_of(materials_, &Material::is_nonlinear);
  // Cells that have grown turn faster waves back.
  stretches_layers_ = stretches_layers_ && is_band_limited;
  reduces_poles_ = reduces_poles_ && is_band_limited;
  central_frequency_ = centre;
  const bool has_band = std::isfinite(used[1]);
  const double highest = has_band ? used[1] : wavelength ? 2 * std::numbers::pi / *wavelength : carried_by(box);
  conducts_at_ = has_band || wavelength ? highest : kLowFrequencyShare * highest;
  for (Material& material : materials_)
    document.attempt(material.path, [&] { material.settle(units_, used, centre, reduces_poles_, document); });
  document.attempt("background", [&] { scene_.background = material_named(background_, document); });
  for (const Object& object : objects_) add_solids(object, box, shapes_.emplace_back(), document);
  for (int n = 0; n < std::ssize(materials_); ++n) {
    const Material& material = materials_[n];
    const bool has_skin = !material.is_conductor && is_good_conductor(n);
    metals_.push_back(has_skin || has_negative_permittivity(material, used));
    skins_.push_back(has_skin ? Skin(material, {used[0], highest}) : Skin());
    optics_.push_back(material.is_conductor || metals_[n] ? Vector{NAN, NAN, NAN} : material.optics(centre));
  }
  scene_.optics = optics_;
  metal_bodies_ = find_metal_bodies(*this, box, used);
  has_metal_layers_ = std::ranges::any_of(metal_bodies_, [](const MetalBody& body) {
    // Toward a sharp tip, a metal is a wall too.
    const auto is_tip = [](const MetalBody::Corner& corner) { return corner.sharpness > 1.1; };
    return body.is_layered() || std::ranges::any_of(body.corners, is_tip);
  });
}

void Structure::add_solids(const Object& object, const Grid& box, std::vector<Solid>& solids, Document& document) {
  if (object.shape == "layout") {
    // The members of a layout tend to share their faults, so the first is enough.
    for (const Object& member : object.members) {
      if (!document.attempt(member.path, [&] { add_solids(member, box, solids, document); })) break;
    }
    return;
  }
  int material = 0;
  int skin = -1;
  document.attempt(object.path + ".material", [&] { material = material_named(object.material, document); });
  document.attempt(object.path, [&] {
    const std::vector<Solid> copies =
        object.solids(box, {given_side(0, 0).wraps(), given_side(1, 0).wraps(), given_side(2, 0).wraps()});
    if (is_sheet(copies[0], box.dimension())) {
      if (is_good_conductor(material)) {
        if (material != kPerfectConductor) skin = std::exchange(material, int{kPerfectConductor});
      } else {
        document.warn(object.path, "it has no thickness and is no good conductor, so it has no effect");
      }
    }
    for (Solid solid : copies) {
      solid.material = material;
      solid.object = static_cast<int>(shapes_.size()) - 1;
      solid.skin = skin;
      solids.push_back(std::move(solid));
    }
  });
}

std::vector<Solid> Structure::shapes(const Grid& box) const {
  std::vector<Solid> all;
  for (const std::vector<Solid>& shape : shapes_) {
    for (const Solid& solid : shape) {
      const std::size_t first = all.size();
      const Extent extent = all.emplace_back(solid).extent();
      for (int a = 0; a < box.dimension(); ++a) {
        const Axis& axis = box.axes[a];
        for (std::size_t n = given_side(a, 0).wraps() ? all.size() : first; n-- > first;) {
          const auto add_image = [&](double shift) { all.emplace_back(Solid(all[n])).centre[a] += shift; };
          if (extent.lower[a] < axis.lower()) add_image(axis.upper() - axis.lower());
          if (extent.upper[a] > axis.upper()) add_image(axis.lower() - axis.upper());
        }
      }
    }
  }
  return all;
}

void Structure::fold_axis(Axis& axis, int a) {
  const std::array<Side, 2>& ends = sides_[a];
  if (ends[0].kind != ends[1].kind || ends[0].cells != ends[1].cells)
    throw InputError("the boundary breaks it: the two ends of " + axis.name() + " differ");
  if (ends[0].k != 0) throw InputError("the boundary breaks it: a Bloch wave goes one way along " + axis.name());
  if (axis.cells() % 2 != 0)
    throw InputError(fmt::format("its plane must lie on nodes, so {} needs an even number of cells; it has {}",
                                 axis.name(), axis.cells()));
  for (int cell = 0; cell < axis.cells() / 2 && !axis.is_uniform(); ++cell) {
    if (std::abs(axis.spacing(cell) / axis.spacing(axis.cells() - 1 - cell) - 1) < 1e-6) continue;
    throw InputError(fmt::format("the mesh breaks it: the cell from {} = {:.6g} differs from its image", axis.name(),
                                 axis.coordinate(Place::node, cell)));
  }
  if (axis.is_periodic()) sides_[a][0] = {*mirrors_[a]};
  sides_[a][1] = {*mirrors_[a]};
  axis.fold();
}

LayerGrowth Structure::growth_of(const Grid& grid, int a, int end) const {
  int open_axes = 0;
  for (int b = 0; b < grid.dimension(); ++b) open_axes += given_side(b, 0).cells + given_side(b, 1).cells > 0 ? 1 : 0;
  // Along a pipe or from a lattice, near fields fall exponentially and carry no more than the wave does.
  if (!stretches_layers_ || given_side(a, end).kind != "pml" || open_axes < 2 || !std::isfinite(band_[1])) return {};
  const auto index_of = [&](int material) {
    const Material& own = materials_[material];
    return metals_[material] ? 1 : own.real_index(std::ranges::max(own.constant_permittivity()), band_[1]);
  };
  double densest = index_of(scene_.background);
  for (const std::vector<Solid>& shape : shapes_) {
    for (const Solid& solid : shape) densest = std::max(densest, index_of(solid.material));
  }
  const Axis& axis = grid.axes[a];
  const double slowest = index_of(scene_.background) * std::max(band_[0], band_[1] / 4);
  const double widest = std::min(kLayerCellRadians / slowest, 1 / (densest * band_[1]));
  const double ratio = widest / axis.spacing(end == 0 ? 0 : axis.cells() - 1);
  const bool is_near = slowest * (axis.upper() - axis.lower()) < kNearFieldRadians;
  return is_near && ratio > kLeastStretch ? LayerGrowth(std::min(ratio, kMostStretch)) : LayerGrowth();
}

void Structure::set_ends(Grid& grid, Document& document) {
  for (int a = 0; a < 3; ++a) {
    sides_[a] = {given_side(a, 0), given_side(a, 1)};
    if (a >= grid.dimension()) {
      if (is_mirrored(a)) document.complain("symmetry." + kAxes[a], fmt::format("the mesh has no {} axis", kAxes[a]));
      if (boundaries_.names_axis(a)) document.complain("boundary", fmt::format("the mesh has no {} axis", kAxes[a]));
      continue;
    }
    for (int end = 0; end < 2; ++end) {
      const Edge edge = side(a, end).wraps() ? Edge::periodic : side(a, end).cells > 0 ? Edge::closed : Edge::mirror;
      sides_[a][end].growth = growth_of(grid, a, end);
      grid.axes[a].ends[end] = {edge, side(a, end).growth.cells + side(a, end).cells};
    }
    const bool wraps = grid.axes[a].ends[0].edge == Edge::periodic;
    if (wraps != (grid.axes[a].ends[1].edge == Edge::periodic) || side(a, 0).k != side(a, 1).k) {
      document.complain(
          "boundary",
          fmt::format("the ends of {0} differ, but a periodic or Bloch axis has both the same; set {0} alone",
                      kAxes[a]));
    }
    bloch_vector_[a] = 2 * std::numbers::pi * side(a, 0).k;
  }
}

void Structure::lay_out(Grid& grid, Document& document) {
  set_ends(grid, document);
  grid_ = grid;
  for (int a = 0; a < grid.dimension(); ++a) {
    if (is_mirrored(a)) document.attempt("symmetry." + kAxes[a], [&] { fold_axis(grid.axes[a], a); });
  }
  for (Material& material : materials_) material.place(grid_, document);
  std::vector<const Solid*> last_of_each;
  for (std::size_t n = 0; n < objects_.size(); ++n) {
    const std::size_t before = solids_.size();
    for (const Solid& solid : std::exchange(shapes_[n], {})) add_with_images(solid, 0);
    if (solids_.size() == before) {
      document.warn(objects_[n].path, "it lies outside the mesh");
      continue;
    }
    last_of_each.push_back(&solids_.back());
  }
  has_cut_cells_ = has_cut_cells_ && is_smoothed_ && CutCells::are_in(scene_, grid_);
  for (const Solid* solid : last_of_each) {
    for (const auto& doubt : {foil_doubt(*this, *solid), cavity_doubt(*this, *solid), strip_doubt(*this, *solid)}) {
      if (doubt) document.warn(objects_[solid->object].path, *doubt);
    }
  }
  int warned = -1;
  for (const MetalBody& body : metal_bodies_) {
    const std::optional<std::string> doubt = is_smoothed_ && body.object > warned ? body.doubt(grid_) : std::nullopt;
    if (doubt) document.warn(objects_[warned = body.object].path, *doubt);
  }
}

void Structure::add_with_images(const Solid& solid, int axis) {
  if (axis == grid_.dimension()) {
    const Scene near = Scene{-1, {&solid}}.within(voxel(grid_.whole().grown(kReach, axis), {}));
    if (!near.solids.empty() || near.background >= 0) scene_.solids.push_back(&solids_.emplace_back(solid));
    return;
  }
  const Axis& along = grid_.axes[axis];
  for (const int shift : {-1, 1, 0}) {
    if (shift != 0 && !along.is_periodic()) continue;
    Solid image = solid;
    image.centre[axis] += shift * (along.upper() - along.lower());
    add_with_images(image, axis + 1);
  }
}

std::vector<const Material*> Structure::used_materials() const {
  std::vector<bool> is_used(materials_.size());
  for (const Solid& solid : solids_) is_used[solid.material] = true;
  is_used[scene_.background] = true;
  std::vector<const Material*> used;
  for (std::size_t n = 0; n < materials_.size(); ++n) {
    if (is_used[n]) used.push_back(&materials_[n]);
  }
  return used;
}

bool Structure::mixes_polarisations() const {
  return slowness()[2] != 0 || std::ranges::any_of(used_materials(), [](const Material* material) {
           return material->off_diagonal[0] != 0 || material->off_diagonal[1] != 0;
         });
}

std::complex<double> Structure::fold(Index& at) const {
  double phase = 0;
  for (int a = 0; a < grid_.dimension(); ++a) {
    const Axis& axis = grid_.axes[a];
    if (!axis.is_periodic()) continue;
    const int inside = axis.image(Place::node, at[a]).index;
    const int periods = (at[a] - inside) / axis.cells();
    phase += bloch_vector_[a] * periods * (axis.upper() - axis.lower());
    at[a] = inside;
  }
  return std::polar(1.0, phase);
}

FieldInfo Structure::field_between(int number, const Side& (Structure::*side_at)(int, int) const) const {
  const bool is_permittivity = number >= kComponents;
  FieldInfo info{kFieldNames[number],
                 is_permittivity ? "relative permittivity of Ez at infinite frequency"
                 : number < 3    ? "electric field"
                                 : "magnetic field times the impedance of vacuum",
                 location_of(is_permittivity ? 2 : number, grid_)};
  info.is_smooth = false;
  info.is_derived = number >= 3;
  for (int a = 0; a < grid_.dimension() && !is_permittivity; ++a) {
    // An electric wall holds at zero the components on its nodes, and a magnetic wall those between.
    for (int end = 0; end < 2; ++end)
      info.odd[a][end] = (this->*side_at)(a, end).kind == (place_of(number, a) == Place::node ? "pec" : "pmc");
  }
  return info;
}

Vector Structure::position(int component, const Index& at) const {
  Vector point{};
  for (int a = 0; a < grid_.dimension(); ++a) point[a] = grid_.axes[a].coordinate(place_of(component, a), at[a]);
  return point;
}

Voxel Structure::voxel(const Box& box, const Location& location) const {
  Voxel voxel;
  for (int a = 0; a < grid_.dimension(); ++a) {
    const Axis& axis = grid_.axes[a];
    double from = cell_span(axis, location[a], box.lower[a])[0];
    double to = cell_span(axis, location[a], box.upper[a] - 1)[1];
    if (!axis.is_periodic()) {
      from = std::clamp(from, axis.lower(), axis.upper() - 1e-3 * axis.spacing(axis.cells()));
      to = std::clamp(to, axis.lower() + 1e-3 * axis.spacing(0), axis.upper());
    }
    voxel.centre[a] = (from + to) / 2;
    voxel.half[a] = (to - from) / 2;
  }
  return voxel;
}

const Material* Structure::sole_material(const Box& nodes) const {
  double finest = INFINITY;
  for (int a = 0; a < grid_.dimension(); ++a) finest = std::min(finest, grid_.axes[a].spacing(nodes.lower[a]));
  const std::optional<int> found = scene_.sole_material(voxel(nodes, {}), finest);
  return found ? &materials_[*found] : nullptr;
}

}  // namespace undula::maxwell
