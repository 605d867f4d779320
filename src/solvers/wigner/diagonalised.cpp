#include "src/solvers/wigner/diagonalised.hpp"

#include "src/device/fft.hpp"
#include "src/solvers/wigner/number/conversion.hpp"
#include "src/solvers/wigner/number/master_equation.hpp"

namespace undula::wigner {
namespace {

constexpr int kMostToDiagonalise = 1024;

class InNumberStates final : public Diagonalised {
 public:
  explicit InNumberStates(const Toolkit& toolkit)
      : toolkit_(toolkit),
        equation_(toolkit.input, true),
        sizes_(states_in_box(toolkit.space.grid(), equation_.vacua(), kMostToDiagonalise / 2)),
        most_(equation_.vacua().freedoms > 1 ? kMostToDiagonalise
                                             : std::clamp(6 * sizes_[0], 128, kMostToDiagonalise)) {
    for (int n = 0; count_of(sizes_) <= toolkit.input.initial.level + 1; ++n) ++sizes_[n % equation_.vacua().freedoms];
  }

 private:
  Eigen::MatrixXcd hamiltonian() override {
    toolkit_.space.domain().check_interrupt();
    equation_.resize(sizes_);
    return equation_.hamiltonian(toolkit_.start);
  }

  bool try_to_paint(Eigen::MatrixXcd rho, const State& state, Mixture& mixture) override {
    const Vacua& vacua = equation_.vacua();
    const NumberMatrix matrix{sizes_, std::move(rho)};
    sizes_ = matrix.roomy(vacua.freedoms, faintest_share(vacua.freedoms) * matrix.largest(), equation_.margin(), most_);
    if (count_of(sizes_) > most_) {
      toolkit_.refuse("H falls without end, as with a negative Kerr term or in a rotating frame, or " +
                      too_many_states(most_) + " for this box");
    }
    if (sizes_ != matrix.sizes) return false;
    mixture.matrix = std::make_shared<NumberMatrix>(matrix);
    paint_matrix(toolkit_.space, vacua, matrix, state);
    return true;
  }

  const Toolkit& toolkit_;
  MasterEquation equation_;
  Sizes sizes_;
  int most_;  ///< A state that took more would be far outside the box.
};

/// The states exp(2πi n x / L) whose momenta the box holds. |n⟩⟨m| lies on the row at p = (n + m) πħ / L.
class InChargeStates final : public Diagonalised {
 public:
  explicit InChargeStates(const Toolkit& toolkit)
      : toolkit_(toolkit),
        x_(toolkit.space.grid().axes[0]),
        p_(toolkit.space.grid().axes[1]),
        lowest_row_(static_cast<int>(std::lround(p_.lower() / p_.spacing()))),
        count_((p_.cells() + 1) / 2) {
    if (count_ <= toolkit.input.initial.level + 1)
      toolkit.refuse("the box has too few charges for this level; move mesh.lower and mesh.upper apart along p");
  }

 private:
  Eigen::MatrixXcd hamiltonian() override {
    const HostSplines table = toolkit_.input.potential(true).host_table();
    const Hamiltonian h = toolkit_.input.hamiltonian(true, nullptr);
    const int samples = 4 * std::max(count_, x_.cells());
    Eigen::VectorXcd harmonics(samples);
    for (int n = 0; n < samples; ++n) {
      harmonics(n) =
          evaluate(h.potential, {std::lerp(x_.lower(), x_.upper(), 1.0 * n / samples), 0, 0, 0, toolkit_.start},
                   table.splines()) /
          samples;
    }
    make_host_fft({{samples}, 1, true})->transform(harmonics.data(), Direction::forward);
    Eigen::MatrixXcd matrix(count_, count_);
    for (int m = 0; m < count_; ++m) {
      for (int n = 0; n < count_; ++n) matrix(n, m) = harmonics((n - m + samples) % samples);
      matrix(m, m) += h.kinetic({0, (lowest_row_ + 2 * m) * p_.spacing(), 0, 0, toolkit_.start});
    }
    return matrix;
  }

  bool try_to_paint(Eigen::MatrixXcd rho, const State& state, Mixture& /*mixture*/) override {
    const Box owned = toolkit_.space.domain().owned();
    const int columns = x_.cells();
    Eigen::MatrixXcd rows = Eigen::MatrixXcd::Zero(columns, owned.extent(1));
    for (int m = 0; m < count_; ++m) {
      for (int n = std::max(0, owned.lower[1] - m); n < std::min(count_, owned.upper[1] - m); ++n)
        rows(((n - m) % columns + columns) % columns, n + m - owned.lower[1]) += rho(n, m);
    }
    make_host_fft({{columns}, owned.extent(1), true})->transform(rows.data(), Direction::inverse);
    const Eigen::MatrixXd w = rows.real() / (std::numbers::pi * toolkit_.input.hbar);
    toolkit_.space.write(state, {w.data(), static_cast<std::size_t>(w.size())});
    return true;
  }

  const Toolkit& toolkit_;
  const Axis& x_;
  const Axis& p_;
  int lowest_row_;
  int count_;
};

}  // namespace

std::unique_ptr<Diagonalised> Diagonalised::make(const Toolkit& toolkit) {
  if (toolkit.input.offset_charge) return std::make_unique<InChargeStates>(toolkit);
  return std::make_unique<InNumberStates>(toolkit);
}

Diagonalised::Mixture Diagonalised::paint(const Weights& weigh, const State& state) {
  for (;; levels_.reset()) {
    if (!levels_) levels_.emplace(hamiltonian());
    Mixture mixture{levels_->eigenvalues(), weigh(levels_->eigenvalues()), {}};
    const Eigen::MatrixXcd weighted =
        levels_->eigenvectors() * (mixture.weights / mixture.weights.sum()).matrix().asDiagonal();
    if (try_to_paint(weighted * levels_->eigenvectors().adjoint(), state, mixture)) return mixture;
  }
}

}  // namespace undula::wigner
