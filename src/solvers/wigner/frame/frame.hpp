#pragma once

#include "src/formula/algebra.hpp"

namespace undula::wigner {

/// Where the mesh of one degree of freedom lies in the laboratory. Its point (u, v) is at x = x0 + dx_du u and
/// p = p0 + dp_du u + dp_dv v. Its columns keep one x each, so that V stays a multiplication. A state on it keeps its
/// integral over u and v.
struct Frame {
  double x0 = 0;
  double dx_du = 1;
  double p0 = 0;
  double dp_du = 0;
  double dp_dv = 1;

  bool operator==(const Frame&) const = default;

  template <class T>
  T x(const T& u) const {
    return x0 + dx_du * u;
  }
  template <class T>
  T p(const T& u, const T& v) const {
    return p0 + dp_du * u + dp_dv * v;
  }
  /// In the laboratory, of a unit square.
  double area() const { return dx_du * dp_dv; }
  /// A formula of x and p as one of u and v.
  Formula on_mesh(const Formula& f) const {
    return *this == Frame{} ? f : substitute(f, {x(variable(0)), p(variable(0), variable(1))});
  }
};

}  // namespace undula::wigner
