#include "src/solvers/wigner/number/evolution.hpp"

#include <fmt/format.h>

namespace undula::wigner {
namespace {

/// The error that an adaptive step may make, as a share of what counts as nothing.
constexpr double kErrorShare = 0.02;
constexpr double kMostErrorShare = 1e-8;
constexpr double kMostStepsInPiece = 1e7;
constexpr int kFewestForThreads = 96;

// clang-format off
constexpr std::array<double, 7> kStageTimes{0, 1.0 / 5, 3.0 / 10, 4.0 / 5, 8.0 / 9, 1, 1};
/// Row s gives stage s, of which the last is the result. The row after that gives its error.
constexpr std::array<std::array<double, 7>, 8> kTableau{{
    {},
    {1.0 / 5},
    {3.0 / 40, 9.0 / 40},
    {44.0 / 45, -56.0 / 15, 32.0 / 9},
    {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
    {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
    {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84},
    {71.0 / 57600, 0, -71.0 / 16695, 71.0 / 1920, -17253.0 / 339200, 22.0 / 525, -1.0 / 40}}};
// clang-format on

Eigen::VectorXcd phases_of(const Eigen::ArrayXd& frequencies, double time) {
  return frequencies.unaryExpr([time](double frequency) { return std::polar(1.0, frequency * time); });
}

void to_picture(Sparse& matrix, const Eigen::VectorXcd& phases) {
  for (int row = 0; row < matrix.rows(); ++row) {
    for (Sparse::InnerIterator element(matrix, row); element; ++element)
      element.valueRef() *= phases(row) * std::conj(phases(element.col()));
  }
}

/// Column `column` of ρ M†.
void times_adjoint(const Eigen::MatrixXcd& rho, const Sparse& matrix, int column, Eigen::Ref<Eigen::VectorXcd> to) {
  to.setZero();
  for (Sparse::InnerIterator element(matrix, column); element; ++element)
    to += std::conj(element.value()) * rho.col(element.col());
}

/// X ← X + X†
void add_adjoint(Eigen::MatrixXcd& x) {
  constexpr int kTile = 16;
  const auto size = static_cast<int>(x.rows());
#pragma omp parallel for schedule(dynamic) if (size >= kFewestForThreads)
  for (int left = 0; left < size; left += kTile) {
    for (int top = left; top < size; top += kTile) {
      for (int column = left; column < std::min(left + kTile, size); ++column) {
        for (int row = std::max(top, column); row < std::min(top + kTile, size); ++row) {
          const std::complex<double> sum = x(row, column) + std::conj(x(column, row));
          x(row, column) = sum;
          x(column, row) = std::conj(sum);
        }
      }
    }
  }
}

}  // namespace

Evolution::Evolution(const Input& input, const Grid& grid, const Timeline& timeline)
    : timeline_(timeline),
      equation_(input, false),
      driven_(equation_.for_drive()),
      drive_(driven_, input.absorber, grid, timeline, 4) {}

void Evolution::start(WholeMatrix whole, double scale) {
  matrix_ = std::move(whole.matrix);
  scale_ = scale;
  floor_ = whole.faintest * scale_;
  length_ = 1e-3 * timeline_.step;
  const Sizes roomy = matrix_.roomy(equation_.vacua().freedoms, floor_, equation_.margin());
  resize(count_of(roomy) <= kMostNumberStates ? roomy : matrix_.sizes);
}

void Evolution::resize(const Sizes& sizes) {
  matrix_ = matrix_.resized(sizes);
  trial_ = matrix_;
  equation_.resize(sizes);
  frequencies_ = equation_.frequencies();
  turning_ = Sparse(Eigen::VectorXcd(std::complex<double>(0, 1) * frequencies_).asDiagonal());
  steady_.reset();
  if (!equation_.varies()) steady_ = generator(timeline_.start);
}

Generator Evolution::generator(double time) const {
  Generator found = equation_.generator(time);
  found.drift += turning_;
  return found;
}

void Evolution::advance(std::int64_t first, std::int64_t steps) {
  for (std::int64_t step = first; step < first + steps; ++step) {
    const std::span<const Substep> pieces = drive_.substeps(step);
    for (const Substep& piece : pieces) integrate(piece);
    if (pieces.empty()) integrate({timeline_.step, timeline_.time(step), timeline_.time(step + 1)});
  }
}

/// The picture meets Schrödinger's at the start of the piece.
void Evolution::integrate(const Substep& piece) {
  const double tolerance = std::min(kErrorShare * floor_, kMostErrorShare * scale_);
  differentiate(matrix_.values, piece, 0, slopes_[0]);
  for (double done = 0; done < piece.length && scale_ > 0;) {
    const auto give_up = [&](const std::string& problem) {
      throw RunFailure(fmt::format("near t = {:.6g}, {}", piece.first + done, problem));
    };
    const double parts = std::ceil((piece.length - done) / length_);
    if (!(parts < kMostStepsInPiece))
      give_up(fmt::format("the master equation is not finite, or too stiff: it asks for steps of {:.2g}", length_));
    const double length = (piece.length - done) / parts;
    const double error = try_step(piece, done, length) / tolerance;
    const double fit = std::isnan(error) ? 0.2 : std::clamp(0.9 * std::pow(error, -0.2), 0.2, 4.0);
    length_ = fit >= 1 ? std::max(length_, fit * length) : fit * length;
    if (!(error <= 1)) continue;
    if (const Sizes roomy = trial_.roomy(equation_.vacua().freedoms, floor_, equation_.margin());
        roomy != trial_.sizes) {
      if (count_of(roomy) > kMostNumberStates)
        give_up("the state has grown until " + too_many_states(kMostNumberStates));
      resize(roomy);
      differentiate(matrix_.values, piece, done, slopes_[0]);
      continue;
    }
    matrix_.values.swap(trial_.values);
    slopes_[0].swap(slopes_[6]);
    done = parts == 1 ? piece.length : done + length;
    updates_ += static_cast<double>(matrix_.values.size());
  }
  const Eigen::VectorXcd phases = phases_of(frequencies_, -piece.length);
  for (int column = 0; column < phases.size(); ++column)
    matrix_.values.col(column).array() *= std::conj(phases(column)) * phases.array();
}

/// Leaves the result in the trial, and returns the largest error of an element.
double Evolution::try_step(const Substep& piece, double done, double length) {
  const auto size = static_cast<int>(matrix_.values.cols());
  const auto add_slopes = [&](int stage, int column, Eigen::Ref<Eigen::VectorXcd> to) {
    for (int n = 0; n < stage; ++n) {
      if (kTableau[stage][n] != 0) to += length * kTableau[stage][n] * slopes_[n].col(column);
    }
  };
  for (int stage = 1; stage < 7; ++stage) {
#pragma omp parallel for schedule(static) if (size >= kFewestForThreads)
    for (int column = 0; column < size; ++column) {
      trial_.values.col(column) = matrix_.values.col(column);
      add_slopes(stage, column, trial_.values.col(column));
    }
    differentiate(trial_.values, piece, done + kStageTimes[stage] * length, slopes_[stage]);
  }
  Eigen::ArrayXd squares(size);
#pragma omp parallel for schedule(static) if (size >= kFewestForThreads)
  for (int column = 0; column < size; ++column) {
    Eigen::VectorXcd error = Eigen::VectorXcd::Zero(size);
    add_slopes(7, column, error);
    squares(column) = error.allFinite() ? error.cwiseAbs2().maxCoeff() : INFINITY;
  }
  return std::sqrt(squares.maxCoeff());
}

void Evolution::differentiate(const Eigen::MatrixXcd& at, const Substep& piece, double done, Eigen::MatrixXcd& slope) {
  Generator now = steady_ ? *steady_ : generator(std::lerp(piece.first, piece.last, done / piece.length));
  const Eigen::VectorXcd phases = phases_of(frequencies_, done);
  to_picture(now.drift, phases);
  for (std::array<Sparse, 2>& jump : now.jumps) {
    for (Sparse& factor : jump) to_picture(factor, phases);
  }
  const auto size = static_cast<int>(at.cols());
  slope.resize(size, size);
#pragma omp parallel if (size >= kFewestForThreads)
  {
    Eigen::VectorXcd right(size);
#pragma omp for schedule(static)
    for (int column = 0; column < size; ++column) {
      times_adjoint(at, now.drift, column, slope.col(column));
      for (const std::array<Sparse, 2>& jump : now.jumps) {
        times_adjoint(at, jump[1], column, right);
        slope.col(column).noalias() += jump[0] * right;
      }
    }
  }
  add_adjoint(slope);
}

double Evolution::energy(double time) const { return mean_of(equation_.hamiltonian(time), matrix_).real(); }

void Evolution::checkpoint(Archive& archive, const std::string& name) {
  std::vector<std::int64_t> sizes(matrix_.sizes.begin(), matrix_.sizes.end());
  std::vector<std::complex<double>> values(matrix_.values.data(), matrix_.values.data() + matrix_.values.size());
  archive.list(name + "_sizes", sizes);
  archive.doubles(name, values);
  archive.value(name + "_scale", scale_);
  archive.value(name + "_floor", floor_);
  archive.value(name + "_step", length_);
  if (!archive.restores()) return;
  matrix_.sizes = {static_cast<int>(sizes.at(0)), static_cast<int>(sizes.at(1))};
  matrix_.values = Eigen::MatrixXcd::Map(values.data(), count_of(matrix_.sizes), count_of(matrix_.sizes));
  resize(matrix_.sizes);
}

}  // namespace undula::wigner
