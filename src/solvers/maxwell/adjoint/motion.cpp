#include "src/solvers/maxwell/adjoint/motion.hpp"

#include "src/mesh/boxes.hpp"
#include "src/solvers/maxwell/medium/bulk_materials.hpp"

namespace undula::maxwell {
namespace {

/// In cells. Less is rounding.
constexpr double kLeastMotion = 1e-11;

struct MotionFinder {
  const Structure& structure;
  const Solid& lower;
  const Solid& upper;
  const std::vector<bool>& is_metal;
  Motion& motion;

  void visit(const Box& cells) const {
    const Voxel voxel = structure.voxel(cells, {});
    const double distance = lower.outermost_face(voxel.centre).distance;
    if (std::abs(distance) > length(voxel.half)) return;
    if (cells.size() > 1) {
      for (const Box& half : halves(cells)) visit(half);
      return;
    }
    const Face face = upper.outermost_face(voxel.centre);
    double cell = 0;
    for (int a = 0; a < structure.grid().dimension(); ++a)
      cell = std::max(cell, 2 * voxel.half[a] * std::abs(face.normal[a]));
    const double moved = cell > 0 ? std::abs(face.distance - distance) / cell : 0;
    if (moved < kLeastMotion) return;
    motion.cells = std::max(motion.cells, moved);
    const Scene near = structure.scene().within(voxel);
    motion.meets_metal = motion.meets_metal || is_metal[near.background] ||
                         std::ranges::any_of(near.solids, [&](const Solid* each) { return is_metal[each->material]; });
  }
};

}  // namespace

Motion motion_of(const Unknown& unknown, const Structure& structure, const Bracket& bracket, double omega) {
  std::vector<bool> is_metal = structure.metals();
  for (std::size_t m = 0; m < is_metal.size(); ++m)
    is_metal[m] = is_metal[m] || std::abs(susceptibility(structure.materials()[m].poles, omega).imag()) > 1;
  const auto& lower = structure_at(bracket, 0).scene().solids;
  const auto& upper = structure_at(bracket, 1).scene().solids;
  Motion motion;
  for (std::size_t n = 0; n < std::min(lower.size(), upper.size()); ++n) {
    const Solid& solid = *lower[n];
    if (solid.object != upper[n]->object || !bracket.changes("object." + std::to_string(solid.object + 1))) continue;
    if (!structure.is_smoothed() || structure.materials()[solid.material].is_conductor ||
        structure.is_good_conductor(solid.material))
      unknown.refuse("it moves a conductor, or a surface that has steps, as all do without smoothing");
    const Box cells = cells_round(structure, solid) & structure.grid().interior();
    if (!cells.empty()) MotionFinder{structure, solid, *upper[n], is_metal, motion}.visit(cells);
  }
  return motion;
}

}  // namespace undula::maxwell
