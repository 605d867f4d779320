#include "src/solvers/maxwell/monitors/shielding.hpp"

#include "src/solvers/maxwell/meshing/foil_cells.hpp"
#include "src/solvers/maxwell/sources/total_field.hpp"

namespace undula::maxwell {
namespace {

/// Over that of vacuum. More comes back through a film with less, and the mesh has that right.
constexpr double kLeastAdmittance = 100;
/// Nepers past which the mesh is taken to pass nothing.
constexpr double kOpaque = 300;

using Span = std::array<double, 2>;

/// For E = 1 and H = 0 behind some sections, these are the fields before them.
struct Line {
  Phasor e = 1;
  Phasor h = 0;
};

bool spans(const Solid& solid, const Grid& grid, int axis) {
  return solid.is_upright_box() && is_shield(solid.extent(), grid, axis);
}

/// Those of conductors, joined where no cell lies between their nodes.
std::vector<Span> foils_along(const Structure& structure, int a) {
  const Axis& axis = structure.grid().axes[a];
  std::vector<Span> each;
  for (const Solid* solid : structure.scene().solids) {
    if (!structure.skins()[solid->material].empty() && spans(*solid, structure.grid(), a))
      each.push_back({solid->extent().lower[a], solid->extent().upper[a]});
  }
  std::ranges::sort(each);
  std::vector<Span> joined;
  for (const Span& span : each) {
    if (joined.empty() || nearest_node(axis, span[0]) > nearest_node(axis, joined.back()[1]) + 1)
      joined.push_back(span);
    joined.back()[1] = std::max(joined.back()[1], span[1]);
  }
  return joined;
}

/// None if anything but whole layers of uniform materials shows there.
std::vector<Shield::Layer> layers_of(const Structure& structure, int a, const Span& span) {
  const double slack = 1e-6 * (span[1] - span[0]);
  const auto meets = [&](const Solid* solid, const Span& part) {
    return solid->extent().lower[a] < part[1] - slack && solid->extent().upper[a] > part[0] + slack;
  };
  std::set<double> faces{span[0], span[1]};
  for (const Solid* solid : structure.scene().solids)
    faces.insert({std::clamp(solid->extent().lower[a], span[0], span[1]),
                  std::clamp(solid->extent().upper[a], span[0], span[1])});
  std::vector<Shield::Layer> layers;
  for (auto face = faces.begin(); std::next(face) != faces.end(); ++face) {
    const Span part{*face, *std::next(face)};
    const Solid* shown = nullptr;
    for (const Solid* solid : structure.scene().solids) shown = meets(solid, part) ? solid : shown;
    const Material& material = structure.materials()[shown != nullptr ? shown->material : structure.scene().background];
    if ((shown != nullptr && !spans(*shown, structure.grid(), a)) || !material.is_uniform_and_isotropic()) return {};
    layers.push_back({&material, part[1] - part[0]});
  }
  return layers;
}

/// NaN if the source has no one place along the axis.
double place_along(const Source& source, int axis) {
  if (const std::optional<PointCurrent> point = source.point_current()) return point->position[axis];
  const TotalField* region = source.region();
  return region != nullptr && region->axis() == axis
             ? region->grid().axes[axis].coordinate(Place::node, region->entry_node())
             : NAN;
}

}  // namespace

std::vector<Shield> Shield::find(const Input& input, double step) {
  const Structure& structure = input.structure;
  const Grid& grid = structure.grid();
  std::vector<Shield> found;
  for (int a = 0; a < grid.dimension() && !input.has_initial_fields(); ++a) {
    if (grid.axes[a].is_periodic() || structure.is_mirrored(a)) continue;
    for (const Span& span : foils_along(structure, a)) {
      const auto is_below = [&](const auto& source) { return place_along(*source, a) < span[0]; };
      const auto is_above = [&](const auto& source) { return place_along(*source, a) > span[1]; };
      const bool shades_above = std::ranges::all_of(input.sources, is_below);
      std::vector<Layer> layers = layers_of(structure, a, span);
      if (layers.empty() || !(shades_above || std::ranges::all_of(input.sources, is_above))) continue;
      const Box nodes =
          Box::cell({}).with(a, nearest_node(grid.axes[a], span[0]), nearest_node(grid.axes[a], span[1]) + 1);
      Shield shield(structure, std::move(layers), a, nodes, shades_above, step);
      const double top = structure.conducts_at();
      if (std::abs(shield.admittance(top)) > kLeastAdmittance &&
          std::log(std::abs(shield.mesh_admittance(top))) < kOpaque)
        found.push_back(std::move(shield));
    }
  }
  return found;
}

Box Shield::shaded(const Box& cells, const Location& location) const {
  const int first = nodes_.upper[axis_] - (location[axis_] == Place::node ? 0 : 1);
  return cells & (shades_above_ ? cells.with(axis_, first, cells.upper[axis_])
                                : cells.with(axis_, cells.lower[axis_], nodes_.lower[axis_]));
}

Phasor Shield::admittance(double omega) const {
  Line line;
  for (const auto& [material, thickness] : layers_) {
    const Phasor epsilon = material->constant_permittivity()[0] + susceptibility(material->poles, omega);
    const Phasor own = std::sqrt(epsilon / material->permeability[0]);
    Phasor depth = Phasor(0, -omega * thickness) * own * material->permeability[0];
    depth.real(std::min(depth.real(), kOpaque / static_cast<double>(layers_.size())));
    line = {line.e * std::cosh(depth) + line.h * std::sinh(depth) / own,
            line.h * std::cosh(depth) + line.e * std::sinh(depth) * own};
  }
  return line.h;
}

Phasor Shield::mesh_admittance(double omega) const {
  const std::vector<Phasor> edges = response_.diagonal(kE, omega);
  const std::vector<Phasor> faces = response_.diagonal(kH, omega);
  const Phasor rate(0, -differenced(omega, step_));
  const std::int64_t count = nodes_.size();
  Line line;
  for (int n = 0; n < count; ++n) {
    const int node = nodes_.lower[axis_] + n;
    if (n > 0) line.e += rate * along_->spacing(node - 1) / faces[(axis_ + 2) % 3 * count + n - 1] * line.h;
    line.h += rate * cell_width(*along_, Place::node, node) / edges[(axis_ + 1) % 3 * count + n] * line.e;
  }
  return line.h;
}

}  // namespace undula::maxwell
