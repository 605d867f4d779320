#include "src/solvers/wigner/automatic/padding.hpp"

#include "src/solvers/wigner/automatic/growing_mesh.hpp"
#include "src/solvers/wigner/automatic/resampling.hpp"

namespace undula::wigner {

Misfits misfits_between(Wigner& plain, Wigner& padded) {
  PhaseSpace& space = padded.toolkit().space;
  const State apart = space.make_state();
  resample(plain.toolkit().space, plain.reading().state(), space, apart);
  space.combine(apart, 1, -1, padded.reading().state());
  Reading difference = padded.toolkit().read(apart);
  Misfits misfits{difference.peak() / padded.reading().peak(), {}};
  for (int a = 0, dimension = space.grid().dimension(); a < dimension; ++a) {
    misfits.marginals.push_back(std::ranges::max(density_along(difference, a, dimension)) /
                                std::ranges::max(density_along(padded.reading(), a, dimension)));
  }
  return misfits;
}

}  // namespace undula::wigner
