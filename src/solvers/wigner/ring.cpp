#include "src/solvers/wigner/ring.hpp"

#include <fmt/format.h>

namespace undula::wigner {

void lay_out_ring(Grid& grid, double hbar) {
  constexpr double kMostCharges = 1024;
  if (freedoms_of(grid) > 1) throw InputError("a ring has one degree of freedom, and this mesh has two");
  Axis& p = grid.axes[1];
  const double charge = 2 * std::numbers::pi * hbar / (grid.axes[0].upper() - grid.axes[0].lower());
  const double least = std::floor(p.lower() / charge + 1e-9);
  const double most = std::ceil(p.upper() / charge - 1e-9);
  if (most - least >= kMostCharges || most - least < 4) {
    throw InputError(fmt::format("the box spans {:.0f} charges of {:.4g} along p; expected 5 to {}", most - least + 1,
                                 charge, kMostCharges));
  }
  p = Axis(p.name(), least * charge, (most + 0.5) * charge, 2 * static_cast<int>(most - least) + 1);
}

void require_periodic(const Formula& function, const Spline* table, const Axis& x, double time) {
  const double length = x.upper() - x.lower();
  double largest = 0;
  double mismatch = 0;
  for (int n = 0; n < x.cells(); ++n) {
    const double below = x.lower() - length / 2 + (n + std::numbers::inv_pi) * x.spacing();
    const double value = evaluate(function, {below + length, 0, 0, 0, time}, table);
    largest = std::max(largest, std::abs(value));
    mismatch = std::max(mismatch, std::abs(value - evaluate(function, {below, 0, 0, 0, time}, table)));
  }
  if (mismatch <= 1e-6 * largest) return;
  throw InputError(fmt::format(
      "must repeat with the ring, whose length is {:.9g}, but changes by up to {:.3g} in a turn", length, mismatch));
}

}  // namespace undula::wigner
