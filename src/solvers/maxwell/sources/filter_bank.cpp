#include "src/solvers/maxwell/sources/filter_bank.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <numbers>

#include "src/solvers/maxwell/components.hpp"

namespace undula::maxwell {
namespace {

using Eigen::MatrixXd;

/// Of the responses within the band.
constexpr double kTolerance = 1e-4;
/// Periods of taps beyond the delays, for responses whose size changes with frequency too.
constexpr double kMargin = 3;
/// Of the centre: the least that a band reaches to either side, which leaves room for a wave being switched on.
constexpr double kNarrowest = 0.05;
/// Of the peak: outputs need a head start if they reach the first before the run begins, and then get one down to the
/// second.
constexpr double kFaintShare = 3e-4;
constexpr double kSilent = 1e-5;
constexpr int kMostSamples = 20'000;

/// Between the frequencies at which the spectrum last falls to a tenth of its peak. A signal that does not end is faded
/// out.
Band measured_band(const Signal& signal, const Timeline& timeline, double typical) {
  constexpr int kFrequencies = 240;
  constexpr double kFrequenciesPerTypical = 40;
  const double apart = std::max(timeline.step, 1 / (16 * typical));
  const double duration = signal.end_time(timeline) - timeline.start;
  const double taken = std::min({duration, timeline.end - timeline.start, kMostSamples * apart});
  std::vector<double> samples(static_cast<std::size_t>(taken / apart) + 1);
  for (int n = 0; n < std::ssize(samples); ++n) {
    const double window = taken < duration ? std::pow(std::cos(kTwoPi / 4 * n * apart / taken), 2) : 1;
    samples[n] = window * signal(timeline.start + n * apart);
  }
  std::vector<double> sizes(kFrequencies);
  for (int m = 0; m < kFrequencies; ++m) {
    Phasor sum = 0;
    const Phasor turn = std::polar(1.0, kTwoPi * typical * m / kFrequenciesPerTypical * apart);
    for (const double sample : samples) sum = sum * turn + sample;
    sizes[m] = std::abs(sum);
  }
  Band band{true, typical, typical, typical};
  const double peak = std::ranges::max(sizes);
  for (int m = 0; m < kFrequencies; ++m) {
    if (sizes[m] < 0.1 * peak) continue;
    band.lowest = std::min(band.lowest, typical * m / kFrequenciesPerTypical);
    band.highest = std::max(band.highest, typical * m / kFrequenciesPerTypical);
  }
  return band;
}

/// Eigen's products round differently on several threads.
struct OneThread {
  OneThread() { Eigen::setNbThreads(1); }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;
  ~OneThread() { Eigen::setNbThreads(0); }
};

/// A row for each of the responses, with two columns for each frequency.
MatrixXd sampled(const Passband& band, const std::vector<double>& omegas, const FilterBank::Responses& responses) {
  const auto frequencies = static_cast<int>(omegas.size());
  MatrixXd all(std::ssize(responses(band.centre)), 2 * frequencies);
#pragma omp parallel for schedule(dynamic)
  for (int n = 0; n < frequencies; ++n) {
    const std::vector<Phasor> values = responses(omegas[n]);
    const double scale = band.importance(omegas[n]) / std::sqrt(frequencies);
    for (Eigen::Index row = 0; row < all.rows(); ++row) {
      all(row, 2 * n) = scale * values[row].real();
      all(row, 2 * n + 1) = scale * values[row].imag();
    }
  }
  return all;
}

}  // namespace

Passband Passband::of(const Signal& signal, const Timeline& timeline) {
  Band band = signal.band(timeline);
  if (!band.is_known && band.centre > 0) band = measured_band(signal, timeline, band.centre);
  return {kTwoPi * std::min(band.lowest, (1 - kNarrowest) * band.centre), kTwoPi * band.centre,
          kTwoPi * std::max(band.highest, (1 + kNarrowest) * band.centre)};
}

void Passband::widen(const FrequencyRange& monitored, double light_speed) {
  lowest = std::min(lowest, monitored[0] * light_speed);
  highest = std::max(highest, std::min(monitored[1] * light_speed, top()));
}

double Passband::importance(double omega) const {
  const double out = (omega - centre) / ((omega < centre ? lowest : highest) - centre);
  return std::min(1.0, std::pow(kTolerance, (out * out - 1) / 3));
}

FilterBank::FilterBank(const Passband& band, const std::array<double, 2>& delays, const Responses& responses) {
  const OneThread serial;
  const double apart = kTwoPi / (2 * band.top() + band.centre);
  const double margin = kMargin * kTwoPi / band.centre;
  for (auto n = std::lround((delays[0] - margin) / apart); n <= std::lround((delays[1] + margin) / apart); ++n)
    delays_.push_back(static_cast<double>(n) * apart);
  // Twice as many as would tell all those delays apart.
  const int frequencies =
      16 + static_cast<int>(2 * (band.top() - band.bottom()) * (delays_.back() - delays_.front()) / kTwoPi);

  for (int n = 0; n < frequencies; ++n)
    omegas_.push_back(std::lerp(band.bottom(), band.top(), (n + 0.5) / frequencies));
  const MatrixXd wanted = sampled(band, omegas_, responses);
  const Eigen::SelfAdjointEigenSolver<MatrixXd> gram(wanted.transpose() * wanted);
  const Eigen::VectorXd& strengths = gram.eigenvalues();
  const Eigen::Index count =
      std::max<Eigen::Index>(1, (strengths.array() > kTolerance * kTolerance * strengths.sum()).count());
  const MatrixXd filters = gram.eigenvectors().rightCols(count);
  const MatrixXd weights = (wanted * filters).transpose();
  weights_.assign(weights.data(), weights.data() + weights.size());
  strengths_.assign(strengths.end() - count, strengths.end());
  negligible_ = 0.1 * kTolerance * weights.cwiseAbs().maxCoeff();
  for (int n = 0; n < frequencies; ++n) {
    for (int m = 0; m < count; ++m)
      projections_.push_back(band.importance(omegas_[n]) / std::sqrt(frequencies) *
                             Phasor(filters(2 * n, m), filters(2 * n + 1, m)));
  }

  // Least squares, with a penalty on the taps' size that bounds the gain outside the band.
  const MatrixXd delayed = sampled(band, omegas_, [&](double omega) {
    std::vector<Phasor> turns(delays_.size());
    std::ranges::transform(delays_, turns.begin(), [&](double delay) { return std::polar(1.0, omega * delay); });
    return turns;
  });
  MatrixXd normal = delayed * delayed.transpose();
  normal.diagonal().array() += kTolerance * kTolerance;
  const MatrixXd taps = normal.ldlt().solve(delayed * filters);
  for (const auto& column : taps.colwise()) taps_.emplace_back(column.begin(), column.end());
  const Eigen::VectorXd missed = (delayed.transpose() * taps - filters).colwise().squaredNorm();
  if (strengths.sum() > 0) misfit_ = std::sqrt(missed.dot(strengths.tail(count)) / strengths.sum());
}

std::vector<double> FilterBank::weights_for(std::span<const Phasor> responses) const {
  std::vector<double> weights(size());
  const Phasor* projection = projections_.data();
  for (const Phasor& response : responses) {
    for (double& weight : weights) {
      weight += response.real() * projection->real() + response.imag() * projection->imag();
      ++projection;
    }
  }
  return weights;
}

void FilterBank::add_outputs(const Signal& signal, double start, double time, double* outputs) const {
  for (std::size_t n = 0; n < delays_.size() && time - delays_[n] >= start; ++n) {
    const double value = signal(time - delays_[n]);
    for (int m = 0; m < size(); ++m) outputs[m] += taps_[m][n] * value;
  }
}

double FilterBank::head_start(const Signal& signal, double start, double end) const {
  const double apart = delays_[1] - delays_[0];
  std::vector<double> powers(static_cast<std::size_t>(std::min<double>((end - start) / apart, kMostSamples)) +
                             delays_.size());
  for (int n = 0; n < std::ssize(powers); ++n) {
    std::vector<double> outputs(size());
    add_outputs(signal, start, start + delays_[0] + n * apart, outputs.data());
    for (int m = 0; m < size(); ++m) powers[n] += strengths_[m] * outputs[m] * outputs[m];
  }
  const auto lead_at = [&, peak = std::ranges::max(powers)](double share) {
    const auto first = std::ranges::find_if(powers, [&](double power) { return power > share * share * peak; });
    return -delays_[0] - static_cast<double>(first - powers.begin()) * apart;
  };
  return lead_at(kFaintShare) > 0 ? lead_at(kSilent) : 0;
}

}  // namespace undula::maxwell
