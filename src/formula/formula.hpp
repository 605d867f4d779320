// Users' formulas, compiled to bytecode.
#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/formula/bytecode.hpp"

namespace undula {

inline constexpr int kMaxFormulaNesting = 64;
inline constexpr int kMaxFormulaLength = 10000;  ///< Operations, with parameters written out.

struct FormulaError : std::runtime_error {
  explicit FormulaError(const std::string& message, std::string in_parameter = {})
      : std::runtime_error(message), parameter(std::move(in_parameter)) {}

  std::string parameter;  ///< The parameter whose own formula is at fault, if any.
};

class Formula {
 public:
  Formula(double value = 0) : code_{{.value = value}} {}
  explicit Formula(std::vector<Instruction> code) : code_(std::move(code)) {}

  const std::vector<Instruction>& code() const { return code_; }
  std::vector<Instruction> release() && { return std::move(code_); }
  bool is_constant() const { return code_.size() == 1 && code_[0].op == Op::constant; }
  bool equals(double value) const { return is_constant() && code_[0].value == value; }
  bool uses(int variable) const;
  /// The most that wait for an operator at once.
  int values_held() const;

  double operator()(const Variables& variables = {}) const {
    return Code{code_.data(), static_cast<int>(code_.size())}(variables);
  }

 private:
  std::vector<Instruction> code_;
};

/// The names that formulas may use: a solver's coordinates, `t`, and the user's parameters.
class Scope {
 public:
  explicit Scope(std::vector<std::string> coordinates = {}) : coordinates_(std::move(coordinates)) {}

  /// Parameters may be defined in any order, and are compiled when first used.
  void define(const std::string& name, std::string text);
  /// A name for what no text can say.
  void define(const std::string& name, const Formula& formula);
  Formula compile(std::string_view text);

  const std::vector<std::string>& coordinates() const { return coordinates_; }

 private:
  friend class Parser;

  struct Parameter {
    std::string text;
    std::vector<Instruction> code;
    bool compiling = false;
  };

  std::vector<std::string> coordinates_;
  std::map<std::string, Parameter, std::less<>> parameters_;
};

}  // namespace undula
