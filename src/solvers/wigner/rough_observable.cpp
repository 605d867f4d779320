#include "src/solvers/wigner/rough_observable.hpp"

#include <bit>
#include <complex>

#include "src/device/fft.hpp"
#include "src/formula/algebra.hpp"
#include "src/formula/jumps.hpp"

namespace undula::wigner {
namespace {

using Spectrum = std::vector<std::complex<double>>;

/// A formula's part in the wave numbers of a `box` of the grid, from its samples on a power of two of shifted grids.
/// The shifts form a lattice that divides a cell evenly along each axis.
Spectrum band_limited(const Formula& formula, const Spline* table, const Grid& grid, const Box& box, int shifts) {
  constexpr std::array kStrides{1.0, 0.6180, 0.4142, 0.7321};
  Fft::Layout layout{.count = 1, .is_double = true};
  for (int a = grid.dimension() - 1; a >= 0; --a) layout.shape.push_back(box.extent(a));
  const std::unique_ptr<Fft> fft = make_host_fft(layout);
  const std::int64_t size = box.size();
  Spectrum samples(size);
  Spectrum sum(size);
  for (int shift = 0; shift < shifts; ++shift) {
    std::array<double, kMaxAxes> shares{};
    std::array<Spectrum, kMaxAxes> phases;
    for (int a = 0; a < grid.dimension(); ++a) {
      shares[a] = (shift * (static_cast<int>(kStrides[a] * shifts) | 1) % shifts + 0.5) / shifts;
      for (int n = 0, cells = box.extent(a); n < cells; ++n)
        phases[a].push_back(
            std::polar(1.0, -2 * std::numbers::pi * (2 * n < cells ? n : n - cells) * shares[a] / cells));
    }
    for (std::int64_t cell = 0; cell < size; ++cell) {
      const Index at = box.index(cell);
      Variables point{};
      for (int a = 0; a < grid.dimension(); ++a)
        point[a] = grid.axes[a].lower() + (at[a] + shares[a]) * grid.axes[a].spacing();
      samples[cell] = evaluate(formula, point, table) / static_cast<double>(size * shifts);
    }
    fft->transform(samples.data(), Direction::forward);
    for (std::int64_t cell = 0; cell < size; ++cell) {
      const Index at = box.index(cell);
      for (int a = 0; a < grid.dimension(); ++a) samples[cell] *= phases[a][at[a]];
      sum[cell] += samples[cell];
    }
  }
  fft->transform(sum.data(), Direction::inverse);
  return sum;
}

}  // namespace

bool RoughObservable::is_needed(const Formula& formula, const Input& input, const Grid& grid) {
  if (input.offset_charge && formula.uses(1)) return false;  // Charges are whole, so their sum is exact.
  try {
    return may_kink_in_space(formula, grid.dimension());
  } catch (const FormulaError&) {
    return false;
  }
}

RoughObservable::RoughObservable(Formula formula, const Toolkit& toolkit)
    : formula_(std::move(formula)), toolkit_(toolkit) {}

double RoughObservable::mean(Reading& reading, double time) {
  PhaseSpace& space = toolkit_.space;
  if (!weights_ || varies()) {
    const Formula on_mesh = reading.frame().on_mesh(at_time(formula_, time));
    Box used = space.grid().whole();
    for (int a = 0; a < space.grid().dimension(); ++a) used = on_mesh.uses(a) ? used : used.with(a, 0, 1);
    const std::int64_t samples = varies() ? 1 << 19 : 1 << 24;
    const unsigned shifts =
        std::bit_floor(static_cast<unsigned>(std::clamp<std::int64_t>(samples / used.size(), 4, 4096)));
    const HostSplines table = toolkit_.input.potential(false).host_table();
    const Spectrum limited = band_limited(on_mesh, table.splines(), space.grid(), used, static_cast<int>(shifts));

    const Box owned = space.domain().owned();
    const double planck_cell = reading.planck_cell(space.freedoms());
    std::vector<double> own(owned.size());
    for (std::int64_t cell = 0; cell < owned.size(); ++cell) {
      Index at = owned.index(cell);
      for (int a = 0; a < kMaxAxes; ++a) at[a] = std::min(at[a], used.upper[a] - 1);
      own[cell] = View<const std::complex<double>>::dense(limited.data(), used)[at].real() / planck_cell;
    }
    if (!weights_) weights_ = space.make_state();
    space.write(weights_, own);
  }
  return reading.overlap(weights_) * reading.survivor_scale();
}

}  // namespace undula::wigner
