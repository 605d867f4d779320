#include "src/io/data/signal.hpp"

#include <fmt/format.h>

#include <numbers>
#include <numeric>

#include "src/io/data/band.hpp"
#include "src/io/data/sinc_table.hpp"

namespace undula {
namespace {

constexpr double kPi = std::numbers::pi;

/// In periods and in standard deviations: late enough that the signal starts below 1e-7 of its peak.
constexpr double kRickerDelay = 1.5;
constexpr double kPulseDelay = 6;

/// When a formula or a table is looked through.
constexpr std::int64_t kMostSamples = 200'000;

/// A pulse's spectrum has fallen to a tenth at this many of its standard deviations from the carrier.
const double kBandEdge = std::sqrt(2 * std::log(10.0));

}  // namespace

Signal Signal::pulse(double lowest, double highest) {
  Signal signal;
  signal.shape_ = Shape::pulse;
  signal.frequency_ = (lowest + highest) / 2;
  signal.width_ = kBandEdge / (kPi * (highest - lowest));
  signal.delay_ = kPulseDelay * signal.width_;
  return signal;
}

void Signal::describe(Section& section) {
  const std::string kind =
      section.kind({"ricker", "pulse", "burst", "continuous", "formula", "file"}, section.has("file") ? "file" : "");
  if (kind == "file") return describe_table(section);
  if (kind == "formula") {
    section.about("A number or a formula of t may also stand in place of the whole table.");
    section.required("value", series_, "The signal.");
    return;
  }
  if (kind == "ricker") describe_ricker(section);
  if (kind == "pulse") describe_pulse(section);
  if (kind == "burst") describe_burst(section);
  if (kind == "continuous") describe_continuous(section);
  section.optional("amplitude", amplitude_, "A factor on the signal.");
}

void Signal::describe_table(Section& section) {
  section.about("A table of time and value. With `file` given, `kind` may be left out.");
  series_.describe(section);
  const auto method = std::make_shared<std::string>();
  Key& key = section.key("interpolation").one_of({"auto", "sinc", "linear", "step"}).defaults_to(Node::of("auto"));
  key.help = "`auto` takes `sinc` for evenly spaced samples of a band-limited signal, and else `linear`. " + key.help;
  key.read = [method, read = key.read](const Value& value) {
    read(value);
    *method = value.text();
  };
  section.then([this, method] {
    std::vector<TimeSeries> rows = series_.take_rows();
    rows.empty() ? choose_interpolation(*method) : adopt_rows(std::move(rows), *method);
  });
}

void Signal::choose_interpolation(const std::string& method) {
  if (method != "auto" && method != "sinc") return;
  const Curve curve = series_.curve();
  const std::span times(curve.times, curve.rows);
  if (!SincTable::is_even(times)) {
    if (method == "sinc") throw InputError("sinc interpolation needs two or more evenly spaced times");
    return;
  }
  sinc_ = std::make_shared<SincTable>(times, std::span(curve.values, curve.rows));
  if (method == "auto" && !sinc_->is_band_limited()) sinc_ = {};
}

void Signal::adopt_rows(std::vector<TimeSeries> rows, const std::string& method) {
  std::vector<Signal> all(rows.size(), *this);
  std::vector<double> powers(rows.size());
  std::vector<double> changes(rows.size());
  for (std::size_t n = 0; n < rows.size(); ++n) {
    all[n].series_ = std::move(rows[n]);
    all[n].choose_interpolation(method);
    const Curve curve = all[n].series_.curve();
    for (int m = 0; m < curve.rows; ++m) {
      powers[n] += std::pow(curve.values[m], 2);
      changes[n] += std::pow(curve.values[m] - curve.values[std::max(m - 1, 0)], 2);
    }
  }
  const double faint = std::ranges::max(powers) / 100;
  for (std::size_t n = 0; n < rows.size(); ++n) changes[n] = powers[n] > faint ? changes[n] / powers[n] : -1;
  *this = all[std::ranges::max_element(changes) - changes.begin()];
  rows_ = std::make_shared<std::vector<Signal>>(std::move(all));
}

void Signal::describe_frequency(Section& section, const std::string& help, bool is_required) {
  const auto given = std::make_shared<std::array<std::optional<double>, 2>>();
  section.optional("frequency", (*given)[0], help).above(0).is_required = is_required && wave_speed_ == 0;
  if (wave_speed_ > 0)
    section.optional("wavelength", (*given)[1], "The same, as a wavelength in vacuum.")
        .above(0)
        .instead_of("frequency");
  section.then([this, given, is_required] {
    const auto& [frequency, wavelength] = *given;
    frequency_ = frequency ? *frequency * frequency_scale_ : wavelength ? wave_speed_ / *wavelength : 0;
    if (is_required && frequency_ == 0) throw InputError("needs a frequency or a wavelength");
  });
}

void Signal::describe_ricker(Section& section) {
  shape_ = Shape::ricker;
  const auto delay = std::make_shared<std::optional<double>>();
  section.about("(1 − 2a) exp(−a), with a = (π frequency (t − delay))².");
  describe_frequency(section, "The peak of the spectrum.", true);
  section.optional("delay", *delay, "The time of the peak. By default 1.5 periods.");
  section.then([this, delay] { delay_ = delay->value_or(kRickerDelay / frequency_); });
}

void Signal::describe_pulse(Section& section) {
  struct Given {
    BandInput band;
    std::optional<double> cycles;
    std::optional<double> delay;
  };
  shape_ = Shape::pulse;
  const auto given = std::make_shared<Given>();
  section.about("A sine wave under a Gaussian envelope, with no mean. Give `band` or `frequency`.");
  given->band.describe(section, "The two frequencies at which the spectrum is a tenth of its peak.", frequency_scale_,
                       wave_speed_);
  describe_frequency(section, "The carrier frequency.", false);
  section.key("frequency").instead_of("band");
  section
      .optional("cycles", given->cycles,
                "With `frequency`: the envelope's width at half height, in periods. 3 if left out.")
      .above(0);
  section.optional("delay", given->delay, "The time of the envelope's peak. By default 6 of its standard deviations.");
  section.then([this, given] {
    if (frequency_ > 0 && !given->band.is_given()) {
      width_ = given->cycles.value_or(3) / frequency_ / std::sqrt(8 * std::log(2.0));
    } else if (frequency_ == 0 && given->band.is_given() && !given->cycles) {
      const Signal spanning = pulse(given->band.lowest(), given->band.highest());
      frequency_ = spanning.frequency_;
      width_ = spanning.width_;
    } else {
      throw InputError("a pulse needs band = [lowest, highest], or else frequency and, if wanted, cycles");
    }
    delay_ = given->delay.value_or(kPulseDelay * width_);
  });
}

void Signal::describe_burst(Section& section) {
  const auto given = std::make_shared<std::pair<double, std::string>>(5, "hann");
  section.about("A tone burst: some periods of sin(2π frequency (t − delay)).");
  describe_frequency(section, "The frequency.", true);
  section.optional("cycles", given->first, "Its whole length, in periods.").at_least(1);
  section.optional("window", given->second, "Its envelope: sin², or none.").one_of({"hann", "none"});
  section.optional("delay", delay_, "The time at which it starts.");
  section.then([this, given] {
    width_ = given->first / frequency_;
    shape_ = given->second == "hann" ? Shape::burst : Shape::bare_burst;
  });
}

void Signal::describe_continuous(Section& section) {
  shape_ = Shape::continuous;
  const auto ramp = std::make_shared<std::optional<double>>();
  section.about("sin(2π frequency (t − delay) + phase), switched on smoothly.");
  describe_frequency(section, "The frequency.", true);
  section.optional("ramp", *ramp, "The time that the amplitude takes to rise, as sin². By default 3 periods.")
      .at_least(0);
  section.optional("delay", delay_, "The time at which it starts.");
  section.optional("phase", phase_, "In radians.");
  section.then([this, ramp] { width_ = ramp->value_or(3 / frequency_); });
}

double Signal::operator()(double time) const {
  const double t = time - delay_;
  switch (shape_) {
    case Shape::ricker: {
      const double a = std::pow(kPi * frequency_ * t, 2);
      return amplitude_ * (1 - 2 * a) * std::exp(-a);
    }
    case Shape::pulse:
      return amplitude_ * std::sin(2 * kPi * frequency_ * t) * std::exp(-t * t / (2 * width_ * width_));
    case Shape::burst:
    case Shape::bare_burst: {
      const double envelope = t < 0 || t > width_      ? 0
                              : shape_ == Shape::burst ? std::pow(std::sin(kPi * t / width_), 2)
                                                       : 1;
      return amplitude_ * envelope * std::sin(2 * kPi * frequency_ * t);
    }
    case Shape::continuous: {
      const double rise = t < 0 ? 0 : t >= width_ ? 1 : std::pow(std::sin(kPi * t / (2 * width_)), 2);
      return amplitude_ * rise * std::sin(2 * kPi * frequency_ * t + phase_);
    }
    default: return sinc_ && sinc_->covers(time) ? (*sinc_)(time) : series_(time);
  }
}

Derivative Signal::blank_derivative() const {
  if (!series_.is_table())
    throw InputError("only a table or an array has samples to differentiate by; name one of its numbers");
  Derivative blank{{{"time", series_.times()}}, {}};
  blank.values.resize(std::max<std::size_t>(rows(), 1) * series_.times().size());
  if (rows() == 0) return blank;
  std::vector<double> elements(rows());
  std::iota(elements.begin(), elements.end(), 0);
  blank.dimensions.insert(blank.dimensions.begin(), {"element", elements});
  return blank;
}

void Signal::spread(int row, double time, double weight, Derivative& derivative) const {
  const Signal& own = rows_ ? (*rows_)[row] : *this;
  const std::size_t count = series_.times().size();
  const std::span samples = std::span(derivative.values).subspan(row * count, count);
  weight *= series_.factor();
  own.sinc_&& own.sinc_->covers(time) ? own.sinc_->spread(time, weight, samples)
                                      : own.series_.spread(time, weight, samples);
}

void Signal::review(const Timeline& timeline, const std::string& path, Document& document) const {
  if (!document.attempt(path, [&] { series_.require_cover(timeline.start, timeline.end); })) return;
  if (timeline.steps == 0) return;
  if (shape_ != Shape::series) {
    const double rise = shape_ == Shape::ricker || shape_ == Shape::pulse ? 2 * delay_ - end_time(timeline) : delay_;
    if (amplitude_ == 0) {
      document.warn(path, "it is zero for the whole run");
    } else if (rise >= timeline.end || end_time(timeline) <= timeline.start) {
      document.warn(path, fmt::format("it is zero for the whole run, from {} to {}; it lasts from {:.6g} to {:.6g}",
                                      timeline.start, timeline.end, rise, end_time(timeline)));
    }
    return;
  }
  if (series_.warn_if_zero(timeline.start, timeline.end, document) || !series_.is_table()) return;
  const std::string& unit = series_.time_unit();
  const bool is_too_short = end_time(timeline) <= timeline.time(2);
  const bool may_be_seconds = !unit.empty() && unit != "s";
  if (is_too_short || (may_be_seconds && band(timeline).centre * (timeline.end - timeline.start) < 0.5))
    document.warn(
        path, fmt::format("{}; check the unit of its times, or give their time_unit",
                          is_too_short ? "it is over within two steps" : "the run holds under half a period of it"));
}

Band Signal::band(const Timeline& timeline) const {
  if (shape_ == Shape::ricker) return {true, 0.2 * frequency_, frequency_, 2.5 * frequency_, 5 * frequency_};
  if (shape_ == Shape::pulse) {
    const double deviation = 1 / (2 * kPi * width_);
    return {true, std::max(0.0, frequency_ - kBandEdge * deviation), frequency_, frequency_ + kBandEdge * deviation,
            frequency_ + 8 * deviation};
  }
  // A kink in a signal gives its spectrum a long tail.
  if (shape_ == Shape::burst || shape_ == Shape::bare_burst) {
    const double half = (shape_ == Shape::burst ? 1.65 : 0.9) / width_;  // Where the main lobe falls to a tenth.
    return {true, std::max(0.0, frequency_ - half), frequency_, frequency_ + half, 20 * frequency_};
  }
  if (shape_ == Shape::continuous) return {true, frequency_, frequency_, frequency_, 20 * frequency_};
  const double typical = root_mean_square_frequency(timeline);
  return {false, 0, typical, typical, 30 * typical};
}

double Signal::end_time(const Timeline& timeline) const {
  if (shape_ == Shape::ricker) return delay_ + kRickerDelay / frequency_;
  if (shape_ == Shape::pulse) return delay_ + kPulseDelay * width_;
  if (shape_ == Shape::burst || shape_ == Shape::bare_burst) return delay_ + width_;
  if (shape_ == Shape::continuous) return INFINITY;
  if (rows_) {
    double latest = timeline.start;
    for (const Signal& each : *rows_) latest = std::max(latest, each.end_time(timeline));
    return latest;
  }
  const std::int64_t stride = 1 + timeline.steps / kMostSamples;
  double peak = 0;
  std::int64_t last = 0;
  for (std::int64_t n = 0; n <= timeline.steps; n += stride) {
    const double size = std::abs(series_(timeline.time(n)));
    peak = std::max(peak, size);
    if (size > 1e-7 * peak) last = n + stride;
  }
  return last < timeline.steps ? timeline.time(last) : INFINITY;
}

bool Signal::is_quiet_at(double time) const {
  if (shape_ == Shape::ricker) return time <= delay_ - 1 / frequency_ * (1 - 1e-9);
  return shape_ != Shape::series && time <= delay_ - (shape_ == Shape::pulse ? 4 * width_ : 0);
}

double Signal::root_mean_square_frequency(const Timeline& timeline) const {
  double power = 0;
  double change = 0;
  for (std::int64_t n = 0; n < timeline.steps; n += 1 + timeline.steps / kMostSamples) {
    const double now = series_(timeline.time(n));
    const double next = series_(timeline.time(n + 1));
    power += (now * now + next * next) / 2;
    change += (next - now) * (next - now);
  }
  if (!(power > 0) || !std::isfinite(power + change)) return 0;
  return std::asin(std::min(1.0, std::sqrt(change / power) / 2)) / (kPi * timeline.step);
}

}  // namespace undula
