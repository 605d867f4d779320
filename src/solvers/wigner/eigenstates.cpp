// Excited states. The Bloch equation is the flow exp(−βH/2) on each side of ρ, and here it is taken on one side, on a
// set of wavefunctions. On W itself, coherences with the lower levels would grow from rounding errors and swamp all but
// the first excited state.
#include <fmt/format.h>

#include <Eigen/Eigenvalues>
#include <random>

#include "src/device/fft.hpp"
#include "src/device/launch.hpp"
#include "src/formula/algebra.hpp"
#include "src/solvers/wigner/initial.hpp"

namespace undula::wigner {
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXcd;

/// Levels above the wanted ones, whose distance sets the pace.
constexpr int kSpareLevels = 4;
constexpr int kStepsPerLook = 16;

/// Wavefunctions on the mesh's positions, one a column, without the factor exp(i p₀ x / ħ) of the box's middle
/// momentum.
class Levels {
 public:
  Levels(const Workshop& shop, const Hamiltonian& lowered)
      : shop_(shop),
        grid_(shop.space.grid()),
        hamiltonian_(lowered),
        positions_(grid_.whole(location_of(grid_, Side::x))),
        psi_(positions_.size(), std::min<std::int64_t>(shop.input.initial.level + 1 + kSpareLevels, positions_.size())),
        fft_(plan(positions_, psi_.cols())) {
    const double dbeta = shop.input.initial.step;
    const auto factor = [&](const Formula& f, Side side, double share) -> ArrayXd {
      return (-share * dbeta / 2 * sample(f, side)).exp();
    };
    const bool is_fourth = shop.scheme.order == 4;
    edge_ = factor(lowered.potential, Side::x, is_fourth ? 1.0 / 6 : 0.5);
    kinetic_ = factor(lowered.kinetic, Side::p, is_fourth ? 0.5 : 1) / static_cast<double>(positions_.size());
    if (is_fourth) middle_ = factor(middle_potential(lowered, dbeta), Side::x, 2.0 / 3);
  }

  /// Returns each level's energy above the least of V and of K.
  ArrayXd settle() {
    std::mt19937 engine(1);
    for (std::complex<double>& value : psi_.reshaped())
      value = static_cast<double>(engine()) / std::mt19937::max() - 0.5;
    for (std::int64_t done = 0; done < kMostStepsToSettle; done += kStepsPerLook) {
      for (int n = 1; n < kStepsPerLook; ++n) {
        step();
        orthonormalize();
      }
      // The best mixtures of the set (Rayleigh and Ritz) part levels however close they lie.
      const MatrixXcd before = psi_;
      step();
      const Eigen::SelfAdjointEigenSolver<MatrixXcd> best(before.adjoint() * psi_);
      const MatrixXcd mixtures = best.eigenvectors().rowwise().reverse();
      const ArrayXd factors = best.eigenvalues().reverse();
      psi_ *= mixtures;
      const MatrixXcd residuals = psi_ - before * mixtures * factors.matrix().asDiagonal();
      orthonormalize();
      if (!(residuals.leftCols(shop_.input.initial.level + 1).colwise().norm().maxCoeff() > 5e-14 * factors(0)))
        return -2 / shop_.input.initial.step * factors.log();
    }
    shop_.refuse(fmt::format("the levels have not settled after {} steps; raise initial.step", kMostStepsToSettle));
  }

  /// Fills a state from splines through the wavefunction, which Fourier interpolation has first made finer.
  void paint(int level, const State& state) const {
    const int freedoms = hamiltonian_.freedoms;
    Box fine = positions_;
    for (int n = 0; n < freedoms; ++n)
      fine.upper[n] *= std::max(1, (freedoms == 1 ? 1 << 14 : 1 << 10) / positions_.upper[n]);
    MatrixXcd spectrum = psi_.col(level);
    plan(positions_)->transform(spectrum.data(), Direction::forward);
    MatrixXcd padded = MatrixXcd::Zero(fine.size(), 1);
    for (std::int64_t mode = 0; mode < positions_.size(); ++mode) {
      Index at = positions_.index(mode);
      for (int n = 0; n < freedoms; ++n)
        at[n] = (signed_mode(at[n], positions_.upper[n]) + fine.upper[n]) % fine.upper[n];
      padded(at[0] + std::int64_t{at[1]} * fine.upper[0]) = spectrum(mode);
    }
    plan(fine)->transform(padded.data(), Direction::inverse);

    Samples real{.beyond = Spline::Beyond::edge};
    Formula phase;
    for (int n = 0; n < freedoms; ++n) {
      const Axis axis("", grid_.axes[n].lower(), grid_.axes[n].upper(), fine.upper[n]);
      real.knots[n].resize(axis.cells());
      for (int i = 0; i < axis.cells(); ++i) real.knots[n][i] = axis.coordinate(Place::node, i);
      phase += middle_momentum(n) / hamiltonian_.hbar * variable(n);
    }
    std::array parts{real, real};
    for (const std::complex<double>& value : padded.reshaped()) {
      parts[0].values.push_back(value.real());
      parts[1].values.push_back(value.imag());
    }
    const SplineTable table(shop_.space.domain().stream, parts);
    const auto part = [&](int number) { return lookup(number, variable(0), freedoms > 1 ? variable(1) : 0); };
    paint_wavefunction(shop_, state, {part(0), part(1), phase}, table.splines());
    shop_.space.domain().stream.synchronize();
  }

