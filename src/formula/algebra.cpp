#include "src/formula/algebra.hpp"

#include <fmt/format.h>

#include <numbers>
#include <span>

namespace undula {
namespace {

constexpr std::size_t kLongestResult = 20 * std::size_t{kMaxFormulaLength};

Formula joined(const Instruction& step, std::span<Formula> operands) {
  const bool is_constant = step.op != Op::lookup && std::ranges::all_of(operands, &Formula::is_constant);
  std::vector<Instruction> code = std::move(operands[0]).release();
  for (const Formula& operand : operands.subspan(1))
    code.insert(code.end(), operand.code().begin(), operand.code().end());
  code.push_back(step);
  if (code.size() > kLongestResult) {
    throw FormulaError(
        fmt::format("the formula is too long to differentiate: the limit is {} operations in all", kLongestResult));
  }
  Formula result(std::move(code));
  return is_constant ? Formula(result()) : result;
}

/// Multiplications cost a hundredth of `pow`.
std::optional<Formula> by_products(const Formula& base, double exponent) {
  constexpr std::size_t kLongestToRepeat = 16;
  if (exponent != std::round(exponent) || std::abs(exponent) > 16 || base.code().size() > kLongestToRepeat) return {};
  const auto n = static_cast<int>(exponent);
  if (n < 0) return 1 / *by_products(base, -n);
  if (n <= 1) return n == 0 ? Formula(1) : base;
  if (n % 2 == 0) return squared(*by_products(base, n / 2));  // NOLINT(bugprone-integer-division)
  return n == 3 ? call(Op::cube, base) : *by_products(base, n - 1) * base;
}

Formula where(Formula test, Formula yes, Formula no) {
  if (test.is_constant()) return test() != 0 ? yes : no;
  if (yes.is_constant() && no.equals(yes())) return yes;
  std::array operands{std::move(test), std::move(yes), std::move(no)};
  return joined({.op = Op::where}, operands);
}

Formula build(const Instruction& step, std::span<Formula> operands) {
  if (step.op == Op::lookup) return joined(step, operands);
  if (operands.size() == 1) return call(step.op, std::move(operands[0]));
  if (operands.size() == 2) return call(step.op, std::move(operands[0]), std::move(operands[1]));
  return where(std::move(operands[0]), std::move(operands[1]), std::move(operands[2]));
}

// clang-format off
Formula slope_of(Op op, const Formula& a) {
  const auto root = [](Formula of) { return call(Op::sqrt, std::move(of)); };
  switch (op) {
    case Op::negate: return -1;
    case Op::square: return 2 * a;
    case Op::cube: return 3 * squared(a);
    case Op::sqrt: return 0.5 / root(a);
    case Op::cbrt: return (1.0 / 3) / squared(call(Op::cbrt, a));
    case Op::exp: return call(Op::exp, a);
    case Op::log: return 1 / a;
    case Op::log2: return std::numbers::log2e / a;
    case Op::log10: return std::numbers::log10e / a;
    case Op::sin: return call(Op::cos, a);
    case Op::cos: return -call(Op::sin, a);
    case Op::tan: return 1 + squared(call(Op::tan, a));
    case Op::asin: return 1 / root(1 - squared(a));
    case Op::acos: return -1 / root(1 - squared(a));
    case Op::atan: return 1 / (1 + squared(a));
    case Op::sinh: return call(Op::cosh, a);
    case Op::cosh: return call(Op::sinh, a);
    case Op::tanh: return 1 - squared(call(Op::tanh, a));
    case Op::asinh: return 1 / root(squared(a) + 1);
    case Op::acosh: return 1 / root(squared(a) - 1);
    case Op::atanh: return 1 / (1 - squared(a));
    case Op::abs: return call(Op::sign, a);
    case Op::erf: return 2 * std::numbers::inv_sqrtpi * call(Op::exp, -squared(a));
    case Op::erfc: return -slope_of(Op::erf, a);
    default: return 0;
  }
}
// clang-format on

Formula derivative_of(const Instruction& step, std::span<const Formula> values, std::span<Formula> slopes) {
  const Formula& a = values[0];
  Formula da = std::move(slopes[0]);
  if (values.size() == 1) return slope_of(step.op, a) * std::move(da);
  const Formula& b = values[1];
  Formula db = std::move(slopes[1]);
  const auto looked_up = [&](int more) {
    std::array operands{a, b};
    return joined({Op::lookup, step.variable + more, step.value}, operands);
  };
  // clang-format off
  switch (step.op) {
    case Op::add: return std::move(da) + db;
    case Op::subtract: return std::move(da) - db;
    case Op::multiply: return da * b + a * db;
    case Op::divide: return da / b - a * db / squared(b);
    case Op::power: return b * call(Op::power, a, b - 1) * da + call(Op::power, a, b) * call(Op::log, a) * db;
    case Op::atan2: return (b * da - a * db) / (squared(a) + squared(b));
    case Op::hypot: return (a * da + b * db) / call(Op::hypot, a, b);
    case Op::mod: return da - call(Op::floor, a / b) * db;
    case Op::min: return where(call(Op::less, a, b), da, db);
    case Op::max: return where(call(Op::greater, a, b), da, db);
    case Op::lookup: return looked_up(1) * da + looked_up(Spline::kSecondAxis) * db;
    case Op::where: return where(a, db, slopes[2]);
    default: return 0;
  }
  // clang-format on
}

void replace_last(std::vector<Formula>& stack, int count, Formula with) {
  stack.resize(stack.size() - count);
  stack.push_back(std::move(with));
}

}  // namespace

Formula variable(int number) { return Formula(std::vector<Instruction>{{.op = Op::variable, .variable = number}}); }

Formula lookup(int spline, Formula a, Formula b) {
  std::array operands{std::move(a), std::move(b)};
  return joined({Op::lookup, 0, static_cast<double>(spline)}, operands);
}

Formula call(Op op, Formula a) { return joined({.op = op}, {&a, 1}); }

Formula call(Op op, Formula a, Formula b) {
  // The evaluator is quickest when the second operand is a single value.
  if ((op == Op::add || op == Op::multiply) &&
      (a.is_constant() || a.code().size() < std::min<std::size_t>(2, b.code().size())))
    std::swap(a, b);
  if ((op == Op::multiply && (a.equals(0) || b.equals(0))) || (op == Op::divide && a.equals(0) && !b.is_constant()))
    return 0;
  if ((op == Op::multiply && b.equals(1)) || ((op == Op::add || op == Op::subtract) && b.equals(0))) return a;
  if (op == Op::subtract && a.equals(0)) return -std::move(b);
  if (op == Op::divide && b.is_constant() && std::isnormal(1 / b())) return std::move(a) * (1 / b());
  if (op == Op::power && b.is_constant()) {
    if (std::optional<Formula> product = by_products(a, b())) return *product;
  }
  std::array operands{std::move(a), std::move(b)};
  return joined({.op = op}, operands);
}

std::vector<Formula> operands_of(const Formula& formula) {
  std::vector<Formula> operands(operand_count(formula.code().back().op));
  auto start = formula.code().end() - 1;
  for (std::size_t n = operands.size(); n-- > 0;) {
    const auto end = start;
    for (int wanted = 1; wanted > 0;) wanted += operand_count((--start)->op) - 1;
    operands[n] = Formula(std::vector(start, end));
  }
  return operands;
}

bool uses_coordinates(const Formula& formula) {
  return std::ranges::any_of(formula.code(), [](const Instruction& step) {
    return step.op == Op::lookup || (step.op == Op::variable && step.variable != kTimeVariable);
  });
}

Formula substitute(const Formula& formula, const Substitutes& substitutes) {
  std::vector<Formula> stack;
  for (const Instruction& step : formula.code()) {
    const int count = operand_count(step.op);
    if (count > 0) {
      replace_last(stack, count, build(step, std::span(stack).last(count)));
    } else {
      stack.push_back(step.op == Op::constant ? step.value
                                              : substitutes[step.variable].value_or(variable(step.variable)));
    }
  }
  return std::move(stack.back());
}

Formula at_time(const Formula& formula, double time) {
  Substitutes substitutes;
  substitutes[kTimeVariable] = time;
  return substitute(formula, substitutes);
}

namespace {

constexpr double kOverflowing = 1e140;
constexpr double kVanished = 1e-120;

bool may_overflow(const Formula& formula) {
  const auto grows = [](const Instruction& step) {
    return step.op == Op::exp || step.op == Op::sinh || step.op == Op::cosh;
  };
  return std::ranges::any_of(formula.code(), grows);
}

Formula differentiated(const Formula& formula, int variable, bool heeds_overflow) {
  std::vector<Formula> values;
  std::vector<Formula> slopes;
  for (const Instruction& step : formula.code()) {
    const int count = operand_count(step.op);
    if (count == 0) {
      values.emplace_back(std::vector{step});
      slopes.emplace_back(step.op == Op::variable && step.variable == variable ? 1 : 0);
      continue;
    }
    const std::span<Formula> own = std::span(slopes).last(count);
    const bool is_flat = std::ranges::all_of(own, [](const Formula& slope) { return slope.equals(0); });
    Formula slope = is_flat ? 0 : derivative_of(step, std::span(values).last(count), own);
    const bool divides = heeds_overflow && !is_flat && (step.op == Op::divide || step.op == Op::power);
    const Formula divisor = divides ? values[values.size() - (step.op == Op::divide ? 1 : 2)] : 0;
    Formula value = build(step, std::span(values).last(count));
    if (may_overflow(divisor)) {
      const Formula has_died = call(Op::logical_and, call(Op::greater, call(Op::abs, divisor), kOverflowing),
                                    call(Op::less, call(Op::abs, value), kVanished));
      slope = where(has_died, 0, slope);
    }
    replace_last(slopes, count, std::move(slope));
    replace_last(values, count, std::move(value));
  }
  return std::move(slopes.back());
}

}  // namespace

Formula derivative(const Formula& formula, int variable) { return differentiated(formula, variable, false); }

Formula far_derivative(const Formula& formula, int variable) { return differentiated(formula, variable, true); }

}  // namespace undula
