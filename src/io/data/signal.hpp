// What a source emits over time.
#pragma once

#include "src/io/data/time_series.hpp"
#include "src/mesh/timeline.hpp"

namespace undula {

class Signal {
 public:
  static constexpr const char* kTypeName = "signal";

  void read_plain(const Value& value) { series_.read_plain(value); }
  void describe(Section& section);

  double operator()(double time) const;
  void require_cover(const Timeline& timeline) const { series_.require_cover(timeline.start, timeline.end); }

  /// The top of the band that carries its energy. For a formula or a table this is the root mean square frequency
  /// over `timeline`, which is the frequency itself for a sine.
  double highest_frequency(const Timeline& timeline) const;

 private:
  enum class Shape { series, ricker, pulse, continuous };

  void describe_ricker(Section& section);
  void describe_pulse(Section& section);
  void describe_continuous(Section& section);

  Shape shape_ = Shape::series;
  TimeSeries series_;
  double amplitude_ = 1;
  double frequency_ = 0;
  double width_ = 0;  ///< A pulse's standard deviation, or the length of a ramp.
  double delay_ = 0;
  double phase_ = 0;
};

template <>
struct Codec<TimeSeries> {
  static void declare(Key& key, const TimeSeries& /*target*/) { key.type = "formula of t"; }
  static void read(const Value& value, TimeSeries& target) { target.read_plain(value); }
};

}  // namespace undula
