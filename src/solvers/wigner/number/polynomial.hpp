// Polynomials in the operators of one or two modes, as users write them in `system.terms` and the like.
#pragma once

#include <complex>

#include "src/io/input/section.hpp"

namespace undula::wigner {

/// The oscillators whose ladder operators are meant: a = (X + iP) / √2.
struct Vacua {
  int freedoms = 1;
  double hbar = 1;
  std::array<double, 2> widths{1, 1};

  /// Of the quadrature, X or P, along an axis of the mesh.
  double unit(int axis) const {
    const double length = std::numbers::sqrt2 * widths[axis % freedoms];
    return axis < freedoms ? length : hbar / length;
  }
};

/// A formula whose variables do not commute. Besides the coordinates and t, it may have a, adag and i.
struct Expression {
  Formula formula;

  /// Gives `scope` those names. Throws FormulaError if one of them is a parameter's.
  static void define_names(Scope& scope);
  bool has_ladder_operators() const;
  /// Whether it has any of those names.
  bool is_ordered() const;
};

/// A complex function of t.
struct Coefficient {
  Formula re;
  Formula im;

  bool is_constant() const { return re.is_constant() && im.is_constant(); }
  /// `signals` are in host memory.
  std::complex<double> operator()(double time, const Spline* signals) const;
};

/// In normal order.
class Polynomial {
 public:
  /// Those of a1†, a1, a2† and a2.
  using Powers = std::array<int, 4>;
  static constexpr int kHighestDegree = 16;

  Polynomial() = default;
  Polynomial(Coefficient coefficient, Powers powers = {}) { add(powers, std::move(coefficient)); }
  /// None if it is no polynomial in the operators, or passes the highest degree. Throws FormulaError.
  static std::optional<Polynomial> of(const Formula& formula, const Vacua& vacua);
  /// The same, but throws InputError in that case.
  static Polynomial of(const Expression& expression, const Vacua& vacua);

  const std::map<Powers, Coefficient>& terms() const { return terms_; }
  int degree() const;
  /// The most quanta that a term adds to a mode, or takes from it.
  int reach() const;
  /// Why it cannot be an observable at that time; else empty.
  std::string flaw_as_observable(double time, const Spline* signals) const;
  /// The function of the mesh's coordinates whose integral over W is the mean of its Hermitian part.
  Formula weyl_symbol(const Vacua& vacua) const;

  friend Polynomial operator+(Polynomial a, const Polynomial& b);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);

 private:
  void add(const Powers& powers, Coefficient coefficient);

  std::map<Powers, Coefficient> terms_;
};

}  // namespace undula::wigner

namespace undula {

template <>
struct Codec<wigner::Expression> {
  static void declare(Key& key, const wigner::Expression& /*target*/) { key.type = "operator"; }
  static void read(const Value& value, wigner::Expression& target);
};

}  // namespace undula