 private:
  static std::unique_ptr<Fft> plan(const Box& box, Eigen::Index count = 1) {
    return make_host_fft({{box.upper[1], box.upper[0]}, static_cast<int>(count), true});
  }

  const Axis& momenta(int n) const { return grid_.axes[hamiltonian_.axis(Side::p, n)]; }
  double middle_momentum(int n) const { return (momenta(n).lower() + momenta(n).upper()) / 2; }

  /// At the positions or, for a formula of p, at the momenta of their modes, as far as the box reaches.
  ArrayXd sample(const Formula& f, Side side) const {
    Stream& stream = shop_.space.domain().stream;
    const AxisTableSet coordinates(stream, positions_, [&](int n, int index) {
      if (n >= hamiltonian_.freedoms) return 0.0;
      if (side == Side::x) return grid_.axes[n].coordinate(Place::node, index);
      const double p = middle_momentum(n) + hamiltonian_.hbar * wave_number(grid_.axes[n], index);
      return std::clamp(p, momenta(n).lower(), momenta(n).upper());
    });
    const Buffer<double> values(stream.device(), positions_.size());
    Upload upload;
    const Code code = upload(stream, {hamiltonian_.shifted(f, side, 0), hamiltonian_.table}, 0);
    for_each(stream, positions_,
             SampleFormula{code, coordinates.view(), 0, View<double>::dense(values.data(), positions_)});
    return ArrayXd::Map(values.to_host(stream).data(), positions_.size());
  }

  void step() {
    const auto drift = [this] {
      fft_->transform(psi_.data(), Direction::forward);
      psi_.array().colwise() *= kinetic_;
      fft_->transform(psi_.data(), Direction::inverse);
    };
    psi_.array().colwise() *= edge_;
    drift();
    if (middle_.size() > 0) {
      psi_.array().colwise() *= middle_;
      drift();
    }
    psi_.array().colwise() *= edge_;
  }

  void orthonormalize() {
    for (int n = 0; n < psi_.cols(); ++n) {
      for (int lower = 0; lower < n; ++lower) psi_.col(n) -= psi_.col(lower).dot(psi_.col(n)) * psi_.col(lower);
      psi_.col(n).normalize();
    }
  }

  const Workshop& shop_;
  const Grid& grid_;
  const Hamiltonian& hamiltonian_;
  Box positions_;
  MatrixXcd psi_;
  std::unique_ptr<Fft> fft_;
  ArrayXd edge_;
  ArrayXd kinetic_;
  ArrayXd middle_;
};

}  // namespace

void for_each_level(const Workshop& shop, const Hamiltonian& lowered, Reading& reading,
                    const std::function<void(int)>& use) {
  const int highest = shop.input.initial.level;
  if (highest + 2 > shop.space.grid().whole(location_of(shop.space.grid(), Side::x)).size())
    shop.refuse(fmt::format("the mesh has too few positions for level {}; raise mesh.cells", highest));
  Levels levels(shop, lowered);
  const ArrayXd energies = levels.settle();
  for (int level = 0; level <= highest; ++level) {
    levels.paint(level, reading.state());
    normalize(shop, reading);
    use(level);
  }
  if (std::min(energies(highest) - energies(highest - 1), energies(highest + 1) - energies(highest)) <
      1e-9 * energies(highest))
    shop.warnings.push_back(
        fmt::format("level {} shares its energy with another, so it is any mixture of their wavefunctions", highest));
}

}  // namespace undula::wigner
