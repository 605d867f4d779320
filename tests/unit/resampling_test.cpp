// A Wigner function on a mesh that has grown. It also runs under mpirun.
#include "src/solvers/wigner/automatic/resampling.hpp"

#include <gtest/gtest.h>

#include "src/device/launch.hpp"

namespace undula::wigner {
namespace {

Grid box_of_cells(double lower, double upper, int along_x, int along_p) {
  Grid grid;
  for (const int count : {along_x, along_p})
    grid.axes.emplace_back("q", lower, upper, count).ends = {{{Edge::periodic}, {Edge::periodic}}};
  return grid;
}

/// A leaning Gaussian with fringes, on this rank's cells.
std::vector<double> fringed_state(const Domain& domain) {
  std::vector<double> values;
  for (std::int64_t n = 0; n < domain.owned().size(); ++n) {
    const Index at = domain.owned().index(n);
    const double x = domain.grid.axes[0].coordinate(Place::node, at[0]);
    const double p = domain.grid.axes[1].coordinate(Place::node, at[1]);
    values.push_back(std::exp(-x * x - (p - 0.3 * x - 0.5) * (p - 0.3 * x - 0.5)) * std::cos(3 * p + x));
  }
  return values;
}

TEST(Ranks, AStateKeepsItsValuesOnAWiderAndFinerMesh) {
  const Communicator ranks = Communicator::world();
  const std::unique_ptr<Device> device = open_cpu(1, nullptr);
  const std::unique_ptr<Stream> stream = device->make_stream(false);
  const auto domain_of = [&](const Grid& grid) {
    return Domain{grid, Partition(grid.whole(), {1, ranks.size(), 1, 1}), ranks, *stream,
                  choose_transport(ranks, *device, "auto")};
  };
  const Domain first = domain_of(box_of_cells(-7, 7, 64, 72));
  PhaseSpace old_space(first, true);
  const State from = old_space.make_state();
  old_space.write(from, fringed_state(first));
  for (const Grid& grid : {box_of_cells(-7, 7, 64, 96), box_of_cells(-8.3, 23, 160, 135)}) {
    const Domain grown = domain_of(grid);
    PhaseSpace new_space(grown, true);
    const State to = new_space.make_state();
    resample(old_space, from, new_space, to);
    const std::vector<double> found = new_space.read(to);
    const std::vector<double> exact = fringed_state(grown);
    double worst = 0;
    for (std::size_t n = 0; n < exact.size(); ++n) worst = std::max(worst, std::abs(found[n] - exact[n]));
    EXPECT_LT(worst, 1e-12);
  }
}

}  // namespace
}  // namespace undula::wigner
