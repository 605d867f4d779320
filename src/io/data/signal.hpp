// What a source emits over time.
#pragma once

#include "src/io/data/derivative.hpp"
#include "src/io/data/time_series.hpp"
#include "src/mesh/timeline.hpp"

namespace undula {

class SincTable;

/// Where a signal's spectrum lies, in cycles per time.
struct Band {
  bool is_known = false;  ///< False for a formula or a table, whose centre and top are its root mean square frequency.
  double lowest = 0;
  double centre = 0;
  double highest = 0;
  double silent_above = 0;
};

class Signal {
 public:
  static constexpr const char* kTypeName = "signal";

  /// `frequency_scale` turns the user's frequencies into cycles per time. With a `wave_speed`, wavelengths are taken
  /// too.
  explicit Signal(double frequency_scale = 1, double wave_speed = 0, SeriesUnits table_units = {})
      : frequency_scale_(frequency_scale), wave_speed_(wave_speed) {
    series_.convert_to(std::move(table_units));
  }

  /// The pulse whose spectrum is a tenth of its peak at these frequencies, in cycles per time.
  static Signal pulse(double lowest, double highest);

  void read_plain(const Value& value) { series_.read_plain(value); }
  void describe(Section& section);

  /// Before it is read: lets an array have a row for each element of a source. The signal itself is then the row whose
  /// frequencies are the highest, but for weak ones.
  void allow_rows() { series_.allow_rows(); }
  /// Zero if all elements share it.
  std::size_t rows() const { return rows_ ? rows_->size() : 0; }
  const Signal& row(std::size_t n) const { return (*rows_)[n]; }

  double operator()(double time) const;
  /// Zeros, for the samples of its table or array. Throws InputError if it has none.
  Derivative blank_derivative() const;
  /// Adds to those `weight` times the derivative of a row's value at that time.
  void spread(int row, double time, double weight, Derivative& derivative) const;
  /// Complains of a table that does not cover the run. Warns if it is zero throughout, or if its times seem to be in
  /// another unit.
  void review(const Timeline& timeline, const std::string& path, Document& document) const;

  Band band(const Timeline& timeline) const;
  /// From when it stays below 1e-7 of its peak; infinite if it still goes on at the end of `timeline`.
  double end_time(const Timeline& timeline) const;
  /// Whether it is one of the built-in shapes, and has not yet risen at that time.
  bool is_quiet_at(double time) const;

 private:
  enum class Shape { series, ricker, pulse, burst, bare_burst, continuous };

  void describe_frequency(Section& section, const std::string& help, bool is_required);
  void describe_table(Section& section);
  void choose_interpolation(const std::string& method);
  void adopt_rows(std::vector<TimeSeries> rows, const std::string& method);
  void describe_ricker(Section& section);
  void describe_pulse(Section& section);
  void describe_burst(Section& section);
  void describe_continuous(Section& section);
  double root_mean_square_frequency(const Timeline& timeline) const;

  double frequency_scale_;
  double wave_speed_;
  Shape shape_ = Shape::series;
  TimeSeries series_;
  std::shared_ptr<const SincTable> sinc_;  ///< If that is how its table is interpolated.
  std::shared_ptr<const std::vector<Signal>> rows_;
  double amplitude_ = 1;
  double frequency_ = 0;
  double width_ = 0;  ///< A pulse's standard deviation, or the length of a burst or a ramp.
  double delay_ = 0;
  double phase_ = 0;
};

}  // namespace undula
