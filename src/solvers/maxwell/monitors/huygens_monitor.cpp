#include "src/solvers/maxwell/monitors/huygens_monitor.hpp"

#include "src/io/input/geometry.hpp"

namespace undula::maxwell {

double HuygensSpec::memory_bytes() const {
  double bytes = 0;
  for (const HuygensSurface::Side& face : surface.faces)
    bytes += surface_bytes(input().structure.grid(), surface.lower, surface.upper, face.axis, frequencies().size());
  return bytes;
}

void HuygensSpec::resolve_surface(Document& document) {
  const Grid& grid = input().structure.grid();
  if (grid.dimension() < 2) throw InputError("a far field needs a mesh of two or three axes");
  require_box_inside(grid, surface.lower, surface.upper);
  keep_off_sources(surface.lower, surface.upper, document);
  surface.resolve(input());
  const std::array ends{surface.stack.layers.front(), surface.stack.layers.back()};
  const int ahead = surface.direction && surface.faces[0].sign < 0 ? 0 : 1;
  is_open[1 - ahead] = !surface.direction && is_clear(*ends[1 - ahead]);
  is_open[ahead] = is_clear(*ends[ahead]);
  if (!is_open[1 - ahead]) require_clear(*ends[ahead], "far away, the light");
}

HuygensMonitor::HuygensMonitor(const HuygensSpec& spec, const MonitorContext& context)
    : SurfaceMonitor(spec, context), surface_(spec.surface), is_open_(spec.is_open) {
  for (const HuygensSurface::Side& face : surface_.faces)
    pairs_.push_back(add_surface(face.axis, face.node, surface_.lower, surface_.upper));
}

bool HuygensMonitor::is_electric(const HuygensSurface::Side& wall) const {
  return structure().given_side(wall.axis, wall.sign < 0 ? 0 : 1).kind == "pec";
}

void HuygensMonitor::scale_by_area(const HuygensSurface::Side& face, const Pair& pair, std::vector<Phasor>& values) {
  for (std::int64_t cell = 0; cell < std::ssize(values); ++cell)
    values[cell] *= -face.sign * pair.sign * pair.area(pair.electric->cells.index(cell));
}

CurrentSheet HuygensMonitor::sheet_of(const HuygensSurface::Side& face, const Pair& pair, bool is_magnetic,
                                      std::size_t n) const {
  const Patch& patch = is_magnetic ? *pair.electric : *pair.magnetic;
  const int component = (is_magnetic ? pair.magnetic : pair.electric)->component;
  CurrentSheet sheet{component, face.axis, cell_width(structure().grid().axes[face.axis], Place::node, face.node)};
  for (int a = 0; a < 3; ++a) {
    for (Index at = patch.cells.lower; at[a] < patch.cells.upper[a]; ++at[a])
      sheet.coordinates[a].push_back(structure().position(pair.electric->component, at)[a]);
  }
  sheet.values = gathered(patch, n);
  scale_by_area(face, pair, sheet.values);
  return sheet;
}

Radiator HuygensMonitor::radiator_at(std::size_t n) const {
  Radiator radiator{structure().grid().dimension(), spec().angular(n), surface_.stack, is_open_};
  for (std::size_t face = 0; face < pairs_.size(); ++face) {
    for (int part = 0; part < 4; ++part)
      radiator.sheets.push_back(sheet_of(surface_.faces[face], pairs_[face][part / 2], part % 2 == 1, n));
  }
  for (const HuygensSurface::Side& wall : surface_.walls)
    radiator.reflect(wall.axis, surface_.place_of(wall), is_electric(wall));
  return radiator;
}

void HuygensMonitor::spread_sheets(Radiator weights, std::size_t n, Readings& readings) const {
  for (std::size_t wall = surface_.walls.size(); wall-- > 0;)
    weights.fold_images(surface_.walls[wall].axis, is_electric(surface_.walls[wall]));
  for (std::size_t sheet = 0; sheet < weights.sheets.size(); ++sheet) {
    const Pair& pair = pairs_[sheet / 4][sheet / 2 % 2];
    std::vector<Phasor>& values = weights.sheets[sheet].values;
    scale_by_area(surface_.faces[sheet / 4], pair, values);
    spread(sheet % 2 == 1 ? *pair.electric : *pair.magnetic, n, values, readings);
  }
}

}  // namespace undula::maxwell
