#include "src/solvers/maxwell/automatic_mesh.hpp"

#include <numbers>
#include <set>

namespace undula::maxwell {
namespace {

/// Past this |n + ik| a material is a good conductor, whose skin no mesh of this kind resolves.
constexpr double kConductorIndex = 30;
/// Of the coarsest cell: conductors' faces that are closer than this share a node.
constexpr double kNarrowestGap = 0.005;
constexpr int kSamples = 32;

double largest_permittivity(const Material& material, const Grid& box, Document& document) {
  if (!material.varies()) return std::ranges::max(material.constant_permittivity());
  Grid coarse;
  for (const Axis& axis : box.axes) coarse.axes.emplace_back(axis.name(), axis.lower(), axis.upper(), 2 * kSamples);
  std::vector<double> values(coarse.whole().size());
  double largest = 0;
  for (Quantity component : material.permittivity) {
    component.place(coarse, {}, document);
    document.raise_complaints();
    component.sample_on_host(coarse, coarse.whole(), View<double>::dense(values.data(), coarse.whole()));
    largest = std::max(largest, std::ranges::max(values));
  }
  return largest;
}

/// The shortest length over which a field turns through a period or, in a metal, decays by as many nepers. None for a
/// conductor.
std::optional<double> shortest_wavelength(const Material& material, double permittivity, const FrequencyRange& band) {
  double highest = 0;
  for (int n = 1; n <= kSamples; ++n) {
    const double omega = std::lerp(band[0], band[1], static_cast<double>(n) / kSamples);
    const double squared = std::abs(permittivity + susceptibility(material.poles, omega));
    if (material.is_conductor || (n == kSamples && squared > kConductorIndex * kConductorIndex + permittivity))
      return std::nullopt;
    highest = std::max(highest, omega * std::sqrt(squared * std::ranges::max(material.permeability)));
  }
  return 2 * std::numbers::pi / highest;
}

/// Zones that put a node on each of `faces`, and move the ends of other zones that would crowd one out.
void pin_faces(const std::set<double>& faces, const Axis& axis, Grading& grading) {
  std::vector<double> pinned{axis.lower()};
  for (const double face : faces) {
    const double least = kNarrowestGap * grading.spacing;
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

}  // namespace

std::vector<Grading> automatic_grading(const Input& input, const MeshInput& mesh, Document& document) {
  const Structure& structure = input.structure;
  const Grid& box = mesh.grid();
  FrequencyRange band = input.frequency_range();
  if (mesh.wavelength()) band.fill(2 * std::numbers::pi / *mesh.wavelength());
  if (!std::isfinite(band[1]))
    throw InputError("no source or monitor names a frequency, so cells_per_wavelength needs mesh.wavelength");
  std::vector<std::optional<double>> spacings;
  for (const Material& material : structure.materials()) {
    spacings.push_back(shortest_wavelength(material, largest_permittivity(material, box, document), band));
    if (spacings.back()) *spacings.back() /= *mesh.cells_per_wavelength();
  }

  std::vector<Grading> gradings(box.dimension(), {spacings[structure.scene().background].value_or(*spacings[0])});
  std::array<std::set<double>, 3> faces;
  const auto add = [&](const Extent& extent, std::optional<double> spacing) {
    for (int a = 0; a < 3; ++a) {
      const bool is_axis = a < box.dimension();
      if (extent.upper[a] < (is_axis ? box.axes[a].lower() : 0) ||
          extent.lower[a] > (is_axis ? box.axes[a].upper() : 0))
        return;
    }
    for (int a = 0; a < box.dimension(); ++a) {
      const Axis& axis = box.axes[a];
      const Zone zone{std::max(extent.lower[a], axis.lower()), std::min(extent.upper[a], axis.upper()),
                      spacing.value_or(0)};
      if (!spacing) faces[a].insert({zone.lower, zone.upper});
      if (spacing && *spacing < gradings[a].spacing) gradings[a].zones.push_back(zone);
    }
  };
  for (const auto& [extent, material] : structure.extents(box)) add(extent, spacings[material]);
  for (const Port& port : input.ports) {
    if (port.is_lumped()) add({padded(port.search.lower), padded(port.search.upper)}, std::nullopt);
  }
  for (int a = 0; a < box.dimension(); ++a) {
    gradings[a].zones = merged(std::move(gradings[a].zones));
    pin_faces(faces[a], box.axes[a], gradings[a]);
  }
  return gradings;
}

}  // namespace undula::maxwell
