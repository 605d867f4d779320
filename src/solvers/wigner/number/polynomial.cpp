#include "src/solvers/wigner/number/polynomial.hpp"

#include <fmt/format.h>

#include "src/formula/algebra.hpp"
#include "src/solvers/wigner/phase_space.hpp"

namespace undula {

void Codec<wigner::Expression>::read(const Value& value, wigner::Expression& target) {
  Scope scope = value.document.scope();
  wigner::Expression::define_names(scope);
  target.formula = value.formula_in(std::move(scope));
}

namespace wigner {
namespace {

/// The variables of an Expression, in the order of Powers.
constexpr int kFirstLadderVariable = 8;
constexpr int kImaginaryUnit = kFirstLadderVariable + 4;

using Powers = Polynomial::Powers;

double choose(int n, int k) {
  double count = 1;
  for (int j = 1; j <= k; ++j) count = count * (n - k + j) / j;
  return count;
}

/// The ways to make `k` pairs between `m` operators and `n` others.
double pairings(int m, int n, int k) { return choose(m, k) * choose(n, k) * std::tgamma(k + 1); }

Coefficient times(const Coefficient& a, const Coefficient& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

Polynomial real_number(Formula value) { return Coefficient{std::move(value), 0}; }

Polynomial operator_of(int variable_number, const Vacua& vacua) {
  const auto ladder = [](int place, Coefficient factor) {
    Powers powers{};
    powers[place] = 1;
    return Polynomial(std::move(factor), powers);
  };
  if (variable_number == kTimeVariable) return real_number(variable(kTimeVariable));
  if (variable_number == kImaginaryUnit) return Coefficient{0, 1};
  if (variable_number >= kFirstLadderVariable) return ladder(variable_number - kFirstLadderVariable, {1, 0});
  const int raising = 2 * (variable_number % vacua.freedoms);
  const double size = vacua.unit(variable_number) / std::numbers::sqrt2;
  if (variable_number < vacua.freedoms) return ladder(raising, {size, 0}) + ladder(raising + 1, {size, 0});
  return ladder(raising, {0, size}) + ladder(raising + 1, {0, -size});
}

std::optional<Coefficient> as_number(const Polynomial& polynomial) {
  if (polynomial.degree() > 0) return {};
  return polynomial.terms().empty() ? Coefficient{} : polynomial.terms().begin()->second;
}

std::optional<Polynomial> raised(const Polynomial& base, const Formula& exponent) {
  if (!exponent.is_constant()) return {};
  const double count = exponent.code()[0].value;
  if (count != std::round(count) || count < 0 || count * std::max(1, base.degree()) > Polynomial::kHighestDegree)
    return {};
  Polynomial product = real_number(1);
  for (int n = 0; n < count; ++n) product = product * base;
  return product;
}

/// A step of a formula whose operands are all real numbers.
std::optional<Polynomial> of_real_numbers(const Instruction& step, std::span<const Polynomial> operands) {
  std::vector<Instruction> code;
  for (const Polynomial& operand : operands) {
    const std::optional<Coefficient> number = as_number(operand);
    if (!number || !number->im.equals(0)) return {};
    code.insert(code.end(), number->re.code().begin(), number->re.code().end());
  }
  code.push_back(step);
  return real_number(substitute(Formula(std::move(code)), {}));
}

std::optional<Polynomial> combined(const Instruction& step, std::span<const Polynomial> operands) {
  if (std::optional<Polynomial> real = of_real_numbers(step, operands)) return real;
  const Polynomial& a = operands.front();
  const Polynomial& b = operands.back();
  const std::optional<Coefficient> last = as_number(b);
  if (step.op == Op::negate) return real_number(-1) * a;
  if (step.op == Op::add) return a + b;
  if (step.op == Op::subtract) return a + real_number(-1) * b;
  if (step.op == Op::multiply && a.degree() + b.degree() <= Polynomial::kHighestDegree) return a * b;
  if (step.op == Op::square || step.op == Op::cube) return raised(a, step.op == Op::square ? 2 : 3);
  if (const std::optional<Coefficient> test = as_number(a); test && step.op == Op::where)
    return real_number(call(Op::unequal, test->re, 0)) * operands[1] + real_number(call(Op::equal, test->re, 0)) * b;
  if (!last) return {};
  if (step.op == Op::power && last->im.equals(0)) return raised(a, last->re);
  if (step.op == Op::exp)
    return times({call(Op::exp, last->re), 0}, {call(Op::cos, last->im), call(Op::sin, last->im)});
  if (step.op != Op::divide) return {};
  const Formula square = squared(last->re) + squared(last->im);
  return a * (last->im.equals(0) ? Coefficient{1 / last->re, 0} : Coefficient{last->re / square, -last->im / square});
}

/// The Weyl symbol of a†^m a^n, by the powers of X and P.
std::map<std::array<int, 2>, std::complex<double>> symbol_of(int m, int n) {
  const std::array<std::complex<double>, 4> turns{{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
  std::map<std::array<int, 2>, std::complex<double>> symbol;
  for (int k = 0; k <= std::min(m, n); ++k) {
    const int degree = m + n - 2 * k;
    const double size = std::pow(-0.5, k) * pairings(m, n, k) * std::pow(0.5, degree / 2.0);
    for (int r = 0; r <= m - k; ++r) {
      for (int s = 0; s <= n - k; ++s)
        symbol[{degree - r - s, r + s}] += size * choose(m - k, r) * choose(n - k, s) * turns[(3 * r + s) % 4];
    }
  }
  return symbol;
}

}  // namespace

void Expression::define_names(Scope& scope) {
  const int freedoms = static_cast<int>(scope.coordinates().size()) / 2;
  for (int n = 0; n < freedoms; ++n) {
    const std::string name = freedoms == 1 ? "a" : fmt::format("a{}", n + 1);
    scope.define(name + "dag", variable(kFirstLadderVariable + 2 * n));
    scope.define(name, variable(kFirstLadderVariable + 2 * n + 1));
  }
  scope.define("i", variable(kImaginaryUnit));
}

bool Expression::has_ladder_operators() const {
  return std::ranges::any_of(std::array{0, 1, 2, 3}, [this](int n) { return formula.uses(kFirstLadderVariable + n); });
}

bool Expression::is_ordered() const { return has_ladder_operators() || formula.uses(kImaginaryUnit); }

std::complex<double> Coefficient::operator()(double time, const Spline* signals) const {
  return {evaluate(re, {0, 0, 0, 0, time}, signals), evaluate(im, {0, 0, 0, 0, time}, signals)};
}

std::optional<Polynomial> Polynomial::of(const Formula& formula, const Vacua& vacua) {
  std::vector<Polynomial> stack;
  for (const Instruction& step : formula.code()) {
    const int count = operand_count(step.op);
    std::optional<Polynomial> result = count > 0                 ? combined(step, std::span(stack).last(count))
                                       : step.op == Op::constant ? real_number(step.value)
                                                                 : operator_of(step.variable, vacua);
    if (!result) return {};
    stack.resize(stack.size() - count);
    stack.push_back(std::move(*result));
  }
  return stack.back();
}

Polynomial Polynomial::of(const Expression& expression, const Vacua& vacua) {
  if (const std::optional<Polynomial> found = of(expression.formula, vacua)) return *found;
  throw InputError(
      fmt::format("it is no polynomial: operators take only sums, products and whole powers, up to a degree of {}, and "
                  "the one function of a complex number is exp",
                  kHighestDegree));
}

void Polynomial::add(const Powers& powers, Coefficient coefficient) {
  Coefficient& sum = terms_[powers];
  sum.re += std::move(coefficient.re);
  sum.im += std::move(coefficient.im);
  if (sum.re.equals(0) && sum.im.equals(0)) terms_.erase(powers);
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
  for (const auto& [powers, coefficient] : b.terms_) a.add(powers, coefficient);
  return a;
}

/// Each pair of an a on the left and an a† on the right may be contracted (Wick's theorem).
Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  for (const auto& [left, first] : a.terms_) {
    for (const auto& [right, second] : b.terms_) {
      const Coefficient both = times(first, second);
      for (int j = 0; j <= std::min(left[1], right[0]); ++j) {
        for (int k = 0; k <= std::min(left[3], right[2]); ++k) {
          product.add({left[0] + right[0] - j, left[1] + right[1] - j, left[2] + right[2] - k, left[3] + right[3] - k},
                      times(both, {pairings(left[1], right[0], j) * pairings(left[3], right[2], k), 0}));
        }
      }
    }
  }
  return product;
}

int Polynomial::degree() const {
  int most = 0;
  for (const auto& [powers, coefficient] : terms_) most = std::max(most, powers[0] + powers[1] + powers[2] + powers[3]);
  return most;
}

int Polynomial::reach() const {
  int most = 0;
  for (const auto& [powers, coefficient] : terms_)
    most = std::max({most, std::abs(powers[0] - powers[1]), std::abs(powers[2] - powers[3])});
  return most;
}

std::string Polynomial::flaw_as_observable(double time, const Spline* signals) const {
  double largest = 0;
  double unmatched = 0;
  for (const auto& [powers, coefficient] : terms_) {
    const std::complex<double> value = coefficient(time, signals);
    if (!std::isfinite(std::abs(value))) return "it is NaN or infinite";
    const auto twin = terms_.find({powers[1], powers[0], powers[3], powers[2]});
    largest = std::max(largest, std::abs(value));
    unmatched =
        std::max(unmatched, std::abs(std::conj(value) - (twin == terms_.end() ? 0.0 : twin->second(time, signals))));
  }
  if (unmatched <= 1e-11 * largest) return {};
  return "it is not Hermitian; write out the conjugate of each term, as in a + adag, or x * p + p * x";
}

Formula Polynomial::weyl_symbol(const Vacua& vacua) const {
  std::map<Powers, Formula> by_quadratures;
  for (const auto& [powers, coefficient] : terms_) {
    for (const auto& [first, one] : symbol_of(powers[0], powers[1])) {
      for (const auto& [second, other] : symbol_of(powers[2], powers[3])) {
        by_quadratures[{first[0], first[1], second[0], second[1]}] +=
            (one * other).real() * coefficient.re - (one * other).imag() * coefficient.im;
      }
    }
  }
  Formula symbol;
  for (auto& [powers, term] : by_quadratures) {
    for (int place = 0; place < 2 * vacua.freedoms; ++place) {
      const int axis = place / 2 + place % 2 * vacua.freedoms;
      term = term * call(Op::power, variable(axis) / vacua.unit(axis), powers[place]);
    }
    symbol += term;
  }
  return symbol;
}

}  // namespace wigner
}  // namespace undula
