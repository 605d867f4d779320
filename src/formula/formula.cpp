#include "src/formula/formula.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numbers>
#include <optional>
#include <span>

#include "src/formula/spelling.hpp"

namespace undula {
namespace {

using Symbol = std::pair<std::string_view, Op>;

// clang-format off
constexpr auto kFunctions = std::to_array<Symbol>({
    {"sqrt", Op::sqrt}, {"cbrt", Op::cbrt}, {"exp", Op::exp}, {"log", Op::log}, {"log2", Op::log2},
    {"log10", Op::log10}, {"sin", Op::sin}, {"cos", Op::cos}, {"tan", Op::tan}, {"asin", Op::asin},
    {"acos", Op::acos}, {"atan", Op::atan}, {"sinh", Op::sinh}, {"cosh", Op::cosh}, {"tanh", Op::tanh},
    {"asinh", Op::asinh}, {"acosh", Op::acosh}, {"atanh", Op::atanh}, {"abs", Op::abs}, {"sign", Op::sign},
    {"floor", Op::floor}, {"ceil", Op::ceil}, {"round", Op::round}, {"erf", Op::erf}, {"erfc", Op::erfc},
    {"pow", Op::power}, {"atan2", Op::atan2}, {"hypot", Op::hypot}, {"mod", Op::mod}, {"min", Op::min},
    {"max", Op::max}, {"where", Op::where}});
constexpr auto kComparisons = std::to_array<Symbol>({
    {"<=", Op::less_equal}, {">=", Op::greater_equal}, {"==", Op::equal}, {"!=", Op::unequal}, {"<", Op::less},
    {">", Op::greater}});
// clang-format on
constexpr auto kOr = std::to_array<Symbol>({{"or", Op::logical_or}});
constexpr auto kAnd = std::to_array<Symbol>({{"and", Op::logical_and}});
constexpr auto kSums = std::to_array<Symbol>({{"+", Op::add}, {"-", Op::subtract}});
constexpr auto kProducts = std::to_array<Symbol>({{"*", Op::multiply}, {"/", Op::divide}});
constexpr auto kReserved = std::to_array<std::string_view>({"x", "y", "z", "t", "pi", "and", "or", "not"});

bool starts_name(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0 || c == '_'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool continues_name(char c) { return starts_name(c) || is_digit(c); }

std::optional<Op> function_named(std::string_view name) {
  const auto* found = std::ranges::find(kFunctions, name, &Symbol::first);
  return found == kFunctions.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

/// Recursive descent, from the loosest operator to the tightest, emitting postfix code with constants folded.
class Parser {
 public:
  Parser(Scope& scope, std::string_view text, std::string parameter, int depth)
      : scope_(scope), text_(text), parameter_(std::move(parameter)), depth_(depth) {}

  std::vector<Instruction> parse() {
    disjunction();
    if (peek() != '\0' || at_ < text_.size()) unexpected("an operator");
    if (Formula(code_).values_held() > kStackSize) {
      fail(fmt::format("the formula is nested too deeply: the limit is {} values waiting for an operator", kStackSize));
    }
    return std::move(code_);
  }

 private:
  using Rule = void (Parser::*)();

  void disjunction() { chain(kOr, &Parser::conjunction); }
  void conjunction() { chain(kAnd, &Parser::negation); }
  void sum() { chain(kSums, &Parser::product); }
  void product() { chain(kProducts, &Parser::signed_power); }

  void negation() {
    if (!accept("not")) return comparison();
    nested(&Parser::negation);
    emit(Op::logical_not);
  }

  void comparison() {
    sum();
    const std::optional<Op> op = accept_any(kComparisons);
    if (!op) return;
    sum();
    emit(*op);
    if (accept_any(kComparisons)) fail("comparisons cannot be chained; write a < x and x < b");
  }

  void signed_power() {
    if (accept("+")) return nested(&Parser::signed_power);
    if (accept("-")) {
      nested(&Parser::signed_power);
      return emit(Op::negate);
    }
    atom();
    if (accept("**")) fail("a power is written with ^, not **");
    if (accept("^")) {
      nested(&Parser::signed_power);
      emit(Op::power);
    }
  }

  void atom() {
    if (accept("(")) {
      nested(&Parser::disjunction);
      if (!accept(")")) unexpected("\")\"");
    } else if (is_digit(peek()) || peek() == '.') {
      number();
    } else if (starts_name(peek())) {
      const std::size_t start = at_;
      while (at_ < text_.size() && continues_name(text_[at_])) ++at_;
      const std::string_view name = text_.substr(start, at_ - start);
      accept("(") ? call(name) : value_of(name);
    } else {
      unexpected("a number, a name or \"(\"");
    }
  }

  void number() {
    double value = 0;
    const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
    if (error != std::errc{}) unexpected("a number within the range of double precision");
    at_ = static_cast<std::size_t>(end - text_.data());
    append({.value = value});
  }

  void call(std::string_view name) {
    const std::optional<Op> op = function_named(name);
    if (!op) {
      std::vector<std::string> names;
      names.reserve(std::size(kFunctions));
      for (const Symbol& function : kFunctions) names.emplace_back(function.first);
      fail(fmt::format("unknown function {}", quote(name)), suggest(name, names));
    }
    int count = 0;
    do {
      nested(&Parser::disjunction);
      if (++count == 3 && (op == Op::min || op == Op::max)) {
        emit(*op);
        count = 2;
      }
    } while (accept(","));
    if (!accept(")")) unexpected("\",\" or \")\"");
    const int wanted = operand_count(*op);
    if (count != wanted)
      fail(fmt::format("{} takes {} argument{}, not {}", name, wanted, wanted > 1 ? "s" : "", count));
    emit(*op);
  }

  void value_of(std::string_view name) {
    if (name == "pi") return append({.value = std::numbers::pi});
    if (name == "t") return append({.op = Op::variable, .variable = kTimeVariable});
    std::vector<std::string> names = scope_.coordinates_;
    if (const auto axis = std::ranges::find(names, name); axis != names.end()) {
      return append({.op = Op::variable, .variable = static_cast<int>(axis - names.begin())});
    }
    if (const auto found = scope_.parameters_.find(name); found != scope_.parameters_.end()) {
      for (const Instruction& step : compiled(found->first, found->second)) append(step);
      return;
    }
    if (function_named(name)) fail(fmt::format("{0} is a function; write {0}(...)", name));
    names.insert(names.end(), {"t", "pi"});
    for (const auto& parameter : scope_.parameters_) names.push_back(parameter.first);
    fail(fmt::format("unknown name {}", quote(name)), suggest(name, names));
  }

  const std::vector<Instruction>& compiled(const std::string& name, Scope::Parameter& parameter) {
    if (parameter.compiling) fail(fmt::format("the parameter {} is defined in terms of itself", quote(name)));
    if (!parameter.code.empty()) return parameter.code;
    check_depth(depth_ + 1);
    parameter.compiling = true;
    try {
      parameter.code = Parser(scope_, parameter.text, name, depth_ + 1).parse();
    } catch (const FormulaError&) {
      parameter.compiling = false;
      throw;
    }
    parameter.compiling = false;
    return parameter.code;
  }

  void chain(std::span<const Symbol> operators, Rule operand) {
    (this->*operand)();
    while (const std::optional<Op> op = accept_any(operators)) {
      (this->*operand)();
      emit(*op);
    }
  }

  void nested(Rule rule) {
    check_depth(++depth_);
    (this->*rule)();
    --depth_;
  }

  void check_depth(int depth) const {
    if (depth <= kMaxFormulaNesting) return;
    fail(fmt::format("the formula is nested too deeply: the limit is {} levels", kMaxFormulaNesting));
  }

  void append(const Instruction& step) {
    if (std::ssize(code_) == kMaxFormulaLength) {
      fail(fmt::format("the formula is too long: the limit is {} operations, with parameters written out",
                       kMaxFormulaLength));
    }
    code_.push_back(step);
  }

  void emit(Op op) {
    if (op == Op::power && code_.back().op == Op::constant && code_.back().value == 2) {
      code_.pop_back();
      op = Op::square;
    }
    append({.op = op});
    const int length = operand_count(op) + 1;
    const auto first = code_.end() - length;
    if (std::all_of(first, code_.end() - 1, [](const Instruction& step) { return step.op == Op::constant; })) {
      *first = {.value = Code{&*first, length}({})};
      code_.erase(first + 1, code_.end());
    }
  }

  char peek() {
    while (at_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[at_])) != 0) ++at_;
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  bool accept(std::string_view token) {
    if (peek() != token[0] || !text_.substr(at_).starts_with(token)) return false;
    const std::size_t end = at_ + token.size();
    if (starts_name(token[0]) && end < text_.size() && continues_name(text_[end])) return false;
    at_ = end;
    return true;
  }

  std::optional<Op> accept_any(std::span<const Symbol> operators) {
    for (const auto& [token, op] : operators) {
      if (accept(token)) return op;
    }
    return std::nullopt;
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    const std::string found = at_ < text_.size() ? quote(text_.substr(at_, 12)) : "the end";
    fail(fmt::format("expected {} but found {} at character {}", wanted, found, at_ + 1));
  }

  [[noreturn]] void fail(const std::string& problem, const std::string& hint = {}) const {
    throw FormulaError(fmt::format("in {}: {}{}", quote(text_), problem, hint), parameter_);
  }

  Scope& scope_;
  std::string_view text_;
  std::string parameter_;
  int depth_;
  std::size_t at_ = 0;
  std::vector<Instruction> code_;
};

bool Formula::uses(int variable) const {
  return std::ranges::any_of(
      code_, [&](const Instruction& step) { return step.op == Op::variable && step.variable == variable; });
}

int Formula::values_held() const {
  int held = 0;
  int most = 0;
  for (const Instruction& step : code_) most = std::max(most, held += 1 - operand_count(step.op));
  return most;
}

void Scope::define(const std::string& name, std::string text) {
  if (name.empty() || !starts_name(name[0]) || !std::ranges::all_of(name, continues_name)) {
    throw FormulaError("a parameter's name is letters, digits and _, and does not start with a digit");
  }
  if (function_named(name) || std::ranges::count(kReserved, name) + std::ranges::count(coordinates_, name) > 0) {
    throw FormulaError(fmt::format("{} already has a meaning in formulas; choose another name", quote(name)));
  }
  parameters_[name] = {std::move(text), {}};
}

void Scope::define(const std::string& name, const Formula& formula) {
  if (parameters_.contains(name)) throw FormulaError(fmt::format("{} is the name of a parameter too", quote(name)));
  define(name, std::string());
  parameters_[name].code = formula.code();
}

Formula Scope::compile(std::string_view text) { return Formula(Parser(*this, text, {}, 0).parse()); }

}  // namespace undula
