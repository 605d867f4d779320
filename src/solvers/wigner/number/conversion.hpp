// Between W and the density matrix in number states. Each function is collective.
//
// With X ± y = (u ± v) / √2, the product ψ_m(X + y) ψ_n(X − y) of two Hermite functions is what a balanced beam
// splitter makes of |m, n⟩: a sum of ψ_j(u) ψ_k(v) with j + k = m + n. The Fourier transform over y leaves each ψ_k as
// it is, but for (−i)^k. So W = Σ C_jk ψ_j(√2 X) ψ_k(√2 P) / √π, where C is ρ turned within each shell m + n.
#pragma once

#include "src/solvers/wigner/number/number_matrix.hpp"
#include "src/solvers/wigner/setup.hpp"

namespace undula::wigner {

void paint_matrix(PhaseSpace& space, const Vacua& vacua, const NumberMatrix& matrix, const State& state);

/// The elements of the state among those number states.
NumberMatrix project_state(PhaseSpace& space, const Vacua& vacua, const State& state, const Sizes& sizes);

/// For each mode, the states that reach as far from the origin as the box does along an axis; at most `most` in all.
Sizes states_in_box(const Grid& grid, const Vacua& vacua, int most);

/// A matrix, and the share of its largest element below which it is noise.
struct WholeMatrix {
  NumberMatrix matrix;
  double faintest = 0;
};

/// All of the state that has just been prepared. Throws InputError if that takes too many.
WholeMatrix initial_matrix(const Toolkit& toolkit, Reading& reading, const Prepared& prepared);

}  // namespace undula::wigner
