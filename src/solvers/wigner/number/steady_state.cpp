#include "src/solvers/wigner/number/steady_state.hpp"

#include <Eigen/SparseLU>

#include "src/solvers/wigner/number/conversion.hpp"
#include "src/solvers/wigner/number/master_equation.hpp"

namespace undula::wigner {
namespace {

using Liouvillian = Eigen::SparseMatrix<std::complex<double>>;

/// It acts on the columns of ρ, one after another, and is lowered by a rate that is barely above rounding.
Liouvillian shifted_liouvillian(const Generator& generator) {
  const auto size = static_cast<int>(generator.drift.rows());
  std::vector<Eigen::Triplet<std::complex<double>>> elements;
  double fastest = 0;
  const auto add_with_adjoint = [&](const Sparse& left, const Sparse& right) {
    for (int row = 0; row < size * size; ++row) {
      const int m = row % size;
      const int n = row / size;
      for (Sparse::InnerIterator a(left, m); a; ++a) {
        for (Sparse::InnerIterator b(right, n); b; ++b) {
          const std::complex<double> value = a.value() * std::conj(b.value());
          elements.emplace_back(row, a.index() + size * b.index(), value);
          elements.emplace_back(n + size * m, b.index() + size * a.index(), std::conj(value));
          fastest = std::max(fastest, std::abs(value));
        }
      }
    }
  };
  Sparse identity(size, size);
  identity.setIdentity();
  add_with_adjoint(generator.drift, identity);
  for (const auto& [left, right] : generator.jumps) add_with_adjoint(left, right);
  for (int row = 0; row < size * size; ++row) elements.emplace_back(row, row, -1e-13 * fastest);
  Liouvillian all(size * size, size * size);
  all.setFromTriplets(elements.begin(), elements.end());
  return all;
}

/// By inverse iteration, from the vacuum, and from all states with some coherence. None if those end apart.
std::optional<NumberMatrix> settle(const Generator& generator, const Sizes& sizes) {
  constexpr int kIterations = 6;
  const Eigen::SparseLU<Liouvillian> factors(shifted_liouvillian(generator));
  if (factors.info() != Eigen::Success) return {};
  std::vector<NumberMatrix> ends;
  for (const int filled : {1, 3}) {
    const Sizes lowest{filled, std::min(filled, sizes[1])};
    NumberMatrix rho = NumberMatrix{lowest, Eigen::MatrixXcd::Ones(count_of(lowest), count_of(lowest))}.resized(sizes);
    if (filled > 1) rho.values.diagonal().array() += 1;
    for (int n = 0; n < kIterations; ++n) {
      auto columns = Eigen::VectorXcd::Map(rho.values.data(), rho.values.size());
      columns = Eigen::VectorXcd(factors.solve(Eigen::VectorXcd(columns)));
      rho.values /= rho.values.trace();
    }
    ends.push_back({sizes, (rho.values + rho.values.adjoint()) / 2});
  }
  if ((ends[0].values - ends[1].values).norm() < 1e-5) return ends[0];
  return {};
}

}  // namespace

NumberMatrix find_steady_state(const Toolkit& toolkit) {
  MasterEquation equation(toolkit.input, false);
  const Vacua& vacua = equation.vacua();
  const int most = vacua.freedoms == 1 ? 512 : 144;  // The factors fill up far sooner with two modes.
  // Fewer than the box holds might miss the far branch of a bistable oscillator.
  for (Sizes sizes = states_in_box(toolkit.space.grid(), vacua, vacua.freedoms == 1 ? most : most / 2);
       count_of(sizes) <= most;) {
    toolkit.space.domain().check_interrupt();
    equation.resize(sizes);
    const std::optional<NumberMatrix> rho = settle(equation.generator(toolkit.start), sizes);
    if (!rho) {
      toolkit.refuse(
          "there is more than one steady state, or the switching between them is too slow to be told from rounding, as "
          "in a deeply bistable oscillator or a large cat; start from the state that you mean, and run until it "
          "settles");
    }
    const Sizes roomy =
        rho->roomy(vacua.freedoms, faintest_share(vacua.freedoms) * rho->largest(), equation.margin(), most);
    if (std::exchange(sizes, roomy) == roomy) return *rho;
  }
  toolkit.refuse("there is no steady state, or " + too_many_states(most) + "; a run in time may take more");
}

}  // namespace undula::wigner
