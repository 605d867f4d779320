#include "src/solvers/maxwell/adjoint/source.hpp"

#include <fmt/format.h>

#include <Eigen/Eigenvalues>
#include <Eigen/LU>

#include "src/mesh/boxes.hpp"
#include "src/solvers/maxwell/medium/response.hpp"

namespace undula::maxwell {
namespace {

/// The window is a plateau whose edges are those of a Gaussian, and is cut off so many of its widths from them.
constexpr double kEdge = 5.5;
/// What is left of the fields at the end spoils a spectrum by as much more.
constexpr double kMostGain = 10;
/// Of the spectra, in single precision and in double. To meet them more closely takes a longer pulse.
constexpr std::array kMostError{1e-4, 1e-6};
/// The plateau may be so many times as long as the forward run.
constexpr double kLongest = 50;

/// The width in time of a Gaussian whose spectrum stays, round any of these rates, where the run's sources have theirs.
double pulse_width(const Input& input, const Timeline& timeline, const std::vector<double>& rates) {
  double deviation = (rates.front() + rates.back()) / 8;
  double silent = 0;
  double widest = 0;
  for (const auto& source : input.sources) {
    const Band band = source->signal.band(timeline);
    silent = std::max(silent, kTwoPi * band.silent_above);
    widest = std::max(
        widest, band.is_known && band.highest > band.lowest ? kTwoPi * (band.highest - band.lowest) / 4 : deviation);
  }
  if (widest > 0) deviation = std::min({deviation, widest, std::max(silent - rates.back(), widest) / kEdge});
  return 1 / deviation;
}

}  // namespace

class AdjointSource::Signals final : public Emitter {
 public:
  explicit Signals(const AdjointSource& source)
      : source_(source), count_(source.mixtures_.cols()), carriers_(source.mixtures_.rows()) {}

  int signal_count() const override { return static_cast<int>(2 * count_); }
  Samples samples(double /*time*/) const override { return {}; }

  /// Those for E, half a step on, and then those for H.
  bool tabulate(double time, double* signals) override {
    std::fill_n(signals, signal_count(), 0);
    for (int kind = 0;
         kind < 2 && time < source_.timeline_.start + static_cast<double>(source_.steps_) * source_.timeline_.step;
         ++kind) {
      source_.carriers(time + (kind == kE ? source_.timeline_.step / 2 : 0), carriers_.data());
      Eigen::Map<Eigen::VectorXd>(signals + kind * count_, count_) = source_.mixtures_.transpose() * carriers_;
    }
    return true;
  }

