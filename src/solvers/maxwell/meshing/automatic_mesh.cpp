#include "src/solvers/maxwell/meshing/automatic_mesh.hpp"

#include <numbers>
#include <set>

#include "src/mesh/boxes.hpp"
#include "src/solvers/maxwell/meshing/conductor_zones.hpp"
#include "src/solvers/maxwell/meshing/foil_cells.hpp"
#include "src/solvers/maxwell/meshing/metal_zones.hpp"

namespace undula::maxwell {
namespace {

/// Of the coarsest cell, or of the box over the cells for a wavelength: conductors' faces that are closer than this
/// share a node.
constexpr double kNarrowestGap = 0.005;
/// Of the cell beside it.
constexpr double kThinFoil = 1.0 / 16;
constexpr int kSamples = 32;

/// Over samples of the box; if there are any `solids`, those within a sample of their extents.
double largest_of(const std::vector<Quantity>& components, const Grid& box, int samples, std::span<const Extent> solids,
                  Document& document) {
  Grid coarse{.length_unit = box.length_unit};
  for (const Axis& axis : box.axes) coarse.axes.emplace_back(axis.name(), axis.lower(), axis.upper(), samples);
  std::vector<double> values(coarse.whole().size());
  const auto view = View<double>::dense(values.data(), coarse.whole());
  std::vector<Box> parts(std::max<std::size_t>(solids.size(), 1), coarse.whole());
  for (std::size_t n = 0; n < solids.size(); ++n) {
    for (int a = 0; a < box.dimension(); ++a) {
      const auto place = [&](double at) {
        return std::clamp((at - box.axes[a].lower()) / coarse.axes[a].spacing(), 0.0, 1.0 * samples);
      };
      parts[n] = parts[n].with(a, static_cast<int>(place(solids[n].lower[a])),
                               static_cast<int>(std::ceil(place(solids[n].upper[a]))) + 1) &
                 coarse.whole();
    }
  }
  double largest = 0;
  for (Quantity component : components) {
    component.place(coarse, {}, document);
    document.raise_complaints();
    component.sample_on_host(coarse, coarse.whole(), view);
    for (const Box& part : parts) for_each_index(part, [&](const Index& at) { largest = std::max(largest, view[at]); });
  }
  return largest;
}

/// The shortest length over which a field turns through a period or, in a metal, decays by as many nepers. None for a
/// conductor. A `conductivity` that varies is followed as far as a uniform one would be.
std::optional<double> shortest_wavelength(const Material& material, double permittivity, double conductivity,
                                          const FrequencyRange& band) {
  if (is_good_conductor(material, band[1])) return std::nullopt;
  double highest = 0;
  for (int n = 1; n <= kSamples; ++n) {
    const double omega = std::lerp(band[0], band[1], static_cast<double>(n) / kSamples);
    const double squared = std::abs(permittivity + susceptibility(material.poles, omega) +
                                    Phasor(0, std::min(conductivity / omega, kConductorIndex * kConductorIndex)));
    highest = std::max(highest, omega * std::sqrt(squared * std::ranges::max(material.permeability)));
  }
  return 2 * std::numbers::pi / highest;
}

/// Zones that put a node on each of `faces`, and move the ends of other zones that would crowd one out.
void pin_faces(const std::set<double>& faces, const Axis& axis, double least, Grading& grading) {
  std::vector<double> pinned{axis.lower()};
  for (const double face : faces) {
    if (face > pinned.back() + least && face < axis.upper() - least) pinned.push_back(face);
  }
  pinned.push_back(axis.upper());
  for (Zone& zone : grading.zones) {
    for (double* end : {&zone.lower, &zone.upper}) {
      const auto above = std::lower_bound(pinned.begin() + 1, pinned.end() - 1, *end);
      const double nearest = *above - *end < *end - above[-1] ? *above : above[-1];
      if (std::abs(nearest - *end) < zone.spacing / 2) *end = nearest;
    }
  }
  for (std::size_t n = 1; n < pinned.size() && pinned.size() > 2; ++n)
    grading.zones.push_back({pinned[n - 1], pinned[n], std::min(grading.spacing, pinned[n] - pinned[n - 1])});
}

bool reaches(const Extent& extent, const Grid& box) {
  for (int a = 0; a < 3; ++a) {
    const bool is_axis = a < box.dimension();
    if (extent.upper[a] < (is_axis ? box.axes[a].lower() : 0) || extent.lower[a] > (is_axis ? box.axes[a].upper() : 0))
      return false;
  }
  return true;
}

/// The cell size for each material; none for a conductor.
std::vector<std::optional<double>> spacings_of(const Input& input, const MeshInput& mesh,
                                               const std::vector<Solid>& shapes, Document& document) {
  FrequencyRange band = input.frequency_range();
  if (mesh.wavelength()) band.fill(2 * std::numbers::pi / *mesh.wavelength());
  if (!std::isfinite(band[1]))
    throw InputError("no source or monitor names a frequency, so cells_per_wavelength needs mesh.wavelength");
  std::vector<std::optional<double>> spacings;
  const Grid box{mesh.grid().axes, input.structure.units().length_name};
  for (const Material& material : input.structure.materials()) {
    std::vector<Extent> own;
    for (const Solid& solid : shapes) {
      if (solid.material == std::ssize(spacings) && solid.material != input.structure.scene().background)
        own.push_back(solid.extent());
    }
    const double permittivity = material.varies() ? largest_of(material.permittivity, box, 2 * kSamples, {}, document)
                                                  : std::ranges::max(material.constant_permittivity());
    const double conductivity =
        material.conductivity.empty()
            ? 0
            : largest_of(material.conductivity, box, std::array{4096, 512, 64}[box.dimension() - 1], own, document);
    spacings.push_back(
        shortest_wavelength(material, permittivity, conductivity * input.structure.units().conductivity_scale, band));
    if (spacings.back()) *spacings.back() /= *mesh.cells_per_wavelength();
  }
  return spacings;
}

/// No finer cells: only nodes on the faces of the boxes round conductors.
ConductorZones bounding_faces(const std::vector<Solid>& shapes, const std::vector<bool>& conducts) {
  ConductorZones found;
  for (const Solid& solid : shapes) {
    const Extent extent = solid.extent();
    for (int a = 0; a < 3 && conducts[solid.material]; ++a) found.faces[a].insert({extent.lower[a], extent.upper[a]});
  }
  return found;
}

/// Adds the zones that metals ask for, where they are finer than those of `grading` already are.
void add_finer(const std::vector<Zone>& zones, double finest, Grading& grading) {
  const std::vector<Zone> given = merged(grading.zones);
  for (const Zone& zone : zones) {
    const auto suffices = [&](const Zone& other) {
      return other.spacing <= zone.spacing && other.lower <= zone.lower && other.upper >= zone.upper;
    };
    if (zone.spacing < grading.spacing && std::ranges::none_of(given, suffices))
      grading.zones.push_back({zone.lower, zone.upper, std::max(zone.spacing, finest)});
  }
}

/// A foil under `least` has one layer of nodes, and needs no more.
void add_foils(const Structure& structure, const std::vector<Solid>& shapes, const Grid& box, int a, double least,
               double cells, Grading& grading) {
  for (const Solid& solid : shapes) {
    const double lower = std::max(solid.extent().lower[a], box.axes[a].lower());
    const double upper = std::min(solid.extent().upper[a], box.axes[a].upper());
    const double cell = cell_through_foil(structure, box, solid, a) * std::min(1.0, kUsualCells / cells);
    if (upper - lower > least && cell < grading.spacing) grading.zones.push_back({lower, upper, cell});
  }
}

/// The cell that the zones ask for at a place.
double cell_at(const Grading& grading, double at, double growth) {
  double cell = grading.spacing;
  for (const Zone& zone : grading.zones)
    cell = std::min(cell, zone.spacing + std::log(growth) * std::max({zone.lower - at, at - zone.upper, 0.0}));
  return cell;
}

void add_slanting_foils(const Structure& structure, const std::vector<Solid>& shapes, const Grid& box, double finest,
                        double cells, double growth, std::vector<Grading>& gradings) {
  Scene scene{structure.scene().background};
  for (const Solid& solid : shapes) scene.solids.push_back(&solid);
  for (const Solid& solid : shapes) {
    const SlantingFoil wall = slanting_foil(structure, scene, box, solid, finest);
    const Extent extent = solid.extent();
    for (int a = 0; a < box.dimension() && std::isfinite(wall.cell); ++a) {
      const double lower = std::max(extent.lower[a], box.axes[a].lower());
      const double upper = std::min(extent.upper[a], box.axes[a].upper());
      const bool runs_along = solid.radius > 0 && Direction{solid.axes[2]}.axis() == a;
      if (!runs_along && wall.is_poorly_served_by(cell_at(gradings[a], (lower + upper) / 2, growth)))
        gradings[a].zones.push_back({lower, upper, std::max(wall.cell * std::min(1.0, kUsualCells / cells), finest)});
    }
  }
}

/// The faces along an axis, with each sheet's rim moved in by as much as the mesh makes the sheet seem wider.
std::set<double> with_rims_inset(const ConductorZones& asked, const std::vector<Grading>& gradings, int a, double least,
                                 const Node& mesh) {
  const double growth = mesh.find("growth")->number;
  std::set<double> faces = asked.faces[a];
  for (const auto& [at, rim] : asked.rims[a]) {
    const double along = cell_at(gradings[a], at, growth);
    double across = cell_at(gradings[rim.normal], rim.level, growth);
    if (rim.thickness > least) across = std::min(across, rim.thickness);
    // Faces that differ from it by rounding move with it. Any other that is near keeps it in place.
    const auto first = faces.lower_bound(at - 1e-6 * along);
    const auto last = faces.upper_bound(at + 1e-6 * along);
    const std::set<double>& given = asked.faces[a];
    if (std::distance(given.lower_bound(at - 2 * along), given.upper_bound(at + 2 * along)) !=
        std::distance(first, last))
      continue;
    faces.erase(first, last);
    // Past half a cell, the next edge would be part of the sheet.
    faces.insert(at -
                 rim.facing * std::min(std::hypot(along, across) / 4, 0.4 * along) / mesh.find("subdivide")->number);
  }
  return faces;
}

/// A foil that is far thinner than the cells round it has one layer of nodes. Two would only shorten the step.
void join_sides_of_foils(const Structure& structure, const Grid& box, const std::vector<Solid>& shapes,
                         const std::vector<bool>& conducts, const Grading& grading, int a, double growth,
                         std::set<double>& faces) {
  for (const Solid& solid : shapes) {
    const double lower = solid.extent().lower[a];
    const double upper = solid.extent().upper[a];
    if (conducts[solid.material] && upper > lower && upper - lower < kThinFoil * cell_at(grading, lower, growth) &&
        faces.contains(lower) && std::isinf(cell_through_foil(structure, box, solid, a)))
      faces.erase(upper);
  }
}

}  // namespace

std::vector<Grading> automatic_grading(const Input& input, const MeshInput& mesh, Document& document) {
  const Structure& structure = input.structure;
  const Grid& box = mesh.grid();
  const double cells = *mesh.cells_per_wavelength();
  std::vector<Solid> shapes = structure.shapes(box);
  std::erase_if(shapes, [&](const Solid& solid) { return !reaches(solid.extent(), box); });
  const std::vector<std::optional<double>> spacings = spacings_of(input, mesh, shapes, document);

  const double coarsest = spacings[structure.scene().background].value_or(*spacings[0]);
  std::vector<Grading> gradings(box.dimension(), {coarsest});
  double densest = coarsest;
  for (const Solid& solid : shapes) {
    const double spacing = spacings[solid.material].value_or(coarsest);
    if (!structure.metals()[solid.material]) densest = std::min(densest, spacing);
    const Extent extent = solid.extent();
    for (int a = 0; a < box.dimension() && spacing < coarsest; ++a) {
      gradings[a].zones.push_back(
          {std::max(extent.lower[a], box.axes[a].lower()), std::min(extent.upper[a], box.axes[a].upper()), spacing});
    }
  }

  const bool refines = document.root().find("mesh")->find("refine_conductors")->text == "true";
  std::vector<bool> conducts(spacings.size());
  std::vector<bool> has_plasmons(spacings.size());
  for (std::size_t n = 0; n < spacings.size(); ++n) {
    conducts[n] = !spacings[n];
    has_plasmons[n] = spacings[n] && structure.metals()[n];
  }
  ConductorZones asked =
      refines ? conductor_zones(structure, box, shapes, conducts, cells, densest) : bounding_faces(shapes, conducts);
  const std::array<std::vector<Zone>, 3> for_metals =
      refines ? metal_zones(box, shapes, has_plasmons, structure.metal_bodies(), cells)
              : std::array<std::vector<Zone>, 3>();
  double size = 0;
  for (const Axis& axis : box.axes) size = std::max(size, axis.upper() - axis.lower());
  const double least = kNarrowestGap * (refines ? std::min(coarsest, size / cells) : coarsest);
  for (int a = 0; a < box.dimension(); ++a) {
    for (const auto& [path, gap] : input.gaps()) asked.faces[a].insert({padded(gap->lower)[a], padded(gap->upper)[a]});
    for (const Zone& zone : asked.zones[a]) {
      if (zone.spacing < coarsest)
        gradings[a].zones.push_back({zone.lower, zone.upper, std::max(zone.spacing, 2 * least)});
    }
    if (refines) add_foils(structure, shapes, box, a, least, cells, gradings[a]);
    add_finer(for_metals[a], 2 * least, gradings[a]);
  }
  const Node& given = *document.root().find("mesh");
  if (refines) add_slanting_foils(structure, shapes, box, 2 * least, cells, given.find("growth")->number, gradings);
  for (Grading& grading : gradings) grading.zones = merged(std::move(grading.zones));
  std::array<std::set<double>, 3> faces;
  for (int a = 0; a < box.dimension(); ++a) {
    faces[a] = with_rims_inset(asked, gradings, a, least, given);
    if (refines)
      join_sides_of_foils(structure, box, shapes, conducts, gradings[a], a, given.find("growth")->number, faces[a]);
  }
  for (int a = 0; a < box.dimension(); ++a) pin_faces(faces[a], box.axes[a], least, gradings[a]);
  // An oblique plane wave needs its Bloch axes to be uniform.
  const bool is_lit = std::ranges::any_of(input.sources, [](const auto& source) { return source->is_plane_wave(); });
  for (int a = 0; a < box.dimension() && is_lit; ++a) {
    if (structure.given_side(a, 0).k == 0) continue;
    for (const Zone& zone : gradings[a].zones) gradings[a].spacing = std::min(gradings[a].spacing, zone.spacing);
    gradings[a].zones.clear();
  }
  return gradings;
}

}  // namespace undula::maxwell
