#include "src/solvers/maxwell/medium/costs.hpp"

#include "src/mesh/boxes.hpp"
#include "src/solvers/maxwell/medium/bulk_materials.hpp"

namespace undula::maxwell {
namespace {

constexpr double kSamples = 1 << 17;
constexpr int kSamplesPerBlock = 512;
/// Below this share of added work, an even split is as good, and cuts fewer cells apart.
constexpr double kLeastAddedWork = 0.05;

// What a cell adds to a plain one's work, about as its bytes a step do.
constexpr double kBulkWork = 0.15;
constexpr double kStateWork = 0.3;
constexpr double kListWork = 2;
constexpr double kListedPoleWork = 1.5;
constexpr double kInterfaceWork = 4;

double listed_poles(const Material& material) {
  return static_cast<double>(material.poles.size()) + (material.conductivity.empty() ? 0 : 1);
}

double added_work(const Structure& structure, const BulkMaterials& bulk, const Mixture& mixture, const Index& at) {
  double poles = 0;
  for (int n = 0; n < mixture.count; ++n) {
    const int material = mixture.shares[n].material;
    if (mixture.count > 1 || !bulk.holds(material)) poles += listed_poles(structure.materials()[material]);
  }
  const bool slants = std::max({mixture.across(0), mixture.across(1), mixture.across(2)}) < 0.999 &&
                      (mixture.count > 1 || structure.materials()[mixture.shares[0].material].has_off_diagonal());
  return (bulk.rows().contains(at) ? kBulkWork + kStateWork * bulk.states() : 0) +
         (poles > 0 ? kListWork + kListedPoleWork * poles
          : slants  ? kInterfaceWork
                    : 0);
}

}  // namespace

std::optional<Workload> medium_workload(const Structure& structure, const Domain& domain) {
  const BulkMaterials bulk(structure);
  const int dimension = domain.grid.dimension();
  const auto cells = static_cast<double>(domain.grid.whole().size());
  const int stride = std::max(1, static_cast<int>(std::pow(cells / kSamples, 1.0 / dimension)));
  Workload work(domain.grid.whole());
  std::uint32_t turn = 0;
  for (const Box& block : blocks(domain.owned(), std::llround(kSamplesPerBlock * std::pow(stride, dimension)))) {
    const Scene scene = structure.scene().within(structure.voxel(block, {}));
    for (const Box& part : pieces(block, {stride, stride, stride, 1})) {
      // Steps of the golden ratio keep the samples off any lattice of objects.
      turn += 0x9E3779B9U;
      const Index at = part.index(static_cast<std::int64_t>(std::ldexp(turn, -32) * static_cast<double>(part.size())));
      const Mixture mixture = scene.mixture(structure.voxel(Box::cell(at), {}));
      work.add(at, static_cast<double>(part.size()) * (1 + added_work(structure, bulk, mixture, at)));
    }
  }
  domain.communicator.sum(work.bins());
  return work.within(domain.grid.whole()) > cells * (1 + kLeastAddedWork) ? std::optional(work) : std::nullopt;
}

double medium_bytes(const Structure& structure, const Box& owned, double real_bytes, int copies) {
  const BulkMaterials bulk(structure);
  const auto each = [&](int number) {
    const Material& material = structure.materials()[number];
    const double poles = bulk.holds(number) ? 0 : listed_poles(material);
    return (material.varies() ? 4 * real_bytes : 0) +
           (material.has_off_diagonal() ? 3 * (sizeof(CoupledEdge) + structure.parts() * real_bytes) : 0) +
           (poles > 0 ? 3 * (sizeof(Site) + 2 * real_bytes * poles + structure.parts() * real_bytes * (1 + 2 * poles))
                      : 0);
  };
  double bytes =
      copies * structure.parts() * 3 * bulk.states() * real_bytes * static_cast<double>((bulk.rows() & owned).size());
  double covered = 0;  // By later objects.
  for (std::size_t n = structure.scene().solids.size(); n-- > 0;) {
    const Solid* solid = structure.scene().solids[n];
    const auto cells = static_cast<double>((cells_round(structure, *solid) & owned).size());
    if (solid->is_upright_box()) bytes += each(solid->material) * std::max(cells - covered, 0.0);
    covered += cells;
  }
  return bytes + each(structure.scene().background) * std::max(static_cast<double>(owned.size()) - covered, 0.0);
}

}  // namespace undula::maxwell