 private:
  const AdjointSource& source_;
  Eigen::Index count_;
  Eigen::VectorXd carriers_;
};

AdjointSource::AdjointSource(const Input& input, const Timeline& timeline, const Readings& readings, bool is_double)
    : readings_(readings),
      timeline_(timeline),
      most_error_(kMostError[is_double ? 1 : 0]),
      light_speed_(input.structure.units().light_speed) {
  path = "adjoint";
  find_shapes(input.structure.grid());
  double nearest = 2 * rates_[0];
  for (std::size_t n = 1; n < rates_.size(); ++n) nearest = std::min(nearest, rates_[n] - rates_[n - 1]);
  if (kTwoPi / nearest > kLongest * (timeline.end - timeline.start))
    throw InputError(
        fmt::format("monitor: a gradient must tell frequencies apart that differ by only {:.2g} of themselves; "
                    "give the monitors fewer, or the same ones",
                    nearest / rates_.back()));
  const double width = pulse_width(input, timeline, rates_);
  double share = 0;
  while (design(width, kTwoPi / nearest * share) > kMostGain && share < 1) share = std::min(1.0, 1.3 * share + 0.02);
}

/// By reciprocity, a reading of E is a current J, and one of H the opposite of a current M. Currents that change slowly
/// with frequency need only a short pulse, however close the frequencies are.
void AdjointSource::find_shapes(const Grid& grid) {
  const auto places = std::ssize(readings_.places());
  Eigen::MatrixXd parts(places, 2 * readings_.omegas().size());
  Eigen::VectorXcd below = Eigen::VectorXcd::Zero(places);
  for (std::size_t n = 0; n < readings_.omegas().size(); ++n) {
    Eigen::VectorXcd currents(places);
    for (Eigen::Index place = 0; place < places; ++place) {
      const auto& [component, at] = readings_.places()[place];
      currents[place] = readings_.weight(place, n) / (volume_of(grid, component, at) * (component < 3 ? 1 : -1));
    }
    const double size = currents.stableNorm();
    if (size == 0) continue;
    currents /= size;
    const Phasor turn = std::polar(1.0, std::arg(below.dot(currents)));
    below = currents * std::conj(turn);
    parts.col(2 * std::ssize(driven_)) = below.real();
    parts.col(2 * std::ssize(driven_) + 1) = below.imag();
    driven_.push_back(n);
    rates_.push_back(readings_.omegas()[n] * light_speed_);
    scales_.push_back(size * turn);
  }
  parts.conservativeResize(places, 2 * std::ssize(driven_));
  const Eigen::MatrixXd products = parts.transpose().lazyProduct(parts);
  wanted_ = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(products).eigenvectors();
  shapes_ = parts.lazyProduct(wanted_);
  std::vector<Eigen::Index> kept;
  for (Eigen::Index shape = 0; shape < shapes_.cols(); ++shape) {
    const double size = shapes_.col(shape).norm();
    if (size < most_error_ / 2) continue;
    kept.push_back(shape);
    shapes_.col(shape) /= size;
    wanted_.col(shape) *= size;
  }
  shapes_ = shapes_(Eigen::all, kept).eval();
  wanted_ = wanted_(Eigen::all, kept).eval();
}

void AdjointSource::carriers(double time, double* values) const {
  const auto window = [&](double at) {
    const double from_edge = (at - timeline_.start) / width_ - kEdge;
    if (plateau_ == 0) return std::exp(-from_edge * from_edge / 2);
    return (std::erfc(-from_edge / std::numbers::sqrt2) -
            std::erfc((plateau_ / width_ - from_edge) / std::numbers::sqrt2)) /
           2;
  };
  const std::array times{time - timeline_.step / 2, time + timeline_.step / 2};
  const std::array windows{window(times[0]), window(times[1])};
  for (std::size_t n = 0; n < rates_.size(); ++n) {
    const Phasor change =
        (std::polar(windows[1], rates_[n] * times[1]) - std::polar(windows[0], rates_[n] * times[0])) /
        (rates_[n] * timeline_.step);
    values[2 * n] = change.real();
    values[2 * n + 1] = change.imag();
  }
}

double AdjointSource::middle() const { return timeline_.start + kEdge * width_ + plateau_ / 2; }

double AdjointSource::design(double width, double plateau) {
  width_ = width;
  plateau_ = plateau;
  steps_ = static_cast<std::int64_t>((2 * kEdge * width + plateau) / timeline_.step) + 1;
  added_steps_ = static_cast<std::int64_t>(plateau / timeline_.step);
  const auto count = 2 * std::ssize(rates_);
  // The carriers are smooth and narrow in frequency, so a few samples a period give their spectra.
  const double interval =
      timeline_.step * std::max(1.0, std::floor(kTwoPi / (2 * rates_.back() + 2 * kEdge / width) / timeline_.step));
  const auto samples = static_cast<Eigen::Index>(static_cast<double>(steps_) * timeline_.step / interval) + 1;
  Eigen::MatrixXd values(count, samples);
  Eigen::MatrixXd phases(count, samples);
  for (Eigen::Index sample = 0; sample < samples; ++sample) {
    const double time = timeline_.start + static_cast<double>(sample) * interval;
    carriers(time, &values(0, sample));
    for (Eigen::Index n = 0; n < count; ++n) {
      const double phase = rates_[n / 2] * (time - middle());
      phases(n, sample) = interval * (n % 2 == 0 ? std::cos(phase) : std::sin(phase));
    }
  }
  const Eigen::MatrixXd spectra = phases.lazyProduct(values.transpose());
  // The weakest signals that come close enough, by Tikhonov's method.
  const Eigen::MatrixXd products = spectra.lazyProduct(spectra.transpose());
  bool is_met = false;
  for (double damping = most_error_ * products.norm(); !is_met && damping > 1e-17 * products.norm(); damping /= 4) {
    const Eigen::MatrixXd damped = products + damping * Eigen::MatrixXd::Identity(count, count);
    mixtures_ = spectra.transpose().lazyProduct(damped.partialPivLu().solve(wanted_).eval());
    is_met = (spectra.lazyProduct(mixtures_) - wanted_).norm() < most_error_;
  }
  // A Gaussian pulse whose spectrum is 1 has the square integral 1 / (√π width).
  const double gain =
      values.transpose().lazyProduct(mixtures_).norm() * std::sqrt(interval * width / std::numbers::inv_sqrtpi);
  // A signal then peaks near 1, however long it is.
  mixtures_ *= width + plateau;
  return is_met && std::isfinite(gain) ? gain : INFINITY;
}

/// Under Bloch sides the run has the opposite wave vector at negative frequencies, where these real currents have the
/// conjugate spectra.
std::unique_ptr<Emitter> AdjointSource::emitter(const Structure& structure, const Box& cells,
                                                const Timeline& /*timeline*/) const {
  auto emitter = std::make_unique<Signals>(*this);
  const auto count = static_cast<int>(shapes_.cols());
  const Box near = cells.grown(1, structure.grid().dimension());
  for (std::size_t place = 0; place < readings_.places().size(); ++place) {
    const auto& [component, at] = readings_.places()[place];
    if (!near.contains(at)) continue;
    for (int shape = 0; shape < count; ++shape)
      emitter->currents.push_back(
          {component, at, shapes_(static_cast<Eigen::Index>(place), shape), component / 3 * count + shape});
  }
  add_couplings(structure, cells, emitter->currents);
  std::erase_if(emitter->currents, [&](const Current& current) { return !cells.contains(current.at); });
  return emitter;
}

/// A current drives E only through the diagonal of ε⁻¹, but a reading has the whole of it. So each edge also gets the
/// currents of those that it is coupled to.
void AdjointSource::add_couplings(const Structure& structure, const Box& cells, std::vector<Current>& currents) const {
  constexpr int kTile = 8;
  std::map<std::pair<int, Index>, std::array<std::size_t, 2>> ranges;
  std::set<Index> tiles;
  for (std::size_t first = 0; first < currents.size(); first += shapes_.cols()) {
    const Index& at = currents[first].at;
    if (currents[first].component >= 3) continue;
    ranges[{currents[first].component, at}] = {first, first + shapes_.cols()};
    for_each_index(Box::cell(at).grown(1, structure.grid().dimension()) & cells, [&](const Index& other) {
      tiles.insert({round_down(other[0], kTile), round_down(other[1], kTile), round_down(other[2], kTile), 0});
    });
  }
  for (const Index& corner : tiles) {
    const Box tile = Box{corner, {corner[0] + kTile, corner[1] + kTile, corner[2] + kTile, 1}} & cells;
    const Response response(structure, tile, timeline_.step * light_speed_);
    if (response.off_diagonal().empty()) continue;
    const std::vector<Phasor> diagonal = response.diagonal(kE, readings_.omegas()[0]);
    for (const Response::OffDiagonal& term : response.off_diagonal()) {
      const auto column = ranges.find({term.column_component, term.column});
      if (column == ranges.end()) continue;
      const double share =
          term.value / View<const Phasor>::dense(diagonal.data(), tile).component(term.component)[term.at].real();
      for (std::size_t n = column->second[0]; n < column->second[1]; ++n)
        currents.push_back({term.component, term.at, share * currents[n].weight, currents[n].signal});
    }
  }
}

}  // namespace undula::maxwell
