#include "src/solvers/maxwell/meshing/foil_cells.hpp"

#include <fmt/format.h>

namespace undula::maxwell {
namespace {

// In skin depths at the top of the band. Two octaves below that, the thickest foil has three.
constexpr double kThinnest = 1;
constexpr double kThickest = 6;
constexpr double kResolvingCell = 0.5;
constexpr double kCellInShield = 0.28;
/// With so many cells through it, it counts as thick.
constexpr double kCellsThrough = 4;

}  // namespace

bool is_shield(const Extent& extent, const Grid& box, int axis) {
  for (int a = 0; a < box.dimension(); ++a) {
    const bool spans = extent.lower[a] <= box.axes[a].lower() && extent.upper[a] >= box.axes[a].upper();
    const bool is_within = extent.lower[a] > box.axes[a].lower() && extent.upper[a] < box.axes[a].upper();
    if (!(a == axis ? is_within : spans)) return false;
  }
  return true;
}

double cell_through_foil(const Structure& structure, const Grid& box, const Solid& solid, int axis) {
  if (structure.skins()[solid.material].empty()) return INFINITY;
  const double omega = structure.conducts_at();
  const double skin = 1 / (omega * structure.materials()[solid.material].real_index(1, omega));
  const Extent extent = solid.extent();
  const double thickness = extent.upper[axis] - extent.lower[axis];
  if (thickness < kThinnest * skin || thickness > kThickest * skin) return INFINITY;
  if (is_shield(extent, box, axis)) return kCellInShield * skin;
  return std::max(thickness / kCellsThrough, kResolvingCell * skin);
}

std::optional<std::string> foil_doubt(const Structure& structure, const Solid& solid) {
  for (int a = 0; a < structure.grid().dimension() && structure.central_frequency() > 0; ++a) {
    const double needed = cell_through_foil(structure, structure.grid(), solid, a);
    if (std::isinf(needed)) continue;
    const Axis& axis = structure.grid().axes[a];
    const Extent extent = solid.extent();
    if (extent.lower[a] <= axis.lower() || extent.upper[a] >= axis.upper()) continue;
    const int first = nearest_node(axis, extent.lower[a]);
    if (first == nearest_node(axis, extent.upper[a]) || axis.spacing(first) < 1.5 * needed) continue;
    return fmt::format(
        "this conductor is a few skin depths thick along {}, so its loss may be {} off{}; cells of {:.3g} through it "
        "give under 10%",
        axis.name(), axis.spacing(first) > 1.01 * (extent.upper[a] - extent.lower[a]) ? "half" : "a fifth",
        is_shield(extent, structure.grid(), a) ? ", and its shielding several dB" : "", needed);
  }
  return std::nullopt;
}

}  // namespace undula::maxwell
