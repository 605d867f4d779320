// The stack machine that evaluates users' formulas, on the host and on the device.
#pragma once

#include <cmath>

#include "kernels/core/field_ops.hpp"

namespace undula {

/// Ordered by the number of operands.
// clang-format off
enum class Op : int {
  constant, variable,
  negate, logical_not, square, sqrt, cbrt, exp, log, log2, log10, sin, cos, tan, asin, acos, atan,
  sinh, cosh, tanh, asinh, acosh, atanh, abs, sign, floor, ceil, round, erf, erfc,
  add, subtract, multiply, divide, power, atan2, hypot, mod, min, max,
  less, less_equal, greater, greater_equal, equal, unequal, logical_and, logical_or,
  where
};
// clang-format on

HOST_DEVICE constexpr int operand_count(Op op) {
  if (op < Op::negate) return 0;
  if (op < Op::add) return 1;
  return op < Op::where ? 2 : 3;
}

struct Instruction {
  Op op = Op::constant;
  int variable = 0;
  double value = 0;
};

/// The coordinates, then time.
using Variables = std::array<double, kMaxAxes + 1>;
inline constexpr int kTimeVariable = kMaxAxes;
inline constexpr int kStackSize = 96;

// clang-format off
HOST_DEVICE double apply(Op op, double a) {
  switch (op) {
    case Op::negate: return -a;
    case Op::logical_not: return a == 0 ? 1 : 0;
    case Op::square: return a * a;
    case Op::sqrt: return std::sqrt(a);
    case Op::cbrt: return std::cbrt(a);
    case Op::exp: return std::exp(a);
    case Op::log: return std::log(a);
    case Op::log2: return std::log2(a);
    case Op::log10: return std::log10(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    case Op::asinh: return std::asinh(a);
    case Op::acosh: return std::acosh(a);
    case Op::atanh: return std::atanh(a);
    case Op::abs: return std::fabs(a);
    case Op::sign: return std::fabs(a) > 0 ? std::copysign(1.0, a) : a;
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::round: return std::round(a);
    case Op::erf: return std::erf(a);
    default: return std::erfc(a);
  }
}

HOST_DEVICE double apply(Op op, double a, double b) {
  switch (op) {
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::power: return std::pow(a, b);
    case Op::atan2: return std::atan2(a, b);
    case Op::hypot: return std::hypot(a, b);
    case Op::mod: return a - b * std::floor(a / b);
    case Op::min: return a < b || std::isnan(a) ? a : b;  // Unlike fmin and fmax, these hide no NaN.
    case Op::max: return a > b || std::isnan(a) ? a : b;
    case Op::less: return a < b ? 1 : 0;
    case Op::less_equal: return a <= b ? 1 : 0;
    case Op::greater: return a > b ? 1 : 0;
    case Op::greater_equal: return a >= b ? 1 : 0;
    case Op::equal: return a == b ? 1 : 0;
    case Op::unequal: return a != b ? 1 : 0;
    case Op::logical_and: return a != 0 && b != 0 ? 1 : 0;
    default: return a != 0 || b != 0 ? 1 : 0;
  }
}
// clang-format on

/// `code` must leave one value and never hold more than kStackSize.
HOST_DEVICE double evaluate(const Instruction* code, int length, const Variables& variables) {
  std::array<double, kStackSize> below;
  int depth = 0;
  double top = 0;
  for (int n = 0; n < length; ++n) {
    const Instruction& step = code[n];
    const int operands = operand_count(step.op);
    if (operands == 0) {
      below[depth++] = top;
      top = step.op == Op::constant ? step.value : variables[step.variable];
    } else if (operands == 1) {
      top = apply(step.op, top);
    } else if (operands == 2) {
      top = apply(step.op, below[--depth], top);
    } else {
      depth -= 2;
      top = below[depth] != 0 ? below[depth + 1] : top;
    }
  }
  return top;
}

struct SampleFormula {
  const Instruction* code;
  int length;
  AxisTables coordinates;
  double time;
  View<double> out;

  HOST_DEVICE void operator()(const Index& at) const {
    out[at] =
        evaluate(code, length, {coordinates(0, at), coordinates(1, at), coordinates(2, at), coordinates(3, at), time});
  }
};

}  // namespace undula
