#pragma once

#include "src/solvers/maxwell/sources/filter_bank.hpp"
#include "src/solvers/maxwell/sources/free_wave.hpp"

namespace undula::maxwell {

/// A wave whose signals are the outputs of filter banks: of each, those at the time of the update of E, and then those
/// at that of H.
class FilteredEmitter : public FreeWaveEmitter {
 public:
  FilteredEmitter(const Source& source, const Timeline& timeline, const TotalField& region,
                  std::span<const FilterBank> banks)
      : FreeWaveEmitter(region),
        signal_(source.signal),
        timeline_(timeline),
        banks_(banks),
        first_(timeline.start - source.delay),
        end_(signal_.end_time(timeline)) {
    for (const FilterBank& bank : banks) first_signals_.push_back(first_signals_.back() + 2 * bank.size());
  }

  /// Gives a correction of the total field the `weights` of a bank's filters.
  void add(const Current& correction, std::size_t bank, const std::vector<double>& weights) {
    const int first = first_signals_[bank] + correction.component / 3 * banks_[bank].size();
    for (int m = 0; m < banks_[bank].size(); ++m) {
      if (std::abs(weights[m]) > banks_[bank].negligible())
        currents.push_back({correction.component, correction.at, correction.weight * weights[m], first + m});
    }
  }

  int signal_count() const override { return first_signals_.back(); }
  bool tabulate(double time, double* signals) override {
    std::fill_n(signals, signal_count(), 0.0);
    for (std::size_t n = 0; n < banks_.size(); ++n) {
      const FilterBank& bank = banks_[n];
      if (time > end_ + bank.tail()) continue;
      // The faint front that falls before the first step is folded back in. Without it, the currents would leave a
      // charge.
      for (const double t : {time, 2 * first_ - time - timeline_.step}) {
        bank.add_outputs(signal_, timeline_.start, t + timeline_.step / 2,
                         signals + first_signals_[n] + kE * bank.size());
        bank.add_outputs(signal_, timeline_.start, t, signals + first_signals_[n] + kH * bank.size());
      }
    }
    return std::all_of(signals, signals + signal_count(), [](double value) { return std::isfinite(value); });
  }
  Samples samples(double time) const override { return {time < timeline_.start ? 0 : signal_(time)}; }

 private:
  const Signal& signal_;
  Timeline timeline_;
  std::span<const FilterBank> banks_;
  std::vector<int> first_signals_{0};
  double first_;  ///< The time of the first step that is tabulated.
  double end_;
};

/// Sets how far a source with these filters reaches before and after its signal.
inline void time_by_filters(Source& source, std::span<const FilterBank> banks, const Timeline& timeline) {
  const double end = source.signal.end_time(timeline);
  source.head_start = source.tail = 0;
  for (const FilterBank& bank : banks) {
    source.tail = std::max(source.tail, bank.tail());
    if (std::isfinite(end))
      source.head_start =
          std::max(source.head_start, bank.head_start(source.signal, timeline.start, std::max(end, timeline.start)));
  }
}

}  // namespace undula::maxwell
