#include "src/solvers/wigner/number/master_equation.hpp"

#include <fmt/format.h>

#include <Eigen/Eigenvalues>

#include "src/formula/algebra.hpp"

namespace undula::wigner {
namespace {

constexpr std::complex<double> kI{0, 1};

Sparse matrix_of_term(const Polynomial::Powers& powers, const Sizes& sizes) {
  std::vector<Eigen::Triplet<std::complex<double>>> elements;
  for (int column = 0; column < count_of(sizes); ++column) {
    std::array quanta{column / sizes[1], column % sizes[1]};
    double square = 1;
    for (int n = 0; n < 2; ++n) {
      for (int k = 0; k < powers[2 * n + 1]; ++k) square *= quanta[n]--;
      for (int k = 0; k < powers[2 * n]; ++k) square *= ++quanta[n];
    }
    if (square > 0 && quanta[0] < sizes[0] && quanta[1] < sizes[1])
      elements.emplace_back(quanta[0] * sizes[1] + quanta[1], column, std::sqrt(square));
  }
  Sparse matrix(count_of(sizes), count_of(sizes));
  matrix.setFromTriplets(elements.begin(), elements.end());
  return matrix;
}

void add_jump(const Sparse& collapse, Generator& generator) {
  const Sparse half = 0.5 * collapse;
  generator.drift -= Sparse(Sparse(collapse.adjoint()) * half);
  generator.jumps.push_back({half, collapse});
}

Polynomial coordinate(int axis, const Vacua& vacua) { return Polynomial::of(Expression{variable(axis)}, vacua); }

}  // namespace

SparseOperator::SparseOperator(const Polynomial& polynomial, const Sizes& sizes, const Spline* table)
    : table_(table), steady_(count_of(sizes), count_of(sizes)) {
  for (const auto& [powers, coefficient] : polynomial.terms()) {
    if (coefficient.is_constant())
      steady_ += coefficient(0, nullptr) * matrix_of_term(powers, sizes);
    else
      varying_.emplace_back(coefficient, matrix_of_term(powers, sizes));
  }
}

SparseOperator::SparseOperator(const Formula& function, Side side, const Vacua& vacua, const Sizes& sizes,
                               const Spline* table)
    : SparseOperator({}, sizes, table) {
  if (const std::optional<Polynomial> polynomial = Polynomial::of(function, vacua)) {
    *this = SparseOperator(*polynomial, sizes, table);
    return;
  }
  // X is tridiagonal, and P is X with a factor i^n on each state.
  std::array<Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>, 2> modes;
  for (int n = 0; n < 2; ++n) {
    modes[n].computeFromTridiagonal(Eigen::VectorXd::Zero(sizes[n]),
                                    (Eigen::VectorXd::LinSpaced(sizes[n] - 1, 1, sizes[n] - 1) / 2).cwiseSqrt());
  }
  eigenvectors_.resize(count_of(sizes), count_of(sizes));
  for (int point = 0; point < count_of(sizes); ++point) {
    const std::array nodes{point / sizes[1], point % sizes[1]};
    Variables& at = eigenvalues_.emplace_back();
    for (int n = 0; n < vacua.freedoms; ++n) {
      const int a = axis_of(vacua.freedoms, side, n);
      at[a] = vacua.unit(a) * modes[n].eigenvalues()(nodes[n]);
    }
    for (int state = 0; state < count_of(sizes); ++state) {
      const std::array quanta{state / sizes[1], state % sizes[1]};
      eigenvectors_(state, point) = modes[0].eigenvectors()(quanta[0], nodes[0]) *
                                    modes[1].eigenvectors()(quanta[1], nodes[1]) *
                                    std::pow(kI, side == Side::x ? 0 : (quanta[0] + quanta[1]) % 4);
    }
  }
  function_ = function;
  if (function.uses(kTimeVariable)) return;
  steady_ = at(0);
  function_.reset();
}

Sparse SparseOperator::at(double time) const {
  Sparse sum = steady_;
  for (const auto& [coefficient, matrix] : varying_) sum += coefficient(time, table_) * matrix;
  if (!function_) return sum;
  Eigen::MatrixXcd weighted = eigenvectors_;
  double largest = 0;
  for (int point = 0; point < weighted.cols(); ++point) {
    Variables variables = eigenvalues_[point];
    variables[kTimeVariable] = time;
    const double value = evaluate(*function_, variables, table_);
    if (!std::isfinite(value))
      throw RunFailure("V, K or the absorber is NaN or infinite past the box, where the number states reach");
    largest = std::max(largest, std::abs(value));
    weighted.col(point) *= value;
  }
  const Eigen::MatrixXcd dense = weighted * eigenvectors_.adjoint();
  return dense.sparseView(largest, 1e-14);
}

std::complex<double> mean_of(const Sparse& a, const NumberMatrix& rho) {
  return a.cwiseProduct(rho.values.transpose()).sum();
}

MasterEquation::MasterEquation(const Input& input, bool cooling)
    : input_(input),
      vacua_(input.vacua()),
      split_(input.hamiltonian(cooling, nullptr)),
      potential_table_(input.potential(cooling).host_table()),
      signals_(input.potential(false).host_signals()),
      terms_(input.sum_of_terms()) {
  for (const Expression& each : input.collapse) collapse_.push_back(Polynomial::of(each, vacua_));
  for (int n = 0; n < vacua_.freedoms; ++n) {
    const auto add = [this](double rate, const Polynomial& jump) {
      if (rate > 0) collapse_.push_back(Polynomial({std::sqrt(rate), 0}) * jump);
    };
    for (const int lowers : {0, 1}) {
      Polynomial::Powers powers{};
      powers[2 * n + lowers] = 1;
      add(input.photon_loss[n] * (input.occupation[n] + lowers), {{1, 0}, powers});
    }
    add(2 * input.diffusion[n] / (input.hbar * input.hbar), coordinate(n, vacua_));
  }
  constexpr int kReachOfAnyFunction = 4;
  for (const Formula& function : {split_.kinetic, split_.potential, input.absorber}) {
    const std::optional<Polynomial> polynomial = Polynomial::of(function, vacua_);
    margin_ = std::max(margin_, polynomial ? polynomial->reach() : kReachOfAnyFunction);
  }
  margin_ = std::max(margin_, terms_.reach());
  for (const Polynomial& each : collapse_) margin_ = std::max(margin_, each.reach());
}

Hamiltonian MasterEquation::for_drive() const {
  Hamiltonian all = split_;
  double weight = 1;  // No two are alike, so that conjugates do not cancel.
  for (const auto& [powers, coefficient] : terms_.terms()) {
    for (const Formula* part : {&coefficient.re, &coefficient.im})
      all.potential += part->is_constant() ? 0 : (weight += std::numbers::inv_pi) * *part;
  }
  for (const Polynomial& each : collapse_) {
    for (const auto& [powers, coefficient] : each.terms())
      all.potential += coefficient.is_constant() ? 0 : all.hbar * (squared(coefficient.re) + squared(coefficient.im));
  }
  return all;
}

void MasterEquation::resize(const Sizes& sizes) {
  energies_ = {{terms_, sizes, signals()},
               {split_.kinetic, Side::p, vacua_, sizes, nullptr},
               {split_.potential, Side::x, vacua_, sizes, potential_table_.splines()}};
  absorbers_.clear();
  if (!input_.absorber.equals(0)) absorbers_.emplace_back(input_.absorber, Side::x, vacua_, sizes, nullptr);
  steady_ = {Sparse(count_of(sizes), count_of(sizes)), {}};
  varying_collapse_.clear();
  for (const Polynomial& each : collapse_) {
    const SparseOperator collapse(each, sizes, signals());
    if (collapse.varies())
      varying_collapse_.push_back(collapse);
    else
      add_jump(collapse.steady(), steady_);
  }
  // Caldeira and Leggett's −(iγ / ħ) [x, pρ + ρp].
  for (int n = 0; n < vacua_.freedoms; ++n) {
    if (input_.friction[n] == 0) continue;
    const Sparse x =
        -kI * input_.friction[n] / input_.hbar * SparseOperator(coordinate(n, vacua_), sizes, nullptr).steady();
    const Sparse p = SparseOperator(coordinate(split_.axis(Side::p, n), vacua_), sizes, nullptr).steady();
    steady_.drift += Sparse(x * p);
    steady_.jumps.push_back({x, p});
  }
}

bool MasterEquation::varies() const {
  return !varying_collapse_.empty() || std::ranges::any_of(energies_, &SparseOperator::varies) ||
         std::ranges::any_of(absorbers_, &SparseOperator::varies);
}

Sparse MasterEquation::hamiltonian(double time) const {
  if (const std::string flaw = terms_.flaw_as_observable(time, signals()); !flaw.empty())
    throw RunFailure(fmt::format("system.terms: at t = {:.6g}, {}", time, flaw));
  return energies_[0].at(time) + energies_[1].at(time) + energies_[2].at(time);
}

Generator MasterEquation::generator(double time) const {
  Generator all = steady_;
  all.drift += -kI / input_.hbar * hamiltonian(time);
  for (const SparseOperator& absorber : absorbers_) all.drift -= absorber.at(time) / input_.hbar;
  for (const SparseOperator& collapse : varying_collapse_) add_jump(collapse.at(time), all);
  return all;
}

Eigen::ArrayXd MasterEquation::frequencies() const {
  Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(steady_.drift.rows());
  for (const SparseOperator& part : energies_) sum += Eigen::VectorXcd(part.steady().diagonal()).real().array();
  return sum / input_.hbar;
}

}  // namespace undula::wigner
