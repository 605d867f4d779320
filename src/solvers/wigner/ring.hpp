// A coordinate that closes on itself, such as the phase of a transmon.
#pragma once

#include "src/solvers/wigner/input.hpp"

namespace undula::wigner {

/// On a ring of length L, W lies on the rows p = n πħ / L. This gives the grid those from one whole charge to another.
/// They are odd in number, as they must be: points on opposite sides of the ring would else meet in a Nyquist mode.
/// Throws InputError.
void lay_out_ring(Grid& grid, double hbar);

/// Throws InputError unless a function of x repeats with the ring. `table` is in host memory.
void require_periodic(const Formula& function, const Spline* table, const Axis& x, double time);

}  // namespace undula::wigner
