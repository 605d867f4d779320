#include "src/solvers/wigner/initial.hpp"

#include <fmt/format.h>

#include "src/formula/algebra.hpp"
#include "src/formula/jumps.hpp"
#include "src/solvers/wigner/number/conversion.hpp"
#include "src/solvers/wigner/number/steady_state.hpp"

namespace undula::wigner {
namespace {

Quantity gaussian(const Initial& initial) {
  const std::size_t freedoms = initial.width.size();
  Formula exponent;
  for (std::size_t a = 0; a < 2 * freedoms; ++a) {
    const double width = a < freedoms ? initial.width[a] : initial.momentum_width[a - freedoms];
    exponent += squared((variable(static_cast<int>(a)) - initial.center[a]) / width);
  }
  return Quantity(call(Op::exp, -0.5 * exponent));
}

/// Momenta outside the box come back into it, and leave no tail. ⟨p⟩ and ⟨p²⟩ of ψ itself show them.
void require_true_momenta(const Toolkit& toolkit, Reading& reading) {
  const Wavefunction& psi = toolkit.input.initial.psi.formulas();
  PhaseSpace& space = toolkit.space;
  const SplineTable table = toolkit.input.initial.psi.table(space.domain().stream);
  const auto integral = [&](const Formula& f) {
    return space.integral({f, table.splines()}, 0, location_of(space.grid(), Side::x));
  };
  const double norm = integral(squared(psi.real) + squared(psi.imaginary));
  for (int n = 0; n < space.freedoms(); ++n) {
    // −iħ ∂ψ/∂x is (a + ib) exp(i phase).
    const Formula turning = derivative(psi.phase, n);
    const Formula a = toolkit.input.hbar * (derivative(psi.imaginary, n) + psi.real * turning);
    const Formula b = toolkit.input.hbar * (psi.imaginary * turning - derivative(psi.real, n));
    const double mean = integral(psi.real * a + psi.imaginary * b) / norm;
    const double size = std::sqrt(integral(squared(a) + squared(b)) / norm);
    const int p = space.axis(Side::p, n);
    const Axis& axis = space.grid().axes[p];
    const double error = std::max(std::abs(mean - reading.mean({variable(p)}, 0)),
                                  std::abs(size - std::sqrt(reading.mean({squared(variable(p))}, 0))));
    if (!(error > 10 * toolkit.input.tail_limit * (axis.upper() - axis.lower()))) continue;
    toolkit.refuse(
        fmt::format("the state does not fit the box: {0} has a mean of {1:.4g} and a root mean square of {2:.4g}; move "
                    "mesh.lower and mesh.upper apart along {0}",
                    axis.name(), mean, size));
  }
}

}  // namespace

/// The transform of W along p is ψ(x − ħθ/2) ψ*(x + ħθ/2), so that is the multiplier that makes W of a δ(p).
void paint_wavefunction(const Toolkit& toolkit, const State& state, const Wavefunction& psi, const Spline* table) {
  PhaseSpace& space = toolkit.space;
  const Hamiltonian frame{space.freedoms(), toolkit.input.hbar};
  const Formula modulus = call(Op::hypot, psi.real, psi.imaginary);
  const Formula argument = call(Op::atan2, psi.imaginary, psi.real) + psi.phase;
  Multiplier coherences{Side::p, frame.shifted(modulus, Side::x, -1) * frame.shifted(modulus, Side::x, 1),
                        frame.shifted(argument, Side::x, -1) - frame.shifted(argument, Side::x, 1), table};
  Box lowest = space.grid().whole();
  for (int n = 0; n < space.freedoms(); ++n) {
    const int p = space.axis(Side::p, n);
    lowest = lowest.with(p, 0, 1);
    coherences.phase += space.grid().axes[p].lower() * variable(wave_variable(space.freedoms(), n));
  }
  space.combine(state, 0, 0);
  space.combine(state, 0, 1, {}, lowest);
  toolkit.transforms.apply(coherences, state);
}

void paint_wavefunction(const Toolkit& toolkit, const State& state, const GivenWavefunction& psi) {
  Stream& stream = toolkit.space.domain().stream;
  const SplineTable table = psi.table(stream);
  paint_wavefunction(toolkit, state, psi.formulas(), table.splines());
  stream.synchronize();
}

double normalize(const Toolkit& toolkit, Reading& reading) {
  reading.forget();
  const double norm = reading.norm();
  if (!(norm > 0) || !std::isfinite(norm)) {
    toolkit.refuse(
        fmt::format("the state does not fit the box: its integral over {} is {:.3g}{}",
                    toolkit.space.grid().describe_box(), std::isnan(norm) ? NAN : norm,
                    toolkit.input.initial.is_cooled()
                        ? "; H must rise towards the edges and beyond, and initial.step must be small beside 1 / H"
                        : ""));
  }
  toolkit.space.combine(reading.state(), 1 / norm, 0);
  reading.forget();
  return norm;
}

std::string Toolkit::explain(const Tail& tail, bool is_initial) const {
  if (input.follows && !is_initial) {
    return fmt::format(
        "the state is too far from a Gaussian for the cells: it has a tail of {:.2g} of its peak; raise mesh.cells "
        "along {}",
        tail.size, space.grid().axes[tail.axis].name());
  }
  std::string problem = tail.explain(space.grid());
  if (is_initial && input.initial.w.is_resampled())
    return problem + ", unless the array's own samples are too far apart for the state, or cut it off";
  // A jump gives the state momenta that fall off only as a power.
  const bool is_of_momenta = tail.is_spectral == (tail.axis < space.freedoms());
  if (!is_of_momenta || input.is_classical || (is_initial && !input.initial.is_cooled())) return problem;
  const bool is_in_potential = may_jump_in_space(input.potential(is_initial).formula());
  if (!is_in_potential && (is_initial || !may_jump_in_space(input.absorber))) return problem;
  return fmt::format("{}; if {} jumps in space, that gains little, so smooth it, as with tanh", problem,
                     is_in_potential ? input.path_of(Side::x, is_initial) : "system.absorber");
}

void require_fit(const Toolkit& toolkit, Reading& reading, const std::string& which) {
  const Tail largest = toolkit.largest_tail(reading);
  if (largest.size <= toolkit.input.tail_limit) return;
  const std::string problem = "it does not fit the grid: " + which + toolkit.explain(largest, true);
  toolkit.refuse(toolkit.facts.falls_outside ? problem + ". " + kFallsOutside : problem);
}

Prepared prepare_state(const Toolkit& toolkit, Reading& reading) {
  const Initial& initial = toolkit.input.initial;
  if (initial.is_cooled()) return cool_state(toolkit, reading);
  const Domain& domain = toolkit.space.domain();
  Prepared prepared;
  if (initial.kind == Kind::wavefunction) {
    paint_wavefunction(toolkit, reading.state(), initial.psi);
  } else if (initial.kind >= Kind::ket) {
    prepared.matrix = initial.kind == Kind::steady ? std::make_shared<NumberMatrix>(find_steady_state(toolkit))
                                                   : initial.number_states.matrix();
  } else if (initial.kind == Kind::homodyne) {
    const Homodyne::Fit fit = initial.homodyne.reconstruct();
    if (fit.is_impossible) toolkit.refuse(fit.doubt);
    if (!fit.doubt.empty()) toolkit.warnings.push_back(fit.doubt);
    prepared.results = {{"homodyne_chi_squared", fit.chi_squared}, {"homodyne_log_likelihood", fit.log_likelihood}};
    prepared.matrix = fit.rho;
  } else if (initial.kind == Kind::function) {
    initial.w.fill(domain, toolkit.start, toolkit.space.view(reading.state()));
  } else {
    gaussian(initial).fill(domain, domain.owned(), toolkit.start, toolkit.space.view(reading.state()));
  }
  if (prepared.matrix) paint_matrix(toolkit.space, toolkit.input.vacua(), *prepared.matrix, reading.state());
  if (initial.normalizes) normalize(toolkit, reading);
  require_fit(toolkit, reading);
  if (initial.kind == Kind::wavefunction) require_true_momenta(toolkit, reading);
  return prepared;
}

}  // namespace undula::wigner
