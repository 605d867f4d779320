#include "src/solvers/wigner/number/number_matrix.hpp"

#include <fmt/format.h>

namespace undula::wigner {

NumberMatrix NumberMatrix::resized(const Sizes& wanted) const {
  NumberMatrix other{wanted, Eigen::MatrixXcd::Zero(count_of(wanted), count_of(wanted))};
  const Sizes both{std::min(sizes[0], wanted[0]), std::min(sizes[1], wanted[1])};
  for (int n = 0; n < both[0]; ++n) {
    for (int m = 0; m < both[0]; ++m) {
      other.values.block(m * wanted[1], n * wanted[1], both[1], both[1]) =
          values.block(m * sizes[1], n * sizes[1], both[1], both[1]);
    }
  }
  return other;
}

Sizes NumberMatrix::filled(double floor) const {
  Sizes least{1, 1};
  for (int state = count_of(sizes) - 1; state >= 0; --state) {
    const Sizes with{std::max(least[0], state / sizes[1] + 1), std::max(least[1], state % sizes[1] + 1)};
    if (with == least) continue;
    if (values.col(state).cwiseAbs2().cwiseMax(values.row(state).cwiseAbs2().transpose()).maxCoeff() > floor * floor)
      least = with;
  }
  return least;
}

Sizes with_room(const Sizes& sizes, const Sizes& held, int freedoms, int margin, int most) {
  Sizes ample = sizes;
  Sizes least = sizes;
  for (int n = 0; n < freedoms; ++n) {
    if (held[n] + margin <= sizes[n]) continue;
    least[n] = held[n] + margin;
    ample[n] = least[n] + 1 + sizes[n] / (4 * freedoms);
  }
  return count_of(ample) <= most ? ample : least;
}

std::string too_many_states(int most) {
  return fmt::format("it takes more than {} number states, which is the limit", most);
}

}  // namespace undula::wigner
