#include "src/solvers/wigner/number/evolution.hpp"

#include <fmt/format.h>

namespace undula::wigner {
namespace {

/// The error that an adaptive step may make, as a share of what counts as nothing.
constexpr double kErrorShare = 0.02;
constexpr double kMostErrorShare = 1e-8;
constexpr double kMostStepsInPiece = 1e7;

}  // namespace

Evolution::Evolution(const Input& input, const Domain& domain, const Timeline& timeline)
    : domain_(domain),
      timeline_(timeline),
      equation_(input, false),
      driven_(equation_.for_drive()),
      drive_(driven_, input.absorber, domain.grid, timeline, 4) {}

void Evolution::start(const WholeMatrix& whole) {
  matrix_ = whole.matrix;
  scale_ = matrix_.largest();
  floor_ = whole.faintest * scale_;
  length_ = 1e-3 * timeline_.step;
  const Sizes roomy = matrix_.roomy(equation_.vacua().freedoms, floor_, equation_.margin());
  resize(count_of(roomy) <= kMostNumberStates ? roomy : matrix_.sizes);
}

void Evolution::start(const Evolution& other) {
  matrix_ = other.matrix_;
  scale_ = other.scale_;
  floor_ = other.floor_;
  length_ = other.length_;
  resize(matrix_.sizes);
}

void Evolution::resize(const Sizes& sizes) {
  matrix_ = matrix_.resized(sizes);
  equation_.resize(sizes);
  const Eigen::ArrayXd frequencies = equation_.frequencies();
  turning_ = Sparse(Eigen::VectorXcd(std::complex<double>(0, 1) * frequencies).asDiagonal());
  moving_.emplace(domain_, matrix_, frequencies);
  has_generator_ = false;
}

void Evolution::advance(std::int64_t first, std::int64_t steps) {
  for (std::int64_t step = first; step < first + steps; ++step) {
    const std::span<const Substep> pieces = drive_.substeps(step);
    for (const Substep& piece : pieces) integrate(piece);
    if (pieces.empty()) integrate({timeline_.step, timeline_.time(step), timeline_.time(step + 1)});
  }
  matrix_ = moving_->whole();
}

void Evolution::integrate(const Substep& piece) {
  const double tolerance = std::min(kErrorShare * floor_, kMostErrorShare * scale_);
  double done = 0;
  double length = 0;
  const SharedMatrix::Generators generators = [&](double share) -> std::optional<Generator> {
    if (std::exchange(has_generator_, true) && !equation_.varies()) return {};
    Generator found = equation_.generator(std::lerp(piece.first, piece.last, (done + share * length) / piece.length));
    found.drift += turning_;
    return found;
  };
  const auto give_up = [&](const std::string& problem) {
    throw RunFailure(fmt::format("near t = {:.6g}, {}", piece.first + done, problem));
  };
  moving_->begin(generators);
  while (done < piece.length && scale_ > 0) {
    const double parts = std::ceil((piece.length - done) / length_);
    if (!(parts < kMostStepsInPiece))
      give_up(fmt::format("the master equation is not finite, or too stiff: it asks for steps of {:.2g}", length_));
    length = (piece.length - done) / parts;
    const SharedMatrix::Trial trial = moving_->try_step(length, generators, floor_);
    const double fit = std::clamp(0.9 * std::pow(trial.error / tolerance, -0.2), 0.2, 4.0);
    length_ = fit >= 1 ? std::max(length_, fit * length) : fit * length;
    if (trial.error > tolerance) continue;
    if (const Sizes roomy = with_room(matrix_.sizes, trial.filled, equation_.vacua().freedoms, equation_.margin());
        roomy != matrix_.sizes) {
      if (count_of(roomy) > kMostNumberStates)
        give_up("the state has grown until " + too_many_states(kMostNumberStates));
      matrix_ = moving_->whole();
      resize(roomy);
      moving_->begin(generators);
      continue;
    }
    moving_->accept_step();
    done = parts == 1 ? piece.length : done + length;
    updates_[moving_->is_split() ? "number_states_split" : "number_states"] +=
        static_cast<double>(moving_->own().size());
  }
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
