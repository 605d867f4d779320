// New formulas from old ones. Results are simplified as they are built, on the assumption that all values are finite.
// Each function throws FormulaError if its result grows too long.
#pragma once

#include <optional>

#include "src/formula/formula.hpp"

namespace undula {

Formula variable(int number);
/// One of the splines that the evaluator is given, at (a, b).
Formula lookup(int spline, Formula a, Formula b);

Formula call(Op op, Formula a);
Formula call(Op op, Formula a, Formula b);

inline Formula operator-(Formula a) { return call(Op::negate, std::move(a)); }
inline Formula operator+(Formula a, Formula b) { return call(Op::add, std::move(a), std::move(b)); }
inline Formula operator-(Formula a, Formula b) { return call(Op::subtract, std::move(a), std::move(b)); }
inline Formula operator*(Formula a, Formula b) { return call(Op::multiply, std::move(a), std::move(b)); }
inline Formula operator/(Formula a, Formula b) { return call(Op::divide, std::move(a), std::move(b)); }
inline Formula& operator+=(Formula& a, Formula b) { return a = std::move(a) + std::move(b); }
inline Formula squared(Formula a) { return call(Op::square, std::move(a)); }

/// Those of its last operation.
std::vector<Formula> operands_of(const Formula& formula);
bool uses_coordinates(const Formula& formula);

/// What takes the place of each variable, all at once; one that has nothing stays.
using Substitutes = std::array<std::optional<Formula>, kTimeVariable + 1>;
Formula substitute(const Formula& formula, const Substitutes& substitutes);
Formula at_time(const Formula& formula, double time);

/// Jumps count for nothing.
Formula derivative(const Formula& formula, int variable);
/// The same, but zero where a quotient has died away because an exponential in it overflowed, as in 1 / cosh(x)².
/// It compares, so it is only for evaluating.
Formula far_derivative(const Formula& formula, int variable);

}  // namespace undula
