#include "src/solvers/wigner/automatic/resampling.hpp"

#include <Eigen/Core>

#include "src/device/threads.hpp"

namespace undula::wigner {
namespace {

/// Fixed, so that no bit depends on the count of threads.
constexpr int kNodesAtOnce = 16;

/// `values` have `from` as their fastest axis. The result has `to` as its slowest.
std::vector<double> resampled_and_turned(const std::vector<double>& values, const Axis& from, const Axis& to) {
  const auto rest = std::ssize(values) / from.cells();
  const Eigen::Map<const Eigen::MatrixXd> lines(values.data(), from.cells(), rest);
  std::vector<double> turned(rest * to.cells());
  Eigen::Map<Eigen::MatrixXd> out(turned.data(), rest, to.cells());
  if (from.cells() == to.cells() && from.lower() == to.lower() && from.upper() == to.upper()) {
    out = lines.transpose();
    return turned;
  }
  in_parallel(ceil_div(to.cells(), kNodesAtOnce), [&](std::size_t block) {
    const int first = static_cast<int>(block) * kNodesAtOnce;
    Eigen::MatrixXd weights = Eigen::MatrixXd::Zero(from.cells(), std::min(kNodesAtOnce, to.cells() - first));
    for (int node = 0; node < weights.cols(); ++node) {
      const double place = (to.coordinate(Place::node, first + node) - from.lower()) / from.spacing();
      for (int n = 0; n < from.cells() && place >= 0 && place < from.cells(); ++n)
        weights(n, node) = fourier_weight(std::remainder(place - n, from.cells()), from.cells());
    }
    if (!weights.isZero(0)) out.middleCols(first, weights.cols()).noalias() = lines.transpose() * weights;
  });
  return turned;
}

/// Ranks share out the slowest axis, so each one's cells follow each other.
std::int64_t first_owned(const Domain& domain) {
  return View<char>::dense(nullptr, domain.grid.whole()).offset(domain.owned().lower);
}

}  // namespace

void resample(PhaseSpace& old_space, const State& from, PhaseSpace& new_space, const State& to) {
  std::vector<double> values(old_space.grid().whole().size());
  std::ranges::copy(old_space.read(from), values.begin() + first_owned(old_space.domain()));
  old_space.domain().communicator.sum(values);
  for (int a = 0; a < old_space.grid().dimension(); ++a)
    values = resampled_and_turned(values, old_space.grid().axes[a], new_space.grid().axes[a]);
  new_space.write(to, std::span(values).subspan(first_owned(new_space.domain()), new_space.domain().owned().size()));
}

}  // namespace undula::wigner
