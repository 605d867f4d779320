// Where states live, and the arithmetic on them that needs no transform.
#pragma once

#include "kernels/wigner/lines.hpp"
#include "src/io/input/document.hpp"
#include "src/mesh/axis_tables.hpp"
#include "src/mesh/transpose.hpp"

namespace undula::wigner {

/// The axes of position, or those of momentum.
enum class Side { x, p };
inline Side other(Side side) { return side == Side::x ? Side::p : Side::x; }

inline int freedoms_of(const Grid& grid) { return grid.dimension() / 2; }
/// The mesh's axis for degree of freedom `n`, which is also its variable in users' formulas.
inline int axis_of(int freedoms, Side side, int n) { return side == Side::x ? n : freedoms + n; }

/// Of a field that has only the axes of one side, or of one degree of freedom.
Location location_of(const Grid& grid, Side side);
Location location_of(const Grid& grid, int freedom);

/// That of mode `k` of a periodic axis.
double wave_number(const Axis& axis, int k);
/// The weight in a Fourier series through `count` samples of one that is `distance` away: Dirichlet's kernel.
double fourier_weight(double distance, int count);

/// Complains of `path` if a formula has a coordinate of the other side.
void require_only(const Formula& formula, Side side, const Grid& grid, const std::string& path, Document& document);

/// A formula and, if it looks one up, its table in device memory.
struct Function {
  Formula formula;
  const Spline* table = nullptr;
};

/// Of a formula whose `table` is in host memory.
inline double evaluate(const Formula& formula, const Variables& variables, const Spline* table) {
  return Code{formula.code().data(), static_cast<int>(formula.code().size()), table}(variables);
}

/// A formula on its way to the device. Each upload waits for the kernels that read the last.
class Upload {
 public:
  Code operator()(Stream& stream, const Function& function, double time);
  int values_held() const { return values_held_; }

 private:
  Buffer<Instruction> code_;
  int values_held_ = 0;
};

/// W on this rank's cells.
using State = std::shared_ptr<Buffer<char>>;

/// Ranks share out the last axis of p. To be transformed along p, a state is turned: moved to a second array in which
/// they share out the last axis of x. It stays there until it is needed otherwise. Any method that takes a state is
/// therefore collective.
class PhaseSpace {
 public:
  PhaseSpace(const Domain& domain, bool is_double);

  const Domain& domain() const { return domain_; }
  const Grid& grid() const { return domain_.grid; }
  int freedoms() const { return freedoms_of(grid()); }
  int axis(Side side, int n) const { return axis_of(freedoms(), side, n); }
  bool is_double() const { return is_double_; }
  /// Of a cell of a field.
  double volume(const Location& location = {}) const;
  const AxisTables& coordinates() const { return coordinates_.view(); }
  double waited_seconds() const { return transpose_ ? transpose_->waited_seconds() : 0; }

  /// This rank's cells while the axes of `side` are whole, and their lines across the axes from `first` to `last`.
  Box box(Side side) const { return side == Side::p && transpose_ ? transpose_->slab() : domain_.owned(); }
  Lines lines(Side side, int first, int last) const;

  /// It starts as zeros.
  State make_state() const { return make_array(domain_.owned()); }
  State make_array(const Box& box) const;
  AnyView view_of(const State& array, const Box& box) const;
  /// The state on `box(side)`.
  AnyView view(const State& state, Side side = Side::x);

  /// state ← kept state + added other. Without another state, `added` is the term, on `cells` if they are given.
  void combine(const State& state, double kept, double added, const State& other = {}, std::optional<Box> cells = {});
  /// state ← the function at that time.
  void fill(const State& state, const Function& function, double time);
  /// This rank's cells, to and from the host.
  std::vector<double> read(const State& state);
  void write(const State& state, std::span<const double> values);
  double sum_of_products(const State& first, const State& second);
  double absolute_integral(const State& state);
  /// Of a formula over the axes of `location`, times `weights` if there are any.
  double integral(const Function& function, double time, const Location& location,
                  const AnyView& weights = View<double>{});

 private:
  const Domain& domain_;
  bool is_double_;
  AxisTableSet coordinates_;
  std::optional<Transpose> transpose_;
  State turned_array_;
  std::weak_ptr<Buffer<char>> turned_;
  Upload upload_;
};

}  // namespace undula::wigner
