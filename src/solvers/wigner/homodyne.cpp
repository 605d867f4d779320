// Maximum likelihood by the iteration ρ ← RρR (Lvovsky, J. Opt. B 6, S556), with the detector's loss in the
// measurement.
#include "src/solvers/wigner/homodyne.hpp"

#include <fmt/format.h>

#include <Eigen/Core>

#include "src/formula/spelling.hpp"
#include "src/io/data/text_table.hpp"
#include "src/solvers/wigner/number/number_matrix.hpp"

namespace undula::wigner {
namespace {

using Eigen::MatrixXcd;
using Eigen::MatrixXd;

constexpr double kPi = std::numbers::pi;
constexpr int kMostPhotons = 100;
constexpr int kAngleBins = 128;
constexpr int kQuadratureBins = 512;

/// ⟨q|n⟩ at (bin, n).
MatrixXd number_states(double reach, int size) {
  const Eigen::ArrayXd q = Eigen::ArrayXd::LinSpaced(kQuadratureBins, -reach, reach);
  MatrixXd psi(kQuadratureBins, size);
  psi.col(0) = std::pow(kPi, -0.25) * (-q.square() / 2).exp();
  for (int n = 1; n < size; ++n)
    psi.col(n) = std::sqrt(2.0 / n) * q * psi.col(n - 1).array() -
                 std::sqrt((n - 1.0) / n) * psi.col(std::max(n - 2, 0)).array();
  return psi;
}

/// For each d, what ρ(n + d, n) adds to the density of a quadrature at angle 0, at (bin, n), after a loss.
std::vector<MatrixXd> responses(double reach, int size, double efficiency) {
  const MatrixXd psi = number_states(reach, size);
  // The amplitude with which `lost` of n photons are lost.
  const auto amplitude = [&](int n, int lost) {
    const double ways = std::exp(std::lgamma(n + 1) - std::lgamma(lost + 1) - std::lgamma(n - lost + 1));
    return std::sqrt(ways * std::pow(efficiency, n - lost) * std::pow(1 - efficiency, lost));
  };
  std::vector<MatrixXd> all;
  for (int d = 0; d < size; ++d) {
    MatrixXd& response = all.emplace_back(MatrixXd::Zero(kQuadratureBins, size - d));
    for (int n = 0; n + d < size; ++n) {
      for (int lost = 0; lost <= n; ++lost)
        response.col(n) +=
            amplitude(n + d, lost) * amplitude(n, lost) * psi.col(n + d - lost).cwiseProduct(psi.col(n - lost));
    }
  }
  return all;
}

/// The density of the quadrature at (bin, angle). `waves` has cos(d angle) and sin(d angle) for each d in turn.
MatrixXd densities_of(const MatrixXcd& rho, const std::vector<MatrixXd>& response, const MatrixXd& waves) {
  MatrixXd harmonics(kQuadratureBins, waves.cols());
  for (int d = 0; d < rho.rows(); ++d) {
    const Eigen::VectorXcd diagonal = (d == 0 ? 1.0 : 2.0) * rho.diagonal(-d);
    harmonics.middleCols(2 * d, 2) << response[d] * diagonal.real(), response[d] * diagonal.imag();
  }
  return (harmonics * waves.transpose()).cwiseMax(1e-100);
}

int angle_bin(double angle) { return std::min(static_cast<int>(angle / kPi * kAngleBins), kAngleBins - 1); }

}  // namespace

void Homodyne::describe(Section& section) {
  section.about("The most likely state of one mode, given measurements of x cos(angle) + p sin(angle).");
  section.required("file", file_, "A text table of angle and quadrature: in that order, or headed so.");
  section.optional("angle_unit", angle_unit_, "As in `degrees`, if their heading has none. By default radians.");
  section.optional("efficiency", efficiency_, "The detector's. Its loss is undone.").above(0).at_most(1);
  section.optional("vacuum_variance", vacuum_variance_, "The variance of the table's quadratures for the vacuum.")
      .above(0);
  section
      .optional("photons", photons_,
                "The highest number state. By default the one that reaches the largest quadrature.")
      .at_least(1)
      .at_most(kMostPhotons);
  section.optional("iterations", iterations_, "The most rounds of the search.").at_least(1).at_most(1e6);
}

void Homodyne::load(Document& document) {
  const TextTable table = TextTable::load(file_);
  std::optional<std::size_t> headed_angle;
  for (std::size_t n = table.width(); n-- > 0;) {
    if (table.heading_has(n, {"angle", "phase", "theta", "phi", "θ", "φ", "rad", "deg"})) headed_angle = n;
  }
  const std::optional<std::size_t> headed_value = table.column_headed({"quadrature", "x", "q", "value"});
  if (table.width() > 2 && (!headed_angle || !headed_value))
    throw InputError(
        fmt::format("{} has {} columns; head two of them angle and quadrature", table.name(), table.width()));
  const std::size_t angle_column = headed_angle.value_or(headed_value == 0 ? 1 : 0);
  const std::vector<double> angles = table.column(angle_column);
  const std::vector<double> values = table.column(table.width() > 2 ? *headed_value : 1 - angle_column);

  const auto [least, most] = std::ranges::minmax(angles);
  const std::optional<Conversion> unit = table.unit(angle_column, {"rad"}, angle_unit_, "angle_unit");
  if (!unit && std::max(-least, most) > 4 * kPi + 0.01) {
    throw InputError(fmt::format(R"(the angles of {} run from {:g} to {:g}; set angle_unit to "degrees" or "radians")",
                                 table.name(), least, most));
  }
  const double factor = unit ? unit->factor : 1;
  const double half_turn = std::abs(kPi / factor - 180) < 1e-9 ? 180 : kPi / factor;
  for (std::size_t n = 0; n < angles.size(); ++n) {
    const double half_turns = angles[n] / half_turn;
    const double whole = std::floor(half_turns);
    samples_.push_back({kPi * (half_turns - whole),
                        (std::fmod(whole, 2) == 0 ? 1 : -1) * values[n] / std::sqrt(2 * vacuum_variance_)});
    reach_ = std::max({reach_, std::abs(samples_.back().quadrature), 1.0});
    if (reach_ * reach_ / (2 * efficiency_) <= kMostPhotons) continue;
    throw InputError(
        fmt::format("{}, line {}: a quadrature of {:g} takes more than the limit of {} photons; is it a glitch, or is "
                    "vacuum_variance wrong?",
                    table.name(), table.line_of(n), values[n], kMostPhotons));
  }
  const double reaching = std::ceil(reach_ * reach_ / (2 * efficiency_));
  size_ = photons_.value_or(static_cast<int>(reaching)) + 1;
  is_cut_short_ = size_ <= reaching;
  double photons = -0.5;
  for (const Sample& sample : samples_)
    photons += sample.quadrature * sample.quadrature / static_cast<double>(samples_.size());
  photons = std::max(photons, 0.0) / efficiency_;
  if (photons_ && *photons_ < photons + 2 * std::sqrt(photons))
    document.warn(
        "initial.photons",
        fmt::format("the data have a mean of {:.3g} photons, so {} may cut the state short", photons, *photons_));

  std::ranges::sort(samples_, {}, &Sample::angle);
  double gap = kPi - (samples_.back().angle - samples_.front().angle);
  for (std::size_t n = 1; n < samples_.size(); ++n) gap = std::max(gap, samples_[n].angle - samples_[n - 1].angle);
  if (gap > kPi / 4)
    document.warn(
        "initial.file",
        fmt::format("its angles leave a gap of {:.0f} degrees, so they do not settle the state", gap * 180 / kPi));
}

Homodyne::Fit Homodyne::reconstruct() const {
  // Each bin of angles stands at their mean, which is exact for a few settings.
  MatrixXd counts = MatrixXd::Zero(kQuadratureBins, kAngleBins);
  Eigen::ArrayXd angles = Eigen::ArrayXd::Zero(kAngleBins);
  for (const auto& [angle, quadrature] : samples_) {
    const int bin = angle_bin(angle);
    counts(std::lround((quadrature / reach_ + 1) / 2 * (kQuadratureBins - 1)), bin) += 1;
    angles(bin) += angle;
  }
  angles /= counts.colwise().sum().transpose().array().max(1);
  MatrixXd waves(kAngleBins, 2 * size_);
  for (int d = 0; d < size_; ++d) waves.middleCols(2 * d, 2) << (d * angles).cos(), (d * angles).sin();

  const std::vector<MatrixXd> response = responses(reach_, size_, efficiency_);
  MatrixXcd rho = MatrixXcd::Identity(size_, size_) / size_;
  MatrixXcd r(size_, size_);
  double change = INFINITY;
  for (int round = 0; round < iterations_ && change >= 1e-7; ++round) {
    const MatrixXd harmonics = counts.cwiseQuotient(densities_of(rho, response, waves)) * waves;
    for (int d = 0; d < size_; ++d) {
      r.diagonal(-d).real() = response[d].transpose() * harmonics.col(2 * d);
      r.diagonal(-d).imag() = response[d].transpose() * harmonics.col(2 * d + 1);
      if (d > 0) r.diagonal(d) = r.diagonal(-d).conjugate();
    }
    MatrixXcd next = r * rho * r;
    next /= next.trace().real();
    change = (next - rho).norm();
    rho = (next + next.adjoint()) / 2;
  }
  Fit fit;
  fit.rho = std::make_shared<NumberMatrix>(NumberMatrix{{size_, 1}, rho});
  // The state may reach past the data.
  const double reach = std::max(reach_, std::sqrt(2.0 * size_)) + 3;
  const MatrixXd densities = densities_of(rho, responses(reach, size_, efficiency_), waves);
  judge({densities.data(), densities.data() + densities.size()}, reach, change < 1e-3, fit);
  return fit;
}

/// Neyman's smooth test. If the state gave the data, the share u of its density below each sample is uniform, and the
/// means of Legendre's polynomials of u are noise in each sector of angles. Unlike counts in bins, these do not mind a
/// digitiser's steps.
void Homodyne::judge(const std::vector<double>& densities, double reach, bool has_converged, Fit& fit) const {
  constexpr int kDegrees = 6;
  constexpr double kSamplesPerSector = 250;
  constexpr double kLeastExcess = 0.004;  // Of χ² a sample: as from a variance that is a tenth too low.
  const double spacing = 2 * reach / (kQuadratureBins - 1);
  const auto density = MatrixXd::Map(densities.data(), kQuadratureBins, kAngleBins);
  MatrixXd below = MatrixXd::Zero(kQuadratureBins, kAngleBins);
  for (int n = 1; n < kQuadratureBins; ++n)
    below.row(n) = below.row(n - 1) + spacing / 2 * (density.row(n - 1) + density.row(n));

  const auto count = static_cast<double>(samples_.size());
  const auto sectors = static_cast<int>(std::clamp(count / kSamplesPerSector, 1.0, 8.0));
  MatrixXd sums = MatrixXd::Zero(kDegrees + 1, sectors);
  double squares = 0;
  for (const auto& [angle, quadrature] : samples_) {
    const int bin = angle_bin(angle);
    const double place = (quadrature + reach) / spacing;
    const auto low = static_cast<int>(place);
    const auto at = [&](const auto& table) { return std::lerp(table(low, bin), table(low + 1, bin), place - low); };
    const double u = std::clamp(2 * at(below) - 1, -1.0, 1.0);
    for (unsigned k = 0; k <= kDegrees; ++k)
      sums(k, bin * sectors / kAngleBins) += std::sqrt(2 * k + 1) * std::legendre(k, u);
    fit.log_likelihood += std::log(at(density)) / count;
    squares += quadrature * quadrature;
  }
  const double freedom = kDegrees * static_cast<double>((sums.row(0).array() > 0).count());
  fit.chi_squared =
      (sums.bottomRows(kDegrees).colwise().squaredNorm().array() / sums.row(0).array().max(1)).sum() / freedom;
  // Wilson and Hilferty's cube root of χ² is nearly normal.
  const double variance = 2 / (9 * freedom);
  const double deviations = (std::cbrt(fit.chi_squared) - 1 + variance) / std::sqrt(variance);
  if (deviations < 3.5) return;

  const bool is_best = has_converged && !is_cut_short_;
  fit.is_impossible = is_best && deviations > 4.5 && (fit.chi_squared - 1) * freedom > kLeastExcess * count;
  fit.doubt = fmt::format(
      "{}: chi squared is {:.3g} times its degrees of freedom. The quadratures have a mean square of {:.4g}, and "
      "vacuum_variance is {:g}; {}check vacuum_variance, efficiency and the angles",
      fit.is_impossible ? "no quantum state could give these homodyne data" : "the homodyne fit is poor",
      fit.chi_squared, 2 * vacuum_variance_ * squares / count, vacuum_variance_,
      is_best         ? ""
      : has_converged ? "raise initial.photons, or "
                      : "raise initial.iterations, or ");
}

}  // namespace undula::wigner
