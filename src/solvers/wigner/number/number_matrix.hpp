// Operators among the lowest number states of one or two modes.
#pragma once

#include <Eigen/Core>
#include <array>

#include "src/mesh/failure.hpp"

namespace undula::wigner {

/// The counts of each mode's states. |n1, n2⟩ has the index n1 × sizes[1] + n2, and a lone mode has sizes[1] = 1.
using Sizes = std::array<int, 2>;
inline constexpr int kMostNumberStates = 2048;

inline int count_of(const Sizes& sizes) { return sizes[0] * sizes[1]; }

/// Sizes that leave `margin` states of each mode above those that are `held`: the same if they do, and else larger
/// ones, if possible within `most` states.
Sizes with_room(const Sizes& sizes, const Sizes& held, int freedoms, int margin, int most = kMostNumberStates);

/// A density matrix, or another that the master equation moves.
struct NumberMatrix {
  Sizes sizes{1, 1};
  Eigen::MatrixXcd values;

  /// Cut off, or filled up with zeros.
  NumberMatrix resized(const Sizes& wanted) const;
  double largest() const { return std::sqrt(values.cwiseAbs2().maxCoeff()); }
  /// The fewest states that hold all elements above `floor`.
  Sizes filled(double floor) const;
  Sizes roomy(int freedoms, double floor, int margin, int most = kMostNumberStates) const {
    return with_room(sizes, filled(floor), freedoms, margin, most);
  }
};

/// The share of a matrix's largest element below which others count as nothing. Two modes can afford less.
inline double faintest_share(int freedoms) { return freedoms == 1 ? 1e-8 : 1e-6; }

std::string too_many_states(int most);

}  // namespace undula::wigner
