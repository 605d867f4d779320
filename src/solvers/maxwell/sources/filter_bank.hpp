// A source whose shape changes with frequency, as a few fixed shapes, each driven by its own filter of the signal:
// response(point, ω) ≈ Σ weight(point, m) filter(m, ω). The singular vectors of the responses give the fewest.
#pragma once

#include "src/io/data/signal.hpp"
#include "src/solvers/maxwell/materials/dispersion.hpp"

namespace undula::maxwell {

/// Where a signal has its strength, in radians per time.
struct Passband {
  double lowest = 0;
  double centre = 0;
  double highest = 0;

  /// That of a formula or a table is measured. The centre is zero if the signal does not oscillate.
  static Passband of(const Signal& signal, const Timeline& timeline);
  /// Takes in the spectra, which are in radians per length.
  void widen(const FrequencyRange& monitored, double light_speed);
  /// Where `importance` has become negligible.
  double bottom() const { return std::max(0.0, 2 * lowest - centre); }
  double top() const { return 2 * highest - centre; }
  /// 1 within the band, and falling outside it as a pulse's spectrum does.
  double importance(double omega) const;
};

class FilterBank {
 public:
  /// The response of every point at an angular frequency. It may be called from several threads.
  using Responses = std::function<std::vector<Phasor>(double omega)>;

  /// `delays` are the least and the greatest by which any point follows the signal.
  FilterBank(const Passband& band, const std::array<double, 2>& delays, const Responses& responses);

  int size() const { return static_cast<int>(taps_.size()); }
  /// The `size()` weights of a point.
  const double* weights(std::size_t point) const { return &weights_[point * taps_.size()]; }
  /// Those at which it was fitted, and the weights of a further point that has these responses there.
  const std::vector<double>& omegas() const { return omegas_; }
  std::vector<double> weights_for(std::span<const Phasor> responses) const;
  /// The share of the responses that filters of its delays cannot give.
  double misfit() const { return misfit_; }
  /// Weights below this may be left out.
  double negligible() const { return negligible_; }

  /// Adds the `size()` filters' outputs, for a signal that is switched on at `start`.
  void add_outputs(const Signal& signal, double start, double time, double* outputs) const;
  /// How long before `start` the outputs begin to matter, for a signal that ends at `end`.
  double head_start(const Signal& signal, double start, double end) const;
  /// How long they go on after the signal.
  double tail() const { return delays_.back(); }

 private:
  std::vector<double> delays_;
  std::vector<std::vector<double>> taps_;  ///< By filter, and then by delay.
  std::vector<double> strengths_;          ///< Of each filter, the sum of its weights' squares.
  std::vector<double> weights_;
  std::vector<double> omegas_;
  std::vector<Phasor> projections_;  ///< By frequency, and then by filter.
  double negligible_ = 0;
  double misfit_ = 0;
};

}  // namespace undula::maxwell
