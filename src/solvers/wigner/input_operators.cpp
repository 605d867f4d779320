// The parts of the input that concern operators and number states, and what those, a ring and a moving frame exclude.
#include <fmt/format.h>

#include "src/formula/algebra.hpp"
#include "src/solvers/wigner/input.hpp"

namespace undula::wigner {

void Input::choose_kinetic(Document& document) {
  const auto has_ladder = [](const std::vector<Expression>& all) {
    return std::ranges::any_of(all, &Expression::has_ladder_operators);
  };
  if (!system.potential && has_ladder(terms)) {
    system.kinetic = 0;
    if (initial.hamiltonian.potential && !initial.hamiltonian.sets_kinetic()) initial.hamiltonian.mass = {1};
    return;
  }
  system.mass = {1};
  if (!system.potential && terms.empty() && has_ladder(collapse))
    return document.complain("environment.collapse",
                             "H may be zero, or a free particle's; set system.kinetic = 0, or system.mass");
  for (int p = freedoms_; p < 2 * freedoms_ && !system.potential; ++p) {
    const auto is_curved = [p](const Expression& term) {
      return !derivative(derivative(term.formula, p), p).equals(0);
    };
    if (std::ranges::any_of(terms, is_curved))
      return document.complain(
          "system.terms",
          "they may hold the kinetic energy, or be meant to add to it; set system.kinetic = 0, or system.mass");
  }
}

void Input::refuse_clashes(Document& document) const {
  const auto is_used = [](const std::vector<double>& rates) { return !rates.empty() && std::ranges::max(rates) > 0; };
  const char* const operators = terms.empty() ? "environment.collapse" : "system.terms";
  const bool is_in_number_states = initial.kind >= Kind::ket && initial.kind <= Kind::steady;
  if (is_classical || is_periodic || offset_charge) {
    const std::string other = is_classical    ? "system.classical"
                              : offset_charge ? "system.offset_charge"
                                              : "system.periodic";
    if (evolves_in_number_states())
      document.complain(operators, "they act on number states, which there are not with " + other);
    if (is_in_number_states && (!is_classical || initial.kind == Kind::steady))
      document.complain("initial.kind", "it is in number states, which there are not with " + other);
  }
  if (initial.kind == Kind::steady && !absorber.equals(0))
    document.complain("initial.kind", "no state is steady under an absorber");
  if (offset_charge) {
    if (is_classical)
      document.complain("system.offset_charge", "the classical limit has no whole charges; use system.periodic");
    if (is_used(friction) || is_used(diffusion) || is_used(photon_loss))
      document.complain("environment", "its baths couple to x, which on a ring has no one value; use system.periodic");
    if (initial.kind == Kind::gaussian || initial.kind == Kind::homodyne)
      document.complain("initial.kind", R"(on a ring, start from "ground", "excited", "gibbs" or a "wavefunction")");
  }
  if (!follows) return;
  const std::vector<std::pair<bool, const char*>> obstacles{
      {freedoms_ > 1, "two degrees of freedom"},
      {evolves_in_number_states(), operators},
      {is_periodic, "a lattice or a ring"},
      {system.potential->is_table(), "a potential from a table"},
      {is_used(photon_loss), "environment.photon_loss"},
      {!hamiltonian(false, nullptr).inverse_mass(), "a kinetic energy that is not quadratic in p and constant in t"}};
  for (const auto& [is_there, obstacle] : obstacles) {
    if (is_there) document.complain("mesh.frame", fmt::format("the box cannot follow the state with {}", obstacle));
  }
}

void Input::settle_operators(const Grid& grid, Document& document) {
  vacua_ = {freedoms_, hbar};
  for (int n = 0; n < freedoms_; ++n) {
    const auto length = [&](Side side) {
      const Axis& axis = grid.axes[axis_of(freedoms_, side, n)];
      return axis.upper() - axis.lower();
    };
    vacua_.widths[n] =
        std::isnan(vacuum_width[n]) ? std::sqrt(hbar / 2 * length(Side::x) / length(Side::p)) : vacuum_width[n];
  }
  const auto expand = [&](const std::vector<Expression>& all, const char* path) {
    Polynomial sum;
    document.attempt(path, [&] {
      if (const std::string lack = lack_of_vacuum("the operator a");
          !lack.empty() && std::ranges::any_of(all, &Expression::has_ladder_operators))
        throw InputError(lack);
      for (const Expression& each : all) sum = std::move(sum) + Polynomial::of(each, vacua_);
    });
    return sum;
  };
  sum_of_terms_ = expand(terms, "system.terms");
  expand(collapse, "environment.collapse");
  to_symbols(initial.observables, "initial.observables", document);
  if (const std::string lack = lack_of_vacuum("a state in number states");
      !lack.empty() && (initial.kind == Kind::ket || initial.kind == Kind::matrix))
    document.complain("initial", lack);
}

void Input::to_symbols(Observables& observables, const std::string& path, Document& document) const {
  for (auto& named : observables) {
    const Expression written{named.second};
    if (!written.is_ordered()) continue;
    document.attempt(path + "." + named.first, [&] {
      if (const std::string lack = lack_of_vacuum("the operator a"); !lack.empty() && written.has_ladder_operators())
        throw InputError(lack);
      const Polynomial polynomial = Polynomial::of(written, vacua_);
      if (const std::string flaw = polynomial.flaw_as_observable(std::numbers::inv_pi, nullptr); !flaw.empty())
        throw InputError(flaw);
      named.second = polynomial.weyl_symbol(vacua_);
    });
  }
}

std::string Input::lack_of_number_states() const {
  if (follows) return kNeedsFixedBox;
  if (is_classical || is_periodic)
    return "there are no number states in the classical limit, in a lattice or on a ring";
  return lack_of_vacuum("it");
}

}  // namespace undula::wigner
