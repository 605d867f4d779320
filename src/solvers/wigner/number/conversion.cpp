#include "src/solvers/wigner/number/conversion.hpp"

#include "src/device/launch.hpp"
#include "src/formula/algebra.hpp"

namespace undula::wigner {
namespace {

using Eigen::MatrixXcd;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// The Hermite functions along each axis that a mode's states take.
int orders_of(int size) { return 2 * size - 1; }

/// Row by row, ψ_j(√2 q / unit) at the nodes of an axis, moved up by a `share` of a cell.
MatrixXd hermite_functions(const Axis& axis, double share, double unit, int orders) {
  constexpr double kLarge = 1e100;
  const VectorXd roots = VectorXd::LinSpaced(orders + 1, 0, orders).cwiseSqrt();
  MatrixXd all(orders, axis.cells());
  for (int node = 0; node < axis.cells(); ++node) {
    const double u = std::numbers::sqrt2 * (axis.coordinate(Place::node, node) + share * axis.spacing()) / unit;
    // The Gaussian is kept apart, since it may underflow where high orders do not.
    double exponent = -u * u / 2;
    double gaussian = std::exp(exponent);
    double before = 0;
    double now = std::sqrt(std::numbers::inv_sqrtpi);
    for (int j = 0; j < orders; ++j) {
      all(j, node) = now * gaussian;
      before = std::exchange(now, (std::numbers::sqrt2 * u * now - roots(j) * before) / roots(j + 1));
      if (std::abs(now) < kLarge) continue;
      now /= kLarge;
      before /= kLarge;
      gaussian = std::exp(exponent += std::log(kLarge));
    }
  }
  return all.transpose();
}

/// The weight of each node, a column each, in the C of each order. Functions that are too fine for the nodes are
/// integrated with the Fourier series through those.
MatrixXd hermite_weights(const Axis& axis, double unit, int orders) {
  const double fastest = (std::sqrt(2.0 * orders) + 6) * std::numbers::sqrt2 / unit;
  const auto parts = static_cast<int>(std::ceil(0.5 + fastest * axis.spacing() / (2 * std::numbers::pi)));
  MatrixXd weights = hermite_functions(axis, 0, unit, orders);
  const int count = axis.cells();
  for (int part = 1; part < parts; ++part) {
    const double share = static_cast<double>(part) / parts;
    VectorXd kernel(2 * count);
    for (int n = 0; n < 2 * count; ++n) kernel(n) = fourier_weight(std::remainder(share - n, count), count);
    MatrixXd between(count, count);
    for (int node = 0; node < count; ++node) between.col(node) = kernel.segment(count - node, count);
    weights.noalias() += between * hermite_functions(axis, share, unit, orders);
  }
  return std::sqrt(2 / std::numbers::inv_sqrtpi) * axis.spacing() / parts * weights.transpose();
}

/// Takes ⟨j, s − j|m, s − m⟩ of the beam splitter, with a column for each m that the states allow, from shell s − 1 to
/// shell s. To raise both modes and take the mean keeps the recursion stable.
MatrixXd next_shell(const MatrixXd& last, int shell, int size) {
  const int first = std::max(0, shell - size + 1);
  const int last_first = std::max(0, shell - size);
  const Eigen::ArrayXd up = Eigen::ArrayXd::LinSpaced(shell, 1, shell).sqrt() / (std::numbers::sqrt2 * shell);
  const Eigen::ArrayXd across = up.reverse();
  const int end = std::min(shell + 1, size);
  MatrixXd next(shell + 1, end - first);
#pragma omp parallel for schedule(static) if (next.size() > 8 * kCellsWorthThreads)
  for (int m = first; m < end; ++m) {
    next.col(m - first).setZero();
    const auto raise = [&](int from, double root, double sign) {
      next.col(m - first).tail(shell).array() += root * up * last.col(from - last_first).array();
      next.col(m - first).head(shell).array() += sign * root * across * last.col(from - last_first).array();
    };
    if (m > 0) raise(m - 1, std::sqrt(m), 1);
    if (m < shell) raise(m, std::sqrt(shell - m), -1);
  }
  return next;
}

/// In each row, takes ρ_mn in the column m + size n to C_jk in the column j + orders k; or the other way.
MatrixXcd turn_shells(const MatrixXcd& from, int size, bool is_to_matrix) {
  const std::array<std::complex<double>, 4> turns{{{1, 0}, {0, -1}, {-1, 0}, {0, 1}}};
  const int orders = orders_of(size);
  MatrixXcd to = MatrixXcd::Zero(from.rows(), is_to_matrix ? size * size : orders * orders);
  MatrixXd splitter = MatrixXd::Ones(1, 1);
  for (int shell = 0; shell < orders; ++shell) {
    if (shell > 0) splitter = next_shell(splitter, shell, size);
    const int first = std::max(0, shell - size + 1);
    const auto element = [&](int column) { return first + column + size * (shell - first - column); };
    MatrixXcd elements(from.rows(), splitter.cols());
    MatrixXcd products(from.rows(), shell + 1);
    // Real and imaginary parts take turns down a column, so they are multiplied as rows of real numbers.
    auto of_elements = MatrixXd::Map(reinterpret_cast<double*>(elements.data()), 2 * from.rows(), elements.cols());
    auto of_products = MatrixXd::Map(reinterpret_cast<double*>(products.data()), 2 * from.rows(), products.cols());
    if (is_to_matrix) {
      for (int k = 0; k <= shell; ++k)
        products.col(shell - k) = std::conj(turns[k % 4]) * from.col(shell - k + orders * k);
      of_elements.noalias() = of_products * splitter;
      for (int n = 0; n < elements.cols(); ++n) to.col(element(n)) = elements.col(n);
    } else {
      for (int n = 0; n < elements.cols(); ++n) elements.col(n) = from.col(element(n));
      of_products.noalias() = of_elements * splitter.transpose();
      for (int k = 0; k <= shell; ++k) to.col(shell - k + orders * k) = turns[k % 4] * products.col(shell - k);
    }
  }
  return to;
}

/// Calls `pair(row, column, of_first, of_second)` for each element, with its place among each mode's own.
template <class Pair>
void for_each_element(const Sizes& sizes, const Pair& pair) {
  for (int column = 0; column < count_of(sizes); ++column) {
    for (int row = 0; row < count_of(sizes); ++row)
      pair(row, column, row / sizes[1] + column / sizes[1] * sizes[0], row % sizes[1] + column % sizes[1] * sizes[1]);
  }
}

/// C, in the order j1, k1, j2, k2 from the fastest.
MatrixXd expansion_of(const NumberMatrix& matrix) {
  const Sizes& sizes = matrix.sizes;
  MatrixXcd pairs(sizes[1] * sizes[1], sizes[0] * sizes[0]);
  for_each_element(
      sizes, [&](int row, int column, int first, int second) { pairs(second, first) = matrix.values(row, column); });
  return turn_shells(turn_shells(pairs, sizes[0], false).transpose(), sizes[1], false).real();
}

NumberMatrix matrix_of(const MatrixXd& expansion, const Sizes& sizes) {
  const int of_first = orders_of(sizes[0]) * orders_of(sizes[0]);
  const MatrixXcd all =
      MatrixXd::Map(expansion.data(), of_first, expansion.size() / of_first).cast<std::complex<double>>();
  const MatrixXcd pairs = turn_shells(turn_shells(all, sizes[1], true).transpose(), sizes[0], true);
  NumberMatrix matrix{sizes, MatrixXcd(count_of(sizes), count_of(sizes))};
  for_each_element(
      sizes, [&](int row, int column, int first, int second) { matrix.values(row, column) = pairs(second, first); });
  return matrix;
}

/// Multiplies an array by `along(axis, mode)` for x1, p1, x2 and p2. Each in turn is its fastest axis, and becomes the
/// slowest.
template <class Along>
MatrixXd multiplied(MatrixXd array, int freedoms, const Along& along) {
  for (int n = 0; n < freedoms; ++n) {
    for (const Side side : {Side::x, Side::p}) {
      const MatrixXd factor = along(axis_of(freedoms, side, n), n);
      MatrixXd next =
          MatrixXd::Map(array.data(), factor.cols(), array.size() / factor.cols()).transpose() * factor.transpose();
      array = std::move(next);
    }
  }
  return array;
}

/// Swaps the second and third axes of an array with these four, the fastest first.
void swap_middle_axes(const double* from, const std::array<std::int64_t, 4>& shape, double* to) {
  for (std::int64_t l = 0; l < shape[3]; ++l) {
    for (std::int64_t k = 0; k < shape[2]; ++k) {
      for (std::int64_t j = 0; j < shape[1]; ++j, from += shape[0])
        std::copy_n(from, shape[0], to + shape[0] * (k + shape[2] * (j + shape[1] * l)));
    }
  }
}

/// It is a product of one function along each axis, each of which has nodes of its own.
NumberMatrix project_gaussian(const Initial& initial, const Vacua& vacua, const Sizes& sizes) {
  constexpr int kNodes = 64;
  constexpr double kWidths = 10;
  const VectorXd bell = (-0.5 * Eigen::ArrayXd::LinSpaced(kNodes + 1, -kWidths, kWidths).head(kNodes).square()).exp();
  const auto along = [&](int a, int n) -> MatrixXd {
    const double reach = kWidths * (a == n ? initial.width[n] : initial.momentum_width[n]);
    const Axis own("", initial.center[a] - reach, initial.center[a] + reach, kNodes);
    return hermite_weights(own, vacua.unit(a), orders_of(sizes[n])) * bell / (bell.sum() * own.spacing());
  };
  return matrix_of(multiplied(MatrixXd::Ones(1, 1), vacua.freedoms, along), sizes);
}

}  // namespace

void paint_matrix(PhaseSpace& space, const Vacua& vacua, const NumberMatrix& matrix, const State& state) {
  const Box owned = space.domain().owned();
  const auto along = [&](int a, int n) -> MatrixXd {
    return hermite_functions(space.grid().axes[a], 0, vacua.unit(a), orders_of(matrix.sizes[n]))
               .middleRows(owned.lower[a], owned.extent(a)) *
           std::sqrt(std::numbers::inv_sqrtpi / vacua.hbar);
  };
  const MatrixXd by_modes = multiplied(expansion_of(matrix), vacua.freedoms, along);
  std::vector<double> w(by_modes.data(), by_modes.data() + by_modes.size());
  if (vacua.freedoms > 1)
    swap_middle_axes(by_modes.data(), {owned.extent(0), owned.extent(2), owned.extent(1), owned.extent(3)}, w.data());
  space.write(state, w);
}

NumberMatrix project_state(PhaseSpace& space, const Vacua& vacua, const State& state, const Sizes& sizes) {
  const Box owned = space.domain().owned();
  const std::vector<double> w = space.read(state);
  MatrixXd by_modes = MatrixXd::Map(w.data(), owned.size(), 1);
  if (vacua.freedoms > 1)
    swap_middle_axes(w.data(), {owned.extent(0), owned.extent(1), owned.extent(2), owned.extent(3)}, by_modes.data());
  MatrixXd expansion = multiplied(std::move(by_modes), vacua.freedoms, [&](int a, int n) -> MatrixXd {
    return hermite_weights(space.grid().axes[a], vacua.unit(a), orders_of(sizes[n]))
        .middleCols(owned.lower[a], owned.extent(a));
  });
  space.domain().communicator.sum({expansion.data(), static_cast<std::size_t>(expansion.size())});
  return matrix_of(expansion, sizes);
}

Sizes states_in_box(const Grid& grid, const Vacua& vacua, int most) {
  Sizes sizes{1, 1};
  for (int a = 0; a < grid.dimension(); ++a) {
    const double reach = std::max(-grid.axes[a].lower(), grid.axes[a].upper()) / vacua.unit(a);
    int& size = sizes[a % vacua.freedoms];
    size = std::max(size, static_cast<int>(std::clamp(std::ceil(reach * reach / 2), 4.0, 1.0 * most)));
  }
  while (count_of(sizes) > most) --*std::ranges::max_element(sizes);
  return sizes;
}

WholeMatrix initial_matrix(const Toolkit& toolkit, Reading& reading, const Prepared& prepared) {
  constexpr int kMargin = 4;
  const Input& input = toolkit.input;
  const Vacua vacua = input.vacua();
  double faintest = faintest_share(vacua.freedoms);
  if (prepared.matrix) return {*prepared.matrix, faintest};
  const bool is_gaussian = input.initial.kind == Kind::gaussian;
  if (!is_gaussian)
    faintest = std::max({faintest, toolkit.largest_tail(reading).size, toolkit.space.is_double() ? 0 : 1e-6});
  Sizes sizes{1, 1};
  for (int n = 0; n < vacua.freedoms; ++n) {
    const int p = axis_of(vacua.freedoms, Side::p, n);
    const double quanta =
        reading.integral({squared(variable(n) / vacua.unit(n)) + squared(variable(p) / vacua.unit(p))}, 0) /
        (2 * reading.norm());
    sizes[n] = static_cast<int>(std::clamp(quanta + 4 * std::sqrt(std::abs(quanta)) + 8, 8.0, kMostNumberStates + 1.0));
  }
  while (count_of(sizes) <= kMostNumberStates) {
    toolkit.space.domain().check_interrupt();
    const NumberMatrix matrix = is_gaussian ? project_gaussian(input.initial, vacua, sizes)
                                            : project_state(toolkit.space, vacua, reading.state(), sizes);
    const double floor = faintest * matrix.largest();
    Sizes next = matrix.roomy(vacua.freedoms, floor, kMargin);
    // A far part of the state may lie past states that are empty.
    if (next == sizes && !is_gaussian && std::abs(matrix.values.trace().real() / reading.norm() - 1) > 100 * faintest) {
      for (int n = 0; n < vacua.freedoms; ++n) next[n] += next[n] / 4;
    }
    if (next == sizes) return {matrix.resized(matrix.filled(floor)), faintest};
    sizes = next;
  }
  toolkit.refuse(too_many_states(kMostNumberStates));
}

}  // namespace undula::wigner
