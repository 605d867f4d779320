#include "src/solvers/maxwell/adjoint/readings.hpp"

#include "src/mesh/folding.hpp"
#include "src/mesh/interpolation.hpp"

namespace undula::maxwell {

void Readings::add(int component, Index at, double omega, Phasor weight) {
  if (weight == 0.0 || (components_ >> component & 1U) == 0) return;
  if (!odd_[component]) {
    odd_[component] = structure_.given_field(component).odd;
    odd_in_folds_[component] = structure_.field(component).odd;
  }
  const Grid& grid = structure_.grid();
  weight *= structure_.fold(at);
  for (int a = 0; a < grid.dimension(); ++a) {
    const Axis& axis = grid.axes[a];
    const undula::Place place = place_of(component, a);
    const Image image = axis.image(place, at[a]);
    at[a] = image.index;
    if (changes_sign(image, (*odd_[component])[a])) weight = -weight;
    if (at[a] < axis.begin() || at[a] >= axis.end(place) || is_held_at_zero(axis, place, (*odd_[component])[a], at[a]))
      return;
    if (!structure_.is_mirrored(a)) continue;
    // The run has the lower half, and what drives that drives its image too.
    const int other = axis.image(place, index_sum(axis, place) - at[a]).index;
    if (other != at[a]) weight /= other < at[a] && (*odd_in_folds_[component])[a][1] ? -2 : 2;
    at[a] = std::min(at[a], other);
  }
  const std::int64_t key = View<char>::dense(nullptr, grid.whole()).offset(at) * kComponents + component;
  const auto [entry, is_new] = numbers_.try_emplace(key, places_.size());
  if (is_new) {
    places_.push_back({component, at});
    weights_.resize(places_.size() * omegas_.size());
  }
  const auto frequency = std::ranges::lower_bound(omegas_, omega * (1 - 1e-9)) - omegas_.begin();
  weights_[entry->second * omegas_.size() + frequency] += weight;
}

double volume_of(const Grid& grid, int component, const Index& at) {
  double volume = 1;
  for (int a = 0; a < grid.dimension(); ++a) volume *= grid.axes[a].weight(place_of(component, a), at[a]);
  return volume;
}

}  // namespace undula::maxwell
