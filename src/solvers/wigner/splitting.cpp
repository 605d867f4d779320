#include "src/solvers/wigner/splitting.hpp"

#include <numbers>

#include "src/formula/algebra.hpp"
#include "src/solvers/wigner/uniform_force.hpp"

namespace undula::wigner {
namespace {

using Operators = std::vector<std::shared_ptr<Operator>>;

/// Over a length h, a sub-step multiplies by exp(h (i turning − decay)).
struct Rates {
  Side side;  ///< Whose axes are transformed.
  Formula turning = 0;
  Formula decay = 0;
  std::optional<Multiplier::Drift> drift = {};  ///< Of the turning.
};

/// Works its multiplier out at each use.
class Untabulated final : public Operator {
 public:
  Untabulated(Transforms& transforms, Multiplier multiplier)
      : transforms_(transforms), multiplier_(std::move(multiplier)) {}

  void apply(const State& state, double time) override {
    const auto& [side, size, phase, table, drift] = multiplier_;
    transforms_.apply({side, at_time(size, time), at_time(phase, time), table}, state);
  }

 private:
  Transforms& transforms_;
  Multiplier multiplier_;
};

std::shared_ptr<Operator> over(Transforms& transforms, const Hamiltonian& hamiltonian, const Scheme& scheme,
                               const Rates& rates, double h) {
  Multiplier multiplier{rates.side, call(Op::exp, -h * rates.decay), h * rates.turning, hamiltonian.table};
  if (rates.drift)
    multiplier.drift = {
        h * rates.drift->steady, {h * rates.drift->shifts[0], h * rates.drift->shifts[1]}, hamiltonian.host_table};
  if (scheme.keeps_tables) return transforms.make(std::move(multiplier));
  return std::make_shared<Untabulated>(transforms, std::move(multiplier));
}

/// f₋ + f₊, for f of the coordinates of `side`.
Formula sum_of_both(const Hamiltonian& hamiltonian, const Formula& f, Side side) {
  if (hamiltonian.is_classical) return 2 * hamiltonian.shifted(f, side, 0);
  return hamiltonian.shifted(f, side, -1) + hamiltonian.shifted(f, side, 1);
}

/// (f₊ − f₋) / ħ, for the part f of H on `side`. That is k·∇f in the classical limit, and for a quadratic f.
Formula difference_of_both(const Hamiltonian& hamiltonian, Side side) {
  const Formula& f = hamiltonian.energy(side);
  if (!hamiltonian.is_classical && (side == Side::x || !hamiltonian.inverse_mass()))
    return (hamiltonian.shifted(f, side, 1) - hamiltonian.shifted(f, side, -1)) / hamiltonian.hbar;
  Formula sum;
  for (int n = 0; n < hamiltonian.freedoms; ++n) {
    sum += hamiltonian.shifted(far_derivative(f, hamiltonian.axis(side, n)), side, 0) *
           variable(wave_variable(hamiltonian.freedoms, n));
  }
  return sum;
}

Rates potential_rates(const Hamiltonian& hamiltonian, const Environment& environment) {
  Rates rates{Side::p, difference_of_both(hamiltonian, Side::x),
              sum_of_both(hamiltonian, environment.absorber, Side::x) / hamiltonian.hbar};
  for (int n = 0; n < hamiltonian.freedoms; ++n) {
    const Damping& damping = environment.axes[hamiltonian.axis(Side::p, n)];
    if (damping.drag == 0) rates.decay += damping.diffusion * squared(variable(wave_variable(hamiltonian.freedoms, n)));
  }
  if (const std::optional<UniformForce> force = uniform_force(hamiltonian)) {
    Hamiltonian steady = hamiltonian;
    steady.potential = force->steady;
    rates.drift = {difference_of_both(steady, Side::x), force->slopes};
  }
  return rates;
}

/// Σ M⁻¹_ij term(i, j)
template <class Term>
Formula over_masses(const Hamiltonian& hamiltonian, const Term& term) {
  const Hamiltonian::InverseMass inverse = hamiltonian.inverse_mass().value();
  Formula sum;
  for (int i = 0; i < hamiltonian.freedoms; ++i) {
    for (int j = 0; j < hamiltonian.freedoms; ++j) sum += inverse[i][j] != 0 ? inverse[i][j] * term(i, j) : 0;
  }
  return sum;
}

/// With Ψ = turning + i decay, the middle stage of order 4 takes Ψ − dt² ∂Ψ/∂x M⁻¹ ∂Ψ/∂θ / 24. For V alone that is
/// V − dt² |∇V|² / 48m. A decay that this makes negative would amplify rounding errors.
Rates with_force_gradient(const Hamiltonian& hamiltonian, const Rates& rates, double dt) {
  const auto product = [&](const Formula& a, const Formula& b) {
    return dt * dt / 24 * over_masses(hamiltonian, [&](int i, int j) {
             return far_derivative(a, line_variable(i)) * far_derivative(b, wave_variable(hamiltonian.freedoms, j));
           });
  };
  const auto& [side, turning, decay, drift] = rates;
  return {side, turning - product(turning, turning) + product(decay, decay),
          call(Op::max, decay - product(turning, decay) - product(decay, turning), 0)};
}

/// Order 2 is V(½) K(1) V(½). Order 4, for which there is a `middle`, is Suzuki and Chin's
/// V(⅙) K(½) Ṽ(⅔) K(½) V(⅙).
Splitting split(Transforms& transforms, const Hamiltonian& hamiltonian, const Rates& potential, const Rates& kinetic,
                const std::optional<Rates>& middle, const Scheme& scheme, double h) {
  const auto stage = [&](const Rates& rates, double share) {
    return over(transforms, hamiltonian, scheme, rates, share * h);
  };
  const double edge = middle ? 1.0 / 6 : 0.5;
  Splitting splitting{{stage(potential, edge)}, {}, {{stage(kinetic, middle ? 0.5 : 1), 0.5}}};
  if (scheme.merges_steps) splitting.joint = {stage(potential, 2 * edge)};
  if (middle) splitting.inner = {splitting.inner[0], {stage(*middle, 2.0 / 3), 0.5}, splitting.inner[0]};
  return splitting;
}

Operators dampers(Transforms& transforms, const Hamiltonian& hamiltonian, const Environment& environment, Side side,
                  double h) {
  Operators all;
  for (int n = 0; n < hamiltonian.freedoms; ++n) {
    const Damping& damping = environment.axes[hamiltonian.axis(side, n)];
    if (damping.drag > 0) all.push_back(transforms.make(damping, h));
  }
  return all;
}

/// A damper takes a spectrum B(λ) to a multiple of B(rλ). So K(½) F_x(1) K(½) is F_x(1), and then the mean of the
/// `kinetic` rates at λ and at rλ.
Rates across_dampers(const Hamiltonian& hamiltonian, const Environment& environment, const Rates& kinetic, double dt) {
  Substitutes shrunk;
  for (int n = 0; n < hamiltonian.freedoms; ++n) {
    const int wave = wave_variable(hamiltonian.freedoms, n);
    shrunk[wave] = std::exp(-environment.axes[hamiltonian.axis(Side::x, n)].drag * dt) * variable(wave);
  }
  return {kinetic.side, (kinetic.turning + substitute(kinetic.turning, shrunk)) / 2};
}

/// A stage's rates in coordinates that have shrunk with the drag for a `time`, and so do not feel it.
Rates in_shrunk_coordinates(const Hamiltonian& hamiltonian, const Environment& environment, const Rates& rates,
                            double time) {
  Substitutes laboratory;
  for (int n = 0; n < hamiltonian.freedoms; ++n) {
    const auto drag = [&](Side side) { return environment.axes[hamiltonian.axis(side, n)].drag; };
    const int wave = wave_variable(hamiltonian.freedoms, n);
    laboratory[line_variable(n)] = std::exp(-drag(other(rates.side)) * time) * variable(line_variable(n));
    laboratory[wave] = std::exp(drag(rates.side) * time) * variable(wave);
  }
  return {rates.side, substitute(rates.turning, laboratory), substitute(rates.decay, laboratory)};
}

/// Order 4 under a drag. In shrinking coordinates there are only multipliers, which vary within the step, and one
/// dilation of each axis then leads back to the laboratory.
Splitting split_under_drag(Transforms& transforms, const Hamiltonian& hamiltonian, Environment environment,
                           Rates kinetic, const Scheme& scheme, double dt) {
  Environment undragged = environment;
  for (Damping& axis : undragged.axes) axis.drag = 0;
  const Rates potential = potential_rates(hamiltonian, undragged);
  Rates middle = with_force_gradient(hamiltonian, potential, dt);
  for (int n = 0; n < hamiltonian.freedoms; ++n) {
    // Diffusion along x goes with K, and adds its own term to the gradient.
    const double diffusion = environment.axes[hamiltonian.axis(Side::x, n)].diffusion;
    if (diffusion == 0) continue;
    kinetic.decay += diffusion * squared(variable(wave_variable(hamiltonian.freedoms, n)));
    const Formula of_turning = far_derivative(potential.turning, line_variable(n));
    const Formula of_decay = far_derivative(potential.decay, line_variable(n));
    const double weight = diffusion * dt * dt / 24;
    middle.turning += 2 * weight * of_turning * of_decay;
    middle.decay = call(Op::max, middle.decay + weight * (squared(of_decay) - squared(of_turning)), 0);
  }
  const auto stage = [&](const Rates& rates, double share) {
    return over(transforms, hamiltonian, scheme, rates, share * dt);
  };
  const auto half_drift = [&](double when) {  // By Gauss's rule.
    const auto [early, late] = std::array{when - std::numbers::inv_sqrt3 / 4, when + std::numbers::inv_sqrt3 / 4};
    const Rates first = in_shrunk_coordinates(hamiltonian, environment, kinetic, early * dt);
    const Rates second = in_shrunk_coordinates(hamiltonian, environment, kinetic, late * dt);
    return Splitting::Stage{stage({Side::x, first.turning + second.turning, first.decay + second.decay}, 0.25), 0.5};
  };
  Splitting splitting{{stage(potential, 1.0 / 6)},
                      {},
                      {half_drift(0.25),
                       {stage(in_shrunk_coordinates(hamiltonian, environment, middle, dt / 2), 2.0 / 3), 0.5},
                       half_drift(0.75)}};
  if (scheme.merges_steps) splitting.joint = {stage(potential, 1.0 / 3)};
  for (Damping& axis : environment.axes) axis.diffusion = 0;
  for (const Side side : {Side::x, Side::p}) {
    for (const auto& dilation : dampers(transforms, hamiltonian, environment, side, dt))
      splitting.inner.push_back({dilation});
  }
  return splitting;
}

}  // namespace

void Splitting::advance(const State& state, int steps, const std::function<double(int)>& time) const {
  const auto apply = [&](const Operators& operators, int n) {
    for (const std::shared_ptr<Operator>& each : operators) each->apply(state, time(n));
  };
  for (int n = 0; n < steps; ++n) {
    if (n == 0 || joint.empty()) apply(edge, n);
    for (const Stage& stage : inner) stage.operation->apply(state, std::lerp(time(n), time(n + 1), stage.when));
    apply(n + 1 == steps || joint.empty() ? edge : joint, n + 1);
  }
}

Splitting split_in_time(Transforms& transforms, const Hamiltonian& hamiltonian, const Environment& environment,
                        const Scheme& scheme, double dt) {
  const Rates potential = potential_rates(hamiltonian, environment);
  const Rates kinetic{Side::x, -difference_of_both(hamiltonian, Side::p)};
  if (scheme.order == 4 && std::ranges::max(environment.axes, {}, &Damping::drag).drag > 0)
    return split_under_drag(transforms, hamiltonian, environment, kinetic, scheme, dt);
  const auto damped = [&](Side side, double h) { return dampers(transforms, hamiltonian, environment, side, h); };
  Splitting splitting{damped(Side::p, dt / 2)};
  if (splitting.edge.empty()) {
    const auto middle =
        scheme.order == 4 ? std::optional(with_force_gradient(hamiltonian, potential, dt)) : std::nullopt;
    return split(transforms, hamiltonian, potential, kinetic, middle, scheme, dt);
  }
  // F_p(½) V(½) K(½) F_x(1) K(½) V(½) F_p(½), in which a state is turned no more often than without damping.
  if (scheme.merges_steps) splitting.joint = damped(Side::p, dt);
  const Operators along_x = damped(Side::x, dt);
  const std::shared_ptr<Operator> kick = over(transforms, hamiltonian, scheme, potential, dt / 2);
  const Rates drift = along_x.empty() ? kinetic : across_dampers(hamiltonian, environment, kinetic, dt);
  splitting.inner = {{kick, 0}};
  for (const std::shared_ptr<Operator>& damper : along_x) splitting.inner.push_back({damper});
  splitting.inner.push_back({over(transforms, hamiltonian, scheme, drift, dt), 0.5});
  splitting.inner.push_back({kick, 1});
  return splitting;
}

Formula middle_potential(const Hamiltonian& hamiltonian, double dbeta) {
  const Formula& v = hamiltonian.potential;
  const Formula gradient =
      over_masses(hamiltonian, [&](int i, int j) { return far_derivative(v, i) * far_derivative(v, j); });
  return v + std::pow(hamiltonian.hbar * dbeta, 2) / 192 * gradient;
}

Splitting split_in_beta(Transforms& transforms, const Hamiltonian& hamiltonian, const Scheme& scheme, double dbeta) {
  const auto rates = [&](const Formula& f, Side side) {
    return Rates{other(side), 0, sum_of_both(hamiltonian, f, side) / 2};
  };
  const Formula& v = hamiltonian.potential;
  std::optional<Rates> middle;
  if (scheme.order == 4 && !hamiltonian.is_classical) middle = rates(middle_potential(hamiltonian, dbeta), Side::x);
  return split(transforms, hamiltonian, rates(v, Side::x), rates(hamiltonian.kinetic, Side::p), middle, scheme, dbeta);
}

}  // namespace undula::wigner
