#include "src/formula/jumps.hpp"

#include <numbers>

#include "src/formula/algebra.hpp"

namespace undula {
namespace {

/// Times closer than this share of themselves are one.
constexpr double kRounding = 4 * std::numeric_limits<double>::epsilon();

double value_at(const Formula& formula, double time) { return formula({0, 0, 0, 0, time}); }

/// Calls `use` with each function and ordering in a formula, and its operands. That leaves out arithmetic and logic,
/// which turns on whether a value is 0: that lasts only from one jump or kink of the value to the next.
template <class Use>
void for_each_function(const Formula& formula, const Use& use) {
  const std::vector<Instruction>& code = formula.code();
  const auto piece = [&](std::ptrdiff_t from, std::ptrdiff_t to) {
    return Formula(std::vector(code.begin() + from, code.begin() + to));
  };
  std::vector<std::ptrdiff_t> starts;  // Of the code of each value on the stack.
  for (std::ptrdiff_t n = 0; n < std::ssize(code); ++n) {
    const Op op = code[n].op;
    const int count = operand_count(op);
    if (count == 0) starts.push_back(n);
    const std::ptrdiff_t last = starts.back();
    starts.resize(starts.size() - std::max(count - 1, 0));
    if (count == 0 || (op >= Op::add && op <= Op::divide) || op >= Op::equal) continue;
    count == 1 ? use(op, piece(last, n), Formula()) : use(op, piece(starts.back(), last), piece(last, n));
  }
}

/// Calls `found` with the two neighbouring doubles about each change of `branch`, in order, until it returns false.
///
/// The span is halved wherever the bounds allow a change. Where they stay loose, as for t * t - 2 * t + 1 > 0 near 1,
/// that would not end; so after a long fruitless search, short parts are judged by their ends alone.
template <class Found>
bool for_each_change(const Formula& branch, Interval span, const Found& found) {
  constexpr int kPatience = 4096;
  constexpr double kNoise = 1e-7;  // The width of a double root, to rounding.
  int fruitless = 0;
  double shortest = 0;
  double last = -INFINITY;
  for (std::vector<Interval> parts{span}; !parts.empty();) {
    const Interval part = parts.back();
    parts.pop_back();
    if (++fruitless % kPatience == 0) shortest = 8 * std::max(shortest, part.width());
    const double middle = part.middle();
    const bool is_least = middle <= part.lower || middle >= part.upper;
    // A NaN is no change.
    const bool changes = std::abs(value_at(branch, part.lower) - value_at(branch, part.upper)) > 0;
    if (!changes && (is_least || part.width() <= shortest || bounds(branch, part).width() == 0)) continue;
    if (!is_least) {
      parts.insert(parts.end(), {{middle, part.upper}, {part.lower, middle}});
      continue;
    }
    if (!found(part)) return false;
    if (middle - last <= kNoise * std::abs(middle)) continue;
    last = middle;
    fruitless = 0;
    shortest = 0;
  }
  return true;
}

/// Whether samples alone show more than `most` changes, which is far quicker than finding them.
bool surely_changes_more(const Formula& branch, Interval span, std::size_t most) {
  const std::size_t samples = 4 * most;
  std::size_t changes = 0;
  double before = value_at(branch, span.lower);
  for (std::size_t n = 1; n < samples && changes <= most; ++n) {
    // Uneven, so as to keep in step with no period.
    const auto place = static_cast<double>(n);
    const double value = value_at(
        branch, span.lower + span.width() * (place + std::sin(place * place) / 2) / static_cast<double>(samples));
    if (std::abs(value - before) > 0) ++changes;
    before = value;
  }
  return changes > most;
}

}  // namespace

bool may_jump_in_space(const Formula& formula) {
  bool may = false;
  for_each_function(formula, [&](Op op, const Formula& a, const Formula& b) {
    const bool jumps = (op >= Op::sign && op <= Op::round) || op == Op::mod || op >= Op::less;
    may = may || (jumps && (uses_coordinates(a) || uses_coordinates(b)));
  });
  return may;
}

bool may_kink_in_space(const Formula& formula, int axes) {
  bool may = may_jump_in_space(formula);
  for (int a = 0; a < axes && !may; ++a) may = may_jump_in_space(derivative(formula, a));
  return may;
}

std::vector<double> constants_of_jumps(const Formula& formula) {
  std::vector<double> constants;
  for_each_function(formula, [&](Op op, const Formula& a, const Formula& b) {
    const bool jumps = (op >= Op::sign && op <= Op::round) || op == Op::mod || (op >= Op::less && op <= Op::unequal);
    if (!jumps || !(uses_coordinates(a) || uses_coordinates(b))) return;
    for (const Formula* side : {&a, &b})
      std::ranges::transform(side->code(), std::back_inserter(constants), &Instruction::value);
  });
  return constants;
}

Jumps::Jumps(const Formula& formula) {
  for_each_function(formula, [this](Op op, const Formula& a, const Formula& b) {
    if (a.uses(kTimeVariable) || b.uses(kTimeVariable)) add_switches(op, a, b);
  });
}

void Jumps::add_switches(Op op, const Formula& a, const Formula& b) {
  // These have a corner where `gap`, which cannot be negative, turns at 0.
  const auto add_corners = [this](const Formula& gap) {
    if (uses_coordinates(gap)) return;
    const Formula slope = derivative(gap, kTimeVariable);
    add(call(Op::less, slope, 0), call(Op::less, gap, 1e-12));
  };
  // clang-format off
  switch (op) {
    case Op::sign: case Op::floor: case Op::ceil: case Op::round: return add(call(op, a));
    case Op::less: case Op::less_equal: case Op::greater: case Op::greater_equal: return add(call(op, a, b));
    case Op::abs: case Op::cbrt: return add(call(Op::less, a, 0));
    case Op::min: case Op::max: return add(call(Op::less, a, b));
    case Op::mod: return add(call(Op::floor, a / b));
    case Op::tan: return add(call(Op::round, a / std::numbers::pi));
    case Op::atan2: return add(call(Op::less, a, 0), call(Op::less_equal, b, 0));
    case Op::sqrt: return add_corners(a);
    case Op::power: return b.is_constant() && b() > 0 && b() != std::round(b()) ? add_corners(a) : void();
    case Op::hypot: return add_corners(squared(a) + squared(b));
    case Op::asin: case Op::acos: return add_corners(1 - squared(a));
    default: return;
  }
  // clang-format on
}

void Jumps::add(const Formula& branch, const Formula& matters) {
  if (!branch.uses(kTimeVariable)) return;
  if (uses_coordinates(branch)) {
    has_moving_jumps_ = true;
  } else {
    switches_.push_back({branch, uses_coordinates(matters) ? 1 : matters});
  }
}

std::optional<std::vector<double>> Jumps::within(Interval span, std::size_t most) const {
  const auto are_one = [](double a, double b) {
    return std::abs(a - b) <= kRounding * std::abs(a) + 4 * std::numeric_limits<double>::min();
  };
  std::vector<double> times;
  for (const Switch& each : switches_) {
    const std::ptrdiff_t earlier = std::ssize(times);
    const auto note = [&](Interval change) {
      const double time = change.upper;
      const bool is_new = std::ssize(times) == earlier || !are_one(time, times.back());
      if (is_new && !are_one(time, span.lower) && !are_one(time, span.upper) && value_at(each.matters, time) != 0)
        times.push_back(time);
      const std::size_t count = times.size() - earlier;
      if (is_new && count == most / 64 + 1 && each.matters.equals(1) && surely_changes_more(each.branch, span, most))
        return false;
      return count <= most;
    };
    if (!for_each_change(each.branch, span, note)) return {};
    if (std::ssize(times) == earlier) continue;
    std::inplace_merge(times.begin(), times.begin() + earlier, times.end());
    times.erase(std::unique(times.begin(), times.end(), are_one), times.end());
    if (times.size() > most) return {};
  }
  return times;
}

}  // namespace undula
